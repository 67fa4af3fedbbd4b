! The function QUERY, which returns the MEMBER of a grid's outline.
  integer function QUERY(self, stat, errmsg)
    class(seamline_grid), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_grid_info) :: info
    info = outline(self, stat, errmsg)
    QUERY = int(info%MEMBER)
  end function
#undef QUERY
#undef MEMBER
