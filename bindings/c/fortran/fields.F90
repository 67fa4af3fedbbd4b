! Fields: making them, reaching their values, handles to parts of them, and what spans ranks.
! Axes, components, parts and arrays count from 1.
module seamline_fields
  use seamline_c_hierarchies
  use seamline_errors
  use seamline_numbering
  use seamline_arrays
  use seamline_grids
  implicit none
  private
  public :: seamline_field, seamline_header, make_field, field_from_c, field_handle

  !> What a field declared. Lists of names have commas between them.
  type :: seamline_header
    character(:), allocatable :: name, units, groups, providers, customers, mask, areas
    integer :: type = 0, dim = 0, centring = 0, axis = 0, positive = 0, extensive = 0
    integer, allocatable :: ghosts(:), extra_shape(:)
    logical :: aligned = .false., flux = .false., read_only = .false., density = .false.
    logical :: rollback = .true.
    !> The time that the values belong to, or NaN if they were written in the current step.
    real(c_double) :: time_stamp = 0
  end type

  !> A field, a part of one, or a global value.
  type :: seamline_field
    type(c_handle), private :: handle
    !> What to add to C's indices.
    integer, private :: shift(3) = 0
  contains
    procedure :: header, array_count, view, views, slice, component, part, named, fill_ghosts
    procedure :: levels, level_number, fill_ghosts_between, average_down
    procedure :: level => field_level
    procedure :: grid => field_grid
    procedure :: side => field_side
    procedure :: read_only => read_only_field
    procedure :: sum => field_sum
    procedure :: min => field_min
    procedure :: max => field_max
    procedure :: free => free_field
    procedure, private :: rebind_arrays
    generic :: rebind => rebind_arrays
#define VARIANT "field_bindings.inc"
#include "each_array.inc"
  end type

contains

#include "field_levels.inc"
#define VARIANT "field_variant.inc"
#include "each_array.inc"

  !> A field on `grid`, or without one a global value: in `arrays`, or else in Seamline's memory.
  function make_field(block, name, grid, arrays, type, &
#include "field_option_names.inc"
    ) result(field)
    type(c_handle), intent(in) :: block
    character(*), intent(in) :: name
    type(seamline_grid), intent(in), optional :: grid
    type(seamline_array), intent(in), optional :: arrays(:)
    integer, intent(in), optional :: type
