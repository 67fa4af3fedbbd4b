! Fields of all five types: in Seamline's memory, in the solver's, and as global values.
include 'checks.f90'

program types
  use checks
  use seamline
  implicit none
  type(seamline_block) :: block
  type(seamline_grid) :: cut, whole
  type(seamline_patch), allocatable :: mine(:)
  type(seamline_step) :: step

  call block%join()
  cut = block%grid([6, 4], max_patch=3)
  allocate (mine(merge(1, 0, block%rank() == 0)), source=seamline_patch([1, 1], [6, 4]))
  whole = block%grid([6, 4], patches=mine)
  call check_real64()
  call check_real32()
  call check_int64()
  call check_int32()
  call check_int8()
  call check_that_bytes_have_no_sign()
  do while (block%next_step(step))
  end do
  if (block%rank() == 0) print '(a, i0)', 'checked on ', block%size()
  call block%finish()

contains

  subroutine check_real64()
    real(real64), target, save :: own(6, 4), scalar, got
    real(real64), pointer :: p(:, :)
    integer, parameter :: code = seamline_real64
    character(*), parameter :: tag = 'real64'
    include 'typed.inc'
  end subroutine

  subroutine check_real32()
    real(real32), target, save :: own(6, 4), scalar, got
    real(real32), pointer :: p(:, :)
    integer, parameter :: code = seamline_real32
    character(*), parameter :: tag = 'real32'
    include 'typed.inc'
  end subroutine

  subroutine check_int64()
    integer(int64), target, save :: own(6, 4), scalar, got
    integer(int64), pointer :: p(:, :)
    integer, parameter :: code = seamline_int64
    character(*), parameter :: tag = 'int64'
    include 'typed.inc'
  end subroutine

  subroutine check_int32()
    integer(int32), target, save :: own(6, 4), scalar, got
    integer(int32), pointer :: p(:, :)
    integer, parameter :: code = seamline_int32
    character(*), parameter :: tag = 'int32'
    include 'typed.inc'
  end subroutine

  subroutine check_int8()
    integer(int8), target, save :: own(6, 4), scalar, got
    integer(int8), pointer :: p(:, :)
    integer, parameter :: code = seamline_int8
    character(*), parameter :: tag = 'int8'
    include 'typed.inc'
  end subroutine

  subroutine check_that_bytes_have_no_sign()
    integer(int8), target, save :: bytes(6, 4) = -1
    type(seamline_field) :: field
    field = block%field('bytes', whole, bytes)
    call expect(near(field%max(), 255), 'bytes have no sign')
  end subroutine
end program
