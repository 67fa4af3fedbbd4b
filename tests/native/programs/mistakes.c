// A block in C that makes the mistakes of the scene named by its argument.

#include <math.h>
#include <mpi.h>
#include <pthread.h>

#include "refusals.h"

#define OPTIONS(...) (&(seamline_field_options){__VA_ARGS__})

static const char *scene;
static seamline_block block;
static seamline_grid grid;
static seamline_field u;
static int callbacks;

static void try_calling_back(int which) {
    if (!same(scene, "refusals")) return;
    REFUSED(IN_CALLBACK, "cannot call back", seamline_finish(block));
    REFUSED(IN_CALLBACK, "seamline_field_free", seamline_field_free(u));
    callbacks |= which;
}

static seamline_status map(void *context, int64_t count, const seamline_site *sites,
                           seamline_donor *donors) {
    (void)context;
    try_calling_back(1);
    for (int64_t n = 0; n < count; n++) donors[n] = (seamline_donor){.index = {sites[n].index[0]}};
    if (same(scene, "axes")) donors[0].axes[0] = donors[0].axes[1] = 1;
    return same(scene, "map") ? seamline_callback_error("no donors today") : SEAMLINE_OK;
}

static seamline_status transfer(void *context, const seamline_view *from, const seamline_view *to) {
    (void)context, (void)from, (void)to;
    try_calling_back(2);
    return same(scene, "transfer") ? 7 : SEAMLINE_OK;
}

static double weigh(void *context, const seamline_patch *patch) {
    (void)context, (void)patch;
    try_calling_back(4);
    return 1;
}

static void *from_another_thread(void *unused) {
    REFUSED(BAD_HANDLE, "not the thread that joined", seamline_fill_ghosts(u));
    REFUSED(BAD_HANDLE, "not the thread that joined", seamline_finish(block));
    return unused;
}

static void wrong_handles(void) {
    seamline_block second;
    seamline_field freed, reused;
    REFUSED(ERROR, "already joined", seamline_join(&second));
    REFUSED(BAD_HANDLE, "never set", seamline_start((seamline_block){0}));
    REFUSED(BAD_HANDLE, "never set", seamline_fill_ghosts((seamline_field){UINT64_MAX}));
    REFUSED(BAD_HANDLE, "that of a grid", seamline_field_free((seamline_field){grid.id}));
    REFUSED(BAD_HANDLE, "that of a field", seamline_finish((seamline_block){u.id}));
    OK(seamline_read_only(u, &freed));
    OK(seamline_field_free(freed));
    OK(seamline_read_only(u, &reused));
    REFUSED(BAD_HANDLE, "freed", seamline_fill_ghosts(freed));
    REFUSED(BAD_HANDLE, "freed", seamline_field_free(freed));
    CHECK(seamline_array_count(freed) == -1 && seamline_last_status() == SEAMLINE_BAD_HANDLE);
    CHECK(seamline_array_count(reused) == 1 && seamline_last_status() == SEAMLINE_OK);

    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, from_another_thread, NULL) && !pthread_join(thread, NULL));
}

static void wrong_grids(void) {
    seamline_grid made;
    const int shape[] = {4, 4, 4};
    const int64_t ids[] = {1, 1};
    REFUSED(BAD_ARGUMENT, "`shape` is null", seamline_grid_of_shape(block, 1, NULL, NULL, &made));
    REFUSED(BAD_ARGUMENT, "`grid` is null", seamline_grid_of_shape(block, 1, shape, NULL, NULL));
    REFUSED(BAD_ARGUMENT, "`dim` is 9", seamline_grid_of_shape(block, 9, shape, NULL, &made));
    REFUSED(ERROR, "1 to 3", seamline_grid_of_shape(block, 0, shape, NULL, &made));
    REFUSED(BAD_ARGUMENT, "below 0", seamline_grid_of_shape(block, 1, (int[]){-4}, NULL, &made));
    REFUSED(ERROR, "within", seamline_grid_of_shape(block, 1, (int[]){INT32_MAX}, NULL, &made));
    REFUSED(BAD_ARGUMENT, "`patches` is null",
            seamline_grid_of_shape(block, 1, shape, &(seamline_grid_options){.patch_count = 1}, &made));
    REFUSED(BAD_ARGUMENT, "count of zones", seamline_grid_of_zones(block, 1, -1, NULL, NULL, &made));
    const seamline_nodes vast = {{INT32_MAX, INT32_MAX, INT32_MAX}, (double[]){0}};
    REFUSED(BAD_ARGUMENT, "count of xyz", seamline_grid_of_nodes(block, 1, &vast, NULL, &made));
    REFUSED(BAD_ARGUMENT, "count of ids", seamline_points(block, INT64_MAX, ids, NULL, &made));
    REFUSED(ERROR, "repeat", seamline_points(block, 2, ids, NULL, &made));
    seamline_patch patch;
    REFUSED(BAD_ARGUMENT, "none numbered 1", seamline_grid_patch(grid, 1, &patch));
}

static seamline_status wrap(seamline_array array) {
    return seamline_wrap_arrays(block, "w", grid, SEAMLINE_F64, 1, &array, NULL, NULL);
}

static seamline_status allocate(const seamline_field_options *options) {
    return seamline_allocate(block, "w", grid, SEAMLINE_F64, options, NULL);
}

