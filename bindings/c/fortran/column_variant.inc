! A pointer to this rank's values of a column of one type. It is dead once a call or a link has
! added, removed or moved particles.
#if AXES == 1
  subroutine NAMED(column)(self, name, values, read_only, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    character(*), intent(in) :: name
    ELEMENT, pointer, intent(out) :: values(:)
    logical, intent(in), optional :: read_only
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ELEMENT, target, save :: nothing(1)
    type(c_column) :: c
    nullify (values)
    if (failed(seamline_view_column(self%handle, to_c(name), TYPE_CODE, &
      merge(to_read, to_write, flag(read_only) /= 0), c), stat, errmsg)) return
    values => nothing(:0)
    if (c%length > 0) call c_f_pointer(c%data, values, [c%length])
  end subroutine
#endif
