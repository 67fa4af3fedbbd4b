! The assertions of the Fortran programs, each of which includes this file.
module checks
  use, intrinsic :: iso_fortran_env
  implicit none

  !> Where a call that must fail leaves its status and its message.
  integer :: stat = 0
  character(400) :: why = ''

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '(2a)') 'check failed: ', what
    flush (error_unit)
    error stop
  end subroutine

  !> The latest call failed with a message that has `words`, and with `status` if that is given.
  subroutine refused(words, status)
    character(*), intent(in) :: words
    integer, intent(in), optional :: status
    call expect(stat /= 0 .and. index(why, words) > 0, 'wanted "' // words // '", got "' // trim(why) // '"')
    if (present(status)) call expect(stat == status, 'the status of "' // trim(why) // '"')
    stat = 0
    why = ''
  end subroutine

  elemental logical function near(a, b)
    real(real64), intent(in) :: a
    integer, intent(in) :: b
    near = abs(a - b) < 1e-6_real64
  end function

  function argument()
    character(40) :: argument
    call get_command_argument(1, argument)
  end function
end module