static void wrong_fields(void) {
    double data[8];
    REFUSED(BAD_ARGUMENT, "`name` is null", seamline_allocate(block, NULL, grid, 1, NULL, NULL));
    REFUSED(BAD_ARGUMENT, "UTF-8", seamline_allocate(block, "\xff", grid, 1, NULL, NULL));
    REFUSED(BAD_ARGUMENT, "99 is not a type", seamline_allocate(block, "w", grid, 99, NULL, NULL));
    REFUSED(BAD_ARGUMENT, "not a centring", allocate(OPTIONS(.centring = -1)));
    REFUSED(BAD_ARGUMENT, "not both", allocate(OPTIONS(.components = 1, .shape = {1})));
    REFUSED(ERROR, "ghosts", allocate(OPTIONS(.ghosts = INT32_MAX)));
    REFUSED(ERROR, "2 ghost widths", allocate(OPTIONS(.ghosts_per_axis = {1, 1})));
    REFUSED(ERROR, "", allocate(OPTIONS(.shape = {400000000, 400000000, 400000000})));
    REFUSED(ERROR, "no f64 can be", wrap((seamline_array){.data = NULL}));
    REFUSED(ERROR, "no f64 can be", wrap((seamline_array){.data = (char *)data + 1}));
    REFUSED(ERROR, "holds f32", wrap((seamline_array){.data = data, .type = SEAMLINE_F32}));
    REFUSED(ERROR, "has shape [5]", wrap((seamline_array){.data = data, .axes = 1, .shape = {5}}));
    REFUSED(ERROR, "has 3 values", wrap((seamline_array){.data = data, .length = 3}));
    REFUSED(ERROR, "beyond any memory",
            wrap((seamline_array){.data = data, .axes = 1, .strides = {INT64_MIN}}));
    REFUSED(BAD_ARGUMENT, "must set `axes`", wrap((seamline_array){.data = data, .strides = {2}}));
    REFUSED(BAD_ARGUMENT, "count of arrays", seamline_rebind_arrays(u, 1 << 20, NULL));
    REFUSED(ERROR, "allocated by Seamline", seamline_rebind(u, data));

    seamline_view view;
    seamline_field fixed;
    OK(seamline_allocate(block, "fixed", grid, SEAMLINE_F64, OPTIONS(.read_only = 1), &fixed));
    REFUSED(ERROR, "read-only", seamline_view_whole(fixed, SEAMLINE_F64, SEAMLINE_WRITE, &view));
    REFUSED(ERROR, "not i32", seamline_view_whole(u, SEAMLINE_I32, SEAMLINE_READ, &view));
    REFUSED(ERROR, "none numbered 3", seamline_view_patch(u, 3, 0, SEAMLINE_READ, &view));
    REFUSED(BAD_ARGUMENT, "`access`", seamline_view_patch(u, 0, 0, 5, &view));
    REFUSED(BAD_ARGUMENT, "`view` is null", seamline_view_patch(u, 0, 0, SEAMLINE_READ, NULL));
    REFUSED(ERROR, "no slice", seamline_slice(u, 0, INT32_MAX, INT32_MAX, &fixed));
    REFUSED(ERROR, "lies on a grid", seamline_get(u, SEAMLINE_F64, data));
    REFUSED(BAD_ARGUMENT, "`result` is null", seamline_sum(u, NULL));
}

static void wrong_calls(void) {
    double number;
    REFUSED(ERROR, "params.word", seamline_param_f64(block, "word", &number));
    REFUSED(BAD_ARGUMENT, "2 entries, not 1", seamline_param_f64_list(block, "pair", 1, &number));
    REFUSED(BAD_ARGUMENT, "`values` is null", seamline_param_f64_list(block, "pair", 2, NULL));
    REFUSED(BAD_ARGUMENT, "`function` is null", seamline_map(block, "other", NULL, NULL));
    REFUSED(BAD_ARGUMENT, "`sites` is null", seamline_map_table(block, "other", 1, NULL, NULL));
    REFUSED(ERROR, "after `start`", seamline_advance(block, 1));
    CHECK(!seamline_next_window(block, NULL) && seamline_last_status() == SEAMLINE_BAD_ARGUMENT);
    CHECK(!seamline_next_step(block, NAN, &(seamline_step){0}) && seamline_last_status());
}

int main(int argc, char **argv) {
    scene = argv[argc - 1];
    REFUSED(BAD_ARGUMENT, "`block` is null", seamline_join(NULL));
    REFUSED(ERROR, "MPI is not running", seamline_join_with(MPI_COMM_WORLD, &block));
    OK(seamline_join(&block));
    OK(seamline_grid_of_shape(block, 1, (int[]){4}, &(seamline_grid_options){.weight = weigh}, &grid));
    OK(seamline_allocate(block, "u", grid, SEAMLINE_F64, NULL, &u));
    OK(seamline_allocate(block, "v", grid, SEAMLINE_F64, NULL, NULL));
    OK(seamline_map(block, "map", map, NULL));
    const seamline_type source = same(scene, "type") ? SEAMLINE_F32 : SEAMLINE_ANY_TYPE;
    OK(seamline_transfer(block, "transfer", source, SEAMLINE_F64, transfer, NULL));
    if (same(scene, "refusals")) wrong_handles(), wrong_grids(), wrong_fields(), wrong_calls();

    // These scenes print nothing and exit with 0, so only Seamline can fail and explain the run.
    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        if (same(scene, "fail")) return seamline_fail(block, "the mesh is tangled");
        if (same(scene, "early")) break;
        if (same(scene, "exit-on-error")) {
            seamline_exit_on_error(1);
            seamline_fill_ghosts((seamline_field){0});
        }
    }
    if (seamline_finish(block) != SEAMLINE_OK) return 0;

    REFUSED(BAD_HANDLE, "has finished", seamline_fill_ghosts(u));
    REFUSED(BAD_HANDLE, "has finished", seamline_finish(block));
    CHECK(!seamline_running(block) && isnan(seamline_time(block)) && !seamline_name(block));
    CHECK(seamline_comm(block) == MPI_COMM_NULL && callbacks == 7);
    printf("all refused\n");
    return 0;
}
