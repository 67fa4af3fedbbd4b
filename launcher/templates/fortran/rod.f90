! One half of a rod whose ends are held at two temperatures. It settles on a straight line.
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
  real(real64) :: held, mean
  integer :: first

  call block%join()
  call block%param('first', first)
  temperature = block%field('temperature', block%grid([n]), u, ghosts=1, units='degC')

  do while (block%next_step(step))
    call block%param('held', held)  ! read in every step, so that it can be steered
    if (first == 0) u(0) = 2 * held - u(1)
    if (first == n) u(n + 1) = 2 * held - u(n)
    u(1:n) = u(1:n) + step%dt / dx**2 * (u(0:n - 1) - 2 * u(1:n) + u(2:n + 1))
    call block%report('mean', temperature%sum() / n)
  end do

  mean = temperature%sum() / n
  if (block%rank() == 0) print '(a, f0.3)', 'mean temperature ', mean
  call block%finish()
end program
