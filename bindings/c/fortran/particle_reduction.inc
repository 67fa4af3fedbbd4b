! The functions OF_COLUMN and OF_VALUES, which give one KIND of reduction over all ranks: of a
! column, or of one value for each of this rank's particles.
  real(c_double) function OF_COLUMN(self, name, stat, errmsg) result(value)
    class(seamline_particles), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    value = 0
    call check(seamline_reduce_column(self%handle, KIND, to_c(name), value), stat, errmsg)
  end function

  real(c_double) function OF_VALUES(self, values, stat, errmsg) result(value)
    class(seamline_particles), intent(in) :: self
    real(c_double), intent(in) :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    value = 0
    call check(seamline_reduce_particles(self%handle, KIND, size(values, kind=c_int64_t), values, value), &
      stat, errmsg)
  end function
#undef OF_COLUMN
#undef OF_VALUES
#undef KIND
