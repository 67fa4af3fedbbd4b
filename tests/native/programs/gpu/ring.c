// The block in C of case.toml. Its own arrays have j running fastest, and its patches are windows
// on them. It also counts the copies between the two sides.

#include "../check.h"
#include "own.h"

enum { NI = 24, NJ = 12, COUNT = NI * NJ, PATCHES = 3 };

#define EACH(view)                                             \
    for (int j = view.valid.lo[1]; j <= view.valid.hi[1]; j++) \
        for (int i = view.valid.lo[0]; i <= view.valid.hi[0]; i++)

static seamline_block block;
static seamline_grid grid;

static const seamline_array *windows(double *first) {
    static seamline_array arrays[PATCHES];
    for (int n = 0; n < PATCHES; n++) {
        seamline_patch patch;
        seamline_grid_patch(grid, n, &patch);
        double *lowest = first + NJ * patch.cells.lo[0] + patch.cells.lo[1];
        arrays[n] = (seamline_array){.data = lowest, .axes = 2, .strides = {NJ, 1}};
    }
    return arrays;
}

static seamline_field wrap(const char *name, double *first) {
    const seamline_field_options options = {.side = SEAMLINE_DEVICE};
    seamline_field u;
    seamline_wrap_arrays(block, name, grid, SEAMLINE_F64, PATCHES, windows(first), &options, &u);
    return u;
}

static seamline_field allocate(const char *name) {
    seamline_field u;
    seamline_allocate(block, name, grid, SEAMLINE_F64, &(seamline_field_options){.ghosts = 1}, &u);
    return u;
}

// Whether one patch holds slope (i + 100 j) + offset.
static int patch_holds(seamline_field u, int number, double slope, double offset) {
    seamline_view view;
    seamline_view_patch(u, number, SEAMLINE_F64, SEAMLINE_READ, &view);
    EACH(view) if (SEAMLINE_AT(double, view, i, j, 0, 0) != slope * (i + 100 * j) + offset) return 0;
    return view.side == SEAMLINE_HOST;
}

static int holds(seamline_field u, double slope, double offset) {
    int count = 0;
    for (int n = 0; n < PATCHES; n++) count += patch_holds(u, n, slope, offset);
    return count == PATCHES;
}

static void set(seamline_field u, seamline_access access, double slope) {
    for (int n = 0; n < PATCHES; n++) {
        seamline_view view;
        seamline_view_patch(u, n, SEAMLINE_F64, access, &view);
        EACH(view) SEAMLINE_AT(double, view, i, j, 0, 0) = slope * (i + 100 * j);
    }
}

// Whether there have been this many copies since the last call.
static int copied(int uploads, int downloads) {
    static seamline_counts last;
    const seamline_counts before = last;
    seamline_gpu_counts(block, &last);
    return last.uploads - before.uploads == uploads && last.downloads - before.downloads == downloads;
}

static void only_a_stale_side_is_copied(void *stream) {
    seamline_field u = allocate("u");
    seamline_view views[PATCHES];
    const seamline_argument argument = {SEAMLINE_FIELD, "u", .field = u, .access = SEAMLINE_WRITE};
    CHECK(holds(u, 0, 0) && holds(u, 0, 0) && copied(0, 1));
    set(u, SEAMLINE_WRITE, 1);
    for (int n = 0; n < 2; n++) seamline_parallel_for(SEAMLINE_CUDA("u(i, j) *= 2;"), 1, &argument);
    CHECK(copied(1, 0) && holds(u, 4, 0) && copied(0, 1));
    seamline_view_patch(u, 0, SEAMLINE_F64, SEAMLINE_WRITE | SEAMLINE_DEVICE, views);
    CHECK(views->side == SEAMLINE_DEVICE && copied(0, 0));
    own_add(stream, views->data, views->data, views->shape[0] * views->shape[1], 7, 50);

    // A request that is refused loses nothing.
    seamline_exit_on_error(0);
    CHECK(seamline_view_patch(u, PATCHES, SEAMLINE_F64, SEAMLINE_OVERWRITE, views));
    CHECK(seamline_view_whole(u, SEAMLINE_F64, SEAMLINE_OVERWRITE, views));
    seamline_exit_on_error(1);
    CHECK(patch_holds(u, 0, 4, 7) && patch_holds(u, 1, 4, 0) && copied(0, 1));
    seamline_parallel_for(SEAMLINE_CUDA("u(i, j) = 0;"), 1, &argument);
    set(u, SEAMLINE_OVERWRITE, 3);
    CHECK(holds(u, 3, 0) && copied(0, 0));

    // The solver writes its own memory without a word, even between the views of two patches.
    double *memory = own_memory(COUNT);
    seamline_field mine = wrap("mine", memory);
    set(mine, SEAMLINE_WRITE, 1);
    seamline_view_patches(mine, SEAMLINE_F64, SEAMLINE_READ | SEAMLINE_DEVICE, PATCHES, views);
    CHECK(views[0].data == windows(memory)->data && views[0].strides[0] == NJ && copied(1, 1));
    CHECK(patch_holds(mine, 0, 1, 0));
    own_add(stream, memory, memory, COUNT, 5, 50);
    CHECK(patch_holds(mine, 2, 1, 5) && copied(0, 1));
    seamline_view_patches(mine, SEAMLINE_F64, SEAMLINE_READ, PATCHES, views);
    for (int n = 0; n < PATCHES; n++) {
        EACH(views[n]) CHECK(SEAMLINE_AT(double, views[n], i, j, 0, 0) == i + 100 * j + 5);
    }
    CHECK(copied(0, 0));
}

