! Containers of the solver's own: a type to extend, and the C functions that reach its procedures.
module seamline_container_sets
  use seamline_c_containers
  use seamline_c_hierarchies
  use seamline_errors
  use seamline_numbering
  use seamline_grids
  use seamline_hierarchies
  use seamline_callbacks
  implicit none
  private
  public :: seamline_container, seamline_containers, seamline_held, seamline_arrival, make_containers

  !> What the solver keeps on one patch. Seamline sets `patch` and `with_ghosts`, and calls `make`.
  type, abstract :: seamline_container
    type(seamline_level_patch) :: patch
    type(seamline_patch) :: with_ghosts
  contains
    procedure(make_container), deferred :: make
    procedure(packed_size), deferred :: size
    procedure(pack_cells), deferred :: pack
    procedure(unpack_cells), deferred :: unpack
  end type

  !> Where packed cells land: the `cells` to replace, and those that `pack` was given.
  type :: seamline_arrival
    type(seamline_patch) :: cells, packed
    !> The packer's axis that each axis here runs along, negative for backwards.
    integer :: axes(3) = [1, 2, 3]
  contains
    procedure :: place
  end type

  !> One of this rank's containers, until its patch goes or the block finishes.
  type :: seamline_held
    class(seamline_container), pointer :: container => null()
  end type

  type :: seamline_containers
    type(c_handle), private :: handle
  contains
    procedure :: list, fill_ghosts
  end type

  abstract interface
    subroutine make_container(self)
      import
      class(seamline_container), intent(inout) :: self
    end subroutine

    !> The number of bytes that `pack` would now write for `cells`.
    integer(c_int64_t) function packed_size(self, cells)
      import
      class(seamline_container), intent(in) :: self
      type(seamline_patch), intent(in) :: cells
    end function

    subroutine pack_cells(self, cells, bytes)
      import
      class(seamline_container), intent(in) :: self
      type(seamline_patch), intent(in) :: cells
      integer(c_int8_t), intent(out) :: bytes(:)
    end subroutine

    !> Replaces all that it holds in the arrival's cells.
    subroutine unpack_cells(self, arrival, bytes)
      import
      class(seamline_container), intent(inout) :: self
      type(seamline_arrival), intent(in) :: arrival
      integer(c_int8_t), intent(in) :: bytes(:)
    end subroutine
  end interface

  !> What C holds of a container, or of the mold that all are copied from.
  type :: holder
    class(seamline_container), pointer :: container => null()
    integer :: dim = 0
    integer, allocatable :: shifts(:, :)
  end type

