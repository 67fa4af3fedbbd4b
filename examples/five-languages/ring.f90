! The Fortran block of the ring. In each window, every cell takes its left neighbour's value.
! A link fills ghost 0 from the block before.
program ring
  use, intrinsic :: iso_fortran_env, only: real64
  use seamline
  implicit none
  type(seamline_block) :: block
  type(seamline_grid) :: grid
  type(seamline_field) :: field
  type(seamline_step) :: step
  real(real64), target :: u(0:9) = 0
  real(real64) :: first
  character(:), allocatable :: units
  integer :: i

  call block%join()
  call block%param('first', first)
  call block%param('units', units)
  u(1:8) = [(first + i - 1, i = 1, 8)]
  grid = block%grid([8], patches=pack([seamline_patch([1], [8])], block%rank() == 0))
  field = block%field('u', grid, u, ghosts=1, units=units)
  do while (block%next_step(step))
    u(1:8) = u(0:7)
  end do
  if (block%rank() == 0) print '(a, 8(1x, es23.16))', 'u =', u(1:8)
  call block%finish()
end program