static seamline_status twice(void *unused, const seamline_view *values, const seamline_view *target) {
    const seamline_view from = *values, to = *target;
    CHECK(from.side == SEAMLINE_HOST && to.side == SEAMLINE_HOST && !unused);
    EACH(to) SEAMLINE_AT(double, to, i, j, 0, 0) = 2 * SEAMLINE_AT(double, from, i, j, 0, 0);
    return SEAMLINE_OK;
}

static void make(seamline_field made, double window) {
    const seamline_argument arguments[] = {
        {SEAMLINE_FIELD, "made", .field = made, .access = SEAMLINE_OVERWRITE},
        {SEAMLINE_REAL, "w", .real = window},
        {SEAMLINE_INTEGER, "ROW", .integer = 100, .option = 1},
        {SEAMLINE_PRELUDE, .code = SEAMLINE_CUDA("int mark(int i, int j) { return i + ROW * j; }")},
    };
    seamline_counts before, after;
    seamline_gpu_counts(block, &before);
    seamline_parallel_for(SEAMLINE_CUDA("made(i, j) = mark(i, j) * w / 2;"), 4, arguments);
    seamline_gpu_counts(block, &after);
    CHECK(after.launches == before.launches + 1);
}

int main(void) {
    const char *mode;
    seamline_exit_on_error(1);
    seamline_join(&block);
    CHECK(seamline_has_gpu());
    void *stream = own_stream();
    seamline_param_text(block, "stream", &mode);
    if (!same(mode, "unnamed")) seamline_set_stream(block, stream);
    seamline_allocate_on(block, SEAMLINE_DEVICE);
    seamline_grid_of_shape(block, 2, (int[]){NI, NJ}, &(seamline_grid_options){.max_patch = {8, NJ}}, &grid);
    only_a_stale_side_is_copied(stream);
    if (same(mode, "wrong")) seamline_set_stream(block, own_stream());

    double *values[] = {own_memory(COUNT), own_memory(COUNT)};
    double *arrived = own_memory(COUNT), *noted = own_memory(COUNT);
    seamline_field own = wrap("own", values[0]), back = wrap("back", arrived), seen = wrap("seen", noted);
    seamline_field got = allocate("got"), made = allocate("made"), doubled = allocate("doubled");
    CHECK(seamline_field_side(got) == SEAMLINE_DEVICE);
    seamline_transfer(block, "double", SEAMLINE_F64, SEAMLINE_F64, twice, NULL);
    set(own, SEAMLINE_OVERWRITE, 1);
    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        const int w = (int)step.window;
        CHECK(holds(got, 1, w - 1) && holds(doubled, 2, 2 * (w - 1)) && holds(back, (w - 1) / 2.0, 0));
        CHECK(w == 1 || holds(seen, (w - 2) / 2.0, 0));
        make(made, w);
        seamline_rebind_arrays(own, PATCHES, windows(values[w % 2]));
        // The exchange must neither write back nor read own before these two are done.
        own_add(stream, arrived, noted, COUNT, 0, w == 2 ? 200 : 0);
        own_add(stream, values[1 - w % 2], values[w % 2], COUNT, 1, 0);
    }

    const seamline_argument arguments[] = {
        {SEAMLINE_MAX, .name = "high"}, {SEAMLINE_FIELD, "u", .field = got},
        {SEAMLINE_SUM, .name = "all"},  {SEAMLINE_MIN, .name = "low"},
    };
    double found[3];
    seamline_reduce(block, SEAMLINE_CUDA("double x = u(i, j); high.add(x), all.add(x), low.add(x);"),
                    4, arguments, 3, found);
    CHECK(found[0] == 1128 && found[1] == COUNT * (1128 + 5) / 2 && found[2] == 5);
    seamline_gpu_wait(block);
    puts("checked C");
    return seamline_finish(block);
}
