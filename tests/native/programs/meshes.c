// Both blocks of the cases in meshes.rs: maps by position and by rows, and a window that repeats.

#include "check.h"

#define OPTIONS(...) (&(seamline_field_options){__VA_ARGS__})
#define REFUSED(call, words) CHECK((call) != SEAMLINE_OK && strstr(seamline_last_error(), words))

static seamline_block block;

static seamline_field wrap(const char *name, seamline_grid grid, double *values,
                           const seamline_field_options *options) {
    seamline_field field;
    CHECK(!seamline_wrap(block, name, grid, SEAMLINE_F64, values, options, &field));
    return field;
}

static void mistakes(void) {
    const int64_t ids[] = {1, 2, 3};
    const double xyz[9] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    seamline_points_options options = {.coords = xyz, .triangle_count = 1};
    seamline_grid points;
    REFUSED(seamline_points(block, 3, ids, &options, &points), "`triangles` is null");
    options = (seamline_points_options){.coords = xyz, .segments = ids, .segment_count = -1};
    REFUSED(seamline_points(block, 3, ids, &options, &points), "the count of segments");
    CHECK(!seamline_points(block, 3, ids, &(seamline_points_options){.coords = xyz}, &points));
    REFUSED(seamline_move_to(block, points, 3, NULL), "`xyz` is null");
    REFUSED(seamline_move_to(block, points, 2, xyz), "2 positions");
    REFUSED(seamline_move_to(block, (seamline_grid){0}, 3, xyz), "never set");
    REFUSED(seamline_allocate(block, "f", points, SEAMLINE_F64, OPTIONS(.extensive = 3), NULL),
            "SEAMLINE_EQUAL");
    REFUSED(seamline_allocate(block, "f", points, SEAMLINE_F64,
                              OPTIONS(.extensive = SEAMLINE_ADD, .density = 1), NULL),
            "not both");
    REFUSED(seamline_map_rows(block, "rows", 3, ids, NULL, xyz), "`sources` is null");
    REFUSED(seamline_replan(block, NULL), "`name` is null");
}

static void source(void) {
    const int64_t ids[] = {1, 2, 3, 4}, corners[2][3] = {{1, 2, 3}, {1, 3, 4}};
    const double xyz[] = {0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0};
    double height[] = {1, 3, 6, 4}, along[] = {0, 4}, force[] = {1, 1, 1, 1};
    double label[] = {1, 2, 3, 4}, wet[] = {1, 1, 1, 0}, cells[] = {0, 1, 2, 3, 4, 5};
    double heat[] = {8, 4, 4, 2}, area[] = {0.25, 0.5, 0.75, 0.5};
    const seamline_points_options halved = {
        .coords = xyz, .triangles = corners[seamline_rank(block)], .triangle_count = 1};
    const seamline_points_options joined = {.coords = xyz, .segments = ids, .segment_count = 1};
    seamline_grid square, line, grid;
    seamline_header header;
    CHECK(!seamline_points(block, 4, ids, &halved, &square));
    CHECK(!seamline_points(block, 2, ids, &joined, &line));
    CHECK(!seamline_grid_of_shape(block, 2, (int[]){3, 2}, NULL, &grid));
    wrap("height", square, height, NULL);
    wrap("along", line, along, NULL);
    wrap("cells", grid, cells, NULL);
    wrap("wet", square, wet, NULL);
    wrap("area", square, area, NULL);
    seamline_field_header(wrap("force", square, force, OPTIONS(.extensive = SEAMLINE_ADD)), &header);
    CHECK(header.extensive == SEAMLINE_ADD && !header.density && !header.mask && !header.no_rollback);
    seamline_field_header(wrap("label", square, label, OPTIONS(.mask = "wet")), &header);
    CHECK(same(header.mask, "wet") && !header.areas && !header.extensive);
    seamline_field_header(wrap("heat", square, heat, OPTIONS(.density = 1, .areas = "area")), &header);
    CHECK(same(header.areas, "area") && header.density);
    for (seamline_step step = {0}; seamline_next_window(block, &step);) CHECK(step.iteration == 1);
}

static void target(void) {
    const int64_t count = seamline_rank(block) == 0, id[] = {7, 7};
    const double first[] = {0.25, 0.625, 0}, second[] = {0.75, 0.25, 0};
    double height, along, force, label, heat, picked, area = 2;
    seamline_grid point;
    seamline_grid_info info;
    CHECK(!seamline_points(block, count, id, &(seamline_points_options){.coords = first}, &point));
    wrap("height", point, &height, NULL);
    wrap("along", point, &along, NULL);
    wrap("force", point, &force, OPTIONS(.extensive = SEAMLINE_EQUAL));
    wrap("label", point, &label, NULL);
    wrap("area", point, &area, NULL);
    wrap("heat", point, &heat, OPTIONS(.density = 1, .areas = "area"));
    wrap("picked", point, &picked, NULL);
    CHECK(!seamline_map_rows(block, "rows", 2 * count, id, (int64_t[]){1, 5}, (double[]){0.5, 2}));

    CHECK(!seamline_start(block));
    CHECK(!count || (near(height, 3.375) && near(along, 1) && near(picked, 10.5)));
    CHECK(!count || (near(force, 8) && near(label, 1) && near(heat, 4)));
    CHECK(!seamline_move_to(block, point, count, second));
    CHECK(!seamline_grid_describe(point, &info) && (!count || info.coords[0] == 0.75));
    CHECK(!seamline_map_rows(block, "rows", count, id, (int64_t[]){2}, (double[]){1}));
    CHECK(!seamline_replan(block, "probe") && !seamline_replan(block, "picks"));
    CHECK(!seamline_advance(block, 1));
    CHECK(!count || (near(height, 3.25) && near(picked, 2)));
    CHECK(!seamline_advance(block, 1));
}

static void global(const char *name, double *value, const seamline_field_options *options) {
    CHECK(!seamline_global(block, name, SEAMLINE_F64, &(seamline_array){.data = value}, options, NULL));
}

static void iterate(int is_first) {
    double x = 0, y = 0, clock = 0, windows = 0, tries = 0;
    int steps = 0;
    global("x", &x, NULL);
    global("y", &y, NULL);
    global("clock", &clock, NULL);
    global("windows", &windows, NULL);
    global("tries", &tries, OPTIONS(.no_rollback = 1));
    CHECK(!seamline_repeatable(block));
    for (seamline_step step = {0}; seamline_next_window(block, &step); steps++) {
        CHECK(step.iteration == seamline_iteration(block) && windows == step.window - 1);
        CHECK(step.window > 1 || step.iteration == steps + 1);
        if (is_first) {
            x = y / 2 + step.window;
            clock = step.t + step.dt;
        } else {
            y = x / 2;
            CHECK(!seamline_read_at(block, step.t + 0.25) && near(clock, step.t + 0.25));
        }
        windows++;
        tries++;
    }
    CHECK(near(x, 4) && near(y, 2) && windows == 3 && tries == steps && steps > 3);
}

int main(int count, char **arguments) {
    CHECK(count == 2 && !seamline_join(&block));
    const int is_first = same(seamline_name(block), "a");
    if (same(arguments[1], "iterate")) {
        iterate(is_first);
    } else if (is_first) {
        mistakes();
        source();
    } else {
        target();
    }
    CHECK(!seamline_last_status());
    puts("checked");
    return seamline_finish(block);
}
