// Block a refines the middle of the unit square by tags, and has particles there. Block b brings
// levels and arrays of its own. u = x + 2 y is linear, so every mean of it is exact.

#include "refusals.h"

#define EACH_CELL(box) \
    for (int j = (box).lo[1]; j <= (box).hi[1]; j++) for (int i = (box).lo[0]; i <= (box).hi[0]; i++)

static seamline_block block;
static seamline_grid base, mesh;

static double linear(int level, int i, int j) { return (i + 0.5 + 2 * (j + 0.5)) / (8 << level); }
static double middle(int level, int i, int j) { return !level && i >= 2 && i < 6 && j >= 2 && j < 6; }

static seamline_field level_of(seamline_field field, int level) {
    OK(seamline_field_level(field, level, &field));
    return field;
}

static seamline_field allocate(const char *name, seamline_field_options options) {
    seamline_field field;
    OK(seamline_allocate(block, name, mesh, SEAMLINE_F64, &options, &field));
    return field;
}

static double sum(seamline_field field) {
    double total;
    OK(seamline_sum(field, &total));
    return total;
}

// Sets the valid values of one level, or of its ghosts too checks them, to `scale` times `of`.
static void visit(seamline_field field, int level, seamline_access access, double scale,
                  double of(int, int, int)) {
    for (int64_t n = 0; n < seamline_array_count(level_of(field, level)); n++) {
        seamline_view view;
        OK(seamline_view_patch(level_of(field, level), n, SEAMLINE_F64, access, &view));
        EACH_CELL(access == SEAMLINE_READ ? view.region : view.valid) {
            double *value = &SEAMLINE_AT(double, view, i, j, 0, 0);
            if (access != SEAMLINE_READ) *value = scale * of(level, i, j);
            CHECK(near(*value, scale * of(level, i, j)));
        }
    }
}

static double one(int level, int i, int j) { return (void)level, (void)i, (void)j, 1; }

// A flux of 1 on the fine level alone draws dt / dx = 2 from each of the 8 coarse cells below and
// left of it, and gives that to the 8 opposite.
static void reflux(void) {
    const seamline_field q = allocate("q", (seamline_field_options){0});
    const seamline_field flux = allocate("flux", (seamline_field_options){.centring = SEAMLINE_FACES});
    seamline_flux_register fluxes;
    double least;
    OK(seamline_make_flux_register(block, "fluxes", q, &fluxes));
    visit(flux, 1, SEAMLINE_WRITE, 1, one);
    REFUSED(ERROR, "takes one `level(n)`", seamline_add_fluxes(fluxes, flux, 0.25));
    OK(seamline_add_fluxes(fluxes, level_of(flux, 1), 0.25));
    OK(seamline_reflux(fluxes, 0));
    OK(seamline_min(q, &least));
    CHECK(near(least, -2) && near(sum(q), 0));
}

