// Seamline's C interface. docs/c.md is its manual.
// Generated from bindings/c/src by `UPDATE_HEADER=1 cargo test -p seamline-c`: edit the source.
//
// A call returns a `seamline_status` and puts its result in its last argument, unless it says
// otherwise. Options may be NULL, and a member that is zero takes its default. Indices and axes
// count from 0, bounds are inclusive, and strides are in values. Flags are true unless zero.
// Text that Seamline returns is never freed by the caller, and stays valid unless a call says so.

#pragma once

#include <stddef.h>
#include <stdint.h>

// A flux is positive upwards.
#define SEAMLINE_UP 1

// A flux is positive downwards.
#define SEAMLINE_DOWN -1

// Where ranks share an id, each holds the whole amount.
#define SEAMLINE_EQUAL 1

// Where ranks share an id, each holds a part of the amount.
#define SEAMLINE_ADD 2

// How a call went: `SEAMLINE_OK`, which is 0, or the kind of error.
typedef int seamline_status;

// One solver's part in a job. It stays on the thread that joined, as do its grids and fields.
typedef struct seamline_block {
    uint64_t id;
} seamline_block;

// What one link brings to this rank from one other in each exchange.
typedef struct seamline_traffic {
    // The link, as messages name it.
    const char *link;
    // "local", "split", "push", "pull", "ring" or "mpi".
    const char *route;
    int64_t bytes;
} seamline_traffic;

// One item of a link's target: a valid one, or a ghost that no patch covers.
typedef struct seamline_site {
    int index[3];
    int zone;
    // In a field on all faces or edges, the axis that it belongs to; else 0.
    int part;
} seamline_site;

// The source of one target item.
typedef struct seamline_donor {
    int index[3];
    int zone;
    // The source axis that each target axis runs along: 1 for i, 2 for j, 3 for k, negative for
    // backwards, and 0 for the rest. Aligned, face and edge fields need it.
    int axes[3];
    // A flag: the item has no source.
    int none;
} seamline_donor;

// Sets the donor of each of `count` sites that has one. All start with only `none` set.
// Returns 0, or anything else to fail the run.
typedef seamline_status (*seamline_map_function)(void *context,
                                                 int64_t count,
                                                 const struct seamline_site *sites,
                                                 struct seamline_donor *donors);

// The type of a field's values.
typedef int seamline_type;

// Where values are. A side can be joined to a `seamline_access` with `|`.
typedef int seamline_side;

// A box of indices, bounds included. On axes that the grid lacks, both are 0.
typedef struct seamline_region {
    int lo[3];
    int hi[3];
} seamline_region;

// One array of a field. `SEAMLINE_AT` indexes it by the grid's indices. It is valid until the
// field is rebound or gone, at `seamline_finish` at the latest. For a field on the GPU, ask anew
// after the other side has been used, which links, ghost fills and reductions do to a host view.
typedef struct seamline_view {
    // The address of the item at `region.lo`. It is NULL only if there are no values.
    void *data;
    seamline_type type;
    // The number of axes of the grid, and of the array: the grid's, then the extra ones.
    int dim;
    int axes;
    // The zone that it lies in.
    int zone;
    // For a field on all faces or edges, the axis that it belongs to; else 0.
    int part;
    // A flag: it may not be written.
    int read_only;
    // The side that `data` is on.
    seamline_side side;
    // Its indices with ghosts, and without.
    struct seamline_region region;
    struct seamline_region valid;
    // The extent of each axis, and the distance between neighbours on it. Beyond `axes`, 1 and 0.
    int64_t shape[6];
    int64_t strides[6];
} seamline_view;

// Writes one box of the target from the source's values, which are laid on the target's indices
// but not converted. The views last for the call. Returns 0, or anything else to fail the run.
typedef seamline_status (*seamline_transfer_function)(void *context,
                                                      const struct seamline_view *values,
                                                      const struct seamline_view *target);

// A grid, a hierarchy, or a set of points.
typedef struct seamline_grid {
    uint64_t id;
} seamline_grid;

// The patch that a container is for.
typedef struct seamline_container_patch {
    struct seamline_region cells;
    struct seamline_region with_ghosts;
    int zone;
    int level;
} seamline_container_patch;

// Where packed cells land. `seamline_place` gives the place of one.
typedef struct seamline_arrival {
    // The cells to replace, and those that `pack` was given.
    struct seamline_region cells;
    struct seamline_region packed;
    // The packer's axis that each axis here runs along: 1 for i, 2 for j, 3 for k, negative for
    // backwards.
    int axes[3];
} seamline_arrival;

// The functions of a container. Those with a status return 0, or anything else to fail the run.
typedef struct seamline_container_type {
    // Makes the container of one patch. It gets `context` as its first argument.
    seamline_status (*make)(void *context,
                            const struct seamline_container_patch *patch,
                            void **container);
    // Frees one, when its patch goes or the block finishes. It may be NULL.
    void (*destroy)(void *container);
    // The number of bytes that `pack` would now write for `cells`.
    int64_t (*size)(const void *container, const struct seamline_region *cells);
    // Writes what it holds in `cells`, in just that many bytes.
    seamline_status (*pack)(const void *container, const struct seamline_region *cells, void *bytes);
    // Replaces all that it holds in the arrival's cells. `bytes` may have any alignment.
    seamline_status (*unpack)(void *container,
                              const struct seamline_arrival *arrival,
                              const void *bytes,
                              int64_t size);
    // A flag: the size of a region never changes, so that it need be sent only once.
    int fixed;
    void *context;
} seamline_container_type;

// How containers differ from the default: no ghosts, and rolled back when a window is repeated.
typedef struct seamline_container_options {
    // The width of the ghost layer on each axis.
    int ghosts[3];
    int no_rollback;
} seamline_container_options;

// The solver's own containers on the patches of a grid.
typedef struct seamline_containers {
    uint64_t id;
} seamline_containers;

// A field, a part of one, or a global value.
typedef struct seamline_field {
    uint64_t id;
} seamline_field;

