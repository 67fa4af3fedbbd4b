! The structs, constants and functions of seamline.h for particles.
module seamline_c_particles
  use seamline_c_types
  implicit none

  integer, parameter :: seamline_nearest = 1, seamline_cloud_in_cell = 2, seamline_quadratic = 3

  type, bind(c) :: c_attribute
    type(c_ptr) :: name = c_null_ptr
    integer(c_int) :: type = 0
  end type

  type, bind(c) :: c_particle_options
    integer(c_int) :: positions = 0
    type(c_ptr) :: aligned = c_null_ptr
  end type

  type, bind(c) :: c_particles_info
    type(c_ptr) :: name = c_null_ptr
    integer(c_int64_t) :: length = 0, column_count = 0, patch_count = 0, lost = 0, waiting = 0
  end type

  type, bind(c) :: c_column
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: length = 0
    integer(c_int) :: type = 0
  end type

  type, bind(c) :: c_values
    type(c_ptr) :: name = c_null_ptr
    integer(c_int) :: type = 0
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: length = 0
  end type

  type, bind(c) :: c_particle_patch
    type(c_region) :: cells
    integer(c_int) :: zone = 0, level = 0
    integer(c_int64_t) :: first = 0, count = 0
  end type

  type, bind(c) :: c_sampling
    type(c_handle) :: mass
    type(c_ptr) :: weight = c_null_ptr
    integer(c_int64_t) :: per_cell = 0
    real(c_double) :: of_mass = 0
    type(c_handle) :: momentum, energy
    type(c_ptr) :: velocity = c_null_ptr
    integer(c_int64_t) :: seed = 0
  end type

  interface
    integer(c_int) function seamline_make_particles(block, name, grid, count, attributes, options, made) bind(c)
      import
      type(c_handle), value :: block, grid
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      type(c_attribute), intent(in) :: attributes(*)
      type(c_particle_options), intent(in) :: options
      type(c_handle), intent(inout) :: made
    end function
    integer(c_int) function seamline_particles_describe(particles, info) bind(c)
      import
      type(c_handle), value :: particles
      type(c_particles_info), intent(inout) :: info
    end function
    integer(c_int) function seamline_particles_grid(particles, grid) bind(c)
      import
      type(c_handle), value :: particles
      type(c_handle), intent(inout) :: grid
    end function
    integer(c_int) function seamline_column_describe(particles, number, column) bind(c)
      import
      type(c_handle), value :: particles
      integer(c_int64_t), value :: number
      type(c_attribute), intent(inout) :: column
    end function
    integer(c_int) function seamline_view_column(particles, name, type, access, column) bind(c)
      import
      type(c_handle), value :: particles
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type, access
      type(c_column), intent(inout) :: column
    end function
    integer(c_int) function seamline_particle_patches(particles, count, patches) bind(c)
      import
      type(c_handle), value :: particles
      integer(c_int64_t), value :: count
      type(c_particle_patch), intent(inout) :: patches(*)
    end function
    integer(c_int) function seamline_add_particles(particles, count, columns) bind(c)
      import
      type(c_handle), value :: particles
      integer(c_int64_t), value :: count
      type(c_values), intent(in) :: columns(*)
    end function
    integer(c_int) function seamline_remove_particles(particles, count, marks) bind(c)
      import
      type(c_handle), value :: particles
      integer(c_int64_t), value :: count
      integer(c_int8_t), intent(in) :: marks(*)
    end function
    integer(c_int) function seamline_redistribute(particles, lost) bind(c)
      import
      type(c_handle), value :: particles
      integer(c_int64_t), intent(inout) :: lost
    end function
    integer(c_int) function seamline_sort_particles(particles) bind(c)
      import
      type(c_handle), value :: particles
    end function
    integer(c_int) function seamline_count_particles(particles, count) bind(c)
      import
      type(c_handle), value :: particles
      integer(c_int64_t), intent(inout) :: count
    end function
    integer(c_int) function seamline_reduce_column(particles, kind, name, value) bind(c)
      import
      type(c_handle), value :: particles
      integer(c_int), value :: kind
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(inout) :: value
    end function
    integer(c_int) function seamline_reduce_particles(particles, kind, count, values, value) bind(c)
      import
      type(c_handle), value :: particles
      integer(c_int), value :: kind
      integer(c_int64_t), value :: count
      real(c_double), intent(in) :: values(*)
      real(c_double), intent(inout) :: value
    end function
    integer(c_int) function seamline_deposit(particles, column, field, shape) bind(c)
      import
      type(c_handle), value :: particles, field
      type(c_ptr), value :: column
      integer(c_int), value :: shape
    end function
    integer(c_int) function seamline_accumulate(particles, column, field, shape) bind(c)
      import
      type(c_handle), value :: particles, field
      type(c_ptr), value :: column
      integer(c_int), value :: shape
    end function
    integer(c_int) function seamline_gather(particles, field, column, shape) bind(c)
      import
      type(c_handle), value :: particles, field
      character(kind=c_char), intent(in) :: column(*)
      integer(c_int), value :: shape
    end function
    integer(c_int) function seamline_sample(particles, sampling, made) bind(c)
      import
      type(c_handle), value :: particles
      type(c_sampling), intent(in) :: sampling
      integer(c_int64_t), intent(inout) :: made
    end function
  end interface
end module
