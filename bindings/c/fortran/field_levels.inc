! What a field on a hierarchy can do beyond one on a plain grid. Levels count from 0.

  !> The number of levels that it has now, which is 1 on a plain grid.
  integer function levels(self, stat, errmsg)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    levels = seamline_field_level_count(self%handle)
    call check_query(stat, errmsg)
  end function

  !> The level that this handle sees, or -1 for all levels of a hierarchy.
  integer function level_number(self, stat, errmsg)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    level_number = seamline_field_level_number(self%handle)
    call check_query(stat, errmsg)
  end function

  !> One level, as an ordinary field, until a regrid changes that level or one below it.
  function field_level(self, level, stat, errmsg) result(made)
    class(seamline_field), intent(in) :: self
    integer, intent(in) :: level
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_field) :: made
    type(c_handle) :: handle
    if (.not. failed(seamline_field_level(self%handle, level, handle), stat, errmsg)) made = field_from_c(handle)
  end function

  !> Fills one level's ghosts, with the level below `share` of the way from `earlier` to this field.
  subroutine fill_ghosts_between(self, earlier, share, stat, errmsg)
    class(seamline_field), intent(in) :: self
    type(seamline_field), intent(in) :: earlier
    real(c_double), intent(in) :: share
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_fill_ghosts_between(self%handle, earlier%handle, share), stat, errmsg)
  end subroutine

  !> Averages this level onto the one below, or a whole field from the finest all the way down.
  subroutine average_down(self, stat, errmsg)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_average_down(self%handle), stat, errmsg)
  end subroutine

