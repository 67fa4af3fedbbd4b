! A parameter of the type ELEMENT, and a list of them, which C_CALL gives as C_ELEMENT.

  subroutine JOIN(param,TYPE_TAG)(self, name, value, default, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    ELEMENT, intent(inout) :: value
    ELEMENT, intent(in), optional :: default
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    C_ELEMENT, target :: held
    if (present(default)) then
      value = default
      if (lacks(self, name, stat)) return
    end if
    if (failed(C_CALL(self%handle, to_c(name), c_loc(held)), stat, errmsg)) return
    value = FROM_C(held)
  end subroutine

  subroutine JOIN(list,TYPE_TAG)(self, name, value, default, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    ELEMENT, intent(inout) :: value(:)
    ELEMENT, intent(in), optional :: default
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ! One more, since an empty array has no address.
    C_ELEMENT, target :: held(size(value) + 1)
    if (present(default)) then
      value = default
      if (lacks(self, name, stat)) return
    end if
    if (failed(JOIN(C_CALL,_list)(self%handle, to_c(name), size(value, kind=c_int64_t), &
      c_loc(held)), stat, errmsg)) return
    value = FROM_C(held(:size(value)))
  end subroutine

#undef TYPE_TAG
#undef ELEMENT
#undef C_ELEMENT
#undef C_CALL
#undef FROM_C
