! Grids and points: what describes them, making and moving them, and what they know of themselves.
! Cells count from 1 unless the solver says otherwise. Zones and patches count from 1.
module seamline_grids
  use seamline_errors
  use seamline_numbering
  implicit none
  private
  public :: seamline_grid, seamline_zone, seamline_patch, seamline_nodes, seamline_weight_function
  public :: make_grid, make_points, move_points, move_nodes, grid_handle, grid_from_c, patch_to_c

  !> A box of cells in one zone, bounds included. On axes that the grid lacks, both are 0.
  type :: seamline_patch
    integer :: lo(3) = 0, hi(3) = 0, zone = 1
    integer, private :: lengths(2) = 0
  end type

  !> One index space. `lower` and `upper` are its corners, or all zeros if it has no place in space.
  type :: seamline_zone
    integer :: lo(3) = 0, hi(3) = 0
    logical :: periodic(3) = .false.
    real(c_double) :: lower(3) = 0, upper(3) = 0
    !> The fewest and the most entries of the arguments that it was made from.
    integer, private :: lengths(2) = 0
  end type

  !> The nodes of a body-fitted zone, as `xyz(3, ni, nj, nk)`.
  type :: seamline_nodes
    real(c_double), allocatable :: xyz(:, :, :, :)
  end type

  !> A grid, or a set of points.
  type :: seamline_grid
    type(c_handle), private :: handle
  contains
    procedure :: dim => grid_dim
    procedure :: nproma, zone_count, patch_count, point_count, node, ids, coords, refinement
    procedure :: zone => grid_zone
    procedure :: patch => grid_patch
    procedure :: free => free_grid
  end type

  interface seamline_patch
    module procedure new_patch
  end interface

  interface seamline_zone
    module procedure new_zone
  end interface

  abstract interface
    !> The cost of a patch, by which patches are dealt to ranks.
    function seamline_weight_function(patch) result(cost)
      import
      type(seamline_patch), intent(in) :: patch
      real(c_double) :: cost
    end function
  end interface

  type :: weigher
    procedure(seamline_weight_function), pointer, nopass :: weight => null()
    integer :: dim = 0
  end type

