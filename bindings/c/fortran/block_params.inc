! The parameters that the case file gives a block. A call in the time loop sees steered values.

  function has_param(self, name, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical :: answer
    answer = seamline_has_param(self%handle, to_c(name)) /= 0
    call check_query(stat, errmsg)
  end function

  function param_count(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: answer
    answer = int(seamline_param_count(self%handle))
    call check_query(stat, errmsg)
  end function

  !> The name of one parameter, in order of name.
  function param_name(self, number, stat, errmsg) result(name)
    class(seamline_block), intent(in) :: self
    integer, intent(in) :: number
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: name
    integer :: count
    name = ''
    count = param_count(self, stat, errmsg)
    if (count < 0) return
    if (refused(out_of_range(number, count, 'parameters'), stat, errmsg)) return
    name = from_c(seamline_param_name(self%handle, number - 1_c_int64_t))
  end function

  !> The number of entries of a parameter that is a list.
  integer function param_length(self, name, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: length
    length = 0
    call check(seamline_param_length(self%handle, to_c(name), length), stat, errmsg)
    param_length = int(length)
  end function

  !> Whether the case lacks a parameter, so that its default applies.
  logical function lacks(self, name, stat)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    lacks = seamline_has_param(self%handle, to_c(name)) == 0
    if (seamline_last_status() /= seamline_ok) lacks = .false.
    if (present(stat)) stat = seamline_ok
  end function

#define TYPE_TAG _r64
#define ELEMENT real(c_double)
#define C_ELEMENT real(c_double)
#define C_CALL seamline_param_f64
#define FROM_C(x) x
#include "param_variant.inc"

#define TYPE_TAG _r32
#define ELEMENT real(c_float)
#define C_ELEMENT real(c_double)
#define C_CALL seamline_param_f64
#define FROM_C(x) real(x, c_float)
#include "param_variant.inc"

#define TYPE_TAG _i64
#define ELEMENT integer(c_int64_t)
#define C_ELEMENT integer(c_int64_t)
#define C_CALL seamline_param_i64
#define FROM_C(x) x
#include "param_variant.inc"

#define TYPE_TAG _i32
#define ELEMENT integer(c_int32_t)
#define C_ELEMENT integer(c_int)
#define C_CALL seamline_param_int
#define FROM_C(x) x
#include "param_variant.inc"

#define TYPE_TAG _flag
#define ELEMENT logical
#define C_ELEMENT integer(c_int)
#define C_CALL seamline_param_bool
#define FROM_C(x) x /= 0
#include "param_variant.inc"

  subroutine param_text(self, name, value, default, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    character(:), allocatable, intent(inout) :: value
    character(*), intent(in), optional :: default
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr), target :: held
    if (present(default)) then
      value = default
      if (lacks(self, name, stat)) return
    end if
    if (failed(seamline_param_text(self%handle, to_c(name), c_loc(held)), stat, errmsg)) return
    value = from_c(held)
  end subroutine

  subroutine list_text(self, name, value, default, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    character(*), intent(inout) :: value(:)
    character(*), intent(in), optional :: default
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr), target :: held(size(value) + 1)
    integer :: n
    if (present(default)) then
      value = default
      if (lacks(self, name, stat)) return
    end if
    if (failed(seamline_param_text_list(self%handle, to_c(name), size(value, kind=c_int64_t), &
      c_loc(held)), stat, errmsg)) return
    do n = 1, size(value)
      if (strlen(held(n)) > len(value)) then
        call report(seamline_bad_argument, 'parameter `' // trim(name) // '` has "' // from_c(held(n)) // &
          '", which is longer than ' // decimal(len(value)) // ' characters', stat, errmsg)
        return
      end if
      value(n) = from_c(held(n))
    end do
  end subroutine