// What Seamline has had a GPU do.
typedef struct seamline_counts {
    // Kernel launches.
    int64_t launches;
    // Copies of a field, or of one of its arrays, from the host and to it.
    int64_t uploads;
    int64_t downloads;
} seamline_counts;

// Where a field's values sit. Node n lies on the low side of cell n.
typedef int seamline_centring;

// What a field may declare.
typedef struct seamline_field_options {
    // The width of the ghost layer on every axis, or else on each.
    int ghosts;
    int ghosts_per_axis[3];
    // One extra axis of this many components, or else up to three, with 0 for the rest.
    int components;
    int shape[3];
    // Where values sit, and the axis of `SEAMLINE_FACE` or `SEAMLINE_EDGE`.
    seamline_centring centring;
    int axis;
    // Units such as "W/m^2", which links convert.
    const char *units;
    // `SEAMLINE_UP` or `SEAMLINE_DOWN`. Links flip the sign between the two.
    int positive;
    // A flag: components lie along the index axes, and links turn them with the axes.
    int aligned;
    // A flag: it is a rate, of which links send the mean over each window.
    int flux;
    // A flag: no link or view may write it.
    int read_only;
    // Pads each row of a field that Seamline allocates to a multiple of this many values.
    int pad_rows;
    // The groups that it belongs to, with commas between them.
    const char *groups;
    // Where it lives. The default is the host for the solver's arrays and for global values, and
    // otherwise what `seamline_allocate_on` chose.
    seamline_side side;
    // `SEAMLINE_EQUAL` or `SEAMLINE_ADD`: it is an amount for each item, and links keep its sum.
    int extensive;
    // A flag: it is an amount for each area, and links keep its integral.
    int density;
    // The names of fields on the same items: one that is 0 where links must pass an item by, and
    // one with the area of each.
    const char *mask;
    const char *areas;
    // A flag: its values are not restored when a window is repeated.
    int no_rollback;
} seamline_field_options;

// The solver's memory for one patch, ghosts included, or for all of this rank's points. Its axes
// are the grid's and then the field's extra ones. Only `data` is needed.
typedef struct seamline_array {
    // The address of the lowest ghost.
    void *data;
    // The type of the values, to have it checked.
    seamline_type type;
    // The number of entries in `shape` and `strides`.
    int axes;
    // The number of values from `data` on, to have it checked.
    int64_t length;
    // The extent of each axis, to have it checked.
    int64_t shape[6];
    // The distance between neighbours on each axis. All zeros mean dense, with i fastest.
    int64_t strides[6];
} seamline_array;

// A box of cells that one rank holds.
typedef struct seamline_patch {
    struct seamline_region cells;
    int zone;
} seamline_patch;

// Returns the cost of a patch, by which patches are dealt to ranks.
typedef double (*seamline_weight_function)(void *context, const struct seamline_patch *patch);

// What a grid may say besides its zones.
typedef struct seamline_grid_options {
    // The corners in space of a grid of one uniform zone.
    double lower[3];
    double upper[3];
    // The axes on which every zone wraps round.
    int periodic[3];
    // The most cells of a patch along each axis. An axis with 0 takes the first entry.
    int max_patch[3];
    // A flag: the solver has its own decomposition. It is implied where `patches` is not NULL.
    int own_patches;
    // This rank's patches of that decomposition, which may be none.
    const struct seamline_patch *patches;
    int64_t patch_count;
    // The cost of a patch, in place of its cell count, and the first argument that it gets.
    seamline_weight_function weight;
    void *context;
    // The index of the first node, and so of the first cell, of each body-fitted zone.
    int first_node[3];
} seamline_grid_options;

// One index space of a grid.
typedef struct seamline_zone {
    struct seamline_region cells;
    // The axes on which it wraps round.
    int periodic[3];
    // The positions of its lowest and highest nodes; all zeros if it has no place in space.
    double lower[3];
    double upper[3];
} seamline_zone;

// The nodes of a body-fitted zone.
typedef struct seamline_nodes {
    // The number of nodes on each axis, with 1 for axes that the grid lacks.
    int shape[3];
    // x, y and z of each node in turn, with i running fastest. They are copied.
    const double *xyz;
} seamline_nodes;

// What points may say besides their ids.
typedef struct seamline_points_options {
    // x, y and z of each point in turn. They are copied.
    const double *coords;
    // Stores fields as (nproma, extra axes..., blocks), with the last block partly filled.
    int nproma;
    // The three ids of each triangle in turn, all of this rank's own points. They are copied.
    const int64_t *triangles;
    int64_t triangle_count;
    // Likewise, the two ids of each segment.
    const int64_t *segments;
    int64_t segment_count;
} seamline_points_options;

// The outline of a grid. Its pointers are valid while the grid or a field on it is, and `coords`
// only until `seamline_move_to`.
typedef struct seamline_grid_info {
    // The number of axes: 1 for points, and 0 under a global value.
    int dim;
    // The number of points in a block, or 0.
    int nproma;
    int64_t zone_count;
    // The number of patches, and of points, on this rank.
    int64_t patch_count;
    int64_t point_count;
    // The id of each point, and its x, y and z; NULL where there are none.
    const int64_t *ids;
    const double *coords;
    // As `patch_count`, but for a hierarchy, which has none of its own, those of all its levels.
    int64_t patches_on_all_levels;
    // For a level of a hierarchy, its cells along each axis of a cell of level 0; else ones.
    int refinement[3];
} seamline_grid_info;

// The description of a field. Members mean what those of `seamline_field_options` do.
typedef struct seamline_header {
    const char *name;
    // NULL if it has none.
    const char *units;
    // Its groups, the fields that links bring into it, and those that links take it to. Each is a
    // list with commas, and fields are written `block.field`.
    const char *groups;
    const char *providers;
    const char *customers;
    seamline_type type;
    // The number of axes of its grid.
    int dim;
    seamline_centring centring;
    int axis;
    int ghosts[3];
    // Its extra axes, with 0 for those that it lacks.
    int shape[3];
    int positive;
    int aligned;
    int flux;
    int read_only;
    // The time that the values belong to, or NaN if they were written in the current step.
    double time_stamp;
    int extensive;
    int density;
    // Each is NULL if it has none.
    const char *mask;
    const char *areas;
    int no_rollback;
} seamline_header;

