! The block in Fortran of case.toml. Its one patch is given by address, with j running fastest.
include 'checks.f90'

program ring
  use, intrinsic :: iso_c_binding
  use seamline
  use checks
  implicit none

  interface
    type(c_ptr) function own_stream() bind(c)
      import
    end function
    type(c_ptr) function own_memory(count) bind(c)
      import
      integer(c_int64_t), value :: count
    end function
    subroutine own_add(stream, from, to, count, add, ms) bind(c)
      import
      type(c_ptr), value :: stream, from, to
      integer(c_int64_t), value :: count
      real(c_double), value :: add
      integer(c_int), value :: ms
    end subroutine
  end interface

  integer, parameter :: ni = 24, nj = 12
  integer(int64), parameter :: count = ni * nj
  type(seamline_block) :: block
  type(seamline_grid) :: grid
  type(seamline_field) :: own, back, seen, got, made
  type(seamline_step) :: step
  type(seamline_view), allocatable :: views(:)
  type(seamline_counts) :: counts
  type(c_ptr) :: stream, values(0:1), arrived, noted
  character(:), allocatable :: mode
  real(real64), pointer :: u(:, :)
  real(real64) :: marks(0:ni - 1, 0:nj - 1), found(3)
  integer :: i, j, w

  call block%join()
  call expect(block%has_gpu(), 'there is a GPU')
  stream = own_stream()
  call block%param('stream', mode)
  if (mode == 'named') call block%set_stream(transfer(stream, 0_c_intptr_t))
  if (mode == 'wrong') call block%set_stream(own_stream())
  grid = block%grid([ni, nj], lo=[0, 0], max_patch=ni)
  values = [own_memory(count), own_memory(count)]
  arrived = own_memory(count)
  noted = own_memory(count)
  own = block%field('own', grid, transposed(values(0)), side=seamline_device)
  seen = block%field('seen', grid, [seamline_array(noted, [ni, nj])], side=seamline_device)
  ! An array whose address is on the device, as within OpenACC's host_data.
  call c_f_pointer(arrived, u, [ni, nj])
  back = block%field('back', grid, u, side=seamline_device)
  got = block%field('got', grid, side=seamline_device)
  call block%allocate_on(seamline_device)
  made = block%field('made', grid, ghosts=1)
  call expect(made%side() == seamline_device, 'the default side')

  marks = reshape([((i + 100 * j, i = 0, ni - 1), j = 0, nj - 1)], [ni, nj])
  call own%array(u, overwrite=.true.)
  u = marks
  allocate (views, source=own%views(read_only=.true., side=seamline_device))
  call expect(c_associated(views(1)%address(), values(0)), 'the solver''s own address')
  call expect(all(views(1)%strides() == [nj, 1]), 'its strides')
  call back%array(u, read_only=.true., side=seamline_device)
  call expect(c_associated(c_loc(u(0, 0)), arrived), 'a pointer to the device')
  counts = block%gpu_counts()
  call expect(counts%uploads == 1 .and. counts%downloads == 0, 'one copy')

  do while (block%next_step(step))
    w = int(step%window)
    call expect(holds(got, marks + (w - 1)), 'got')
    call expect(holds(back, marks * (w - 1) / 2), 'back')
    if (w > 1) call expect(holds(seen, marks * (w - 2) / 2), 'seen')
    call block%parallel_for(seamline_cuda('made(i, j) = mark(i, j) * w * half;'), &
      [seamline_overwrite('made', made), seamline_value('w', w), seamline_value('half', 0.5), &
      seamline_option('ROW', 100)], prelude=seamline_cuda('int mark(int i, int j) { return i + ROW * j; }'))
    call own%rebind(transposed(values(mod(w, 2))))
    ! The exchange must neither write back nor read own before these two are done.
    call own_add(stream, arrived, noted, count, 0.0_real64, merge(200, 0, w == 4))
    call own_add(stream, values(1 - mod(w, 2)), values(mod(w, 2)), count, 1.0_real64, 0)
  end do

  call block%reduce(seamline_cuda('double x = u(i, j); all.add(x), high.add(x), low.add(x);'), &
    [seamline_read('u', got), seamline_sum_of('all'), seamline_max_of('high'), seamline_min_of('low')], found)
  call expect(all(near(found, [ni * nj * (1128 + 5) / 2, 1128, 5])), 'the reduction')
  call block%gpu_wait()
  print '(a)', 'checked Fortran'
  call block%finish()

contains

  function transposed(address)
    type(c_ptr), intent(in) :: address
    type(seamline_array) :: transposed(1)
    transposed = seamline_array(address, [ni, nj], strides=[nj, 1])
  end function

  logical function holds(field, due)
    type(seamline_field), intent(in) :: field
    real(real64), intent(in) :: due(:, :)
    real(real64), pointer :: held(:, :)
    call field%array(held, read_only=.true.)
    holds = all(near(held - due, 0))
  end function
end program
