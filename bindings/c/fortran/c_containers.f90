! The structs and functions of seamline.h for containers.
module seamline_c_containers
  use seamline_c_types
  implicit none

  type, bind(c) :: c_container_patch
    type(c_region) :: cells, with_ghosts
    integer(c_int) :: zone = 0, level = 0
  end type

  type, bind(c) :: c_arrival
    type(c_region) :: cells, packed
    integer(c_int) :: axes(3) = 0
  end type

  type, bind(c) :: c_container_type
    type(c_funptr) :: make, destroy, size, pack, unpack
    integer(c_int) :: fixed = 0
    type(c_ptr) :: context = c_null_ptr
  end type

  type, bind(c) :: c_container_options
    integer(c_int) :: ghosts(3) = 0, no_rollback = 0
  end type

  interface
    integer(c_int) function seamline_make_containers(block, name, grid, functions, options, made) bind(c)
      import
      type(c_handle), value :: block, grid
      character(kind=c_char), intent(in) :: name(*)
      type(c_container_type), intent(in) :: functions
      type(c_container_options), intent(in) :: options
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int64_t) function seamline_container_count(containers) bind(c)
      import
      type(c_handle), value :: containers
    end function
    integer(c_int) function seamline_list_containers(containers, count, patches, pointers) bind(c)
      import
      type(c_handle), value :: containers
      integer(c_int64_t), value :: count
      type(c_container_patch), intent(inout) :: patches(*)
      type(c_ptr), intent(inout) :: pointers(*)
    end function
    integer(c_int) function seamline_fill_container_ghosts(containers) bind(c)
      import
      type(c_handle), value :: containers
    end function
  end interface
end module