// How to read the ratios of a hierarchy, and how its tags become patches.
typedef struct seamline_hierarchy_options {
    // A flag: each level has a ratio for each axis of the grid, and not one for all.
    int per_axis;
    // The most cells along a side of a patch that a regrid makes: 32, or 1024 on one axis.
    int max_patch;
    // The cells round each tag that are refined too: 1, or none with the flag `no_buffer`.
    int buffer;
    int no_buffer;
    // Cells are refined in blocks of this many along each axis: 4.
    int blocking;
    // The least share of a box's blocks that have a tag: 0.7.
    double efficiency;
} seamline_hierarchy_options;

// A box of cells of one level, in that level's indices.
typedef struct seamline_level_patch {
    struct seamline_region cells;
    int zone;
    int level;
} seamline_level_patch;

// The solver's `count` new arrays for one field, level by level in the order of the patches.
typedef struct seamline_field_arrays {
    struct seamline_field field;
    int64_t count;
    const struct seamline_array *arrays;
} seamline_field_arrays;

// The fluxes of one conserved field on a hierarchy.
typedef struct seamline_flux_register {
    uint64_t id;
} seamline_flux_register;

// CUDA C, and where it is written, for the compiler's messages. `SEAMLINE_CUDA` makes it.
typedef struct seamline_cuda {
    const char *text;
    // The file that holds it, or NULL, and the line on which it starts.
    const char *file;
    int line;
} seamline_cuda;

// What an argument of a kernel is.
typedef int seamline_kind;

// What a view is for. It is on the host, unless `| SEAMLINE_DEVICE` is added. Asking for a view
// brings its side up to date.
typedef int seamline_access;

// Something that a body knows by a name. Its kind says which other members count.
typedef struct seamline_argument {
    seamline_kind kind;
    const char *name;
    struct seamline_field field;
    // What the body does with `field`, without a side.
    seamline_access access;
    // A flag: the number is compiled in, so that the branches that it rules out cost nothing.
    int option;
    double real;
    int64_t integer;
    struct seamline_cuda code;
} seamline_argument;

// A set of particles.
typedef struct seamline_particles {
    uint64_t id;
} seamline_particles;

// How a particle is spread over the items round it.
typedef int seamline_shape;

// What to turn into particles, and how. It needs `mass`, `weight`, and `per_cell` or `of_mass`.
typedef struct seamline_sampling {
    // The mass of each cell, and the attribute that gets each particle's share of it.
    struct seamline_field mass;
    const char *weight;
    // How many particles a cell gives, or else about what mass each is to have.
    int64_t per_cell;
    double of_mass;
    // The momentum, and the sum of weight * velocity^2 / 2.
    struct seamline_field momentum;
    struct seamline_field energy;
    // The attributes that get the velocity, with commas between them.
    const char *velocity;
    // Chooses the random numbers. Each call also draws new ones.
    uint64_t seed;
} seamline_sampling;

// The name and type of a column.
typedef struct seamline_attribute {
    const char *name;
    seamline_type type;
} seamline_attribute;

// What particles may say besides their attributes.
typedef struct seamline_particle_options {
    // The type of the coordinates: `SEAMLINE_F64`, the default, or `SEAMLINE_F32`.
    seamline_type positions;
    // The attributes that are vectors along the index axes, which links turn: "vx,vy;bx,by".
    const char *aligned;
} seamline_particle_options;

// The outline of a set of particles.
typedef struct seamline_particles_info {
    const char *name;
    // The number of particles on this rank, which is the length of each column.
    int64_t length;
    int64_t column_count;
    // The number of this rank's patches, on all levels.
    int64_t patch_count;
    // How many particles of all ranks have left the grid so far, other than through a link.
    int64_t lost;
    // How many particles have left this rank's columns, and wait for a `migrate` link to fire.
    int64_t waiting;
} seamline_particles_info;

// This rank's values of one column, in place. It is dead once a call or a link has added, removed
// or moved particles, which every collective call but the reductions may do.
typedef struct seamline_column {
    // It is NULL only if `length` is 0.
    void *data;
    int64_t length;
    seamline_type type;
} seamline_column;

// A patch, and the `count` rows from `first` on that hold its particles.
typedef struct seamline_particle_patch {
    struct seamline_region cells;
    int zone;
    int level;
    int64_t first;
    int64_t count;
} seamline_particle_patch;

// The `length` values of new particles for one column. They are copied.
typedef struct seamline_values {
    const char *name;
    seamline_type type;
    const void *data;
    int64_t length;
} seamline_values;

// One step of the solver. It is all zeros before the first.
typedef struct seamline_step {
    // The time at which it starts.
    double t;
    // Its length, cut to land on the end of the window.
    double dt;
    // The window that it lies in, counted from 1.
    int64_t window;
    // Which try at that window this is, counted from 1. Only `[[iterate]]` repeats a window.
    int iteration;
} seamline_step;

// Where a type is stated only to have it checked: no check.
#define SEAMLINE_ANY_TYPE 0

// `double`
#define SEAMLINE_F64 1

// `float`
#define SEAMLINE_F32 2

// `int64_t`
#define SEAMLINE_I64 3

// `int32_t`
#define SEAMLINE_I32 4

// `uint8_t`
#define SEAMLINE_U8 5

// In the CPU's memory.
#define SEAMLINE_HOST 16

// In the GPU's.
#define SEAMLINE_DEVICE 32

// In cells.
#define SEAMLINE_CELL 0

// On nodes.
#define SEAMLINE_NODE 1

// On all faces, with one array for each axis of each patch.
#define SEAMLINE_FACES 2

// On all edges, likewise.
#define SEAMLINE_EDGES 3

// On the faces normal to `axis`.
#define SEAMLINE_FACE 4

// On the edges along `axis`.
#define SEAMLINE_EDGE 5

// `field`, as `name(i, j, k, component)` with one index for each axis that it has. The first field
// gives the items to loop over.
#define SEAMLINE_FIELD 1

// `real`, as a `double`.
#define SEAMLINE_REAL 2

