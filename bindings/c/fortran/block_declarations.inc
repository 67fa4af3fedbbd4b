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
  !> `triangles(3, :)` and `segments(2, :)` hold ids of these points.
  function points_i64(self, ids, coords, nproma, triangles, segments, stat, errmsg) result(grid)
    class(seamline_block), intent(in) :: self
    integer(c_int64_t), intent(in) :: ids(:)
    real(c_double), intent(in), optional :: coords(:, :)
    integer, intent(in), optional :: nproma
    integer(c_int64_t), intent(in), optional :: triangles(:, :), segments(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    grid = make_points(self%handle, ids, coords, nproma, triangles, segments, stat, errmsg)
  end function

  function points_i32(self, ids, coords, nproma, triangles, segments, stat, errmsg) result(grid)
    class(seamline_block), intent(in) :: self
    integer(c_int32_t), intent(in) :: ids(:)
    real(c_double), intent(in), optional :: coords(:, :)
    integer, intent(in), optional :: nproma
    integer(c_int32_t), intent(in), optional :: triangles(:, :), segments(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    integer(c_int64_t), allocatable :: corners(:, :), ends(:, :)
    allocate (corners(3, 0), ends(2, 0))
    if (present(triangles)) corners = triangles
    if (present(segments)) ends = segments
    grid = make_points(self%handle, int(ids, c_int64_t), coords, nproma, corners, ends, stat, errmsg)
  end function

  !> Gives this rank's points new positions, which a link takes after `replan`.
  subroutine move_points_to(self, grid, coords, stat, errmsg)
    class(seamline_block), intent(in) :: self
    type(seamline_grid), intent(in) :: grid
    real(c_double), intent(in) :: coords(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call move_points(self%handle, grid, coords, stat, errmsg)
  end subroutine

  !> The same for the nodes of all zones of a body-fitted grid.
  subroutine move_nodes_to(self, grid, nodes, stat, errmsg)
    class(seamline_block), intent(in) :: self
    type(seamline_grid), intent(in) :: grid
    type(seamline_nodes), intent(in) :: nodes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call move_nodes(self%handle, grid, nodes, stat, errmsg)
  end subroutine

  !> A field in Seamline's memory, of real64 unless `type` says otherwise.
  function allocate_field(self, name, grid, type, &
#include "field_option_names.inc"
    ) result(field)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    class(seamline_grid), intent(in) :: grid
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
    class(seamline_grid), intent(in) :: grid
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

  !> The same from weighted rows: each entry adds its weight times its source to its target. An item
  !> is a point's id, or a grid's nth item from 0, with i running fastest, zone by zone.
  subroutine rows_i64(self, name, targets, sources, weights, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: targets(:), sources(:)
    real(c_double), intent(in) :: weights(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (size(sources) /= size(targets) .or. size(weights) /= size(targets)) then
      call report(seamline_bad_argument, 'map `' // trim(name) // '` has ' // decimal(size(targets)) // &
        ' targets, ' // decimal(size(sources)) // ' sources and ' // decimal(size(weights)) // &
        ' weights', stat, errmsg)
    else
      call check(seamline_map_rows(self%handle, to_c(name), size(targets, kind=c_int64_t), targets, &
        sources, weights), stat, errmsg)
    end if
  end subroutine

  subroutine rows_i32(self, name, targets, sources, weights, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: targets(:), sources(:)
    real(c_double), intent(in) :: weights(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call rows_i64(self, name, int(targets, c_int64_t), int(sources, c_int64_t), weights, stat, errmsg)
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
