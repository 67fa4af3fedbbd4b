! Seamline's Fortran 2008 interface. docs/fortran.md is its manual.
! This file includes all the others, so compiling it alone builds the module for any compiler.
! Define SEAMLINE_NO_MPI_F08 where MPI lacks that module.

! Two names as one. Fortran's preprocessors differ in how they join them.
#if defined(__GFORTRAN__)
#define SAME(a) a
#define JOIN(a,b) SAME(a)b
#else
#define JOINED(a,b) a##b
#define JOIN(a,b) JOINED(a,b)
#endif

#include "c_types.f90"
#include "c_calls.f90"
#include "c_hierarchies.f90"
#include "c_particles.f90"
#include "c_containers.f90"
#include "errors.f90"
#include "numbering.f90"
#include "arrays.F90"
#include "grids.F90"
#include "fields.F90"
#include "hierarchies.f90"
#include "particles.F90"
#include "callbacks.f90"
#include "containers.f90"
#include "kernels.f90"
#include "blocks.F90"

module seamline
  use seamline_c_types, only: seamline_step, seamline_ok, seamline_error, seamline_bad_argument, &
    seamline_bad_handle, seamline_in_callback, seamline_internal_error, &
    seamline_real64, seamline_real32, seamline_int64, seamline_int32, seamline_int8, &
    seamline_cell, seamline_node, seamline_faces, seamline_edges, seamline_face, seamline_edge, &
    seamline_up, seamline_down, seamline_equal, seamline_add, seamline_host, seamline_device, &
    seamline_counts
  use seamline_arrays, only: seamline_array, seamline_view
  use seamline_grids, only: seamline_grid, seamline_zone, seamline_patch, seamline_nodes, &
    seamline_weight_function
  use seamline_fields, only: seamline_field, seamline_header
  use seamline_hierarchies, only: seamline_hierarchy, seamline_level_patch, seamline_field_arrays, &
    seamline_flux_register
  use seamline_c_particles, only: seamline_nearest, seamline_cloud_in_cell, seamline_quadratic
  use seamline_particle_sets, only: seamline_particles, seamline_particle_patch, seamline_column_header
  use seamline_callbacks, only: seamline_site, seamline_donor, seamline_map_function, &
    seamline_transfer_subroutine, seamline_callback_fails
  use seamline_container_sets, only: seamline_container, seamline_containers, seamline_held, seamline_arrival
  use seamline_kernels, only: seamline_cuda, seamline_argument, seamline_read, seamline_write, &
    seamline_overwrite, seamline_value, seamline_option, seamline_sum_of, seamline_min_of, &
    seamline_max_of
  use seamline_blocks, only: seamline_block, seamline_traffic
  implicit none
end module
