! Sets of particles, and what a rank does with its own: columns, patches, adding and removing.
! Rows and columns count from 1. Lists of names have commas between them.
module seamline_particle_sets
  use seamline_c_particles
  use seamline_errors
  use seamline_numbering
  use seamline_arrays
  use seamline_grids
  use seamline_fields
  use seamline_hierarchies
  implicit none
  private
  public :: seamline_particles, seamline_particle_patch, seamline_column_header, make_particles

  !> A patch, and the rows that hold its particles.
  type, extends(seamline_level_patch) :: seamline_particle_patch
    integer(c_int64_t) :: first = 1, last = 0
  end type

  type :: seamline_column_header
    character(:), allocatable :: name
    integer :: type = 0
  end type

  type :: seamline_particles
    type(c_handle), private :: handle
  contains
    procedure :: lost, waiting, columns, patches, add, remove
    procedure :: name => particles_name
    procedure :: grid => particles_grid
    procedure :: size => particles_size
#define VARIANT "column_binding.inc"
#include "each_array.inc"
    procedure :: redistribute, sort, deposit, accumulate, gather, sample
    procedure :: count => particles_count
    procedure, private :: sum_of_column, min_of_column, max_of_column
    procedure, private :: sum_of_values, min_of_values, max_of_values
    generic :: sum => sum_of_column, sum_of_values
    generic :: min => min_of_column, min_of_values
    generic :: max => max_of_column, max_of_values
  end type

contains

