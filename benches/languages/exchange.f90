! One field from block `a` to block `b`, timed as benches/src/exchange.rs times Seamline.
! The source is rewritten before each exchange and the target checked after it, both untimed.
program exchange
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use seamline
  implicit none
  type :: own_patch
    real(real64), allocatable :: u(:, :, :)
  end type
  type(own_patch), allocatable, target :: own(:)
  type(seamline_block) :: block
  type(seamline_grid) :: grid
  type(seamline_field) :: field
  type(seamline_patch) :: patch
  real(real64), allocatable :: samples(:)
  real(real64) :: seconds
  character(6), parameter :: names(2) = ['source', 'target']
  integer :: cells(3), sizes(2), side, n
  logical :: owned(2)

  call block%join()
  call block%param('shape', cells)
  call block%param('patches', sizes)
  call block%param('owned', owned)
  side = merge(1, 2, block%name() == 'a')
  grid = block%grid(cells, lo=[0, 0, 0], max_patch=sizes(side))
  if (owned(side)) then
    allocate (own(grid%patch_count()))
    do n = 1, size(own)
      patch = grid%patch(n)
      associate (extent => patch%hi - patch%lo + 1)
        allocate (own(n)%u(extent(1), extent(2), extent(3)), source=0.0_real64)
      end associate
    end do
    field = block%field(names(side), grid, [(seamline_array(own(n)%u), n = 1, size(own))])
  else
    field = block%field(names(side), grid)
  end if

  allocate (samples(0))
  call block%start()
  do while (block%running())
    if (side == 1) call write_or_check(size(samples))
    call MPI_Barrier(MPI_COMM_WORLD)
    seconds = MPI_Wtime()
    call block%advance(1.0_real64)
    seconds = MPI_Wtime() - seconds
    call MPI_Allreduce(MPI_IN_PLACE, seconds, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
    if (side == 2) call write_or_check(size(samples))
    samples = [samples, seconds]
  end do
  do n = 1, size(samples) / 2
    samples(minloc(samples, 1)) = huge(seconds)
  end do
  if (side == 2) print '(a, es12.6)', 'result seamline ', minval(samples)
  call block%finish()

contains

  subroutine write_or_check(round)
    integer, intent(in) :: round
    real(real64), pointer :: u(:, :, :)
    integer :: number, i, j, k, wrong
    wrong = 0
    do number = 1, field%array_count()
      call field%array(u, number)
      do k = lbound(u, 3), ubound(u, 3)
        do j = lbound(u, 2), ubound(u, 2)
          do i = lbound(u, 1), ubound(u, 1)
            if (side == 1) then
              u(i, j, k) = i + 7 * j + 61 * k + round
            else if (.not. abs(u(i, j, k) - (i + 7 * j + 61 * k + round)) <= 0) then
              wrong = wrong + 1
            end if
          end do
        end do
      end do
    end do
    if (wrong > 0) call block%fail('values of the target are wrong')
  end subroutine
end program
