! How an error reaches the solver: through `stat` and `errmsg`, or without `stat` by ending the job.
! Also text to and from C, which errors and every name need.
module seamline_errors
  use, intrinsic :: iso_fortran_env, only: error_unit
  use seamline_c_calls
  implicit none

  !> The program's one block, whose run an error without `stat` fails.
  type(c_handle), save :: joined

contains

  !> Reports the status of a call to C.
  subroutine check(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = seamline_ok
    if (status /= seamline_ok) call report(status, from_c(seamline_last_error()), stat, errmsg)
  end subroutine

  !> As `check`, and true if the call failed.
  logical function failed(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(status, stat, errmsg)
    failed = status /= seamline_ok
  end function

  !> Reports the status of the latest query.
  subroutine check_query(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_last_status(), stat, errmsg)
  end subroutine

  !> Reports an argument that cannot be put in C's terms, unless `problem` is empty.
  logical function refused(problem, stat, errmsg)
    character(*), intent(in) :: problem
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = seamline_ok
    refused = len(problem) > 0
    if (refused) call report(seamline_bad_argument, problem, stat, errmsg)
  end function

  subroutine report(status, text, stat, errmsg)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: ignored
    if (present(errmsg)) errmsg = text
    if (present(stat)) then
      stat = status
    else
      write (error_unit, '(2a)') 'error: ', text
      flush (error_unit)
      ignored = seamline_fail(joined, to_c(text))
      ! ERROR STOP would bury the message under a backtrace.
      call c_exit(1)
    end if
  end subroutine

  !> The problem with `number` as one of `count` things, if any. C's message would count from 0.
  function out_of_range(number, count, things) result(problem)
    integer, intent(in) :: number, count
    character(*), intent(in) :: things
    character(:), allocatable :: problem
    problem = ''
    if (number < 1 .or. number > count) problem = 'there is no number ' // decimal(number) // &
      ' among the ' // decimal(count) // ' ' // things // ', which count from 1'
  end function

  !> The problem with an argument that needs an entry for each of `dim` axes, if any.
  function wrong_length(name, length, dim) result(problem)
    character(*), intent(in) :: name
    integer, intent(in) :: length, dim
    character(:), allocatable :: problem
    problem = ''
    if (length /= dim) problem = '`' // name // '` is for ' // decimal(length) // &
      ' axes, but the grid has ' // decimal(dim)
  end function

  !> Keeps the first problem of several.
  subroutine note(problem, another)
    character(:), allocatable, intent(inout) :: problem
    character(*), intent(in) :: another
    if (len(problem) == 0) problem = another
  end subroutine

  !> The first three of `values`, with zeros for any that are missing.
  pure function three(values)
    integer, intent(in) :: values(:)
    integer(c_int) :: three(3)
    three = reshape(values, [3], pad=[0])
  end function

  pure integer(c_int) function flag(given)
    logical, intent(in), optional :: given
    flag = 0
    if (present(given)) flag = merge(1, 0, given)
  end function

  pure integer function given_or(given, default)
    integer, intent(in), optional :: given
    integer, intent(in) :: default
    given_or = default
    if (present(given)) given_or = given
  end function

  function decimal(number)
    integer, intent(in) :: number
    character(:), allocatable :: decimal
    character(20) :: buffer
    write (buffer, '(i0)') number
    decimal = trim(buffer)
  end function

  pure function to_c(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: to_c
    to_c = trim(text) // c_null_char
  end function

  !> Points `address` at a copy of `text` in `letters`, if there is a text.
  subroutine hold(text, letters, address)
    character(*), intent(in), optional :: text
    character(kind=c_char), allocatable, target, intent(out) :: letters(:)
    type(c_ptr), intent(inout) :: address
    if (.not. present(text)) return
    allocate (letters, source=transfer(to_c(text), [c_null_char]))
    address = c_loc(letters)
  end subroutine

  !> The text at `address`, or none if that is null.
  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ''
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    if (size(letters) > 0) text = transfer(letters, repeat(' ', size(letters)))
  end function
end module