// `integer`, as a `long long`.
#define SEAMLINE_INTEGER 3

// `integer`, as a `bool`.
#define SEAMLINE_FLAG 4

// A sum, of the terms given to `name.add(x)`.
#define SEAMLINE_SUM 5

// Likewise a minimum.
#define SEAMLINE_MIN 6

// Likewise a maximum.
#define SEAMLINE_MAX 7

// `code` that goes before the body, such as functions. It needs no name, and sees the options.
#define SEAMLINE_PRELUDE 8

// All of it lies in the nearest item.
#define SEAMLINE_NEAREST 1

// Linear weights on two items along each axis.
#define SEAMLINE_CLOUD_IN_CELL 2

// Quadratic weights on three items along each axis.
#define SEAMLINE_QUADRATIC 3

// The call succeeded.
#define SEAMLINE_OK 0

// Seamline refused the call, or the run has failed.
#define SEAMLINE_ERROR 1

// A null pointer, an impossible count or an unknown constant.
#define SEAMLINE_BAD_ARGUMENT 2

// A handle that is unset, freed, finished, of another kind or from another thread.
#define SEAMLINE_BAD_HANDLE 3

// The call was made from inside a map, a transfer, or a function for weights or containers.
#define SEAMLINE_IN_CALLBACK 4

// A fault in Seamline itself. The run has failed.
#define SEAMLINE_INTERNAL_ERROR 5

// To read values.
#define SEAMLINE_READ 0

// To read and write them. It marks the field as written, and is an error on a read-only one.
#define SEAMLINE_WRITE 1

// To write them, with no copy from the other side. All old values of the field are lost: those of
// its ghosts and of its other patches too.
#define SEAMLINE_OVERWRITE 2

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Joins the job that this program was started in. It initialises MPI unless the solver has.
seamline_status seamline_join(struct seamline_block *block);

// As `seamline_join`, with the Fortran handle of the communicator of the solver's own ranks.
seamline_status seamline_join_with_handle(int comm, struct seamline_block *block);

// Leaves the job, and finalises MPI if joining initialised it. Before the last window is over it
// fails the run. Either way it frees every handle, and the arrays that Seamline allocated.
// Collective.
seamline_status seamline_finish(struct seamline_block block);

// Fails the run with the solver's own message. The program should then exit.
seamline_status seamline_fail(struct seamline_block block, const char *text);

// Returns the block's name in the case file, or NULL on an error.
const char *seamline_name(struct seamline_block block);

// Returns the run directory, or NULL on an error.
const char *seamline_output(struct seamline_block block);

// Returns this rank's number in the block, or -1 on an error.
int seamline_rank(struct seamline_block block);

// Returns the number of ranks in the block, or -1 on an error.
int seamline_size(struct seamline_block block);

// Returns the number of threads that this rank may use, or -1 on an error.
int seamline_threads(struct seamline_block block);

// The Fortran handle of the communicator that the solver uses in place of MPI_COMM_WORLD.
seamline_status seamline_comm_handle(struct seamline_block block, int *comm);

// Returns the number of entries in this rank's traffic, or -1 on an error.
int64_t seamline_traffic_count(struct seamline_block block);

// One entry of this rank's traffic.
seamline_status seamline_traffic_entry(struct seamline_block block,
                                       int64_t number,
                                       struct seamline_traffic *traffic);

// Registers the function behind `map = { custom = name }`. It runs only during the start, and gets
// `context` as its first argument.
seamline_status seamline_map(struct seamline_block block,
                             const char *name,
                             seamline_map_function function,
                             void *context);

// As `seamline_map`, from `count` targets and their sources. Each rank gives any share of them.
seamline_status seamline_map_table(struct seamline_block block,
                                   const char *name,
                                   int64_t count,
                                   const struct seamline_site *sites,
                                   const struct seamline_donor *donors);

// As `seamline_map`, from `count` entries of weighted rows: each adds its weight times its source
// to its target. Each rank gives any share of them. An item is a point's id, or a grid's nth item
// from 0, with i running fastest, zone by zone. After the start, new rows wait for
// `seamline_replan`.
seamline_status seamline_map_rows(struct seamline_block block,
                                  const char *name,
                                  int64_t count,
                                  const int64_t *targets,
                                  const int64_t *sources,
                                  const double *weights);

// Registers the function behind `transfer = { custom = name }`, in the target's block. It gets
// `context` as its first argument. A link between fields of other types fails the run.
seamline_status seamline_transfer(struct seamline_block block,
                                  const char *name,
                                  seamline_type source_type,
                                  seamline_type target_type,
                                  seamline_transfer_function function,
                                  void *context);

// Makes a container for each of this rank's patches. Links can name those made before the start.
seamline_status seamline_make_containers(struct seamline_block block,
                                         const char *name,
                                         struct seamline_grid grid,
                                         const struct seamline_container_type *functions,
                                         const struct seamline_container_options *options,
                                         struct seamline_containers *containers);

// Returns the number of containers on this rank, or -1 on an error.
int64_t seamline_container_count(struct seamline_containers containers);

// The patch of each of those `count` containers, and the pointer that `make` gave for it.
seamline_status seamline_list_containers(struct seamline_containers containers,
                                         int64_t count,
                                         struct seamline_container_patch *patches,
                                         void **pointers);

// As `seamline_fill_ghosts`, for containers. Collective.
seamline_status seamline_fill_container_ghosts(struct seamline_containers containers);

// Returns whether this process can use a GPU.
int seamline_has_gpu(void);

// Chooses where Seamline allocates the fields over grids and points that are declared from here
// on, unless they say otherwise.
seamline_status seamline_allocate_on(struct seamline_block block, seamline_side side);

// Returns the side that a field lives on, where links and ghost fills work, or 0 on an error.
seamline_side seamline_field_side(struct seamline_field field);

// Names the `cudaStream_t` on which the solver uses its fields; NULL is the legacy default stream.
// Seamline then queues its own work there, and no longer waits for the whole GPU. The stream stays
// valid until it is replaced or the block finishes.
seamline_status seamline_set_stream(struct seamline_block block, void *stream);

