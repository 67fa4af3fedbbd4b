! The structs and constants of seamline.h, member for member.
! A member starts as zero, which is its default in C.
module seamline_c_types
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: seamline_ok = 0, seamline_error = 1, seamline_bad_argument = 2, &
    seamline_bad_handle = 3, seamline_in_callback = 4, seamline_internal_error = 5
  integer, parameter :: seamline_real64 = 1, seamline_real32 = 2, seamline_int64 = 3, &
    seamline_int32 = 4, seamline_int8 = 5
  integer, parameter :: seamline_cell = 0, seamline_node = 1, seamline_faces = 2, &
    seamline_edges = 3, seamline_face = 4, seamline_edge = 5
  integer, parameter :: seamline_up = 1, seamline_down = -1
  integer, parameter :: seamline_equal = 1, seamline_add = 2
  integer(c_int), parameter :: any_type = 0, to_read = 0, to_write = 1, to_overwrite = 2
  integer, parameter :: seamline_host = 16, seamline_device = 32
  integer(c_int), parameter :: a_field = 1, a_real = 2, an_integer = 3, a_flag = 4, a_sum = 5, &
    a_min = 6, a_max = 7, a_prelude = 8

  !> A block, a grid or a field.
  type, bind(c) :: c_handle
    integer(c_int64_t) :: id = 0
  end type

  !> One step of the solver: its start, its length, and its window and iteration, counted from 1.
  type, bind(c) :: seamline_step
    real(c_double) :: t = 0, dt = 0
    integer(c_int64_t) :: window = 0
    integer(c_int) :: iteration = 0
  end type

  type, bind(c) :: c_traffic
    type(c_ptr) :: link = c_null_ptr, route = c_null_ptr
    integer(c_int64_t) :: bytes = 0
  end type

  type, bind(c) :: c_site
    integer(c_int) :: index(3) = 0, zone = 0, part = 0
  end type

  type, bind(c) :: c_donor
    integer(c_int) :: index(3) = 0, zone = 0, axes(3) = 0, none = 0
  end type

  type, bind(c) :: c_region
    integer(c_int) :: lo(3) = 0, hi(3) = 0
  end type

  type, bind(c) :: c_view
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: type = 0, dim = 0, axes = 0, zone = 0, part = 0, read_only = 0, side = 0
    type(c_region) :: region, valid
    integer(c_int64_t) :: shape(6) = 0, strides(6) = 0
  end type

  type, bind(c) :: c_field_options
    integer(c_int) :: ghosts = 0, ghosts_per_axis(3) = 0, components = 0, shape(3) = 0
    integer(c_int) :: centring = 0, axis = 0
    type(c_ptr) :: units = c_null_ptr
    integer(c_int) :: positive = 0, aligned = 0, flux = 0, read_only = 0, pad_rows = 0
    type(c_ptr) :: groups = c_null_ptr
    integer(c_int) :: side = 0, extensive = 0, density = 0
    type(c_ptr) :: mask = c_null_ptr, areas = c_null_ptr
    integer(c_int) :: no_rollback = 0
  end type

  type, bind(c) :: c_array
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: type = 0, axes = 0
    integer(c_int64_t) :: length = 0, shape(6) = 0, strides(6) = 0
  end type

  type, bind(c) :: c_patch
    type(c_region) :: cells
    integer(c_int) :: zone = 0
  end type

  type, bind(c) :: c_grid_options
    real(c_double) :: lower(3) = 0, upper(3) = 0
    integer(c_int) :: periodic(3) = 0, max_patch(3) = 0, own_patches = 0
    type(c_ptr) :: patches = c_null_ptr
    integer(c_int64_t) :: patch_count = 0
    type(c_funptr) :: weight = c_null_funptr
    type(c_ptr) :: context = c_null_ptr
    integer(c_int) :: first_node(3) = 0
  end type

  type, bind(c) :: c_zone
    type(c_region) :: cells
    integer(c_int) :: periodic(3) = 0
    real(c_double) :: lower(3) = 0, upper(3) = 0
  end type

  type, bind(c) :: c_nodes
    integer(c_int) :: shape(3) = 0
    type(c_ptr) :: xyz = c_null_ptr
  end type

  type, bind(c) :: c_points_options
    type(c_ptr) :: coords = c_null_ptr
    integer(c_int) :: nproma = 0
    type(c_ptr) :: triangles = c_null_ptr
    integer(c_int64_t) :: triangle_count = 0
    type(c_ptr) :: segments = c_null_ptr
    integer(c_int64_t) :: segment_count = 0
  end type

  type, bind(c) :: c_grid_info
    integer(c_int) :: dim = 0, nproma = 0
    integer(c_int64_t) :: zone_count = 0, patch_count = 0, point_count = 0
    type(c_ptr) :: ids = c_null_ptr, coords = c_null_ptr
    integer(c_int64_t) :: patches_on_all_levels = 0
    integer(c_int) :: refinement(3) = 1
  end type

  type, bind(c) :: c_header
    type(c_ptr) :: name = c_null_ptr, units = c_null_ptr, groups = c_null_ptr
    type(c_ptr) :: providers = c_null_ptr, customers = c_null_ptr
    integer(c_int) :: type = 0, dim = 0, centring = 0, axis = 0, ghosts(3) = 0, shape(3) = 0
    integer(c_int) :: positive = 0, aligned = 0, flux = 0, read_only = 0
    real(c_double) :: time_stamp = 0
    integer(c_int) :: extensive = 0, density = 0
    type(c_ptr) :: mask = c_null_ptr, areas = c_null_ptr
    integer(c_int) :: no_rollback = 0
  end type

  !> Seamline's kernel launches, and its copies of fields from and to the host.
  type, bind(c) :: seamline_counts
    integer(c_int64_t) :: launches = 0, uploads = 0, downloads = 0
  end type

  type, bind(c) :: c_cuda
    type(c_ptr) :: text = c_null_ptr, file = c_null_ptr
    integer(c_int) :: line = 0
  end type

  type, bind(c) :: c_argument
    integer(c_int) :: kind = 0
    type(c_ptr) :: name = c_null_ptr
    type(c_handle) :: field
    integer(c_int) :: access = 0, option = 0
    real(c_double) :: real = 0
    integer(c_int64_t) :: integer = 0
    type(c_cuda) :: code
  end type
end module
