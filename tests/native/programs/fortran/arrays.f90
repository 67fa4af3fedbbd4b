! Arrays in place: reversed sections, blocked columns, and those that must be refused.
program arrays
  use, intrinsic :: iso_fortran_env, only: real64
  use seamline
  implicit none
  type :: cell
    real(real64) :: a, b
  end type
  type(seamline_block) :: block
  type(seamline_grid) :: grid, never_made
  type(seamline_field) :: f
  type(seamline_step) :: step
  type(cell), target :: cells(3)
  real(real64), target :: u(7, 5), columns(4, 2, 3) = 1
  real(real64), allocatable, target :: unallocated(:, :)
  real(real64), pointer :: p(:, :), line(:)
  integer :: stat, i

  call block%join()
  u = reshape([(i, i = 1, 35)], [7, 5])
  grid = block%grid([2, 3])
  f = block%field('u', grid, u(7:1:-2, 1:5:2), ghosts_per_axis=[1, 0])
  call f%array(p)
  if (any(lbound(p) /= [0, 1]) .or. any(nint(p - u(7:1:-2, 1:5:2)) /= 0)) error stop 'section'
  call f%array(line, stat=stat)
  if (stat == 0) error stop 'rank'
  f = block%field('v', grid, u, stat=stat)
  if (stat == 0) error stop 'shape'
  f = block%field('v', grid, unallocated, stat=stat)
  if (stat == 0) error stop 'unallocated'
  f = block%field('v', never_made, u, stat=stat)
  if (stat /= seamline_bad_handle) error stop 'handle'
  f = block%field('v', block%grid([3]), cells%b, stat=stat)
  if (stat == 0) error stop 'component'
  f = block%field('t', block%points([(i, i = 1, 10)], nproma=4), columns, components=2)
  do while (block%next_step(step))
  end do
  print '(a, i0)', 'columns hold ', nint(f%sum())
  call block%finish()
end program
