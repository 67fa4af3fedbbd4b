! The right side, x from 1 to 2: takes du/dx at x = 1 and gives u there. Its arrays are blocked as
! in a weather model, with a column for each y and a level for each x. Ranks share out the columns.
! An implicit Euler step is a sine transform in y, and one tridiagonal solve in x for each mode.
program right
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use seamline
  implicit none
  integer, parameter :: nproma = 4
  real(real64), parameter :: pi = acos(-1.0_real64)
  type(seamline_block) :: block
  type(seamline_grid) :: columns
  type(seamline_field) :: field
  type(seamline_step) :: step
  real(real64), allocatable, target :: u(:, :, :), slope(:, :), length(:, :)
  real(real64), allocatable :: x(:)
  real(real64) :: h
  integer :: n, first, last, nblocks, i, j

  call block%join()
  call block%param('cells', n)
  h = 1.0_real64 / n
  x = [(1 + i * h, i = 0, n)]
  ! Neighbouring ranks share a column, so that each segment of the edge lies within one rank.
  first = n * block%rank() / block%size()
  last = n * (block%rank() + 1) / block%size()
  columns = block%points([(int(j, int64), j = first, last)], nproma=nproma, &
    coords=reshape([(x(1), j * h, j = first, last)], [2, last - first + 1]), &
    segments=reshape([(int([j, j + 1], int64), j = first, last - 1)], [2, last - first]))

  nblocks = jb(last)
  allocate (u(nproma, n + 1, nblocks), slope(nproma, nblocks), length(nproma, nblocks))
  do j = first, last
    u(jc(j), :, jb(j)) = exact(x, j * h, 0.0_real64)
    length(jc(j), jb(j)) = merge(h / 2, h, j == 0 .or. j == n)
  end do
  field = block%field('length', columns, length)
  field = block%field('slope', columns, slope, density=.true., areas='length')
  field = block%field('u', columns, u, components=n + 1)
  field = field%component(1)
  field = field%named('edge')

  call block%repeatable()
  do while (block%next_step(step, 0.01_real64))
    call take_step(step%t + step%dt, h**2 / step%dt)
  end do
  call write_result()
  call block%finish()

contains

  !> The place of column j in its block, and that block.
  pure integer function jc(j)
    integer, intent(in) :: j
    jc = mod(j - first, nproma) + 1
  end function

  pure integer function jb(j)
    integer, intent(in) :: j
    jb = (j - first) / nproma + 1
  end function

  elemental real(real64) function exact(x, y, t)
    real(real64), intent(in) :: x, y, t
    exact = 1 + x**2 + 3 * y**2 + 1.2_real64 * t
  end function

  subroutine take_step(t, inertia)
    real(real64), intent(in) :: t, inertia
    real(real64) :: modes(n, n - 1), b(n)
    integer :: j, k
    modes = 0
    do j = max(first, 1), last - 1
      b = inertia * u(jc(j), :n, jb(j)) - 6.8_real64 * h**2
      b(1) = b(1) - 2 * h * slope(jc(j), jb(j))
      b(n) = b(n) + exact(x(n + 1), j * h, t)
      if (j == 1) b = b + exact(x(:n), 0.0_real64, t)
      if (j == n - 1) b = b + exact(x(:n), 1.0_real64, t)
      do k = 1, n - 1
        modes(:, k) = modes(:, k) + 2 * h * b * sin(pi * k * j * h)
      end do
    end do
    call MPI_Allreduce(MPI_IN_PLACE, modes, size(modes), MPI_REAL8, MPI_SUM, block%comm_f08())
    do k = 1, n - 1
      call solve(inertia + 4 - 2 * cos(pi * k * h), modes(:, k))
    end do
    do j = first, last
      u(jc(j), :, jb(j)) = exact(x, j * h, t)
      if (j == 0 .or. j == n) cycle
      u(jc(j), :n, jb(j)) = matmul(modes, sin(pi * [(k, k = 1, n - 1)] * j * h))
    end do
  end subroutine

  !> Solves diagonal v(i) - v(i - 1) - v(i + 1) = b(i) in place, where v(0) mirrors v(2).
  pure subroutine solve(diagonal, b)
    real(real64), intent(in) :: diagonal
    real(real64), intent(inout) :: b(n)
    real(real64) :: pivot(n)
    integer :: i
    pivot(1) = diagonal / 2
    b(1) = b(1) / 2
    do i = 2, n
      pivot(i) = diagonal - 1 / pivot(i - 1)
      b(i) = b(i) + b(i - 1) / pivot(i - 1)
    end do
    b(n) = b(n) / pivot(n)
    do i = n - 1, 1, -1
      b(i) = (b(i) + b(i + 1)) / pivot(i)
    end do
  end subroutine

  subroutine write_result()
    real(real64) :: error
    character(20) :: name
    integer :: file, i, j
    write (name, '(a, i0, a)') '/right-', block%rank(), '.txt'
    open (newunit=file, file=block%output() // trim(name), status='replace')
    write (file, '(3f10.6)') ((x(i), j * h, u(jc(j), i, jb(j)), i = 1, n + 1), j = first, last)
    close (file)
    error = maxval([(abs(u(jc(j), :, jb(j)) - exact(x, j * h, block%time())), j = first, last)])
    call MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_REAL8, MPI_MAX, block%comm_f08())
    if (block%rank() == 0) print '(a, es8.2)', 'largest error: ', error
  end subroutine
end program
