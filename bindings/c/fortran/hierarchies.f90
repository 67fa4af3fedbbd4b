! Hierarchies and flux registers. Levels count from 0, and seamline_numbering says how their cells do.
module seamline_hierarchies
  use seamline_c_hierarchies
  use seamline_errors
  use seamline_numbering
  use seamline_arrays
  use seamline_grids
  use seamline_fields
  implicit none
  private
  public :: seamline_hierarchy, seamline_level_patch, seamline_field_arrays, seamline_flux_register
  public :: make_hierarchy, make_flux_register

  !> A box of cells of one level, in that level's indices.
  type, extends(seamline_patch) :: seamline_level_patch
    integer :: level = 0
  end type

  !> The solver's new arrays for one field, level by level in the order of the patches.
  type :: seamline_field_arrays
    type(seamline_field) :: field
    type(seamline_array), allocatable :: arrays(:)
  end type

  !> A grid with levels. As a grid it has the zones of level 0, and no patches.
  type, extends(seamline_grid) :: seamline_hierarchy
  contains
    procedure :: levels, max_levels, ratio, regrid, rebalance, set_levels
    procedure :: level => grid_level
  end type

  !> The fluxes of one conserved field on a hierarchy.
  type :: seamline_flux_register
    type(c_handle), private :: handle
  contains
    procedure :: add, reflux
  end type

  interface seamline_level_patch
    module procedure new_level_patch
  end interface