#define VARIANT "column_variant.inc"
#include "each_array.inc"
#include "particle_transfers.inc"

  function make_particles(block, name, grid, attributes, types, positions, aligned, stat, errmsg) result(made)
    type(c_handle), intent(in) :: block
    character(*), intent(in) :: name
    type(seamline_grid), intent(in) :: grid
    character(*), intent(in), optional :: attributes, aligned
    integer, intent(in), optional :: types(:), positions
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_particles) :: made
    character(kind=c_char), allocatable, target :: letters(:), vectors(:)
    type(c_ptr), allocatable :: names(:)
    type(c_attribute), allocatable :: described(:)
    type(c_particle_options) :: options
    allocate (names(0))
    if (present(attributes)) call split(attributes, letters, names)
    allocate (described(size(names)))
    described%name = names
    described%type = seamline_real64
    if (present(types)) then
      if (refused(unmatched(names, size(types), 'types'), stat, errmsg)) return
      described%type = types
    end if
    options%positions = given_or(positions, any_type)
    call hold(aligned, vectors, options%aligned)
    call check(seamline_make_particles(block, to_c(name), grid_handle(grid), size(names, kind=c_int64_t), &
      described, options, made%handle), stat, errmsg)
  end function

  !> The address of each name of a list, in a copy of it in `letters`.
  subroutine split(list, letters, names)
    character(*), intent(in) :: list
    character(kind=c_char), allocatable, target, intent(out) :: letters(:)
    type(c_ptr), allocatable, intent(inout) :: names(:)
    integer :: n
    allocate (letters, source=transfer(to_c(',' // list), [c_null_char]))
    where (letters == ',' .or. letters == ' ') letters = c_null_char
    do n = 2, size(letters)
      if (letters(n - 1) == c_null_char .and. letters(n) /= c_null_char) names = [names, c_loc(letters(n))]
    end do
  end subroutine

  !> The problem with `count` things for these names, if any.
  function unmatched(names, count, things) result(problem)
    type(c_ptr), intent(in) :: names(:)
    integer, intent(in) :: count
    character(*), intent(in) :: things
    character(:), allocatable :: problem
    problem = ''
    if (count /= size(names)) problem = 'there are ' // decimal(size(names)) // ' names of columns, but ' // &
      decimal(count) // ' ' // things
  end function

  !> The outline of a set, all zeros on an error.
  function outline(self, stat, errmsg) result(info)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_particles_info) :: info
    call check(seamline_particles_describe(self%handle, info), stat, errmsg)
  end function

  function particles_name(self, stat, errmsg) result(name)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: name
    type(c_particles_info) :: info
    info = outline(self, stat, errmsg)
    name = from_c(info%name)
  end function

  !> The number of particles on this rank.
  integer(c_int64_t) function particles_size(self, stat, errmsg) result(length)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_particles_info) :: info
    info = outline(self, stat, errmsg)
    length = info%length
  end function

  !> How many particles of all ranks have left the grid so far, other than through a link.
  integer(c_int64_t) function lost(self, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_particles_info) :: info
    info = outline(self, stat, errmsg)
    lost = info%lost
  end function

  !> How many particles have left this rank's columns, and wait for a `migrate` link to fire.
  integer(c_int64_t) function waiting(self, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_particles_info) :: info
    info = outline(self, stat, errmsg)
    waiting = info%waiting
  end function

  !> A new handle to the grid that the set was made on.
  function particles_grid(self, stat, errmsg) result(grid)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
    type(c_handle) :: handle
    call check(seamline_particles_grid(self%handle, handle), stat, errmsg)
    grid = grid_from_c(handle)
  end function

  !> The name and type of each column.
  function columns(self, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_column_header), allocatable :: columns(:)
    type(c_particles_info) :: info
    type(c_attribute) :: c
    integer(c_int64_t) :: n
    info = outline(self, stat, errmsg)
    allocate (columns(info%column_count))
    do n = 1, info%column_count
      if (failed(seamline_column_describe(self%handle, n - 1, c), stat, errmsg)) return
      columns(n)%name = from_c(c%name)
      columns(n)%type = c%type
    end do
  end function

  !> This rank's patches, level by level. Particles that were added since the last redistribution
  !> follow the last.
  function patches(self, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_particle_patch), allocatable :: patches(:)
    type(c_particle_patch), allocatable :: c(:)
    integer, allocatable :: shifts(:, :)
    type(c_particles_info) :: set
    type(c_grid_info) :: info
    type(c_handle) :: grid
    type(c_region) :: cells
    integer :: n
    set = outline(self, stat, errmsg)
    allocate (patches(set%patch_count), c(set%patch_count))
    if (set%patch_count == 0) return
    if (failed(seamline_particle_patches(self%handle, set%patch_count, c), stat, errmsg)) return
    if (failed(seamline_particles_grid(self%handle, grid), stat, errmsg)) return
    if (failed(seamline_grid_describe(grid, info), stat, errmsg)) return
    allocate (shifts(3, 0:maxval(c%level)), source=level_shifts(grid, info, maxval(c%level)))
    call check(seamline_grid_free(grid), stat, errmsg)
    do n = 1, size(c)
      cells = shifted(c(n)%cells, shifts(:, c(n)%level))
      patches(n)%seamline_level_patch = &
        seamline_level_patch(c(n)%level, cells%lo(:info%dim), cells%hi(:info%dim), c(n)%zone + 1)
      patches(n)%first = c(n)%first + 1
      patches(n)%last = c(n)%first + c(n)%count
    end do
  end function

  !> Appends particles on this rank, from one contiguous array for each name. They are copied.
  !> 'position' stands for the coordinates, as `xyz(axis, particle)`.
  subroutine add(self, names, data, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    character(*), intent(in) :: names
    type(seamline_array), intent(in) :: data(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), allocatable, target :: letters(:)
    type(c_ptr), allocatable :: addresses(:)
    character(:), allocatable :: problem
    type(c_values) :: values(size(data))
    integer :: n
    allocate (addresses(0))
    call split(names, letters, addresses)
    problem = unmatched(addresses, size(data), 'arrays')
    do n = 1, min(size(data), size(addresses))
      values(n) = c_values(addresses(n), array_type(data(n)))
      call describe_values(data(n), n, values(n)%data, values(n)%length, problem)
    end do
    if (refused(problem, stat, errmsg)) return
    call check(seamline_add_particles(self%handle, size(data, kind=c_int64_t), values), stat, errmsg)
  end subroutine

  !> Removes this rank's particles that are marked. Others of the same patch take their rows.
  subroutine remove(self, marks, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    logical, intent(in) :: marks(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int8_t), allocatable :: bytes(:)
    allocate (bytes, source=merge(1_c_int8_t, 0_c_int8_t, marks))
    call check(seamline_remove_particles(self%handle, size(marks, kind=c_int64_t), bytes), stat, errmsg)
  end subroutine
end module