// Waits for the work that Seamline has queued on the GPU, and gives any error of it.
seamline_status seamline_gpu_wait(struct seamline_block block);

// What Seamline has had this rank's GPU do so far.
seamline_status seamline_gpu_counts(struct seamline_block block, struct seamline_counts *counts);

// A field in Seamline's memory, which is the quickest to exchange. Values start as 0, and ghosts
// of floating-point type as NaN.
seamline_status seamline_allocate(struct seamline_block block,
                                  const char *name,
                                  struct seamline_grid grid,
                                  seamline_type type,
                                  const struct seamline_field_options *options,
                                  struct seamline_field *field);

// A field in one dense array of the solver's, for this rank's one patch or all its points. A rank
// with neither may pass anything. The array is used in place until `seamline_finish` or a rebind.
// `field` may be NULL if the solver needs no handle.
seamline_status seamline_wrap(struct seamline_block block,
                              const char *name,
                              struct seamline_grid grid,
                              seamline_type type,
                              void *data,
                              const struct seamline_field_options *options,
                              struct seamline_field *field);

// As `seamline_wrap`, for `count` arrays of any strides: one for each of this rank's patches, or on
// all faces or edges one for each axis of each patch. On a hierarchy they come level by level.
seamline_status seamline_wrap_arrays(struct seamline_block block,
                                     const char *name,
                                     struct seamline_grid grid,
                                     seamline_type type,
                                     int64_t count,
                                     const struct seamline_array *arrays,
                                     const struct seamline_field_options *options,
                                     struct seamline_field *field);

// A global value, of which every rank has a copy: in the solver's `array`, or with NULL in
// Seamline's memory. Links read the first rank's and write all.
seamline_status seamline_global(struct seamline_block block,
                                const char *name,
                                seamline_type type,
                                const struct seamline_array *array,
                                const struct seamline_field_options *options,
                                struct seamline_field *field);

// Follows a solver that swaps its buffers, for a field made by `seamline_wrap`. No plan changes.
seamline_status seamline_rebind(struct seamline_field field, void *data);

// As `seamline_rebind`, for `count` arrays with the strides of the old ones.
seamline_status seamline_rebind_arrays(struct seamline_field field,
                                       int64_t count,
                                       const struct seamline_array *arrays);

// The `count` values from `first` on of extra axis `axis`, in the same storage.
seamline_status seamline_slice(struct seamline_field field,
                               int axis,
                               int first,
                               int count,
                               struct seamline_field *result);

// The values at `index` of extra axis `axis`, which the result no longer has.
seamline_status seamline_component(struct seamline_field field,
                                   int axis,
                                   int index,
                                   struct seamline_field *result);

// One direction of a field on all faces or edges.
seamline_status seamline_part(struct seamline_field field, int axis, struct seamline_field *result);

// The same values, which cannot be written through the result.
seamline_status seamline_read_only(struct seamline_field field, struct seamline_field *result);

// Gives a slice or the like a name of its own, so that links can reach it. `result` may be NULL.
seamline_status seamline_named(struct seamline_field field,
                               const char *name,
                               struct seamline_field *result);

// Returns the number of fields that declared this group before the start, or -1 on an error.
int64_t seamline_group_size(struct seamline_block block, const char *name);

// A new handle to one field of a group, in order of name.
seamline_status seamline_group_field(struct seamline_block block,
                                     const char *name,
                                     int64_t number,
                                     struct seamline_field *field);

// Fills each ghost from the item that it stands for. What a link writes is left alone. Collective.
seamline_status seamline_fill_ghosts(struct seamline_field field);

// The sum of all valid values on all ranks. Collective.
seamline_status seamline_sum(struct seamline_field field, double *result);

// The least valid value on any rank, or NaN if any is. Collective.
seamline_status seamline_min(struct seamline_field field, double *result);

// The greatest valid value on any rank, or NaN if any is. Collective.
seamline_status seamline_max(struct seamline_field field, double *result);

// Frees a handle before `seamline_finish` does. A field that was made before the start lives on,
// and links still use its arrays.
seamline_status seamline_field_free(struct seamline_field field);

// A grid of one zone with `shape` cells on `dim` axes, 1 to 3, numbered from 0. Collective.
seamline_status seamline_grid_of_shape(struct seamline_block block,
                                       int dim,
                                       const int *shape,
                                       const struct seamline_grid_options *options,
                                       struct seamline_grid *grid);

// A grid of `count` zones with any bounds, on `dim` axes. Collective.
seamline_status seamline_grid_of_zones(struct seamline_block block,
                                       int dim,
                                       int64_t count,
                                       const struct seamline_zone *zones,
                                       const struct seamline_grid_options *options,
                                       struct seamline_grid *grid);

// A body-fitted grid of `count` zones. Every rank gives all zones. Collective.
seamline_status seamline_grid_of_nodes(struct seamline_block block,
                                       int64_t count,
                                       const struct seamline_nodes *zones,
                                       const struct seamline_grid_options *options,
                                       struct seamline_grid *grid);

// This rank's `count` points, which may be none, in the order of the solver's arrays. Fields lie
// on them as on a grid of one axis. Collective.
seamline_status seamline_points(struct seamline_block block,
                                int64_t count,
                                const int64_t *ids,
                                const struct seamline_points_options *options,
                                struct seamline_grid *grid);

// Gives new positions to this rank's `count` points, or to all `count` nodes of a body-fitted
// grid, zone after zone. `xyz` has x, y and z of each in turn, and is copied. A link takes them
// after `seamline_replan`.
seamline_status seamline_move_to(struct seamline_block block,
                                 struct seamline_grid grid,
                                 int64_t count,
                                 const double *xyz);

// The outline of a grid.
seamline_status seamline_grid_describe(struct seamline_grid grid, struct seamline_grid_info *info);

// Returns the number of patches on this rank, or -1 on an error.
int64_t seamline_patch_count(struct seamline_grid grid);

// One of this rank's patches, in the order in which fields hold them.
seamline_status seamline_grid_patch(struct seamline_grid grid,
                                    int64_t number,
                                    struct seamline_patch *patch);

