! Arrays across the boundary, always in place: the solver's as an address with strides, and
! Seamline's as a pointer with the grid's bounds.
module seamline_arrays
  use seamline_errors
  implicit none
  private
  public :: seamline_array, seamline_view, array_type, describe_arrays, describe_values, view_from_c

  character(*), parameter :: type_names(5) = ['real64', 'real32', 'int64 ', 'int32 ', 'int8  ']
  integer, parameter :: type_bytes(5) = [8, 4, 8, 4, 1]
  integer, parameter :: usable = 0, missing = 1, empty = 2, out_of_step = 3, misplaced = 4, &
    misshapen = 5
  character(*), parameter :: faults(5) = [character(100) :: &
    'is not allocated', 'has no elements', 'has elements that are no whole number of values apart', &
    'is a component that this compiler passes wrongly: set `p => cells%u` and pass `p`', &
    'takes up to 6 extents, and a stride for each']

  !> Where one array of the solver's lies. `seamline_array(u)` makes it.
  type :: seamline_array
    private
    type(c_array) :: c
    integer :: state = missing
  end type

  !> One array of a field: its zone, its part, and the bounds of its valid items.
  type :: seamline_view
    integer :: lo(3) = 0, hi(3) = -1, zone = 0, part = 0
    type(c_view), private :: c
  contains
    procedure :: address, strides
#define VARIANT "view_binding.inc"
#include "each_array.inc"
  end type

  !> Strided values as a section of a dense array, which is how Fortran 2008 can point at them.
  type :: section
    type(c_ptr) :: dense
    integer(c_int64_t), dimension(6) :: extent = 0, first = 1, last = 0, step = 1, lower = 1
  end type

  interface seamline_array
    module procedure at_address
  end interface
#define VARIANT "array_interface.inc"
#include "each_array.inc"

contains

