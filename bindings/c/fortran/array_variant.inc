! For one type and rank: where an array of the solver's lies, and a pointer to a view's values.

  ! A pointer with INTENT(IN) takes any array with the TARGET attribute. Unlike an assumed shape,
  ! it is never a copy, and the compiler refuses an array that is no target.
  function NAMED(locate)(data) result(array)
    ELEMENT, pointer, intent(in) :: data COLONS
    type(seamline_array) :: array
#if AXES == 0
    type(c_ptr) :: neighbours(0)
    array%c%type = TYPE_CODE
    if (associated(data)) array = located(TYPE_CODE, [integer(c_int64_t) ::], c_loc(data), neighbours)
#else
    type(c_ptr) :: neighbours(AXES)
    integer(c_int64_t) :: at(AXES)
    integer :: axis
#if defined(__GFORTRAN__) && __GNUC__ >= 8
    type :: descriptor
      ELEMENT, pointer :: data COLONS
    end type
    type(descriptor) :: held
    integer(c_size_t) :: words(3)
#endif
    array%c%type = TYPE_CODE
    if (.not. associated(data)) return
    array%state = empty
    if (size(data, kind=c_int64_t) == 0) return
#if defined(__GFORTRAN__) && __GNUC__ >= 8
    ! For `cells%u`, gfortran passes the address and the element length of `cells`. Only the
    ! length, which is the third word of its descriptor, gives that away.
    held%data => data
    words = transfer(held, words, 3)
    array%state = misplaced
    if (words(3) /= width(TYPE_CODE)) return
#endif
    do axis = 1, AXES
      at = lbound(data, kind=c_int64_t)
      at(axis) = min(at(axis) + 1, ubound(data, axis, c_int64_t))
      neighbours(axis) = c_loc(data(PER_AXIS(at)))
    end do
    at = lbound(data, kind=c_int64_t)
    array = located(TYPE_CODE, shape(data, c_int64_t), c_loc(data(PER_AXIS(at))), neighbours)
#endif
  end function

  subroutine NAMED(point)(self, values, stat, errmsg)
    class(seamline_view), intent(in) :: self
    ELEMENT, pointer, intent(out) :: values COLONS
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ELEMENT, pointer :: dense COLONS
    character(:), allocatable :: problem
    type(section) :: s
    nullify (values)
    call cut(self%c, TYPE_CODE, AXES, s, problem)
    if (refused(problem, stat, errmsg)) return
#if AXES == 0
    call c_f_pointer(s%dense, dense)
    values => dense
#else
#define FROM(n) s%lower(n):
#define TRIPLET(n) a(n):b(n):c(n)
    call c_f_pointer(s%dense, dense, s%extent(:AXES))
    associate (a => s%first, b => s%last, c => s%step)
      values(PER_AXIS(FROM)) => &
        dense(PER_AXIS(TRIPLET))
    end associate
#undef FROM
#undef TRIPLET
#endif
  end subroutine
