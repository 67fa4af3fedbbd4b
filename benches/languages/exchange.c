// The Seamline side of the exchange benchmark, in C: one f64 field from block `a` to block `b`.
// Each window rewrites the source and checks the target, and only the exchange is timed.

#include <mpi.h>
#include <seamline.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory) {
    if (!memory) {
        fprintf(stderr, "out of memory\n");
        exit(1);
    }
    return memory;
}

// One end of the link, and the arrays that the solver owns for it.
typedef struct {
    seamline_field field;
    seamline_array *arrays;
    int64_t array_count;
} End;

static End declare(seamline_block block, int end) {
    int shape[3], patches[2], owned[2];
    seamline_param_int_list(block, "shape", 3, shape);
    seamline_param_int_list(block, "patches", 2, patches);
    seamline_param_bool_list(block, "owned", 2, owned);

    seamline_grid grid;
    const seamline_grid_options cut = {.max_patch = {patches[end]}};
    seamline_grid_of_shape(block, 3, shape, &cut, &grid);

    const char *name = end == 0 ? "source" : "target";
    const seamline_field_options options = {.components = 1};
    End result = {0};
    if (!owned[end]) {
        seamline_allocate(block, name, grid, SEAMLINE_F64, &options, &result.field);
        return result;
    }
    result.array_count = seamline_patch_count(grid);
    result.arrays = checked(calloc(result.array_count + 1, sizeof *result.arrays));
    for (int64_t n = 0; n < result.array_count; n++) {
        seamline_patch patch;
        seamline_grid_patch(grid, n, &patch);
        size_t cells = 1;
        for (int axis = 0; axis < 3; axis++) cells *= patch.cells.hi[axis] - patch.cells.lo[axis] + 1;
        result.arrays[n].data = checked(calloc(cells, sizeof(double)));
    }
    seamline_wrap_arrays(block, name, grid, SEAMLINE_F64, result.array_count, result.arrays,
                         &options, &result.field);
    return result;
}

static void release(End end) {
    for (int64_t n = 0; n < end.array_count; n++) free(end.arrays[n].data);
    free(end.arrays);
}

// Writes the values of a round, or counts those that differ from them.
static long visit(seamline_field field, int round, seamline_access access) {
    long wrong = 0;
    for (int64_t n = 0; n < seamline_array_count(field); n++) {
        seamline_view view;
        seamline_view_patch(field, n, SEAMLINE_F64, access, &view);
        const seamline_region box = view.valid;
        const int length = box.hi[0] - box.lo[0] + 1;
        for (int k = box.lo[2]; k <= box.hi[2]; k++) {
            for (int j = box.lo[1]; j <= box.hi[1]; j++) {
                double *row = &SEAMLINE_AT(double, view, box.lo[0], j, k, 0);
                const int first = box.lo[0] + 7 * j + 61 * k + round;
                if (access == SEAMLINE_WRITE) {
                    for (int i = 0; i < length; i++) row[i] = first + i;
                } else {
                    for (int i = 0; i < length; i++) wrong += row[i] != first + i;
                }
            }
        }
    }
    return wrong;
}

// The time from a barrier until the slower rank is done.
static double time_exchange(seamline_block block) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    seamline_advance(block, 1.0);
    double mine = MPI_Wtime() - start, slowest;
    MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return slowest;
}

static int ascending(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int main(void) {
    seamline_block block;
    seamline_exit_on_error(1);
    seamline_join(&block);
    int world;
    MPI_Comm_size(MPI_COMM_WORLD, &world);
    const int sends = strcmp(seamline_name(block), "a") == 0, receives = !sends || world == 1;
    const End source = sends ? declare(block, 0) : (End){0};
    const End target = receives ? declare(block, 1) : (End){0};
    seamline_start(block);

    double *samples = NULL;
    int round = 0;
    for (int room = 0; seamline_running(block); round++) {
        if (round == room) samples = checked(realloc(samples, (room += 4096) * sizeof *samples));
        if (sends) visit(source.field, round, SEAMLINE_WRITE);
        samples[round] = time_exchange(block);
        if (receives && visit(target.field, round, SEAMLINE_READ) != 0) {
            seamline_fail(block, "some values are wrong");
            return 1;
        }
    }
    if (receives && round > 0) {
        qsort(samples, round, sizeof *samples, ascending);
        printf("result seamline %e\n", samples[round / 2]);
    }
    seamline_finish(block);
    release(source);
    release(target);
    free(samples);
    return 0;
}
