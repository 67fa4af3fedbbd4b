! The block: one solver's part in a job, and the type from which everything else is reached.
! Its procedures are in one included file for each topic.
module seamline_blocks
#ifndef SEAMLINE_NO_MPI_F08
  use mpi_f08, only: MPI_Comm
#endif
  use seamline_errors
  use seamline_arrays
  use seamline_grids
  use seamline_fields
  use seamline_hierarchies
  use seamline_particle_sets
  use seamline_callbacks
  use seamline_container_sets
  use seamline_kernels
  implicit none
  private
  public :: seamline_block, seamline_traffic

  !> What one link brings to this rank from one other in each exchange.
  type :: seamline_traffic
    character(:), allocatable :: link, route
    integer(c_int64_t) :: bytes = 0
  end type

  type :: seamline_block
    type(c_handle), private :: handle
  contains
    procedure, private :: join_world
    generic :: join => join_world
#ifndef SEAMLINE_NO_MPI_F08
    procedure, private :: join_f08
    generic :: join => join_f08
    procedure :: comm_f08
#endif
    procedure :: finish, fail, output, threads, comm, traffic
    procedure :: name => block_name
    procedure :: rank => block_rank
    procedure :: size => block_size

    procedure :: has_param, param_count, param_name, param_length
    procedure, private :: param_r64, param_r32, param_i64, param_i32, param_flag, param_text
    procedure, private :: list_r64, list_r32, list_i64, list_i32, list_flag, list_text
    generic :: param => param_r64, param_r32, param_i64, param_i32, param_flag, param_text, &
      list_r64, list_r32, list_i64, list_i32, list_flag, list_text

    procedure :: next_step, start, running, max_dt, advance, window
    procedure :: repeatable, iteration, read_at, replan
    procedure :: time => block_time
    procedure, private :: report_r64, report_r32, report_i32
    generic :: report => report_r64, report_r32, report_i32
    procedure :: exchange, start_exchange, finish_exchange

    procedure, private :: grid_of_shape, grid_of_zones, grid_of_nodes, points_i64, points_i32
    generic :: grid => grid_of_shape, grid_of_zones, grid_of_nodes
    generic :: points => points_i64, points_i32
    procedure, private :: move_points_to, move_nodes_to
    generic :: move_to => move_points_to, move_nodes_to
    procedure, private :: allocate_field, wrap_arrays
    generic :: field => allocate_field, wrap_arrays
#define VARIANT "block_bindings.inc"
#include "each_array.inc"
    procedure :: allocate_global, group, flux_register, particles, containers
    procedure, private :: hierarchy_of_ratios, hierarchy_per_axis
    generic :: hierarchy => hierarchy_of_ratios, hierarchy_per_axis
    procedure, private :: map_function, map_table
    generic :: map => map_function, map_table
    procedure, private :: rows_i64, rows_i32
    generic :: map_rows => rows_i64, rows_i32
    procedure :: transfer => register_transfer

    procedure, nopass :: has_gpu, parallel_for, check_kernel
    procedure :: allocate_on, gpu_wait, gpu_counts
    procedure :: reduce => block_reduce
    procedure, private :: stream_pointer, stream_integer
    generic :: set_stream => stream_pointer, stream_integer
  end type

contains

#include "block_joining.inc"
#include "block_params.inc"
#include "block_time.inc"
#include "block_declarations.inc"
#include "block_adaptive.inc"
#include "block_gpu.inc"
#define VARIANT "block_variant.inc"
#include "each_array.inc"
end module
