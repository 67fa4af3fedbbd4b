// A block in C with every kind of link to the Rust block of features.rs.

#include "check.h"

#define EACH(box, i, j)                                \
    for (int j = (box).lo[1]; j <= (box).hi[1]; j++) \
        for (int i = (box).lo[0]; i <= (box).hi[0]; i++)

enum { NI = 8, NJ = 6, POINTS = 11, NPROMA = 4 };

static seamline_block block;
static seamline_field kilo, mirrored, tabled, force, staged, state, level;
static int64_t ids[POINTS], point_count, columns[3][2][NPROMA];
// Each row that this rank holds is a patch, with components fastest and i running backwards.
static double buffers[2][NJ][NI][2];
static seamline_patch rows[NJ];
static int row_count;

static double weigh(void *calls, const seamline_patch *patch) {
    ++*(int *)calls;
    return 1 + patch->cells.lo[0];
}

static seamline_status mirror(void *last, int64_t count, const seamline_site *sites,
                              seamline_donor *donors) {
    for (int64_t n = 0; n < count; n++) {
        const int *at = sites[n].index;
        if (at[1] < 0 || at[1] >= NJ) continue;
        donors[n] = (seamline_donor){.index = {*(int *)last - at[0], at[1]}, .axes = {-1, 2}};
    }
    return SEAMLINE_OK;
}

static seamline_status push(void *area, const seamline_view *values, const seamline_view *target) {
    CHECK(values->read_only && !target->read_only && target->dim == 2 && target->axes == 3);
    EACH(target->valid, i, j) {
        const double pressure = SEAMLINE_AT(const double, *values, i, j, 0, 0);
        SEAMLINE_AT(float, *target, i, j, 0, 2) = (float)(-pressure * *(double *)area);
    }
    return SEAMLINE_OK;
}

static void read_params(int *shape) {
    double rate, reals[2];
    int64_t count, wholes[2];
    int on, flags[2];
    const char *word, *words[2];
    seamline_param_f64(block, "rate", &rate);
    seamline_param_i64(block, "count", &count);
    seamline_param_bool(block, "on", &on);
    seamline_param_text(block, "word", &word);
    CHECK(rate == 2.5 && count == 7 && on == 1 && same(word, "héllo"));
    seamline_param_length(block, "shape", &count);
    seamline_param_int_list(block, "shape", count, shape);
    seamline_param_i64_list(block, "shape", 2, wholes);
    seamline_param_f64_list(block, "shape", 2, reals);
    seamline_param_bool_list(block, "flags", 2, flags);
    seamline_param_text_list(block, "words", 2, words);
    CHECK(wholes[1] == NJ && reals[0] == NI && flags[0] && !flags[1] && same(words[1], "b"));
    CHECK(seamline_has_param(block, "on") && !seamline_has_param(block, "off"));
    CHECK(seamline_param_count(block) == 7 && same(seamline_param_name(block, 0), "count"));
}

static void declare_targets(const int *shape) {
    static int last = NI - 1;
    static double area = 0.5;
    int weighed = 0;
    const seamline_grid_options cut = {
        .periodic = {1}, .max_patch = {4}, .weight = weigh, .context = &weighed};
    seamline_grid grid;
    seamline_grid_of_shape(block, 2, shape, &cut, &grid);
    CHECK(weighed >= 4);

    const seamline_field_options pascals = {.units = "Pa"}, vector = {.components = 3};
    const seamline_field_options haloed = {.ghosts = 1, .units = "Pa"};
    seamline_allocate(block, "kilo", grid, SEAMLINE_F64,
                      &(seamline_field_options){.ghosts = 1, .units = "kPa"}, &kilo);
    seamline_allocate(block, "mirrored", grid, SEAMLINE_F64, &haloed, &mirrored);
    seamline_allocate(block, "tabled", grid, SEAMLINE_F64, &pascals, &tabled);
    seamline_allocate(block, "staged", grid, SEAMLINE_F64, &pascals, &staged);
    seamline_allocate(block, "force", grid, SEAMLINE_F32, &vector, &force);
    seamline_global(block, "level", SEAMLINE_I32, NULL, NULL, &level);
    seamline_grid_free(grid);

    seamline_map(block, "mirror", mirror, &last);
    seamline_transfer(block, "push", SEAMLINE_F64, SEAMLINE_F32, push, &area);
    seamline_site sites[NI * NJ];
    seamline_donor donors[NI * NJ];
    int count = 0;
    for (int n = seamline_rank(block); n < NI * NJ; n += seamline_size(block), count++) {
        sites[count] = (seamline_site){.index = {n % NI, n / NI}};
        donors[count] = (seamline_donor){.index = {n % NI, NJ - 1 - n / NI}};
    }
    seamline_map_table(block, "table", count, sites, donors);
}

