! What a block declares: grids, points, fields, maps and transfers.

#define GRID_OPTIONS periodic, max_patch, max_patch_shape, patches, weight, stat, errmsg

  !> One zone of `shape` cells, numbered from `lo` or else 1, with the corners `lower` and `upper`.
  function grid_of_shape(self, shape, lo, lower, upper, GRID_OPTIONS) &
      result(grid)
    class(seamline_block), intent(in) :: self
    integer, intent(in) :: shape(:)
    integer, intent(in), optional :: lo(:)
    real(c_double), intent(in), optional :: lower(:), upper(:)
#include "grid_options.inc"
    integer :: first(size(shape))
    first = 1
    if (present(lo)) first = reshape(lo, [size(shape)], pad=[1])
    grid = make_grid(self%handle, [seamline_zone(first, first + shape - 1, lower=lower, upper=upper)], &
      null(), lo, GRID_OPTIONS)
  end function

  function grid_of_zones(self, zones, GRID_OPTIONS) result(grid)
    class(seamline_block), intent(in) :: self
    type(seamline_zone), intent(in) :: zones(:)
#include "grid_options.inc"
    grid = make_grid(self%handle, zones, null(), null(), &
      GRID_OPTIONS)
  end function

  !> Body-fitted zones, whose nodes and cells are numbered from `lo` or else 1.
  function grid_of_nodes(self, nodes, lo, GRID_OPTIONS) result(grid)
    class(seamline_block), intent(in) :: self
    type(seamline_nodes), intent(in) :: nodes(:)
    integer, intent(in), optional :: lo(:)
#include "grid_options.inc"
    grid = make_grid(self%handle, null(), nodes, lo, &
      GRID_OPTIONS)
  end function

#undef GRID_OPTIONS

  !> This rank's points, which may be none. With `nproma`, fields on them are stored in blocks.
  function points_i64(self, ids, coords, nproma, stat, errmsg) result(grid)
    class(seamline_block), intent(in) :: self
    integer(c_int64_t), intent(in) :: ids(:)
    real(c_double), intent(in), optional :: coords(:, :)
    integer, intent(in), optional :: nproma
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    grid = make_points(self%handle, ids, coords, nproma, stat, errmsg)
  end function

  function points_i32(self, ids, coords, nproma, stat, errmsg) result(grid)
    class(seamline_block), intent(in) :: self
    integer(c_int32_t), intent(in) :: ids(:)
    real(c_double), intent(in), optional :: coords(:, :)
    integer, intent(in), optional :: nproma
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    grid = make_points(self%handle, int(ids, c_int64_t), coords, nproma, stat, errmsg)
  end function

  !> A field in Seamline's memory, of real64 unless `type` says otherwise.
  function allocate_field(self, name, grid, type, &
#include "field_option_names.inc"
    ) result(field)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    type(seamline_grid), intent(in) :: grid
    integer, intent(in), optional :: type
#include "field_options.inc"
    type(seamline_field) :: field
    field = make_field(self%handle, name, grid, null(), type, &
#include "field_option_names.inc"
    )
  end function

  !> A field in the solver's arrays, one for each patch. `type` is for a rank with none.
  function wrap_arrays(self, name, grid, data, type, &
#include "field_option_names.inc"
    ) result(field)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    type(seamline_grid), intent(in) :: grid
    type(seamline_array), intent(in) :: data(:)
    integer, intent(in), optional :: type
#include "field_options.inc"
    type(seamline_field) :: field
    field = make_field(self%handle, name, grid, data, type, &
#include "field_option_names.inc"
    )
  end function

  !> A global value in Seamline's memory.
  function allocate_global(self, name, type, &
#include "field_option_names.inc"
    ) result(field)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(in), optional :: type
#include "field_options.inc"
    type(seamline_field) :: field
    field = make_field(self%handle, name, null(), null(), type, &
#include "field_option_names.inc"
    )
  end function

  !> New handles to the fields that declared this group, in order of name.
  function group(self, name, stat, errmsg) result(fields)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_field), allocatable :: fields(:)
    type(c_handle) :: handle
    integer(c_int64_t) :: count, n
    count = seamline_group_size(self%handle, to_c(name))
    call check_query(stat, errmsg)
    allocate (fields(count))
    do n = 1, count
      if (failed(seamline_group_field(self%handle, to_c(name), n - 1, handle), stat, errmsg)) return
      fields(n) = field_from_c(handle)
    end do
  end function

  !> Registers the function behind `map = { custom = name }`.
  subroutine map_function(self, name, donor_of, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    procedure(seamline_map_function) :: donor_of
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(add_map(self%handle, name, donor_of), stat, errmsg)
  end subroutine

  !> The same from a table, of which each rank gives any share.
  subroutine map_table(self, name, sites, donors, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    type(seamline_site), intent(in) :: sites(:)
    type(seamline_donor), intent(in) :: donors(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call add_map_table(self%handle, name, sites, donors, stat, errmsg)
  end subroutine

  !> Registers the subroutine behind `transfer = { custom = name }`.
  subroutine register_transfer(self, name, apply, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    procedure(seamline_transfer_subroutine) :: apply
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(add_transfer(self%handle, name, apply), stat, errmsg)
  end subroutine