contains

  pure function new_level_patch(level, lo, hi, zone) result(patch)
    integer, intent(in) :: level, lo(:), hi(:)
    integer, intent(in), optional :: zone
    type(seamline_level_patch) :: patch
    patch%seamline_patch = seamline_patch(lo, hi, zone)
    patch%level = level
  end function

  !> A hierarchy with the ratios of `ratios(:, n)` on its axes from level n - 1 to level n.
  function make_hierarchy(block, base, ratios, max_patch, buffer, blocking, efficiency, stat, errmsg) &
      result(made)
    type(c_handle), intent(in) :: block
    type(seamline_grid), intent(in) :: base
    integer, intent(in) :: ratios(:, :)
    integer, intent(in), optional :: max_patch, buffer, blocking
    real(c_double), intent(in), optional :: efficiency
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_hierarchy) :: made
    type(c_hierarchy_options) :: options
    type(c_grid_info) :: info
    type(c_handle) :: handle
    if (failed(seamline_grid_describe(grid_handle(base), info), stat, errmsg)) return
    options = c_hierarchy_options(per_axis=flag(size(ratios, 1) /= 1), max_patch=given_or(max_patch, 0), &
      buffer=given_or(buffer, 0), no_buffer=flag(given_or(buffer, 1) == 0), blocking=given_or(blocking, 0))
    if (options%per_axis /= 0) then
      if (refused(wrong_length('ratios', size(ratios, 1), info%dim), stat, errmsg)) return
    end if
    ! To C, 0 would mean the default.
    if (present(efficiency)) options%efficiency = merge(tiny(efficiency), efficiency, abs(efficiency) <= 0)
    call check(seamline_make_hierarchy(block, grid_handle(base), size(ratios, 2), ratios, options, handle), &
      stat, errmsg)
    made%seamline_grid = grid_from_c(handle)
  end function

  !> The number of levels that it has now.
  integer function levels(self, stat, errmsg)
    class(seamline_hierarchy), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    levels = seamline_level_count(grid_handle(self%seamline_grid))
    call check_query(stat, errmsg)
  end function

  !> The number of levels that it may have.
  integer function max_levels(self, stat, errmsg)
    class(seamline_hierarchy), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    max_levels = seamline_max_level_count(grid_handle(self%seamline_grid))
    call check_query(stat, errmsg)
  end function

  !> The grid of one level, until a regrid changes that level or one below it.
  function grid_level(self, level, stat, errmsg) result(grid)
    class(seamline_hierarchy), intent(in) :: self
    integer, intent(in) :: level
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    type(c_handle) :: handle
    call check(seamline_grid_level(grid_handle(self%seamline_grid), level, handle), stat, errmsg)
    grid = grid_from_c(handle)
  end function

  !> By how much the level after `level` is finer along each axis.
  function ratio(self, level, stat, errmsg)
    class(seamline_hierarchy), intent(in) :: self
    integer, intent(in) :: level
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: ratio(3)
    ratio = 0
    call check(seamline_level_ratio(grid_handle(self%seamline_grid), level, ratio), stat, errmsg)
  end function

  !> Refines each level where `tags` is not zero, and nowhere else. Levels 0 to `above` stay.
  subroutine regrid(self, tags, above, stat, errmsg)
    class(seamline_hierarchy), intent(in) :: self
    type(seamline_field), intent(in) :: tags
    integer, intent(in), optional :: above
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_regrid_above(grid_handle(self%seamline_grid), given_or(above, 0), &
      field_handle(tags)), stat, errmsg)
  end subroutine

  !> Deals each level's patches afresh, by a cost for each of this rank's, level by level.
  subroutine rebalance(self, costs, stat, errmsg)
    class(seamline_hierarchy), intent(in) :: self
    real(c_double), intent(in) :: costs(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_rebalance(grid_handle(self%seamline_grid), size(costs, kind=c_int64_t), costs), &
      stat, errmsg)
  end subroutine

  !> Takes over the levels of a solver with its own refinement: this rank's patches on all levels,
  !> and new arrays for each field that lives in the solver's.
  subroutine set_levels(self, patches, fields, stat, errmsg)
    class(seamline_hierarchy), intent(in) :: self
    type(seamline_level_patch), intent(in) :: patches(:)
    type(seamline_field_arrays), intent(in), optional :: fields(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type :: list
      type(c_array), allocatable :: arrays(:)
    end type
    type(list), allocatable, target :: lists(:)
    type(c_field_arrays), allocatable :: given(:)
    type(c_level_patch), allocatable :: mine(:)
    character(:), allocatable :: problem
    type(c_grid_info) :: info
    type(c_handle) :: handle
    type(c_header) :: header
    type(c_patch) :: c
    integer, allocatable :: shifts(:, :)
    integer :: finest, n
    allocate (character(0) :: problem)
    handle = grid_handle(self%seamline_grid)
    if (failed(seamline_grid_describe(handle, info), stat, errmsg)) return
    finest = max(0, seamline_max_level_count(handle) - 1)
    allocate (shifts(3, 0:finest), source=level_shifts(handle, info, finest))
    allocate (mine(size(patches)))
    do n = 1, size(patches)
      c = patch_to_c(patches(n), info%dim, int(info%zone_count), problem)
      ! C refuses a level that there cannot be.
      associate (level => patches(n)%level)
        mine(n) = c_level_patch(shifted(c%cells, -shifts(:, min(max(level, 0), finest))), c%zone, level)
      end associate
    end do
    n = 0
    if (present(fields)) n = size(fields)
    allocate (lists(n), given(n))
    do n = 1, size(given)
      given(n)%field = field_handle(fields(n)%field)
      if (failed(seamline_field_header(given(n)%field, header), stat, errmsg)) return
      if (.not. allocated(fields(n)%arrays)) cycle
      call describe_arrays(from_c(header%name), fields(n)%arrays, size(patches) > 0, lists(n)%arrays, problem)
      given(n)%count = size(lists(n)%arrays)
      if (given(n)%count > 0) given(n)%arrays = c_loc(lists(n)%arrays)
    end do
    if (refused(problem, stat, errmsg)) return
    call check(seamline_set_levels(handle, size(mine, kind=c_int64_t), mine, size(given, kind=c_int64_t), &
      given), stat, errmsg)
  end subroutine

  function make_flux_register(block, name, field, stat, errmsg) result(made)
    type(c_handle), intent(in) :: block
    character(*), intent(in) :: name
    type(seamline_field), intent(in) :: field
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_flux_register) :: made
    call check(seamline_make_flux_register(block, to_c(name), field_handle(field), made%handle), stat, errmsg)
  end function

  !> Notes a step of `dt` on one level. `fluxes` is that level of a field on all faces.
  subroutine add(self, fluxes, dt, stat, errmsg)
    class(seamline_flux_register), intent(in) :: self
    type(seamline_field), intent(in) :: fluxes
    real(c_double), intent(in) :: dt
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_add_fluxes(self%handle, field_handle(fluxes), dt), stat, errmsg)
  end subroutine

  !> Gives the cells of `level` that border the next its fluxes, once it has caught up.
  subroutine reflux(self, level, stat, errmsg)
    class(seamline_flux_register), intent(in) :: self
    integer, intent(in) :: level
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_reflux(self%handle, level), stat, errmsg)
  end subroutine
end module
