// A block in C that brings its own MPI, reads back what it declares, and keeps its own time.

#include <math.h>
#include <mpi.h>

#include "check.h"

static seamline_block block;

static seamline_grid check_zones(void) {
    const seamline_zone zones[] = {
        {.cells = {{-2, 1}, {1, 2}}, .periodic = {0, 1}, .lower = {1, 1}, .upper = {3, 2}},
        {.cells = {{0, 0}, {2, 2}}, .upper = {1, 1}},
    };
    seamline_grid grid;
    seamline_grid_of_zones(block, 2, 2, zones, &(seamline_grid_options){.max_patch = {2, 3}}, &grid);
    seamline_grid_info info;
    seamline_zone zone;
    double xyz[3];
    seamline_grid_describe(grid, &info);
    seamline_grid_zone(grid, 0, &zone);
    seamline_grid_node(grid, 0, (int[]){-1, 3, 0}, xyz);
    CHECK(info.dim == 2 && info.zone_count == 2 && !info.ids);
    CHECK(zone.cells.lo[0] == -2 && zone.periodic[1] && zone.upper[0] == 3);
    CHECK(xyz[0] == 1.5 && xyz[1] == 2);
    MPI_Allreduce(MPI_IN_PLACE, &info.patch_count, 1, MPI_INT64_T, MPI_SUM, seamline_comm(block));
    CHECK(info.patch_count == 4);
    return grid;
}

static void check_positions(void) {
    const double corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 2, 3, 4};
    seamline_grid grid;
    double xyz[3];
    seamline_grid_of_nodes(block, 1, &(seamline_nodes){{2, 2, 1}, corners}, NULL, &grid);
    seamline_grid_node(grid, 0, (int[]){1, 1, 0}, xyz);
    CHECK(xyz[0] == 2 && xyz[2] == 4);
    seamline_grid_of_shape(block, 1, (int[]){4}, &(seamline_grid_options){.upper = {2}}, &grid);
    seamline_grid_node(grid, 0, (int[]){1, 0, 0}, xyz);
    CHECK(xyz[0] == 0.5);

    const int64_t ids[] = {5, 9, 10 + seamline_rank(block)};
    seamline_points(block, 3, ids, &(seamline_points_options){.coords = corners, .nproma = 2}, &grid);
    seamline_grid_info info;
    seamline_grid_describe(grid, &info);
    CHECK(info.point_count == 3 && info.nproma == 2 && info.ids[1] == 9 && info.coords[3] == 1);

    static uint8_t ones[] = {1, 1, 1, 0}, twos[] = {2, 2, 2, 0};
    seamline_field field;
    seamline_view whole;
    double sum;
    seamline_wrap(block, "marks", grid, SEAMLINE_U8, ones, NULL, &field);
    seamline_rebind(field, twos);
    seamline_view_whole(field, SEAMLINE_U8, SEAMLINE_READ, &whole);
    seamline_sum(field, &sum);
    CHECK(whole.data == twos && whole.axes == 2 && whole.shape[1] == 2 && whole.strides[1] == 2);
    CHECK(sum == 2 * (2 + seamline_size(block)));
}

static seamline_header header_of(seamline_field field) {
    seamline_header header;
    seamline_field_header(field, &header);
    return header;
}

static seamline_field check_header(seamline_grid grid) {
    const seamline_field_options options = {
        .ghosts_per_axis = {2}, .shape = {3, 2}, .centring = SEAMLINE_FACES, .units = "W/m^2",
        .positive = SEAMLINE_DOWN, .aligned = 1, .flux = 1, .pad_rows = 16, .groups = "heat, all"};
    seamline_field flux, other;
    seamline_allocate(block, "flux", grid, SEAMLINE_F32, &options, &flux);
    const seamline_header h = header_of(flux);
    CHECK(same(h.name, "flux") && same(h.units, "W/m^2") && same(h.groups, "heat,all"));
    CHECK(h.type == SEAMLINE_F32 && h.dim == 2 && h.centring == SEAMLINE_FACES && !h.read_only);
    CHECK(h.ghosts[0] == 2 && h.ghosts[1] == 0 && h.shape[1] == 2 && h.shape[2] == 0);
    CHECK(h.positive == SEAMLINE_DOWN && h.aligned && h.flux);

    seamline_patch patch;
    seamline_view view;
    seamline_field_grid(flux, &grid);
    seamline_grid_patch(grid, 0, &patch);
    seamline_view_patch(flux, 1, SEAMLINE_F32, SEAMLINE_READ, &view);
    CHECK(seamline_array_count(flux) == 2 * seamline_patch_count(grid));
    CHECK(view.part == 1 && view.zone == patch.zone && view.strides[1] == 16 && view.axes == 4);
    CHECK(view.valid.hi[1] == patch.cells.hi[1] + 1 && view.region.lo[0] == patch.cells.lo[0] - 2);

    seamline_part(flux, 1, &other);
    CHECK(header_of(other).centring == SEAMLINE_FACE && header_of(other).axis == 1);
    seamline_slice(flux, 0, 1, 2, &other);
    CHECK(header_of(other).shape[0] == 2);
    seamline_read_only(flux, &other);
    CHECK(header_of(other).read_only);
    seamline_group_field(block, "all", 0, &other);
    CHECK(seamline_group_size(block, "heat") == 1 && same(header_of(other).name, "flux"));
    return flux;
}

int main(int argc, char **argv) {
    MPI_Comm mine;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &mine);
    seamline_exit_on_error(1);
    seamline_join_with(mine, &block);
    CHECK(seamline_rank(block) == seamline_size(block) - 1 - rank && seamline_threads(block) > 0);
    CHECK(same(seamline_name(block), "alone") && strstr(seamline_output(block), "out"));

    const seamline_field flux = check_header(check_zones());
    check_positions();
    seamline_field total;
    double held = 0;
    seamline_global(block, "total", SEAMLINE_F64, &(seamline_array){.data = &held}, NULL, &total);

    seamline_start(block);
    while (seamline_running(block)) {
        const double now = seamline_time(block);
        seamline_view view;
        seamline_view_patch(flux, 0, SEAMLINE_F32, SEAMLINE_READ, &view);
        CHECK(header_of(flux).time_stamp == now && seamline_window(block) == now + 1);
        seamline_view_patch(flux, 0, SEAMLINE_F32, SEAMLINE_WRITE, &view);
        CHECK(isnan(header_of(flux).time_stamp));
        seamline_set(total, SEAMLINE_F64, &now);
        seamline_advance(block, seamline_max_dt(block));
    }
    CHECK(held == 1 && seamline_time(block) == 2);
    seamline_finish(block);
    MPI_Barrier(mine);
    printf("MPI outlives the block\n");
    return MPI_Finalize();
}