contains

  pure function new_patch(lo, hi, zone) result(patch)
    integer, intent(in) :: lo(:), hi(:)
    integer, intent(in), optional :: zone
    type(seamline_patch) :: patch
    patch%lo = three(lo)
    patch%hi = three(hi)
    patch%zone = given_or(zone, 1)
    patch%lengths = [size(lo), size(hi)]
  end function

  pure function new_zone(lo, hi, periodic, lower, upper) result(zone)
    integer, intent(in) :: lo(:), hi(:)
    logical, intent(in), optional :: periodic(:)
    real(c_double), intent(in), optional :: lower(:), upper(:)
    type(seamline_zone) :: zone
    integer :: lengths(5)
    lengths = size(lo)
    lengths(2) = size(hi)
    zone%lo = three(lo)
    zone%hi = three(hi)
    if (present(periodic)) zone%periodic = reshape(periodic, [3], pad=[.false.])
    if (present(periodic)) lengths(3) = size(periodic)
    if (present(lower)) zone%lower = reshape(lower, [3], pad=[0.0_c_double])
    if (present(lower)) lengths(4) = size(lower)
    if (present(upper)) zone%upper = reshape(upper, [3], pad=[0.0_c_double])
    if (present(upper)) lengths(5) = size(upper)
    zone%lengths = [minval(lengths), maxval(lengths)]
  end function

  function patch_from_c(c, dim) result(patch)
    type(c_patch), intent(in) :: c
    integer, intent(in) :: dim
    type(seamline_patch) :: patch
    patch = new_patch(c%cells%lo(:dim), c%cells%hi(:dim), c%zone + 1)
  end function

  !> A patch of a grid with `dim` axes and `zones` zones, for C.
  function patch_to_c(patch, dim, zones, problem) result(c)
    class(seamline_patch), intent(in) :: patch
    integer, intent(in) :: dim, zones
    character(:), allocatable, intent(inout) :: problem
    type(c_patch) :: c
    call note(problem, wrong_length('lo', patch%lengths(1), dim))
    call note(problem, wrong_length('hi', patch%lengths(2), dim))
    call note(problem, out_of_range(patch%zone, zones, 'zones'))
    c = c_patch(c_region(patch%lo, patch%hi), patch%zone - 1)
  end function

  real(c_double) function weigh(context, patch) bind(c, name="")
    type(c_ptr), value :: context
    type(c_patch), intent(in) :: patch
    type(weigher), pointer :: solver
    call c_f_pointer(context, solver)
    weigh = solver%weight(patch_from_c(patch, solver%dim))
  end function

  !> A grid of `zones` or else of `nodes`, with the options that every kind of grid takes.
  function make_grid(block, zones, nodes, lo, periodic, max_patch, max_patch_shape, patches, &
      weight, stat, errmsg) result(grid)
    type(c_handle), intent(in) :: block
    type(seamline_zone), intent(in), optional :: zones(:)
    type(seamline_nodes), intent(in), optional, target :: nodes(:)
    integer, intent(in), optional :: lo(:), max_patch, max_patch_shape(:)
    logical, intent(in), optional :: periodic(:)
    type(seamline_patch), intent(in), optional :: patches(:)
    procedure(seamline_weight_function), optional :: weight
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    type(c_zone), allocatable :: boxes(:)
    type(c_nodes), allocatable :: bodies(:)
    type(c_patch), allocatable, target :: own(:)
    type(weigher), target :: solver
    type(c_grid_options) :: options
    character(:), allocatable :: problem
    integer :: dim, n
    allocate (character(0) :: problem)
    dim = 1
    allocate (boxes(0), bodies(0))
    if (present(zones)) call describe_zones(zones, boxes, dim, problem)
    if (present(nodes)) call describe_nodes(nodes, bodies, dim, problem)
    if (dim < 1 .or. dim > 3) call note(problem, 'a grid has 1 to 3 axes, not ' // decimal(dim))
    options%first_node = 1
    if (present(lo)) then
      call note(problem, wrong_length('lo', size(lo), dim))
      options%first_node = three(lo)
    end if
    if (present(periodic)) then
      call note(problem, wrong_length('periodic', size(periodic), dim))
      options%periodic = three(merge(1, 0, periodic))
    end if
    options%max_patch = given_or(max_patch, 0)
    if (present(max_patch_shape)) then
      call note(problem, wrong_length('max_patch_shape', size(max_patch_shape), dim))
      options%max_patch = three(max_patch_shape)
    end if
    if (present(patches)) then
      allocate (own(size(patches)))
      do n = 1, size(patches)
        own(n) = patch_to_c(patches(n), dim, size(boxes) + size(bodies), problem)
      end do
      options%own_patches = 1
      options%patch_count = size(own)
      if (size(own) > 0) options%patches = c_loc(own)
    end if
    if (present(weight)) then
      solver%weight => weight
      solver%dim = dim
      options%weight = c_funloc(weigh)
      options%context = c_loc(solver)
    end if
    if (refused(problem, stat, errmsg)) return
    if (present(nodes)) then
      call check(seamline_grid_of_nodes(block, size(bodies, kind=c_int64_t), bodies, options, &
        grid%handle), stat, errmsg)
    else
      call check(seamline_grid_of_zones(block, dim, size(boxes, kind=c_int64_t), boxes, options, &
        grid%handle), stat, errmsg)
    end if
  end function

  subroutine describe_zones(zones, boxes, dim, problem)
    type(seamline_zone), intent(in) :: zones(:)
    type(c_zone), allocatable, intent(out) :: boxes(:)
    integer, intent(inout) :: dim
    character(:), allocatable, intent(inout) :: problem
    integer :: n
    allocate (boxes(size(zones)))
    do n = 1, size(zones)
      associate (zone => zones(n))
        if (n == 1) dim = zone%lengths(1)
        if (any(zone%lengths /= dim)) call note(problem, 'the bounds, corners and periodic axes ' // &
          'of zone ' // decimal(n) // ' must each have an entry for every axis of the grid')
        boxes(n) = c_zone(c_region(zone%lo, zone%hi), merge(1, 0, zone%periodic), zone%lower, zone%upper)
      end associate
    end do
  end subroutine

  subroutine describe_nodes(nodes, bodies, dim, problem)
    type(seamline_nodes), intent(in), target :: nodes(:)
    type(c_nodes), allocatable, intent(out) :: bodies(:)
    integer, intent(inout) :: dim
    character(:), allocatable, intent(inout) :: problem
    integer :: n, extents(4)
    allocate (bodies(size(nodes)))
    do n = 1, size(nodes)
      extents = 0
      if (allocated(nodes(n)%xyz)) extents = shape(nodes(n)%xyz)
      if (extents(1) /= 3 .or. any(extents == 0)) then
        call note(problem, 'the nodes of zone ' // decimal(n) // ' must have the shape (3, ni, nj, nk)')
      else
        bodies(n) = c_nodes(extents(2:), c_loc(nodes(n)%xyz))
      end if
      if (n == 1) dim = max(1, maxval(merge([1, 2, 3], 0, extents(2:) > 1)))
    end do
  end subroutine

  function make_points(block, ids, coords, nproma, triangles, segments, stat, errmsg) result(grid)
    type(c_handle), intent(in) :: block
    integer(c_int64_t), intent(in) :: ids(:)
    real(c_double), intent(in), optional :: coords(:, :)
    integer, intent(in), optional :: nproma
    integer(c_int64_t), intent(in), optional :: triangles(:, :), segments(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    real(c_double), allocatable, target :: xyz(:, :)
    integer(c_int64_t), allocatable, target :: corners(:, :), ends(:, :)
    type(c_points_options) :: options
    character(:), allocatable :: problem
    allocate (character(0) :: problem)
    options%nproma = given_or(nproma, 0)
    if (given_or(nproma, 1) < 1) problem = '`nproma` must be at least 1, not ' // decimal(nproma)
    if (present(coords)) then
      call describe_coords(coords, size(ids), xyz, problem)
      options%coords = c_loc(xyz)
    end if
    if (present(triangles)) call describe_elements('triangles', triangles, 3, corners, &
      options%triangles, options%triangle_count, problem)
    if (present(segments)) call describe_elements('segments', segments, 2, ends, &
      options%segments, options%segment_count, problem)
    if (refused(problem, stat, errmsg)) return
    call check(seamline_points(block, size(ids, kind=c_int64_t), ids, options, grid%handle), stat, errmsg)
  end function

  !> The positions of `count` points, each with three coordinates.
  subroutine describe_coords(coords, count, xyz, problem)
    real(c_double), intent(in) :: coords(:, :)
    integer, intent(in) :: count
    real(c_double), allocatable, intent(out) :: xyz(:, :)
    character(:), allocatable, intent(inout) :: problem
    ! A rank without points must still say that there are coordinates.
    allocate (xyz(3, max(1, count)), source=0.0_c_double)
    if (size(coords, 1) < 1 .or. size(coords, 1) > 3 .or. size(coords, 2) /= count) then
      call note(problem, '`coords` must have the shape (1 to 3, ' // decimal(count) // '), not (' // &
        decimal(size(coords, 1)) // ', ' // decimal(size(coords, 2)) // ')')
    else
      xyz(:size(coords, 1), :count) = coords
    end if
  end subroutine

  !> A dense copy of the elements in `given`, which have `width` ids each.
  subroutine describe_elements(name, given, width, copy, address, count, problem)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: given(:, :)
    integer, intent(in) :: width
    integer(c_int64_t), allocatable, target, intent(out) :: copy(:, :)
    type(c_ptr), intent(inout) :: address
    integer(c_int64_t), intent(out) :: count
    character(:), allocatable, intent(inout) :: problem
    if (size(given, 1) /= width) call note(problem, '`' // name // '` must have the shape (' // &
      decimal(width) // ', n), not (' // decimal(size(given, 1)) // ', ' // decimal(size(given, 2)) // ')')
    allocate (copy(size(given, 1), size(given, 2)), source=given)
    count = size(given, 2)
    if (size(copy) > 0) address = c_loc(copy)
  end subroutine

  subroutine move_points(block, grid, coords, stat, errmsg)
    type(c_handle), intent(in) :: block
    type(seamline_grid), intent(in) :: grid
    real(c_double), intent(in) :: coords(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double), allocatable :: xyz(:, :)
    character(:), allocatable :: problem
    allocate (character(0) :: problem)
    call describe_coords(coords, size(coords, 2), xyz, problem)
    if (refused(problem, stat, errmsg)) return
    call check(seamline_move_to(block, grid%handle, size(coords, 2, c_int64_t), xyz), stat, errmsg)
  end subroutine

  subroutine move_nodes(block, grid, nodes, stat, errmsg)
    type(c_handle), intent(in) :: block
    type(seamline_grid), intent(in) :: grid
    type(seamline_nodes), intent(in) :: nodes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double), allocatable :: xyz(:)
    type(c_grid_info) :: info
    type(c_zone) :: zone
    integer :: n, due(4), extents(4)
    integer(c_int64_t) :: ends(0:size(nodes))
    if (failed(seamline_grid_describe(grid%handle, info), stat, errmsg)) return
    if (size(nodes) /= info%zone_count) then
      call report(seamline_bad_argument, 'the grid has ' // decimal(int(info%zone_count)) // &
        ' zones, but was given the nodes of ' // decimal(size(nodes)), stat, errmsg)
      return
    end if
    ends = 0
    do n = 1, size(nodes)
      if (failed(seamline_grid_zone(grid%handle, n - 1_c_int64_t, zone), stat, errmsg)) return
      ! C sees only their number, which an array with swapped axes has too.
      due = [3, zone%cells%hi - zone%cells%lo + merge(2, 1, [1, 2, 3] <= info%dim)]
      extents = 0
      if (allocated(nodes(n)%xyz)) extents = shape(nodes(n)%xyz)
      if (any(extents /= due)) then
        call report(seamline_bad_argument, 'the nodes of zone ' // decimal(n) // ' must have the shape (3, ' // &
          decimal(due(2)) // ', ' // decimal(due(3)) // ', ' // decimal(due(4)) // ')', stat, errmsg)
        return
      end if
      ends(n) = ends(n - 1) + size(nodes(n)%xyz, kind=c_int64_t)
    end do
    allocate (xyz(ends(size(nodes))))
    do n = 1, size(nodes)
      xyz(ends(n - 1) + 1:ends(n)) = pack(nodes(n)%xyz, .true.)
    end do
    call check(seamline_move_to(block, grid%handle, size(xyz, kind=c_int64_t) / 3, xyz), stat, errmsg)
  end subroutine

  type(c_handle) function grid_handle(grid)
    type(seamline_grid), intent(in) :: grid
    grid_handle = grid%handle
  end function

  type(seamline_grid) function grid_from_c(handle)
    type(c_handle), intent(in) :: handle
    grid_from_c%handle = handle
  end function

  !> The outline of a grid, all zeros on an error.
  function outline(self, stat, errmsg) result(info)
    class(seamline_grid), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_grid_info) :: info
    call check(seamline_grid_describe(self%handle, info), stat, errmsg)
  end function

#define QUERY grid_dim
#define MEMBER dim
#include "grid_query.inc"
#define QUERY nproma
#define MEMBER nproma
#include "grid_query.inc"
#define QUERY zone_count
#define MEMBER zone_count
#include "grid_query.inc"
#define QUERY patch_count
#define MEMBER patch_count
#include "grid_query.inc"
#define QUERY point_count
#define MEMBER point_count
#include "grid_query.inc"

  !> One of this rank's patches, in the order in which fields hold them.
  function grid_patch(self, number, stat, errmsg) result(patch)
    class(seamline_grid), intent(in) :: self
    integer, intent(in) :: number
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_patch) :: patch
    type(c_grid_info) :: info
    type(c_patch) :: c
    if (failed(seamline_grid_describe(self%handle, info), stat, errmsg)) return
    if (refused(out_of_range(number, int(info%patch_count), 'patches of this rank'), stat, errmsg)) return
    if (failed(seamline_grid_patch(self%handle, number - 1_c_int64_t, c), stat, errmsg)) return
    c%cells = shifted(c%cells, level_shift(self%handle, info) + merge(1, 0, info%point_count > 0))
    patch = patch_from_c(c, info%dim)
  end function

  function grid_zone(self, number, stat, errmsg) result(zone)
    class(seamline_grid), intent(in) :: self
    integer, intent(in) :: number
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_zone) :: zone
    type(c_grid_info) :: info
    type(c_zone) :: c
    if (failed(seamline_grid_describe(self%handle, info), stat, errmsg)) return
    if (refused(out_of_range(number, int(info%zone_count), 'zones'), stat, errmsg)) return
    if (failed(seamline_grid_zone(self%handle, number - 1_c_int64_t, c), stat, errmsg)) return
    c%cells = shifted(c%cells, level_shift(self%handle, info))
    associate (n => info%dim)
      zone = new_zone(c%cells%lo(:n), c%cells%hi(:n), c%periodic(:n) /= 0, c%lower(:n), c%upper(:n))
    end associate
  end function

  !> The position of a node, in zone 1 unless another is given.
  function node(self, index, zone, stat, errmsg) result(xyz)
    class(seamline_grid), intent(in) :: self
    integer, intent(in) :: index(:)
    integer, intent(in), optional :: zone
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double) :: xyz(3)
    type(c_grid_info) :: info
    xyz = 0
    if (failed(seamline_grid_describe(self%handle, info), stat, errmsg)) return
    if (refused(wrong_length('index', size(index), info%dim), stat, errmsg)) return
    if (refused(out_of_range(given_or(zone, 1), int(info%zone_count), 'zones'), stat, errmsg)) return
    call check(seamline_grid_node(self%handle, given_or(zone, 1) - 1, &
      three(index) - level_shift(self%handle, info), xyz), stat, errmsg)
  end function

  !> For a level of a hierarchy, its cells along each axis of a cell of level 0; else ones.
  function refinement(self, stat, errmsg)
    class(seamline_grid), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: refinement(3)
    type(c_grid_info) :: info
    info = outline(self, stat, errmsg)
    refinement = info%refinement
  end function

  !> A copy of the ids of this rank's points.
  function ids(self, stat, errmsg)
    class(seamline_grid), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), allocatable :: ids(:)
    integer(c_int64_t), pointer :: held(:)
    type(c_grid_info) :: info
    info = outline(self, stat, errmsg)
    allocate (ids(0))
    if (.not. c_associated(info%ids)) return
    call c_f_pointer(info%ids, held, [info%point_count])
    ids = held
  end function

  !> A copy of their positions, of the shape (3, points), or (3, 0) if they have none.
  function coords(self, stat, errmsg)
    class(seamline_grid), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double), allocatable :: coords(:, :)
    real(c_double), pointer :: held(:, :)
    type(c_grid_info) :: info
    info = outline(self, stat, errmsg)
    allocate (coords(3, 0))
    if (.not. c_associated(info%coords)) return
    call c_f_pointer(info%coords, held, [3_c_int64_t, info%point_count])
    coords = held
  end function

  !> Frees the handle before `finish` does. Fields on the grid live on.
  subroutine free_grid(self, stat, errmsg)
    class(seamline_grid), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_grid_free(self%handle), stat, errmsg)
  end subroutine
end module
