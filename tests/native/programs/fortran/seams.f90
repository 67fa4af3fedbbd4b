! Two blocks that split the world themselves, one by `mpi` and one by `mpi_f08`. Each has a
! body-fitted zone that abuts the other's, and steps by the calls beneath `next_step`.
include 'checks.f90'

module old_style
  use checks
  use mpi
  use seamline
  implicit none
  private
  public :: join_by_integer, ranks_by_integer
contains
  subroutine join_by_integer(block)
    type(seamline_block), intent(inout) :: block
    integer :: mine, error
    call MPI_Init(error)
    call MPI_Comm_split(MPI_COMM_WORLD, 1, 0, mine, error)
    call block%join(mine)
  end subroutine

  integer function ranks_by_integer(block) result(ranks)
    type(seamline_block), intent(in) :: block
    integer :: error
    call MPI_Comm_size(block%comm(), ranks, error)
  end function
end module

program seams
  use checks
  use mpi_f08
  use old_style
  use seamline
  implicit none
  type(seamline_block) :: block
  type(seamline_grid) :: grid
  type(seamline_field) :: field
  type(seamline_nodes) :: nodes(1)
  type(MPI_Comm) :: mine
  real(real64), pointer :: u(:, :)
  integer :: i, j, n, offset, ranks, rank, ghosts, steps
  logical :: finalized

  if (argument() == 'left') then
    call join_by_integer(block)
  else
    call MPI_Init()
    call MPI_Comm_split(MPI_COMM_WORLD, 2, 0, mine)
    call block%join(mine)
  end if
  call expect(block%name() == argument(), 'name')
  call expect(len(block%output()) > 0, 'output')
  call expect(block%threads() >= 1, 'threads')
  ranks = 1
  call MPI_Allreduce(MPI_IN_PLACE, ranks, 1, MPI_INTEGER, MPI_SUM, block%comm_f08())
  call MPI_Comm_rank(block%comm_f08(), rank)
  call expect(ranks == block%size(), 'the size of comm_f08')
  call expect(rank == block%rank(), 'the rank in comm_f08')
  call expect(ranks == ranks_by_integer(block), 'the size of comm')

  ! The right block's j runs against the left's.
  offset = merge(0, 4, argument() == 'left')
  allocate (nodes(1)%xyz(3, 5, 7, 1))
  do j = 1, 7
    do i = 1, 5
      nodes(1)%xyz(:, i, j, 1) = [offset + i - 1, merge(j - 1, 7 - j, offset == 0), 0]
    end do
  end do
  grid = block%grid(nodes, max_patch=2)
  call expect(grid%dim() == 2, 'the axes of a surface')
  call expect(all(near(grid%node([2, 1]), [offset + 1, merge(0, 6, offset == 0), 0])), 'a node')
  field = block%field('u', grid, ghosts=1)
  do n = 1, field%array_count()
    call field%array(u, n)
    do j = lbound(u, 2) + 1, ubound(u, 2) - 1
      do i = lbound(u, 1) + 1, ubound(u, 1) - 1
        u(i, j) = value(i, j)
      end do
    end do
  end do

  call block%start()
  steps = 0
  do while (block%running())
    call expect(near(4 * block%time(), steps), 'time')
    call expect(near(4 * block%max_dt(), 4 - mod(steps, 4)), 'max_dt')
    call expect(block%window() == steps / 4 + 1, 'window')
    call block%advance(0.25_real64)
    steps = steps + 1
  end do
  call expect(steps == 8, 'steps')

  ghosts = 0
  i = merge(5, 0, offset == 0)
  do n = 1, field%array_count()
    call field%array(u, n)
    if (i < lbound(u, 1) .or. i > ubound(u, 1)) cycle
    do j = lbound(u, 2) + 1, ubound(u, 2) - 1
      call expect(near(u(i, j), value(i, j)), 'a ghost across the seam')
      ghosts = ghosts + 1
    end do
  end do
  call MPI_Allreduce(MPI_IN_PLACE, ghosts, 1, MPI_INTEGER, MPI_SUM, block%comm_f08())
  call block%finish()
  call MPI_Finalized(finalized)
  call expect(.not. finalized, 'MPI outlives the block')
  if (rank == 0) print '(a, i0, a, i0)', 'seam of ', ghosts, ' on ', ranks
  call MPI_Finalize()

contains

  !> What a cell holds, which depends only on where it lies in space.
  integer function value(i, j)
    integer, intent(in) :: i, j
    value = offset + i + 10 * merge(j, 7 - j, offset == 0)
  end function
end program