// Each of the three ranks adds a particle of weight rank + 1 in the refined part, one to remove,
// and one to lose.
static void particles(seamline_field u) {
    const seamline_attribute attributes[] = {{"weight", SEAMLINE_F64}, {"seen", SEAMLINE_F32}, {"kind", SEAMLINE_I32}};
    const int rank = seamline_rank(block);
    const double xy[] = {0.375 + rank / 8.0, 0.25, 0.1, 0.1, 0.5, 0.9}, weights[] = {rank + 1, 9, 9};
    seamline_values columns[] = {{"position", SEAMLINE_F64, xy, 6}, {"weight", SEAMLINE_F64, weights, 2}};
    seamline_particles ions;
    seamline_column y, x, seen;
    int64_t number;
    double result;
    OK(seamline_make_particles(block, "ions", mesh, 3, attributes, NULL, &ions));
    REFUSED(ERROR, "weight has 2 values", seamline_add_particles(ions, 2, columns));
    columns[1] = (seamline_values){"weight", SEAMLINE_F64, NULL, 3};
    REFUSED(BAD_ARGUMENT, "`weight` is null", seamline_add_particles(ions, 2, columns));
    columns[1].data = weights;
    OK(seamline_add_particles(ions, 2, columns));
    REFUSED(BAD_ARGUMENT, "is -3", seamline_remove_particles(ions, -3, (uint8_t[]){0}));
    OK(seamline_remove_particles(ions, 3, (uint8_t[]){0, 1, 0}));
    REFUSED(ERROR, "holds f32, not f64", seamline_view_column(ions, "seen", SEAMLINE_F64, SEAMLINE_READ, &y));
    REFUSED(ERROR, "ids cannot be written", seamline_view_column(ions, "id", 0, SEAMLINE_WRITE, &y));
    OK(seamline_view_column(ions, "y", SEAMLINE_F64, SEAMLINE_WRITE, &y));
    for (int64_t n = 0; n < y.length; n++) ((double *)y.data)[n] += 0.25;
    CHECK(!seamline_redistribute(ions, &number) && number == 3);
    CHECK(!seamline_count_particles(ions, &number) && number == 3);
    CHECK(!seamline_reduce_column(ions, SEAMLINE_MAX, "x", &result) && result == 0.625);

    REFUSED(BAD_ARGUMENT, "not a shape", seamline_gather(ions, u, "seen", 0));
    OK(seamline_gather(ions, u, "seen", SEAMLINE_CLOUD_IN_CELL));
    OK(seamline_sort_particles(ions));
    OK(seamline_view_column(ions, "x", SEAMLINE_F64, SEAMLINE_READ, &x));
    OK(seamline_view_column(ions, "seen", SEAMLINE_F32, SEAMLINE_READ, &seen));
    CHECK(!seamline_reduce_particles(ions, SEAMLINE_SUM, x.length, x.data, &result) && result == 1.5);
    seamline_particles_info info;
    seamline_particle_patch patches[16];
    seamline_attribute column;
    CHECK(!seamline_particles_describe(ions, &info) && info.lost == 3 && info.column_count == 6);
    CHECK(!seamline_column_describe(ions, 5, &column) && same(column.name, "kind") && column.type == SEAMLINE_I32);
    OK(seamline_particle_patches(ions, info.patch_count, patches));
    for (const seamline_particle_patch *patch = patches; patch < patches + info.patch_count; patch++) {
        for (int64_t n = patch->first; n < patch->first + patch->count; n++, info.length--) {
            const double at = ((double *)x.data)[n];
            CHECK(patch->level == 1 && patch->cells.lo[0] <= 16 * at && 16 * at <= patch->cells.hi[0]);
            CHECK(near(((float *)seen.data)[n], at + 1));
        }
    }
    CHECK(info.length == 0);

    // There are 48 coarse and 64 fine cells to sample.
    const seamline_field mass = allocate("mass", (seamline_field_options){.extensive = SEAMLINE_EQUAL});
    seamline_particles gas;
    OK(seamline_deposit(ions, "weight", mass, SEAMLINE_QUADRATIC));
    OK(seamline_accumulate(ions, NULL, mass, SEAMLINE_NEAREST));
    CHECK(near(sum(mass), 6 + 3));
    OK(seamline_make_particles(block, "gas", mesh, 1, attributes, NULL, &gas));
    REFUSED(BAD_ARGUMENT, "`per_cell`", seamline_sample(gas, &(seamline_sampling){.mass = u}, NULL));
    OK(seamline_sample(gas, &(seamline_sampling){.mass = u, .weight = "weight", .per_cell = 2}, &number));
    CHECK(number == 2 * (48 + 64));
}

static void by_tags(void) {
    const seamline_field_options ghosts = {.ghosts = 1};
    const seamline_field u = allocate("u", ghosts), old = allocate("old", ghosts);
    const seamline_field tags = allocate("tags", (seamline_field_options){0});
    seamline_grid fine, again;
    seamline_field part;
    seamline_view view;
    visit(u, 0, SEAMLINE_WRITE, 1, linear);
    visit(tags, 0, SEAMLINE_WRITE, 1, middle);
    REFUSED(ERROR, "has no level 1", seamline_field_level(u, 1, &part));
    REFUSED(ERROR, "take one `level(n)`", seamline_view_patch(u, 0, 0, SEAMLINE_READ, &view));
    REFUSED(BAD_ARGUMENT, "no hierarchy", seamline_regrid(base, tags));
    OK(seamline_regrid(mesh, tags));
    CHECK(seamline_level_count(mesh) == 2 && seamline_field_level_count(u) == 2);
    CHECK(!seamline_grid_level(mesh, 1, &fine) && !seamline_grid_level(mesh, 1, &again) && fine.id == again.id);
    const seamline_field first = level_of(u, 1), coarse = level_of(u, 0);
    CHECK(first.id == level_of(u, 1).id && seamline_field_level_number(first) == 1);
    CHECK(near(sum(first), 64 * 1.5) && near(sum(u), 64 * 1.5));

    // The fine level goes, and its handles with it. It then comes back.
    OK(seamline_read_only(first, &part));
    for (int level = 0; level < 2; level++) visit(tags, level, SEAMLINE_WRITE, 0, middle);
    CHECK(!seamline_regrid_above(mesh, 0, tags) && seamline_level_count(mesh) == 1);
    REFUSED(BAD_HANDLE, "a regrid has replaced", seamline_fill_ghosts(first));
    REFUSED(BAD_HANDLE, "a regrid has replaced", seamline_grid_describe(fine, &(seamline_grid_info){0}));
    REFUSED(ERROR, "regrid has since replaced", seamline_view_whole(part, 0, SEAMLINE_READ, &view));
    CHECK(coarse.id == level_of(u, 0).id);
    visit(tags, 0, SEAMLINE_WRITE, 1, middle);
    OK(seamline_regrid(mesh, tags));
    seamline_grid_info info;
    OK(seamline_grid_describe(mesh, &info));
    OK(seamline_rebalance(mesh, info.patches_on_all_levels, (double[]){9, 1, 1, 1, 1, 1, 1, 1}));
    OK(seamline_fill_ghosts(u));
    visit(u, 1, SEAMLINE_READ, 1, linear);

    // A quarter of the way from 0 to 4 u is u.
    visit(u, 0, SEAMLINE_WRITE, 4, linear);
    OK(seamline_fill_ghosts_between(level_of(u, 1), old, 0.25));
    visit(u, 1, SEAMLINE_READ, 1, linear);
    OK(seamline_average_down(u));
    CHECK(near(sum(level_of(u, 0)), (48 * 4 + 16) * 1.5));
    visit(u, 0, SEAMLINE_WRITE, 1, linear);
    reflux();
    particles(u);
    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        for (int level = 0; level < 2; level++) visit(u, level, SEAMLINE_WRITE, step.window, linear);
    }
}