#include "field_options.inc"
    type(seamline_field) :: field
    character(kind=c_char), allocatable, target :: unit_text(:), group_text(:), mask_text(:), area_text(:)
    type(c_array), allocatable, target :: described(:)
    character(:), allocatable :: problem
    type(c_field_options) :: options
    type(c_grid_info) :: info
    type(c_ptr) :: first
    integer(c_int) :: code, status
    allocate (character(0) :: problem)
    if (present(grid)) then
      if (failed(seamline_grid_describe(grid_handle(grid), info), stat, errmsg)) return
    end if
    options = c_field_options(ghosts=given_or(ghosts, 0), components=given_or(components, 0), &
      centring=given_or(centring, seamline_cell), axis=given_or(axis, 1) - 1, &
      positive=given_or(positive, 0), aligned=flag(aligned), flux=flag(flux), &
      read_only=flag(read_only), pad_rows=given_or(pad_rows, 0), side=given_or(side, 0), &
      extensive=given_or(extensive, 0), density=flag(density))
    if (present(rollback)) options%no_rollback = flag(.not. rollback)
    if (present(axis)) call note(problem, out_of_range(axis, info%dim, 'axes'))
    if (given_or(components, 1) < 1) call note(problem, '`components` must be at least 1')
    if (present(ghosts_per_axis)) then
      call note(problem, wrong_length('ghosts_per_axis', size(ghosts_per_axis), info%dim))
      options%ghosts_per_axis = three(ghosts_per_axis)
    end if
    if (present(extra_shape)) then
      if (size(extra_shape) > 3 .or. any(extra_shape < 1)) &
        call note(problem, '`extra_shape` takes up to 3 extents, each at least 1')
      options%shape = three(extra_shape)
    end if
    call hold(units, unit_text, options%units)
    call hold(groups, group_text, options%groups)
    call hold(mask, mask_text, options%mask)
    call hold(areas, area_text, options%areas)
    if (len(problem) > 0) problem = 'field `' // trim(name) // '`: ' // problem
    code = given_or(type, seamline_real64)
    first = c_null_ptr
    if (present(arrays)) then
      call describe_arrays(name, arrays, info%patches_on_all_levels > 0 .or. .not. present(grid), &
        described, problem)
      if (.not. present(type)) call take_type(arrays, code)
      if (size(described) > 0) first = c_loc(described)
    end if
    if (refused(problem, stat, errmsg)) return
    if (.not. present(grid)) then
      status = seamline_global(block, to_c(name), code, first, options, field%handle)
    else if (present(arrays)) then
      status = seamline_wrap_arrays(block, to_c(name), grid_handle(grid), code, &
        size(described, kind=c_int64_t), described, options, field%handle)
    else
      status = seamline_allocate(block, to_c(name), grid_handle(grid), code, options, field%handle)
    end if
    call check(status, stat, errmsg)
    if (present(grid)) field%shift = shift_on(grid_handle(grid), info)
  end function

  !> C numbers points from 0. Blocks have a first axis of `nproma` items even on a rank without points.
  function shift_on(grid, info) result(shift)
    type(c_handle), intent(in) :: grid
    type(c_grid_info), intent(in) :: info
    integer :: shift(3)
    shift = level_shift(grid, info) + merge(1, 0, info%point_count > 0 .or. info%nproma > 0)
  end function

  !> The type of the first array, or `code` as it is on a rank with none.
  subroutine take_type(arrays, code)
    type(seamline_array), intent(in) :: arrays(:)
    integer(c_int), intent(inout) :: code
    if (size(arrays) > 0) code = max(array_type(arrays(1)), seamline_real64)
  end subroutine

  function field_from_c(handle) result(field)
    type(c_handle), intent(in) :: handle
    type(seamline_field) :: field
    type(c_grid_info) :: info
    field%handle = handle
    if (grid_outline(handle, info, field%shift) /= seamline_ok) field%shift = 0
  end function

  pure type(c_handle) function field_handle(field)
    type(seamline_field), intent(in) :: field
    field_handle = field%handle
  end function

  integer(c_int) function grid_outline(field, info, shift) result(status)
    type(c_handle), intent(in) :: field
    type(c_grid_info), intent(inout) :: info
    integer, intent(out), optional :: shift(3)
    type(c_handle) :: grid
    status = seamline_field_grid(field, grid)
    if (status == seamline_ok) status = seamline_grid_describe(grid, info)
    if (status == seamline_ok .and. present(shift)) shift = shift_on(grid, info)
    if (status == seamline_ok) status = seamline_grid_free(grid)
  end function

  function header(self, stat, errmsg) result(h)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_header) :: h
    type(c_header) :: c
    call check(seamline_field_header(self%handle, c), stat, errmsg)
    h%name = from_c(c%name)
    h%units = from_c(c%units)
    h%groups = from_c(c%groups)
    h%providers = from_c(c%providers)
    h%customers = from_c(c%customers)
    h%mask = from_c(c%mask)
    h%areas = from_c(c%areas)
    h%type = c%type
    h%dim = c%dim
    h%centring = c%centring
    if (c%centring == seamline_face .or. c%centring == seamline_edge) h%axis = c%axis + 1
    h%positive = c%positive
    allocate (h%ghosts, source=c%ghosts(:c%dim))
    allocate (h%extra_shape, source=pack(c%shape, c%shape > 0))
    h%aligned = c%aligned /= 0
    h%flux = c%flux /= 0
    h%read_only = c%read_only /= 0
    h%extensive = c%extensive
    h%density = c%density /= 0
    h%rollback = c%no_rollback == 0
    h%time_stamp = c%time_stamp
  end function

  !> A new handle to the grid that the field lies on.
  function field_grid(self, stat, errmsg) result(grid)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    type(c_handle) :: handle
    call check(seamline_field_grid(self%handle, handle), stat, errmsg)
    grid = grid_from_c(handle)
  end function

  !> The side that it lives on: `seamline_host` or `seamline_device`.
  integer function field_side(self, stat, errmsg) result(side)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    side = seamline_field_side(self%handle)
    call check_query(stat, errmsg)
  end function

  !> One for each patch of this rank, or on all faces or edges one for each axis of each patch.
  integer function array_count(self, stat, errmsg)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    array_count = int(seamline_array_count(self%handle))
    call check_query(stat, errmsg)
  end function

  !> One of those arrays, or without `number` all of this rank's values, on the host unless `side`
  !> says otherwise. With `overwrite`, nothing is copied there, and the whole field loses its values.
  function view(self, number, read_only, overwrite, side, stat, errmsg)
    class(seamline_field), intent(in) :: self
    integer, intent(in), optional :: number, side
    logical, intent(in), optional :: read_only, overwrite
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_view) :: view
    if (.not. opened(self, view, number, read_only, overwrite, side, stat, errmsg)) return
  end function

  !> All of those arrays. That is one copy from a solver's device arrays, and not one for each.
  function views(self, read_only, overwrite, side, stat, errmsg)
    class(seamline_field), intent(in) :: self
    logical, intent(in), optional :: read_only, overwrite
    integer, intent(in), optional :: side
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_view), allocatable :: views(:)
    type(c_view), allocatable :: c(:)
    integer(c_int) :: access
    integer :: n
    allocate (views(0), c(max(0_c_int64_t, seamline_array_count(self%handle))))
    if (no_access(access, read_only, overwrite, side, stat, errmsg)) return
    if (failed(seamline_view_patches(self%handle, any_type, access, size(c, kind=c_int64_t), c), &
      stat, errmsg)) return
    views = [(view_from_c(c(n), self%shift), n = 1, size(c))]
  end function

  !> Whether the options of a view make no `access`, which is then reported.
  logical function no_access(access, read_only, overwrite, side, stat, errmsg)
    integer(c_int), intent(out) :: access
    logical, intent(in), optional :: read_only, overwrite
    integer, intent(in), optional :: side
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    access = merge(to_overwrite, merge(to_read, to_write, flag(read_only) /= 0), flag(overwrite) /= 0)
    access = access + given_or(side, seamline_host)
    no_access = .false.
    if (flag(read_only) + flag(overwrite) == 2) then
      no_access = refused('give `read_only` or `overwrite`, not both', stat, errmsg)
    else if (all(given_or(side, seamline_host) /= [seamline_host, seamline_device])) then
      no_access = refused('`side` is seamline_host or seamline_device', stat, errmsg)
    end if
  end function

  logical function opened(self, view, number, read_only, overwrite, side, stat, errmsg)
    class(seamline_field), intent(in) :: self
    type(seamline_view), intent(out) :: view
    integer, intent(in), optional :: number, side
    logical, intent(in), optional :: read_only, overwrite
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_view) :: c
    integer(c_int) :: access, status
    integer :: count
    opened = .false.
    if (no_access(access, read_only, overwrite, side, stat, errmsg)) return
    if (present(number)) then
      count = int(seamline_array_count(self%handle))
      if (failed(seamline_last_status(), stat, errmsg)) return
      if (refused(out_of_range(number, count, 'arrays of this rank'), stat, errmsg)) return
      status = seamline_view_patch(self%handle, number - 1_c_int64_t, any_type, access, c)
    else
      status = seamline_view_whole(self%handle, any_type, access, c)
    end if
    opened = .not. failed(status, stat, errmsg)
    if (opened) view = view_from_c(c, self%shift)
  end function

  !> Follows a solver that swaps its buffers. The new arrays have the strides of the old.
  subroutine rebind_arrays(self, data, stat, errmsg)
    class(seamline_field), intent(in) :: self
    type(seamline_array), intent(in) :: data(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_array), allocatable :: described(:)
    character(:), allocatable :: problem
    type(c_grid_info) :: info
    type(c_header) :: c
    problem = ''
    if (failed(seamline_field_header(self%handle, c), stat, errmsg)) return
    if (failed(grid_outline(self%handle, info), stat, errmsg)) return
    call describe_arrays(from_c(c%name), data, info%patches_on_all_levels > 0, described, problem)
    if (refused(problem, stat, errmsg)) return
    call check(seamline_rebind_arrays(self%handle, size(described, kind=c_int64_t), described), stat, errmsg)
  end subroutine

  !> Whether `first` to `last` are no values of extra axis `axis`, which is then reported.
  logical function outside(self, axis, first, last, stat, errmsg)
    class(seamline_field), intent(in) :: self
    integer, intent(in) :: axis, first, last
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_header) :: c
    outside = .true.
    if (failed(seamline_field_header(self%handle, c), stat, errmsg)) return
    if (refused(out_of_range(axis, count(c%shape > 0), 'extra axes'), stat, errmsg)) return
    if (refused(out_of_range(first, c%shape(axis), 'components'), stat, errmsg)) return
    outside = refused(out_of_range(last, c%shape(axis), 'components'), stat, errmsg)
  end function

  !> The values `first` to `last` of an extra axis, by default the first, in the same storage.
  function slice(self, first, last, axis, stat, errmsg) result(made)
    class(seamline_field), intent(in) :: self
    integer, intent(in) :: first, last
    integer, intent(in), optional :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_field) :: made
    if (outside(self, given_or(axis, 1), first, last, stat, errmsg)) return
    made%shift = self%shift
    call check(seamline_slice(self%handle, given_or(axis, 1) - 1, first - 1, last - first + 1, &
      made%handle), stat, errmsg)
  end function

  !> The values at `index` of an extra axis, which the result no longer has.
  function component(self, index, axis, stat, errmsg) result(made)
    class(seamline_field), intent(in) :: self
    integer, intent(in) :: index
    integer, intent(in), optional :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_field) :: made
    if (outside(self, given_or(axis, 1), index, index, stat, errmsg)) return
    made%shift = self%shift
    call check(seamline_component(self%handle, given_or(axis, 1) - 1, index - 1, made%handle), stat, errmsg)
  end function

  !> One direction of a field on all faces or edges.
  function part(self, axis, stat, errmsg) result(made)
    class(seamline_field), intent(in) :: self
    integer, intent(in) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_field) :: made
    type(c_header) :: c
    if (failed(seamline_field_header(self%handle, c), stat, errmsg)) return
    if (refused(out_of_range(axis, c%dim, 'axes'), stat, errmsg)) return
    made%shift = self%shift
    call check(seamline_part(self%handle, axis - 1, made%handle), stat, errmsg)
  end function

  !> The same values, which no link can write through the result.
  function read_only_field(self, stat, errmsg) result(made)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_field) :: made
    made%shift = self%shift
    call check(seamline_read_only(self%handle, made%handle), stat, errmsg)
  end function

  !> Gives a slice or the like a name of its own, so that links can reach it.
  function named(self, name, stat, errmsg) result(made)
    class(seamline_field), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_field) :: made
    made%shift = self%shift
    call check(seamline_named(self%handle, to_c(name), made%handle), stat, errmsg)
  end function

  real(c_double) function field_sum(self, stat, errmsg) result(value)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    value = 0
    call check(seamline_sum(self%handle, value), stat, errmsg)
  end function

  real(c_double) function field_min(self, stat, errmsg) result(value)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    value = 0
    call check(seamline_min(self%handle, value), stat, errmsg)
  end function

  real(c_double) function field_max(self, stat, errmsg) result(value)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    value = 0
    call check(seamline_max(self%handle, value), stat, errmsg)
  end function

  subroutine fill_ghosts(self, stat, errmsg)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_fill_ghosts(self%handle), stat, errmsg)
  end subroutine

  !> Frees the handle before `finish` does. Links still use the field's arrays.
  subroutine free_field(self, stat, errmsg)
    class(seamline_field), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_field_free(self%handle), stat, errmsg)
  end subroutine
end module
