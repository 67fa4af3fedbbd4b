! The functions of seamline.h, under their C names.
! Each returns a status, unless it is a query, whose status seamline_last_status gives.
module seamline_c_calls
  use, intrinsic :: iso_c_binding
  use seamline_c_types
  implicit none

  interface
    integer(c_int) function seamline_last_status() bind(c)
      import
    end function
    type(c_ptr) function seamline_last_error() bind(c)
      import
    end function
    integer(c_int) function seamline_callback_error(text) bind(c)
      import
      character(kind=c_char), intent(in) :: text(*)
    end function
    integer(c_int) function seamline_join(block) bind(c)
      import
      type(c_handle), intent(inout) :: block
    end function
    integer(c_int) function seamline_join_with_handle(comm, block) bind(c)
      import
      integer(c_int), value :: comm
      type(c_handle), intent(inout) :: block
    end function
    integer(c_int) function seamline_finish(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_fail(block, text) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: text(*)
    end function
    type(c_ptr) function seamline_name(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    type(c_ptr) function seamline_output(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_rank(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_size(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_threads(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_comm_handle(block, comm) bind(c)
      import
      type(c_handle), value :: block
      integer(c_int), intent(inout) :: comm
    end function
    integer(c_int64_t) function seamline_traffic_count(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_traffic_entry(block, number, entry) bind(c)
      import
      type(c_handle), value :: block
      integer(c_int64_t), value :: number
      type(c_traffic), intent(inout) :: entry
    end function
    integer(c_int) function seamline_has_param(block, name) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int64_t) function seamline_param_count(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    type(c_ptr) function seamline_param_name(block, number) bind(c)
      import
      type(c_handle), value :: block
      integer(c_int64_t), value :: number
    end function
    integer(c_int) function seamline_param_length(block, name, length) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), intent(inout) :: length
    end function
    integer(c_int) function seamline_param_f64(block, name, value) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), value :: value
    end function
    integer(c_int) function seamline_param_i64(block, name, value) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), value :: value
    end function
    integer(c_int) function seamline_param_int(block, name, value) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), value :: value
    end function
    integer(c_int) function seamline_param_bool(block, name, value) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), value :: value
    end function
    integer(c_int) function seamline_param_text(block, name, value) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), value :: value
    end function
    integer(c_int) function seamline_param_f64_list(block, name, count, values) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      type(c_ptr), value :: values
    end function
    integer(c_int) function seamline_param_i64_list(block, name, count, values) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      type(c_ptr), value :: values
    end function
    integer(c_int) function seamline_param_int_list(block, name, count, values) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      type(c_ptr), value :: values
    end function
    integer(c_int) function seamline_param_bool_list(block, name, count, values) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      type(c_ptr), value :: values
    end function
    integer(c_int) function seamline_param_text_list(block, name, count, values) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      type(c_ptr), value :: values
    end function
    integer(c_int) function seamline_start(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_running(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    real(c_double) function seamline_max_dt(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_advance(block, dt) bind(c)
      import
      type(c_handle), value :: block
      real(c_double), value :: dt
    end function
    integer(c_int) function seamline_report(block, name, value) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end function
    real(c_double) function seamline_time(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int64_t) function seamline_window(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_iteration(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_repeatable(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_read_at(block, t) bind(c)
      import
      type(c_handle), value :: block
      real(c_double), value :: t
    end function
    integer(c_int) function seamline_replan(block, name) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function seamline_next_step(block, dt, step) bind(c)
      import
      type(c_handle), value :: block
      real(c_double), value :: dt
      type(seamline_step), intent(inout) :: step
    end function
    integer(c_int) function seamline_next_window(block, step) bind(c)
      import
      type(c_handle), value :: block
      type(seamline_step), intent(inout) :: step
    end function
    integer(c_int) function seamline_exchange(block, name) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function seamline_start_exchange(block, name) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function seamline_finish_exchange(block, name) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function seamline_map(block, name, callback, context) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      type(c_funptr), value :: callback
      type(c_ptr), value :: context
    end function
    integer(c_int) function seamline_map_table(block, name, count, sites, donors) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      type(c_site), intent(in) :: sites(*)
      type(c_donor), intent(in) :: donors(*)
    end function
    integer(c_int) function seamline_map_rows(block, name, count, targets, sources, weights) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      integer(c_int64_t), intent(in) :: targets(*), sources(*)
      real(c_double), intent(in) :: weights(*)
    end function
    integer(c_int) function &
        seamline_transfer(block, name, source, target, callback, context) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: source, target
      type(c_funptr), value :: callback
      type(c_ptr), value :: context
    end function
    integer(c_int) function seamline_grid_of_zones(block, dim, count, zones, options, grid) bind(c)
      import
      type(c_handle), value :: block
      integer(c_int), value :: dim
      integer(c_int64_t), value :: count
      type(c_zone), intent(in) :: zones(*)
      type(c_grid_options), intent(in) :: options
      type(c_handle), intent(inout) :: grid
    end function
    integer(c_int) function seamline_grid_of_nodes(block, count, zones, options, grid) bind(c)
      import
      type(c_handle), value :: block
      integer(c_int64_t), value :: count
      type(c_nodes), intent(in) :: zones(*)
      type(c_grid_options), intent(in) :: options
      type(c_handle), intent(inout) :: grid
    end function
    integer(c_int) function seamline_points(block, count, ids, options, grid) bind(c)
      import
      type(c_handle), value :: block
      integer(c_int64_t), value :: count
      integer(c_int64_t), intent(in) :: ids(*)
      type(c_points_options), intent(in) :: options
      type(c_handle), intent(inout) :: grid
    end function
    integer(c_int) function seamline_move_to(block, grid, count, xyz) bind(c)
      import
      type(c_handle), value :: block, grid
      integer(c_int64_t), value :: count
      real(c_double), intent(in) :: xyz(*)
    end function
    integer(c_int) function seamline_grid_describe(grid, info) bind(c)
      import
      type(c_handle), value :: grid
      type(c_grid_info), intent(inout) :: info
    end function
    integer(c_int) function seamline_grid_patch(grid, number, patch) bind(c)
      import
      type(c_handle), value :: grid
      integer(c_int64_t), value :: number
      type(c_patch), intent(inout) :: patch
    end function
    integer(c_int) function seamline_grid_zone(grid, number, zone) bind(c)
      import
      type(c_handle), value :: grid
      integer(c_int64_t), value :: number
      type(c_zone), intent(inout) :: zone
    end function
    integer(c_int) function seamline_grid_node(grid, zone, index, xyz) bind(c)
      import
      type(c_handle), value :: grid
      integer(c_int), value :: zone
      integer(c_int), intent(in) :: index(*)
      real(c_double), intent(inout) :: xyz(*)
    end function
    integer(c_int) function seamline_grid_free(grid) bind(c)
      import
      type(c_handle), value :: grid
    end function
    integer(c_int) function seamline_allocate(block, name, grid, type, options, field) bind(c)
      import
      type(c_handle), value :: block, grid
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type
      type(c_field_options), intent(in) :: options
      type(c_handle), intent(inout) :: field
    end function
    integer(c_int) function &
        seamline_wrap_arrays(block, name, grid, type, count, arrays, options, field) bind(c)
      import
      type(c_handle), value :: block, grid
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type
      integer(c_int64_t), value :: count
      type(c_array), intent(in) :: arrays(*)
      type(c_field_options), intent(in) :: options
      type(c_handle), intent(inout) :: field
    end function
    integer(c_int) function seamline_global(block, name, type, array, options, field) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type
      type(c_ptr), value :: array
      type(c_field_options), intent(in) :: options
      type(c_handle), intent(inout) :: field
    end function
    integer(c_int64_t) function seamline_group_size(block, name) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function seamline_group_field(block, name, number, field) bind(c)
      import
      type(c_handle), value :: block
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: number
      type(c_handle), intent(inout) :: field
    end function
    integer(c_int) function seamline_rebind_arrays(field, count, arrays) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int64_t), value :: count
      type(c_array), intent(in) :: arrays(*)
    end function
    integer(c_int) function seamline_slice(field, axis, first, count, made) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int), value :: axis, first, count
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int) function seamline_component(field, axis, index, made) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int), value :: axis, index
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int) function seamline_part(field, axis, made) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int), value :: axis
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int) function seamline_read_only(field, made) bind(c)
      import
      type(c_handle), value :: field
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int) function seamline_named(field, name, made) bind(c)
      import
      type(c_handle), value :: field
      character(kind=c_char), intent(in) :: name(*)
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int) function seamline_field_header(field, header) bind(c)
      import
      type(c_handle), value :: field
      type(c_header), intent(inout) :: header
    end function
    integer(c_int) function seamline_field_grid(field, grid) bind(c)
      import
      type(c_handle), value :: field
      type(c_handle), intent(inout) :: grid
    end function
    integer(c_int) function seamline_field_free(field) bind(c)
      import
      type(c_handle), value :: field
    end function
    integer(c_int) function seamline_fill_ghosts(field) bind(c)
      import
      type(c_handle), value :: field
    end function
    integer(c_int) function seamline_sum(field, value) bind(c)
      import
      type(c_handle), value :: field
      real(c_double), intent(inout) :: value
    end function
    integer(c_int) function seamline_min(field, value) bind(c)
      import
      type(c_handle), value :: field
      real(c_double), intent(inout) :: value
    end function
    integer(c_int) function seamline_max(field, value) bind(c)
      import
      type(c_handle), value :: field
      real(c_double), intent(inout) :: value
    end function
    integer(c_int64_t) function seamline_array_count(field) bind(c)
      import
      type(c_handle), value :: field
    end function
    integer(c_int) function seamline_view_patch(field, number, type, access, view) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int64_t), value :: number
      integer(c_int), value :: type, access
      type(c_view), intent(inout) :: view
    end function
    integer(c_int) function seamline_view_patches(field, type, access, count, views) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int), value :: type, access
      integer(c_int64_t), value :: count
      type(c_view), intent(inout) :: views(*)
    end function
    integer(c_int) function seamline_view_whole(field, type, access, view) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int), value :: type, access
      type(c_view), intent(inout) :: view
    end function
    integer(c_int) function seamline_get(field, type, value) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int), value :: type
      type(c_ptr), value :: value
    end function
    integer(c_int) function seamline_set(field, type, value) bind(c)
      import
      type(c_handle), value :: field
      integer(c_int), value :: type
      type(c_ptr), value :: value
    end function
    integer(c_int) function seamline_has_gpu() bind(c)
      import
    end function
    integer(c_int) function seamline_allocate_on(block, side) bind(c)
      import
      type(c_handle), value :: block
      integer(c_int), value :: side
    end function
    integer(c_int) function seamline_field_side(field) bind(c)
      import
      type(c_handle), value :: field
    end function
    integer(c_int) function seamline_set_stream(block, stream) bind(c)
      import
      type(c_handle), value :: block
      type(c_ptr), value :: stream
    end function
    integer(c_int) function seamline_gpu_wait(block) bind(c)
      import
      type(c_handle), value :: block
    end function
    integer(c_int) function seamline_gpu_counts(block, counts) bind(c)
      import
      type(c_handle), value :: block
      type(seamline_counts), intent(inout) :: counts
    end function
    integer(c_int) function seamline_parallel_for(body, count, arguments) bind(c)
      import
      type(c_cuda), value :: body
      integer(c_int64_t), value :: count
      type(c_argument), intent(in) :: arguments(*)
    end function
    integer(c_int) function seamline_check_kernel(body, count, arguments) bind(c)
      import
      type(c_cuda), value :: body
      integer(c_int64_t), value :: count
      type(c_argument), intent(in) :: arguments(*)
    end function
    integer(c_int) function seamline_reduce(block, body, count, arguments, room, results) bind(c)
      import
      type(c_handle), value :: block
      type(c_cuda), value :: body
      integer(c_int64_t), value :: count
      type(c_argument), intent(in) :: arguments(*)
      integer(c_int64_t), value :: room
      real(c_double), intent(inout) :: results(*)
    end function
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
    subroutine c_exit(code) bind(c, name="exit")
      import
      integer(c_int), value :: code
    end subroutine
  end interface
end module
