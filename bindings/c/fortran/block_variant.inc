! A field, and a global value, in an array of the solver's of one type and rank.

#if AXES > 0
  function NAMED(wrap)(self, name, grid, data, &
#include "field_option_names.inc"
    ) result(field)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    class(seamline_grid), intent(in) :: grid
    ELEMENT, pointer, intent(in) :: data COLONS
#include "field_options.inc"
    type(seamline_field) :: field
    field = make_field(self%handle, name, grid, [seamline_array(data)], TYPE_CODE, &
#include "field_option_names.inc"
    )
  end function
#endif

#if AXES <= 3
  function NAMED(global)(self, name, data, &
#include "field_option_names.inc"
    ) result(field)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    ELEMENT, pointer, intent(in) :: data COLONS
#include "field_options.inc"
    type(seamline_field) :: field
    field = make_field(self%handle, name, null(), [seamline_array(data)], TYPE_CODE, &
#include "field_option_names.inc"
    )
  end function
#endif