// One of a grid's zones.
seamline_status seamline_grid_zone(struct seamline_grid grid,
                                   int64_t number,
                                   struct seamline_zone *zone);

// The position of a node. Both `index` and `xyz` have three entries.
seamline_status seamline_grid_node(struct seamline_grid grid,
                                   int zone,
                                   const int *index,
                                   double *xyz);

// Frees a handle before `seamline_finish` does. Fields on the grid live on.
seamline_status seamline_grid_free(struct seamline_grid grid);

// The description of a field.
seamline_status seamline_field_header(struct seamline_field field, struct seamline_header *header);

// A new handle to the grid that a field lies on.
seamline_status seamline_field_grid(struct seamline_field field, struct seamline_grid *grid);

// A hierarchy whose level 0 starts as `base`. Each of the `count` ratios allows one more level.
// The result takes the place of a grid for fields, particles and containers. Collective.
seamline_status seamline_make_hierarchy(struct seamline_block block,
                                        struct seamline_grid base,
                                        int count,
                                        const int *ratios,
                                        const struct seamline_hierarchy_options *options,
                                        struct seamline_grid *hierarchy);

// Returns the number of levels that a hierarchy has now, or -1 on an error.
int seamline_level_count(struct seamline_grid hierarchy);

// Returns the number of levels that it may have, or -1 on an error.
int seamline_max_level_count(struct seamline_grid hierarchy);

// By how much the level after `level` is finer along each axis. `ratio` has three entries.
seamline_status seamline_level_ratio(struct seamline_grid hierarchy, int level, int *ratio);

// Refines each level where `tags`, a field on its cells, is not zero, and nowhere else. Fields and
// particles come along. One call adds at most one level. Collective.
seamline_status seamline_regrid(struct seamline_grid hierarchy, struct seamline_field tags);

// As `seamline_regrid`, but `level` and those below it stay as they are.
seamline_status seamline_regrid_above(struct seamline_grid hierarchy,
                                      int level,
                                      struct seamline_field tags);

// Deals each level's patches afresh, by a cost for each of this rank's, level by level. Collective.
seamline_status seamline_rebalance(struct seamline_grid hierarchy,
                                   int64_t count,
                                   const double *costs);

// Takes over the levels of a solver with its own refinement: this rank's patches on all levels,
// level 0 included, and new arrays for each field that lives in the solver's. Collective.
seamline_status seamline_set_levels(struct seamline_grid hierarchy,
                                    int64_t patch_count,
                                    const struct seamline_level_patch *patches,
                                    int64_t field_count,
                                    const struct seamline_field_arrays *fields);

// A register for the fluxes of `field`, which lies in the cells of a hierarchy. Links can name one
// that is made before the start. Collective.
seamline_status seamline_make_flux_register(struct seamline_block block,
                                            const char *name,
                                            struct seamline_field field,
                                            struct seamline_flux_register *result);

// Notes a step of `dt` on one level. `fluxes` is that level of a field on all faces.
seamline_status seamline_add_fluxes(struct seamline_flux_register flux_register,
                                    struct seamline_field fluxes,
                                    double dt);

// Gives the cells of `level` that border the next its fluxes, once it has caught up. Collective.
seamline_status seamline_reflux(struct seamline_flux_register flux_register, int level);

// Queues `body` for every valid item (i, j, k) of the first field, in one launch for all of this
// rank's patches. It is compiled when it is first met with such arguments.
seamline_status seamline_parallel_for(struct seamline_cuda body,
                                      int64_t count,
                                      const struct seamline_argument *arguments);

// Runs `body` once for each item of the first field on all ranks, and gives its `result_count`
// sums, minima and maxima in the order of the arguments. Collective.
seamline_status seamline_reduce(struct seamline_block block,
                                struct seamline_cuda body,
                                int64_t count,
                                const struct seamline_argument *arguments,
                                int64_t result_count,
                                double *results);

// Compiles a loop or a reduction without running it. That needs NVRTC, but no GPU, and the fields
// may be on the host.
seamline_status seamline_check_kernel(struct seamline_cuda body,
                                      int64_t count,
                                      const struct seamline_argument *arguments);

// The grid of one level. Each call gives the same handle, which need not be freed. It is stale
// once a regrid has changed that level or one below it, or `hierarchy` has been freed.
seamline_status seamline_grid_level(struct seamline_grid hierarchy,
                                    int level,
                                    struct seamline_grid *grid);

// One level of a field, as an ordinary field. The handle is as that of `seamline_grid_level`: the
// same in each call, until a regrid replaces the level or `field` is freed.
seamline_status seamline_field_level(struct seamline_field field,
                                     int level,
                                     struct seamline_field *result);

// Returns the number of levels that a field has now, which is 1 on a plain grid, or -1 on an error.
int seamline_field_level_count(struct seamline_field field);

// Returns the level that a handle sees. It is -1 for all levels of a hierarchy, and on an error.
int seamline_field_level_number(struct seamline_field field);

// As `seamline_fill_ghosts` on one level, with the level below taken at `share` of the way from
// what it holds in `earlier` to what it holds in this field. Collective.
seamline_status seamline_fill_ghosts_between(struct seamline_field field,
                                             struct seamline_field earlier,
                                             double share);

// Gives each item under a finer level the mean of the items there: from this level to the one
// below, or of a whole field from the finest all the way down. Collective.
seamline_status seamline_average_down(struct seamline_field field);

// Returns 1 if the case gives the block this parameter, and 0 if not or on an error.
int seamline_has_param(struct seamline_block block, const char *name);

// Returns the number of the block's parameters, or -1 on an error.
int64_t seamline_param_count(struct seamline_block block);

// Returns the name of one of the block's parameters, in order of name, or NULL on an error.
const char *seamline_param_name(struct seamline_block block, int64_t number);

// A parameter that is a number. It is an error if the case lacks it or gives it another type.
// Like every parameter it can be steered, so a call in the time loop may give a new value.
seamline_status seamline_param_f64(struct seamline_block block, const char *name, double *value);

// A parameter that is a whole number.
seamline_status seamline_param_i64(struct seamline_block block, const char *name, int64_t *value);

