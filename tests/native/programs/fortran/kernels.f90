! What Fortran can do about GPUs without one: hear that there is none, and with NVRTC compile kernels.
include 'checks.f90'

program kernels
  use, intrinsic :: iso_c_binding
  use seamline
  use checks
  implicit none
  character(*), parameter :: none = 'a GPU was asked for, but there is none'
  type(seamline_block) :: block
  type(seamline_grid) :: grid
  type(seamline_field) :: u, v
  type(seamline_step) :: step
  type(seamline_view), allocatable :: views(:)
  real(real32), target :: memory(2, 8, 4) = 0
  real(real32), pointer :: p(:, :)
  logical :: has_nvrtc

  call block%join()
  call expect(.not. block%has_gpu(), 'there is no GPU')
  grid = block%grid([8, 4], max_patch=8)
  u = block%field('u', grid, [seamline_array(c_loc(memory), [8, 4], [2, 16], seamline_real32)])
  allocate (views, source=u%views(overwrite=.true., side=u%side()))
  call views(1)%array(p)
  p(7, 2) = 5
  call expect(nint(memory(1, 7, 2)) == 5 .and. all(views(1)%strides() == [2, 16]), 'an array by address')

  v = block%field('v', grid, side=seamline_device, stat=stat, errmsg=why)
  call refused('field v: ' // none)
  call block%set_stream(c_null_ptr, stat, why)
  call refused(none)
  call u%array(p, side=seamline_device, stat=stat, errmsg=why)
  call refused('lives on the host')
  call u%array(p, side=1, stat=stat, errmsg=why)
  call refused('`side` is')
  call u%array(p, read_only=.true., overwrite=.true., stat=stat, errmsg=why)
  call refused('not both')
  call u%rebind([seamline_array(c_loc(memory), [8, 4], strides=[1])], stat, why)
  call refused('a stride for each')
  call block%parallel_for(seamline_cuda(';'), [seamline_read('u', u), seamline_value('x', 'text')], &
    stat=stat, errmsg=why)
  call refused('argument 2 of the kernel is no real64')
  call block%parallel_for(seamline_cuda(';'), [seamline_read(repeat('u', 64), u)], stat=stat, errmsg=why)
  call refused('over 63 characters')

  call block%param('nvrtc', has_nvrtc)
  if (has_nvrtc) then
    call block%check_kernel(seamline_cuda('static_assert(N == -3 && ON); u(i, j) = half(x);'), &
      [seamline_write('u', u), seamline_value('x', 1.5), seamline_option('N', -3_int64), &
      seamline_option('RATE', 0.5_real64), seamline_option('ON', .true.)], &
      prelude=seamline_cuda('double half(double x) { static_assert(RATE == 0.5); return RATE * x; }'))
    call block%check_kernel(seamline_cuda([character(20) :: 'low.add(u(i, j));', 'low.add(w);'], 'wall.F90', 70), &
      [seamline_read('u', u), seamline_min_of('low')], stat=stat, errmsg=why)
    call refused('wall.F90(71): error: identifier "w"')
  end if
  do while (block%next_step(step))
    print '(a)', 'checked'
  end do
  call block%finish()
end program
