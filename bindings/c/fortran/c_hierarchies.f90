! The structs and functions of seamline.h for hierarchies, their fields and flux registers.
module seamline_c_hierarchies
  use seamline_c_types
  implicit none

  type, bind(c) :: c_hierarchy_options
    integer(c_int) :: per_axis = 0, max_patch = 0, buffer = 0, no_buffer = 0, blocking = 0
    real(c_double) :: efficiency = 0
  end type

  type, bind(c) :: c_level_patch
    type(c_region) :: cells
    integer(c_int) :: zone = 0, level = 0
  end type

  type, bind(c) :: c_field_arrays
    type(c_handle) :: field
    integer(c_int64_t) :: count = 0
    type(c_ptr) :: arrays = c_null_ptr
  end type

  interface
    integer(c_int) function seamline_make_hierarchy(block, base, count, ratios, options, hierarchy) bind(c)
      import
      type(c_handle), value :: block, base
      integer(c_int), value :: count
      integer(c_int), intent(in) :: ratios(*)
      type(c_hierarchy_options), intent(in) :: options
      type(c_handle), intent(inout) :: hierarchy
    end function
    integer(c_int) function seamline_level_count(hierarchy) bind(c)
      import
      type(c_handle), value :: hierarchy
    end function
    integer(c_int) function seamline_max_level_count(hierarchy) bind(c)
      import
      type(c_handle), value :: hierarchy
    end function
    integer(c_int) function seamline_level_ratio(hierarchy, level, ratio) bind(c)
      import
      type(c_handle), value :: hierarchy
      integer(c_int), value :: level
      integer(c_int), intent(inout) :: ratio(3)
    end function
    integer(c_int) function seamline_grid_level(hierarchy, level, grid) bind(c)
      import
      type(c_handle), value :: hierarchy
      integer(c_int), value :: level
      type(c_handle), intent(inout) :: grid
    end function
    integer(c_int) function seamline_regrid_above(hierarchy, level, tags) bind(c)
      import
      type(c_handle), value :: hierarchy, tags
      integer(c_int), value :: level
    end function
    integer(c_int) function seamline_rebalance(hierarchy, count, costs) bind(c)
      import
      type(c_handle), value :: hierarchy
      integer(c_int64_t), value :: count
      real(c_double), intent(in) :: costs(*)
    end function
    integer(c_int) function seamline_set_levels(hierarchy, patch_count, patches, field_count, fields) bind(c)
      import
      type(c_handle), value :: hierarchy
      integer(c_int64_t), value :: patch_count, field_count
      type(c_level_patch), intent(in) :: patches(*)
      type(c_field_arrays), intent(in) :: fields(*)
    end function
    integer(c_int) function seamline_field_level(field, level, made) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int), value :: level
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int) function seamline_field_level_count(field) bind(c)
      import
      type(c_handle), value :: field
    end function
    integer(c_int) function seamline_field_level_number(field) bind(c)
      import
      type(c_handle), value :: field
    end function
    integer(c_int) function seamline_fill_ghosts_between(field, earlier, share) bind(c)
      import
      type(c_handle), value :: field, earlier
      real(c_double), value :: share
    end function
    integer(c_int) function seamline_average_down(field) bind(c)
      import
      type(c_handle), value :: field
    end function
    integer(c_int) function seamline_make_flux_register(block, name, field, made) bind(c)
      import
      type(c_handle), value :: block, field
      character(kind=c_char), intent(in) :: name(*)
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int) function seamline_add_fluxes(register, fluxes, dt) bind(c)
      import
      type(c_handle), value :: register, fluxes
      real(c_double), value :: dt
    end function
    integer(c_int) function seamline_reflux(register, level) bind(c)
      import
      type(c_handle), value :: register
      integer(c_int), value :: level
    end function
  end interface
end module