// A parameter that is a whole number within the range of an `int`.
seamline_status seamline_param_int(struct seamline_block block, const char *name, int *value);

// A parameter that is true or false, as 1 or 0.
seamline_status seamline_param_bool(struct seamline_block block, const char *name, int *value);

// A parameter that is text. It stays valid and unchanged when the parameter is steered.
seamline_status seamline_param_text(struct seamline_block block,
                                    const char *name,
                                    const char **value);

// The number of entries of a parameter that is a list.
seamline_status seamline_param_length(struct seamline_block block,
                                      const char *name,
                                      int64_t *value);

// A parameter that is a list of exactly `count` numbers.
seamline_status seamline_param_f64_list(struct seamline_block block,
                                        const char *name,
                                        int64_t count,
                                        double *values);

// A parameter that is a list of exactly `count` whole numbers.
seamline_status seamline_param_i64_list(struct seamline_block block,
                                        const char *name,
                                        int64_t count,
                                        int64_t *values);

// A parameter that is a list of exactly `count` whole numbers within the range of an `int`.
seamline_status seamline_param_int_list(struct seamline_block block,
                                        const char *name,
                                        int64_t count,
                                        int *values);

// A parameter that is a list of exactly `count` flags, as 1 or 0.
seamline_status seamline_param_bool_list(struct seamline_block block,
                                         const char *name,
                                         int64_t count,
                                         int *values);

// A parameter that is a list of exactly `count` texts.
seamline_status seamline_param_text_list(struct seamline_block block,
                                         const char *name,
                                         int64_t count,
                                         const char **values);

// Brings each particle to the finest patch that holds it, and removes those outside the grid.
// `lost` gets their number on all ranks, and may be NULL. Collective.
seamline_status seamline_redistribute(struct seamline_particles particles, int64_t *lost);

// Redistributes, and orders each patch's particles by cell, with i running fastest. Collective.
seamline_status seamline_sort_particles(struct seamline_particles particles);

// The number of particles on all ranks. Collective.
seamline_status seamline_count_particles(struct seamline_particles particles, int64_t *count);

// The `SEAMLINE_SUM`, `SEAMLINE_MIN` or `SEAMLINE_MAX` of a column over all ranks. Collective.
seamline_status seamline_reduce_column(struct seamline_particles particles,
                                       seamline_kind kind,
                                       const char *name,
                                       double *result);

// The same of `count` values of the solver's, one for each of this rank's particles.
seamline_status seamline_reduce_particles(struct seamline_particles particles,
                                          seamline_kind kind,
                                          int64_t count,
                                          const double *values,
                                          double *result);

// Sets a field of the same grid to the particles' amounts in a column, or with NULL to their
// number. A density gets them for each volume. It redistributes first. Collective.
seamline_status seamline_deposit(struct seamline_particles particles,
                                 const char *column,
                                 struct seamline_field field,
                                 seamline_shape shape);

// As `seamline_deposit`, adding to what the field holds.
seamline_status seamline_accumulate(struct seamline_particles particles,
                                    const char *column,
                                    struct seamline_field field,
                                    seamline_shape shape);

// Sets a column to the value of a field of the same grid at each particle, with the weights of a
// deposit. It redistributes first. Collective.
seamline_status seamline_gather(struct seamline_particles particles,
                                struct seamline_field field,
                                const char *column,
                                seamline_shape shape);

// Adds particles that have the mass, and where given the momentum and energy, of each cell. `made`
// gets their number on all ranks, and may be NULL. It redistributes. Collective.
seamline_status seamline_sample(struct seamline_particles particles,
                                const struct seamline_sampling *sampling,
                                int64_t *made);

// A set on a grid or a hierarchy, with no particles yet. Its columns are "id", "x", "y", "z" as far
// as the grid has axes, "zone" if it has several, and the `count` attributes. Links can name a set
// that is made before the start.
seamline_status seamline_make_particles(struct seamline_block block,
                                        const char *name,
                                        struct seamline_grid grid,
                                        int64_t count,
                                        const struct seamline_attribute *attributes,
                                        const struct seamline_particle_options *options,
                                        struct seamline_particles *particles);

// The outline of a set of particles.
seamline_status seamline_particles_describe(struct seamline_particles particles,
                                            struct seamline_particles_info *info);

// A new handle to the grid that particles were made on.
seamline_status seamline_particles_grid(struct seamline_particles particles,
                                        struct seamline_grid *grid);

// The name and type of one of the columns.
seamline_status seamline_column_describe(struct seamline_particles particles,
                                         int64_t number,
                                         struct seamline_attribute *column);

// A column, on the host. It is an error if it does not hold `type`. Ids cannot be written.
seamline_status seamline_view_column(struct seamline_particles particles,
                                     const char *name,
                                     seamline_type type,
                                     seamline_access access,
                                     struct seamline_column *column);

// All `count` of this rank's patches, level by level. Particles that were added since the last
// redistribution follow the last.
seamline_status seamline_particle_patches(struct seamline_particles particles,
                                          int64_t count,
                                          struct seamline_particle_patch *patches);

// Appends particles on this rank, wherever they lie, from `count` columns. "position" may stand for
// the coordinates, with those of each particle together. Attributes that are left out are 0, and
// without "id" they get new ids.
seamline_status seamline_add_particles(struct seamline_particles particles,
                                       int64_t count,
                                       const struct seamline_values *columns);

// Removes this rank's particles whose mark is not zero. There is one mark for each. Others of the
// same patch take their rows.
seamline_status seamline_remove_particles(struct seamline_particles particles,
                                          int64_t count,
                                          const uint8_t *marks);

// From now on, any error on any thread prints its message, fails the run and exits the program,
// so that no call needs checking. With 0, errors are returned again.
void seamline_exit_on_error(int enabled);

// The status of this thread's latest call. It is how to check a call that returns a value.
seamline_status seamline_last_status(void);

// The text of this thread's latest error, or "". It is valid until the next error.
const char *seamline_last_error(void);

// Says why a map or a transfer is failing. Returns `SEAMLINE_ERROR`, for the callback to return.
seamline_status seamline_callback_error(const char *text);

