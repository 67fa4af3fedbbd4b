! One half of a rod whose ends are held at 0 and 100 degrees. It settles on a straight line.
program rod
  use, intrinsic :: iso_fortran_env, only: real64
  use seamline
  implicit none
  integer, parameter :: n = 10
  real(real64), parameter :: dx = 0.5_real64 / n
  type(seamline_block) :: block
  type(seamline_field) :: temperature
  type(seamline_step) :: step
  real(real64), target :: u(0:n + 1) = 0
  real(real64) :: mean
  integer :: first

  call block%join()
  call block%param('first', first)
  temperature = block%field('temperature', block%grid([n]), u, ghosts=1, units='degC')

  do while (block%next_step(step))
    if (first == 0) u(0) = -u(1)
    if (first == n) u(n + 1) = 200 - u(n)
    u(1:n) = u(1:n) + step%dt / dx**2 * (u(0:n - 1) - 2 * u(1:n) + u(2:n + 1))
  end do

  mean = temperature%sum() / n
  if (block%rank() == 0) print '(a, f0.3, a, i0)', 'mean temperature ', mean, ', exactly ', 25 + 5 * first
  call block%finish()
end program
