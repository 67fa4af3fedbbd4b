! The procedures of a field that take an array or a value, for one type and rank.

  subroutine NAMED(array)(self, values, number, read_only, overwrite, side, stat, errmsg)
    class(seamline_field), intent(in) :: self
    ELEMENT, pointer, intent(out) :: values COLONS
    integer, intent(in), optional :: number, side
    logical, intent(in), optional :: read_only, overwrite
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_view) :: found
    nullify (values)
    if (opened(self, found, number, read_only, overwrite, side, stat, errmsg)) &
      call found%array(values, stat, errmsg)
  end subroutine

  subroutine NAMED(rebind)(self, data, stat, errmsg)
    class(seamline_field), intent(in) :: self
    ELEMENT, pointer, intent(in) :: data COLONS
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call rebind_arrays(self, [seamline_array(data)], stat, errmsg)
  end subroutine
#if AXES == 0

  subroutine NAMED(get)(self, value, stat, errmsg)
    class(seamline_field), intent(in) :: self
    ELEMENT, intent(inout), target :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_get(self%handle, TYPE_CODE, c_loc(value)), stat, errmsg)
  end subroutine

  subroutine NAMED(set)(self, value, stat, errmsg)
    class(seamline_field), intent(in) :: self
    ELEMENT, intent(in), target :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_set(self%handle, TYPE_CODE, c_loc(value)), stat, errmsg)
  end subroutine
#endif