// Starts the run, or reports `step` as taken and exchanges what is due. Then makes `step` the
// next, of at most `dt`, and returns 1. Returns 0 at the end of the run or on an error.
// Collective.
//
//     for (seamline_step step = {0}; seamline_next_step(block, dt, &step);) solve(step.dt);
int seamline_next_step(struct seamline_block block, double dt, struct seamline_step *step);

// As `seamline_next_step`, with steps of one window each.
int seamline_next_window(struct seamline_block block, struct seamline_step *step);

// Promises, before the start, that the solver can compute a window again, as `[[iterate]]` needs.
// Its fields are then rolled back, and so is the time. Any other state is its own to restore.
seamline_status seamline_repeatable(struct seamline_block block);

// Checks the links against what all blocks declared, plans them, and fires them once. Collective.
seamline_status seamline_start(struct seamline_block block);

// Returns 1 if any window is left, and 0 if none is or on an error.
int seamline_running(struct seamline_block block);

// Returns the time left in this window, which is the longest step, or NaN on an error.
double seamline_max_dt(struct seamline_block block);

// Reports a step of `dt`. One that ends a window exchanges what is due. Collective.
seamline_status seamline_advance(struct seamline_block block, double dt);

// Returns the simulated time, or NaN on an error.
double seamline_time(struct seamline_block block);

// Returns the window that is being computed, counted from 1, or -1 on an error.
int64_t seamline_window(struct seamline_block block);

// Returns which try at this window is being computed, counted from 1, or -1 on an error.
int seamline_iteration(struct seamline_block block);

// Sets the targets of `time = "linear"` links to their values at a time `t` in this window.
seamline_status seamline_read_at(struct seamline_block block, double t);

// Has the link of this name take new positions, masks, areas or rows at its next exchange. One
// call on any rank of either block is enough.
seamline_status seamline_replan(struct seamline_block block, const char *name);

// Publishes a number for those who watch the run. Only the first rank's calls count.
seamline_status seamline_report(struct seamline_block block, const char *name, double value);

// Fires the manual links of this name. Collective.
seamline_status seamline_exchange(struct seamline_block block, const char *name);

// Sends the sources of the manual links of this name, as they stand. Collective.
seamline_status seamline_start_exchange(struct seamline_block block, const char *name);

// Writes the targets of the exchange that was started. Collective.
seamline_status seamline_finish_exchange(struct seamline_block block, const char *name);

// Returns the number of a field's arrays on this rank, or -1 on an error: one for each patch, or
// on all faces or edges one for each axis of each patch.
int64_t seamline_array_count(struct seamline_field field);

// A view of one of those arrays. It is an error if the field does not hold `type`.
seamline_status seamline_view_patch(struct seamline_field field,
                                    int64_t number,
                                    seamline_type type,
                                    seamline_access access,
                                    struct seamline_view *view);

// Views of all `count` of those arrays. That is one copy from a solver's device arrays, where
// `seamline_view_patch` makes a small one for each.
seamline_status seamline_view_patches(struct seamline_field field,
                                      seamline_type type,
                                      seamline_access access,
                                      int64_t count,
                                      struct seamline_view *views);

// A view of all of this rank's values: for points, a global value, or a single patch. Points in
// blocks have the shape (nproma, extra axes..., blocks), and are indexed through `strides`.
seamline_status seamline_view_whole(struct seamline_field field,
                                    seamline_type type,
                                    seamline_access access,
                                    struct seamline_view *view);

// This rank's copy of a global value of this type, or its first component.
seamline_status seamline_get(struct seamline_field field, seamline_type type, void *value);

// Sets this rank's copy of a global value of this type, or its first component.
seamline_status seamline_set(struct seamline_field field, seamline_type type, const void *value);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

// Marks what a solver's own CUDA kernels may call too.
#ifdef __CUDACC__
#define SEAMLINE_HOST_DEVICE __host__ __device__
#else
#define SEAMLINE_HOST_DEVICE
#endif

// The distance in values from `view->data` to component `c` of the item (i, j, k).
// Indices on axes that the grid lacks are 0.
SEAMLINE_HOST_DEVICE
static inline int64_t seamline_offset(const seamline_view *view, int i, int j, int k, int c) {
    const int *lo = view->region.lo;
    const int64_t *strides = view->strides;
    return (i - lo[0]) * strides[0] + (j - lo[1]) * strides[1] + (k - lo[2]) * strides[2] +
           c * strides[view->dim];
}

// That value, in a view of values of type T. Bounds are not checked.
#define SEAMLINE_AT(T, view, i, j, k, c) (((T *)(view).data)[seamline_offset(&(view), i, j, k, c)])

// The cell on which one of an arrival's packed cells lands. `here` may be `packed`.
static inline void seamline_place(const seamline_arrival *arrival, const int *packed, int *here) {
    int steps[3];
    for (int n = 0; n < 3; n++) steps[n] = packed[n] - arrival->packed.lo[n];
    for (int n = 0; n < 3; n++) {
        const int axis = arrival->axes[n];
        here[n] = axis > 0 ? arrival->cells.lo[n] + steps[axis - 1]
                           : arrival->cells.hi[n] - steps[-axis - 1];
    }
}

// CUDA C from a string that starts on the line of this macro.
#define SEAMLINE_CUDA(text) seamline_cuda_at(text, __FILE__, __LINE__)

static inline seamline_cuda seamline_cuda_at(const char *text, const char *file, int line) {
    const seamline_cuda code = {text, file, line};
    return code;
}

// Include mpi.h first to get these.
#ifdef MPI_VERSION
// As `seamline_join`, for a solver that has already split off the communicator of its own ranks.
static inline seamline_status seamline_join_with(MPI_Comm comm, seamline_block *block) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return seamline_join_with_handle(started && !ended ? (int)MPI_Comm_c2f(comm) : 0, block);
}

// The block's ranks, to use in place of MPI_COMM_WORLD; MPI_COMM_NULL on an error.
static inline MPI_Comm seamline_comm(seamline_block block) {
    int handle = 0;
    return seamline_comm_handle(block, &handle) ? MPI_COMM_NULL : MPI_Comm_f2c((MPI_Fint)handle);
}
#endif