// Each rank has half of level 0. The first has a fine patch too, which moves in each window.
static void by_own_levels(void) {
    static double coarse[2][4][8], fine[3][4][4];
    const int rank = seamline_rank(block), count = 2 - rank;
    seamline_level_patch patches[] = {{{{0, 4 * rank}, {7, 4 * rank + 3}}, 0, 0}, {{{4, 4}, {7, 7}}, 0, 1}};
    seamline_array arrays[] = {{.data = coarse[0]}, {.data = fine[0]}};
    seamline_field u, load;
    OK(seamline_set_levels(mesh, count, patches, 0, NULL));
    OK(seamline_wrap_arrays(block, "u", mesh, SEAMLINE_F64, count, arrays, NULL, &u));
    OK(seamline_allocate(block, "load", base, SEAMLINE_F64, NULL, &load));
    REFUSED(ERROR, "with new arrays", seamline_set_levels(mesh, count, patches, 0, NULL));
    REFUSED(BAD_ARGUMENT, "`patches` is null", seamline_set_levels(mesh, 1, NULL, 0, NULL));
    arrays[0].data = coarse[1];
    OK(seamline_rebind_arrays(u, count, arrays));
    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        const int window = (int)step.window, left = patches[1].cells.lo[0];
        CHECK(near(coarse[1][1][2], window * linear(0, 2, 4 * rank + 1)) && near(sum(load), 6));
        CHECK(rank > 0 || near(fine[window - 1][1][2], window * linear(1, left + 2, 5)));
        patches[1].cells.lo[0] += 2, patches[1].cells.hi[0] += 2;
        arrays[1].data = fine[window];
        OK(seamline_set_levels(mesh, count, patches, 1, &(seamline_field_arrays){u, count, arrays}));
    }
}

int main(void) {
    const seamline_hierarchy_options options = {.per_axis = 1, .max_patch = 4, .no_buffer = 1, .blocking = 2};
    int ratio[3];
    OK(seamline_join(&block));
    OK(seamline_grid_of_shape(block, 2, (int[]){8, 8}, &(seamline_grid_options){.upper = {1, 1}, .max_patch = {4}}, &base));
    REFUSED(BAD_ARGUMENT, "`count` is -1", seamline_make_hierarchy(block, base, -1, ratio, NULL, &mesh));
    REFUSED(BAD_ARGUMENT, "`ratios` is null", seamline_make_hierarchy(block, base, 1, NULL, NULL, &mesh));
    OK(seamline_make_hierarchy(block, base, 2, (int[]){2, 2, 3, 1}, &options, &mesh));
    CHECK(seamline_max_level_count(mesh) == 3 && !seamline_level_ratio(mesh, 1, ratio));
    CHECK(ratio[0] == 3 && ratio[1] == 1);
    REFUSED(ERROR, "level 2 has no ratio", seamline_level_ratio(mesh, 2, ratio));
    same(seamline_name(block), "a") ? by_tags() : by_own_levels();
    OK(seamline_finish(block));
    puts("checked");
    return 0;
}
