! What particles do across ranks: redistribution, reductions, and transfers to and from fields.
! All of it is collective.

#define OF_COLUMN sum_of_column
#define OF_VALUES sum_of_values
#define KIND a_sum
#include "particle_reduction.inc"
#define OF_COLUMN min_of_column
#define OF_VALUES min_of_values
#define KIND a_min
#include "particle_reduction.inc"
#define OF_COLUMN max_of_column
#define OF_VALUES max_of_values
#define KIND a_max
#include "particle_reduction.inc"

  !> The number of particles on all ranks.
  integer(c_int64_t) function particles_count(self, stat, errmsg) result(number)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    number = 0
    call check(seamline_count_particles(self%handle, number), stat, errmsg)
  end function

  !> Brings each particle to the finest patch that holds it. Those outside the grid are `lost`.
  subroutine redistribute(self, lost, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    integer(c_int64_t), intent(out), optional :: lost
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: number
    number = 0
    call check(seamline_redistribute(self%handle, number), stat, errmsg)
    if (present(lost)) lost = number
  end subroutine

  !> Redistributes, and orders each patch's particles by cell, with i running fastest.
  subroutine sort(self, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_sort_particles(self%handle), stat, errmsg)
  end subroutine

  !> Sets a field of the same grid to the amounts in a column, or without one to the number of
  !> particles. Like the other transfers, it redistributes first.
  subroutine deposit(self, column, field, shape, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    character(*), intent(in), optional :: column
    type(seamline_field), intent(in) :: field
    integer, intent(in) :: shape
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), allocatable, target :: letters(:)
    type(c_ptr) :: name
    name = c_null_ptr
    call hold(column, letters, name)
    call check(seamline_deposit(self%handle, name, field_handle(field), shape), stat, errmsg)
  end subroutine

  !> The same, adding to what the field holds.
  subroutine accumulate(self, column, field, shape, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    character(*), intent(in), optional :: column
    type(seamline_field), intent(in) :: field
    integer, intent(in) :: shape
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), allocatable, target :: letters(:)
    type(c_ptr) :: name
    name = c_null_ptr
    call hold(column, letters, name)
    call check(seamline_accumulate(self%handle, name, field_handle(field), shape), stat, errmsg)
  end subroutine

  !> Sets a column to the value of a field of the same grid at each particle.
  subroutine gather(self, field, column, shape, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    type(seamline_field), intent(in) :: field
    character(*), intent(in) :: column
    integer, intent(in) :: shape
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_gather(self%handle, field_handle(field), to_c(column), shape), stat, errmsg)
  end subroutine

  !> Adds particles that have the mass of each cell, in the attribute `weight`: `per_cell` of them,
  !> or each of about `of_mass`. `made` is their number on all ranks.
  subroutine sample(self, mass, weight, per_cell, of_mass, momentum, energy, velocity, seed, made, stat, errmsg)
    class(seamline_particles), intent(in) :: self
    type(seamline_field), intent(in) :: mass
    character(*), intent(in) :: weight
    integer, intent(in), optional :: per_cell, seed
    real(c_double), intent(in), optional :: of_mass
    type(seamline_field), intent(in), optional :: momentum, energy
    character(*), intent(in), optional :: velocity
    integer(c_int64_t), intent(out), optional :: made
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), allocatable, target :: weight_text(:), velocity_text(:)
    type(c_sampling) :: c
    integer(c_int64_t) :: number
    c%mass = field_handle(mass)
    c%per_cell = given_or(per_cell, 0)
    c%seed = given_or(seed, 0)
    if (present(of_mass)) c%of_mass = of_mass
    if (present(momentum)) c%momentum = field_handle(momentum)
    if (present(energy)) c%energy = field_handle(energy)
    call hold(weight, weight_text, c%weight)
    call hold(velocity, velocity_text, c%velocity)
    number = 0
    call check(seamline_sample(self%handle, c, number), stat, errmsg)
    if (present(made)) made = number
  end subroutine
