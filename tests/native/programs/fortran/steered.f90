! Reports the parameters that it reads in each step, as every kind of number in turn.
program steered
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use seamline
  implicit none
  type(seamline_block) :: block
  type(seamline_step) :: step
  character(:), allocatable :: word
  real(real64) :: rate, seen

  call block%join()
  do while (block%next_step(step))
    call block%param('rate', rate)
    call block%param('word', word)
    seen = rate + len(word)
    if (step%window == 1) call block%report('seen', real(seen, real32))
    if (step%window == 2) call block%report('seen', nint(seen))
    if (step%window > 2) call block%report('seen', seen)
    print '(a, i0, a, i0)', 'window ', step%window, ' has ', nint(seen)
  end do
  call block%finish()
end program