static void declare_columns(void) {
    for (int id = POINTS - 1 - seamline_rank(block); id >= 0; id -= seamline_size(block)) {
        ids[point_count++] = id;
    }
    seamline_grid points;
    seamline_points(block, point_count, ids, &(seamline_points_options){.nproma = NPROMA}, &points);
    seamline_wrap(block, "column", points, SEAMLINE_I64, columns,
                  &(seamline_field_options){.components = 2}, NULL);
}

// Writes a window's heights into the buffer whose turn it is, and describes its arrays.
static void write_heights(int64_t window, seamline_array *arrays) {
    for (int n = 0; n < row_count; n++) {
        double(*row)[2] = buffers[window % 2][n];
        for (int i = 0; i < NI; i++) row[NI - 1 - i][1] = value(i, rows[n].cells.lo[1], window);
        arrays[n] = (seamline_array){.data = row[NI - 1], .type = SEAMLINE_F64, .axes = 3,
                                     .shape = {NI, 1, 2}, .strides = {-2, 2 * NI, 1}};
    }
}

static void declare_heights(const int *shape) {
    for (int j = seamline_rank(block); j < NJ; j += seamline_size(block)) {
        rows[row_count++].cells = (seamline_region){{0, j}, {NI - 1, j}};
    }
    seamline_grid grid;
    const seamline_grid_options mine = {.patches = rows, .patch_count = row_count};
    seamline_grid_of_shape(block, 2, shape, &mine, &grid);
    seamline_array arrays[NJ];
    write_heights(0, arrays);
    seamline_wrap_arrays(block, "state", grid, SEAMLINE_F64, row_count, arrays,
                         &(seamline_field_options){.components = 2, .units = "m"}, &state);
    seamline_field second;
    seamline_component(state, 0, 1, &second);
    seamline_named(second, "height", NULL);
    seamline_field_free(second);
}

static seamline_view patch_of(seamline_field field, int64_t number) {
    seamline_view view;
    seamline_view_patch(field, number, SEAMLINE_ANY_TYPE, SEAMLINE_READ, &view);
    return view;
}

static void check_targets(int64_t window) {
    seamline_fill_ghosts(kilo);
    for (int64_t n = 0; n < seamline_array_count(kilo); n++) {
        const seamline_view k = patch_of(kilo, n), m = patch_of(mirrored, n);
        const seamline_view t = patch_of(tabled, n), f = patch_of(force, n);
        EACH(k.valid, i, j) {
            const double left = 1000 * SEAMLINE_AT(double, k, i - 1, j, 0, 0);
            CHECK(near(left, value((i + NI - 1) % NI, j, window)));
            CHECK(SEAMLINE_AT(double, m, i, j, 0, 0) == value(NI - 1 - i, j, window));
            CHECK(SEAMLINE_AT(double, t, i, j, 0, 0) == value(i, NJ - 1 - j, window));
            CHECK(SEAMLINE_AT(float, f, i, j, 0, 2) == -0.5 * value(i, j, window));
        }
    }
    for (int n = 0; n < point_count; n++) {
        CHECK(columns[n / NPROMA][1][n % NPROMA] == ids[n] + 20 + 100 * window);
    }
    double sum, least, most;
    int32_t held;
    seamline_sum(tabled, &sum);
    seamline_min(tabled, &least);
    seamline_max(tabled, &most);
    seamline_get(level, SEAMLINE_I32, &held);
    CHECK(least == value(0, 0, window) && most == value(NI - 1, NJ - 1, window));
    CHECK(sum == NI * NJ * (least + most) / 2 && held == window);
}

static void take_stage(int64_t window) {
    if (window == 1) {
        seamline_exchange(block, "stage");
    } else {
        seamline_start_exchange(block, "stage");
        seamline_finish_exchange(block, "stage");
    }
    double least;
    seamline_min(staged, &least);
    CHECK(least == value(0, 0, window));
}

int main(void) {
    seamline_exit_on_error(1);
    seamline_join(&block);
    int shape[2], steps = 0;
    read_params(shape);
    declare_targets(shape);
    declare_columns();
    declare_heights(shape);

    for (seamline_step step = {0}; seamline_next_step(block, 0.75, &step); steps++) {
        CHECK(step.dt == (steps % 2 ? 0.25 : 0.75) && step.t == steps / 2 + steps % 2 * 0.75);
        if (steps % 2) continue;
        check_targets(step.window - 1);
        take_stage(step.window);
        seamline_array arrays[NJ];
        write_heights(step.window, arrays);
        seamline_rebind_arrays(state, row_count, arrays);
    }
    check_targets(3);

    seamline_traffic traffic;
    seamline_traffic_entry(block, seamline_traffic_count(block) - 1, &traffic);
    CHECK(steps == 6 && traffic.bytes > 0 && strlen(traffic.link) && strlen(traffic.route));
    seamline_header header;
    seamline_field_header(kilo, &header);
    CHECK(same(header.providers, "rust.pressure") && same(header.customers, ""));
    if (seamline_rank(block) == 0) printf("checked on %d\n", seamline_size(block));
    return seamline_finish(block);
}