contains

  !> The cell on which one of the packed cells lands.
  pure function place(self, cell)
    class(seamline_arrival), intent(in) :: self
    integer, intent(in) :: cell(:)
    integer :: place(size(cell)), steps(3), here(3)
    steps = three(cell) - self%packed%lo
    here = merge(self%cells%lo + steps(abs(self%axes)), self%cells%hi - steps(abs(self%axes)), self%axes > 0)
    place = reshape(here, [size(cell)], pad=[0])
  end function

  function make_containers(block, name, grid, mold, ghosts, fixed, rollback, stat, errmsg) result(made)
    type(c_handle), intent(in) :: block
    character(*), intent(in) :: name
    type(seamline_grid), intent(in) :: grid
    class(seamline_container), intent(in) :: mold
    integer, intent(in), optional :: ghosts(:)
    logical, intent(in), optional :: fixed, rollback
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_containers) :: made
    type(c_container_options) :: options
    type(c_grid_info) :: info
    type(holder), pointer :: first
    integer :: finest
    if (failed(seamline_grid_describe(grid_handle(grid), info), stat, errmsg)) return
    if (present(ghosts)) then
      if (refused(wrong_length('ghosts', size(ghosts), info%dim), stat, errmsg)) return
      options%ghosts = three(ghosts)
    end if
    if (present(rollback)) options%no_rollback = flag(.not. rollback)
    ! Regrids need it for as long as the program runs.
    allocate (first)
    allocate (first%container, source=mold)
    first%dim = info%dim
    finest = max(0, seamline_max_level_count(grid_handle(grid)) - 1)
    allocate (first%shifts(3, 0:finest), source=level_shifts(grid_handle(grid), info, finest))
    call check(seamline_make_containers(block, to_c(name), grid_handle(grid), c_container_type(c_funloc(c_make), &
      c_funloc(c_destroy), c_funloc(c_size), c_funloc(c_pack), c_funloc(c_unpack), flag(fixed), c_loc(first)), &
      options, made%handle), stat, errmsg)
  end function

  !> Some cells of a container's level and zone.
  function cells_of(held, c) result(cells)
    type(holder), intent(in) :: held
    type(c_region), intent(in) :: c
    type(seamline_patch) :: cells
    type(c_region) :: own
    own = shifted(c, held%shifts(:, held%container%patch%level))
    cells = seamline_patch(own%lo(:held%dim), own%hi(:held%dim), held%container%patch%zone)
  end function

  integer(c_int) function c_make(context, patch, made) bind(c, name="")
    type(c_ptr), value :: context
    type(c_container_patch), intent(in) :: patch
    type(c_ptr), intent(out) :: made
    type(holder), pointer :: first, held
    call c_f_pointer(context, first)
    allocate (held, source=first)
    allocate (held%container, source=first%container)
    held%container%patch%level = patch%level
    held%container%patch%zone = patch%zone + 1
    held%container%patch%seamline_patch = cells_of(held, patch%cells)
    held%container%with_ghosts = cells_of(held, patch%with_ghosts)
    made = c_loc(held)
    outcome = seamline_ok
    call held%container%make()
    c_make = outcome
  end function

  subroutine c_destroy(address) bind(c, name="")
    type(c_ptr), value :: address
    type(holder), pointer :: held
    call c_f_pointer(address, held)
    deallocate (held%container)
    deallocate (held)
  end subroutine

  integer(c_int64_t) function c_size(address, cells) bind(c, name="")
    type(c_ptr), value :: address
    type(c_region), intent(in) :: cells
    type(holder), pointer :: held
    call c_f_pointer(address, held)
    c_size = held%container%size(cells_of(held, cells))
  end function

  integer(c_int) function c_pack(address, cells, bytes) bind(c, name="")
    type(c_ptr), value :: address
    type(c_region), intent(in) :: cells
    integer(c_int8_t), intent(out) :: bytes(*)
    type(holder), pointer :: held
    call c_f_pointer(address, held)
    outcome = seamline_ok
    call held%container%pack(cells_of(held, cells), bytes(:c_size(address, cells)))
    c_pack = outcome
  end function

  integer(c_int) function c_unpack(address, arrival, bytes, length) bind(c, name="")
    type(c_ptr), value :: address
    type(c_arrival), intent(in) :: arrival
    integer(c_int8_t), intent(in) :: bytes(*)
    integer(c_int64_t), value :: length
    type(holder), pointer :: held
    type(seamline_arrival) :: given
    call c_f_pointer(address, held)
    given = seamline_arrival(cells_of(held, arrival%cells), cells_of(held, arrival%packed), arrival%axes)
    outcome = seamline_ok
    call held%container%unpack(given, bytes(:length))
    c_unpack = outcome
  end function

  !> This rank's containers, level by level.
  function list(self, stat, errmsg)
    class(seamline_containers), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_held), allocatable :: list(:)
    type(c_container_patch), allocatable :: patches(:)
    type(c_ptr), allocatable :: pointers(:)
    type(holder), pointer :: held
    integer(c_int64_t) :: count, n
    count = max(0_c_int64_t, seamline_container_count(self%handle))
    allocate (list(count), patches(count), pointers(count))
    if (failed(seamline_list_containers(self%handle, count, patches, pointers), stat, errmsg)) return
    do n = 1, count
      call c_f_pointer(pointers(n), held)
      list(n)%container => held%container
    end do
  end function

  !> Fills ghosts from the cells of the same level that they stand for.
  subroutine fill_ghosts(self, stat, errmsg)
    class(seamline_containers), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_fill_container_ghosts(self%handle), stat, errmsg)
  end subroutine
end module