#define VARIANT "array_variant.inc"
#include "each_array.inc"

  !> The array whose lowest ghost is at `address`, such as one on a GPU. It holds real64 unless `type`
  !> says otherwise, and is dense unless it has `strides`, which are in values.
  function at_address(address, shape, strides, type) result(array)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: shape(:)
    integer, intent(in), optional :: strides(:), type
    type(seamline_array) :: array
    array%c%data = address
    array%c%type = given_or(type, seamline_real64)
    array%state = misshapen
    if (size(shape) > 6) return
    array%c%axes = size(shape)
    array%c%shape(:size(shape)) = shape
    if (present(strides)) then
      if (size(strides) /= size(shape)) return
      array%c%strides(:size(shape)) = strides
    end if
    array%state = merge(empty, merge(usable, missing, c_associated(address)), any(shape < 1))
  end function

  !> The address of the view's lowest ghost, on the side that was asked for.
  pure type(c_ptr) function address(self)
    class(seamline_view), intent(in) :: self
    address = self%c%data
  end function

  !> The distance in values between neighbours on each axis.
  pure function strides(self)
    class(seamline_view), intent(in) :: self
    integer(c_int64_t) :: strides(self%c%axes)
    strides = self%c%strides(:self%c%axes)
  end function

  !> An array from the addresses of its first value and of that one's neighbour on each axis.
  function located(type, extents, first, neighbours) result(array)
    integer, intent(in) :: type
    integer(c_int64_t), intent(in) :: extents(:)
    type(c_ptr), intent(in) :: first, neighbours(:)
    type(seamline_array) :: array
    integer(c_intptr_t) :: bytes(size(extents))
    integer :: axis
    bytes = [(address_of(neighbours(axis)) - address_of(first), axis = 1, size(bytes))]
    array%c%data = first
    array%c%type = type
    array%c%axes = size(extents)
    array%c%shape(:size(extents)) = extents
    array%c%strides(:size(extents)) = bytes / type_bytes(type)
    ! C checks no shape for a scalar, but does check a length.
    if (size(extents) == 0) array%c%length = 1
    array%state = merge(usable, out_of_step, all(mod(int(bytes, c_int64_t), width(type)) == 0))
  end function

  pure integer function array_type(array)
    type(seamline_array), intent(in) :: array
    array_type = array%c%type
  end function

  pure integer(c_int64_t) function width(type)
    integer, intent(in) :: type
    width = type_bytes(type)
  end function

  integer(c_intptr_t) function address_of(pointer)
    type(c_ptr), intent(in) :: pointer
    address_of = transfer(pointer, address_of)
  end function

  !> The arrays of field `name` for C. Unless they are `needed` on this rank, any will do.
  subroutine describe_arrays(name, arrays, needed, described, problem)
    character(*), intent(in) :: name
    type(seamline_array), intent(in) :: arrays(:)
    logical, intent(in) :: needed
    type(c_array), allocatable, intent(out) :: described(:)
    character(:), allocatable, intent(inout) :: problem
    integer :: n
    allocate (described(merge(size(arrays), 0, needed)))
    do n = 1, size(described)
      described(n) = arrays(n)%c
      if (arrays(n)%state /= usable) call note(problem, 'field `' // trim(name) // '`: array ' // &
        decimal(n) // ' ' // trim(faults(arrays(n)%state)))
    end do
  end subroutine

  !> Array `number` of a list as `length` values that follow each other, which may be none.
  subroutine describe_values(array, number, first, length, problem)
    type(seamline_array), intent(in) :: array
    integer, intent(in) :: number
    type(c_ptr), intent(out) :: first
    integer(c_int64_t), intent(out) :: length
    character(:), allocatable, intent(inout) :: problem
    integer :: axis
    first = array%c%data
    length = merge(0, 1, array%state == empty)
    if (array%state == empty) return
    if (array%state /= usable) call note(problem, 'array ' // decimal(number) // ' ' // trim(faults(array%state)))
    do axis = 1, array%c%axes
      if (any(array%c%strides /= 0) .and. array%c%shape(axis) > 1 .and. array%c%strides(axis) /= length) &
        call note(problem, 'array ' // decimal(number) // ' is not contiguous: pass a copy')
      length = length * array%c%shape(axis)
    end do
  end subroutine

  !> A view whose indices on the grid's axes are `shift` more than C's.
  function view_from_c(c, shift) result(view)
    type(c_view), intent(in) :: c
    integer, intent(in) :: shift(3)
    type(seamline_view) :: view
    view%c = c
    view%c%region%lo(:c%dim) = c%region%lo(:c%dim) + shift(:c%dim)
    view%lo = c%valid%lo
    view%hi = c%valid%hi
    view%lo(:c%dim) = view%lo(:c%dim) + shift(:c%dim)
    view%hi(:c%dim) = view%hi(:c%dim) + shift(:c%dim)
    view%zone = c%zone + 1
    view%part = c%part + 1
  end function

  !> How a pointer of this type and rank reaches a view's values, or else the problem.
  subroutine cut(view, type, axes, s, problem)
    type(c_view), intent(in) :: view
    integer, intent(in) :: type, axes
    type(section), intent(out) :: s
    character(:), allocatable, intent(out) :: problem
    integer(c_int64_t), target, save :: nothing
    integer(c_int64_t) :: stride, unit, outer_unit, reach, lowest
    integer :: axis
    problem = ''
    if (view%type == any_type) then
      problem = 'the view was never made'
    else if (view%type /= type .or. view%axes /= axes) then
      problem = 'the field holds ' // trim(type_names(view%type)) // ' in arrays of rank ' // &
        decimal(view%axes) // ', but the pointer is to ' // trim(type_names(type)) // &
        ' of rank ' // decimal(axes)
    end if
    if (len(problem) > 0) return
    s%lower(:view%dim) = view%region%lo(:view%dim)
    if (.not. c_associated(view%data)) then
      s%dense = c_loc(nothing)
      s%extent = view%shape
      s%last = view%shape
      if (all(view%shape(:axes) > 0)) problem = 'this rank holds none of the field'
      return
    end if
    ! The dense array's stride on an axis is the greatest that divides all strides from there on.
    outer_unit = 0
    lowest = 0
    do axis = axes, 1, -1
      stride = merge(view%strides(axis), 0_c_int64_t, view%shape(axis) > 1)
      unit = merge(1_c_int64_t, gcd(outer_unit, abs(stride)), axis == 1)
      if (stride /= 0) s%step(axis) = stride / unit
      reach = abs(s%step(axis)) * (view%shape(axis) - 1)
      s%extent(axis) = reach + 1
      if (outer_unit /= 0) s%extent(axis) = outer_unit / unit
      if (s%extent(axis) <= reach) problem = 'no Fortran pointer can have the strides of this array'
      s%first(axis) = 1 + merge(reach, 0_c_int64_t, stride < 0)
      s%last(axis) = reach + 2 - s%first(axis)
      lowest = lowest - (s%first(axis) - 1) * unit
      outer_unit = unit
    end do
    s%dense = transfer(address_of(view%data) + int(lowest * width(type), c_intptr_t), s%dense)
  end subroutine

  pure recursive function gcd(a, b) result(divisor)
    integer(c_int64_t), intent(in) :: a, b
    integer(c_int64_t) :: divisor
    divisor = a
    if (b /= 0) divisor = gcd(b, mod(a, b))
  end function
end module
