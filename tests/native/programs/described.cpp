// A block in C++ that brings its own MPI, reads back what it declares, and keeps its own time.

#include <mpi.h>

#include <seamline.hpp>

#include "check.h"

using namespace seamline;

static Grid check_grids(const Block &block) {
    const Zone first{{{-2, 1}, {1, 2}}, {false, true}, {1, 1}, {3, 2}}, second{{{0, 0}, {2, 2}}};
    const auto grid = block.grid_of_zones(2, {first, second}).max_patch_shape({2, 3}).build();
    CHECK(grid.dim() == 2 && grid.zone(0).periodic[1] && grid.zone(0).cells.lo == Index{-2, 1});
    CHECK(grid.node(0, {-1, 3}) == Position{1.5, 2});
    int cells = 0;
    for (const Patch patch : grid.patches()) {
        for ([[maybe_unused]] const Index at : patch.cells) ++cells;
    }
    MPI_Allreduce(MPI_IN_PLACE, &cells, 1, MPI_INT, MPI_SUM, block.comm());
    CHECK(cells == 17);

    const std::vector<Position> corners{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {2, 3, 4}};
    CHECK(block.grid_of_nodes({{{2, 2, 1}, corners}}).build().node(0, {1, 1}) == corners[3]);
    CHECK(block.grid({4}).bounds({0}, {2}).build().node(0, {1})[0] == 0.5);
    return grid;
}

static void check_points(const Block &block) {
    const auto points = block.points({5, 10 + block.rank()}).coords({{0, 0, 0}, {1, 2, 3}}).build();
    CHECK(points.info().ids[0] == 5 && points.info().coords[4] == 2);
    static std::vector<std::uint8_t> ones{1, 1}, twos{2, 0};
    const auto marks = block.field("marks", points).wrap(ones);
    marks.rebind(twos);
    marks.write_whole()(1) = 2;
    CHECK(marks.read_whole().data() == twos.data() && marks.sum() == 2 * (1 + block.size()));
}

static void check_header(const Block &block, const Grid &grid) {
    auto declared = block.field("flux", grid).centring(Centring::faces).ghosts_per_axis({2, 0});
    declared.shape({3, 2}).units("W/m^2").positive(Positive::up).aligned().flux().pad_rows(16);
    const auto flux = declared.group("heat").group("all").allocate<float>();
    const auto h = flux.header();
    CHECK(same(h.units, "W/m^2") && same(h.groups, "heat,all") && h.ghosts[0] == 2);
    CHECK(h.positive == SEAMLINE_UP && h.aligned && h.flux && h.centring == SEAMLINE_FACES);

    const auto view = flux.write()[1];
    const Index at = view.valid().hi;
    view(at, 2, 1) = 7;
    CHECK(view.part() == 1 && view.zone() == flux.grid().patches()[0].zone);
    CHECK(view.raw().strides[1] == 16 && view.region().hi[0] == at[0] + 2);
    CHECK(flux.part(1).slice(0, 1, 2).read_only().read()[0].at(at, 1, 1) == 7);
    CHECK(block.group("all").at(0).typed<float>().read()[1](at, 2, 1) == 7);
}

int main(int argc, char **argv) {
    MPI_Comm mine;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &mine);
    auto joined = join_with(mine);
    Block block = std::move(joined);
    CHECK(block.rank() == block.size() - 1 - rank && block.threads() > 0);
    CHECK(block.name() == "alone" && !block.output().empty());

    check_header(block, check_grids(block));
    check_points(block);
    const auto total = block.global("total").allocate<double>();

    block.start();
    while (block.running()) {
        total.set(total.get() + block.window());
        block.advance(block.max_dt());
    }
    CHECK(total.get() == 3 && block.time() == 2);
    block.finish();
    MPI_Barrier(mine);
    printf("MPI outlives the block\n");
    return MPI_Finalize();
}
