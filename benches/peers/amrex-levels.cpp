// Times AMReX between two levels, on one rank and one thread: the workload of benches/src/levels.rs.
// Usage: amrex-levels CELLS RATIO PATCH COMPONENTS

#include "amrex.hpp"

#include <AMReX_FillPatchUtil.H>
#include <AMReX_MultiFabUtil.H>
#include <AMReX_PhysBCFunct.H>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

using namespace amrex;

namespace {

constexpr int ghosts = 2;
constexpr int rounds = 41;

double plane(int i, int j, int k, int size, double round) {
    return ((i + 0.5) + 2 * (j + 0.5) + 4 * (k + 0.5)) * size + round;
}

void write(MultiFab& field, int size, double round) {
    for (MFIter patch(field); patch.isValid(); ++patch) {
        const auto values = field.array(patch);
        LoopConcurrentOnCpu(patch.validbox(), field.nComp(), [=](int i, int j, int k, int n) {
            values(i, j, k, n) = plane(i, j, k, size, round);
        });
    }
}

void check(const MultiFab& field, Box cells, int size, double round) {
    Long wrong = 0;
    for (MFIter patch(field); patch.isValid(); ++patch) {
        const auto values = field.const_array(patch);
        const Box held = size == 1 ? patch.fabbox() : patch.validbox();
        LoopOnCpu(held & cells, field.nComp(), [&](int i, int j, int k, int n) {
            wrong += !(std::abs(values(i, j, k, n) - plane(i, j, k, size, round)) < 1e-9);
        });
    }
    if (wrong != 0) Abort("values are wrong");
}

void run(int cells, int ratio, int patch, int components) {
    const Box domain(IntVect(0), IntVect(2 * cells / ratio - 1));
    const Box refined(IntVect(cells / 2), IntVect(3 * cells / 2 - 1));
    const Geometry below(domain, RealBox(0, 0, 0, 1, 1, 1), 0, {0, 0, 0});
    const Geometry above = refine(below, ratio);
    auto level = [&](Box box) {
        BoxArray boxes(box);
        boxes.maxSize(patch);
        return MultiFab(boxes, DistributionMapping(boxes), components, ghosts);
    };
    MultiFab coarse = level(domain), fine = level(refined);
    constexpr int wall = BCType::foextrap;
    const Vector<BCRec> walls(components, BCRec(wall, wall, wall, wall, wall, wall));
    PhysBCFunctNoOp untouched;

    // With the interpolation that limits as Seamline's does. In place, it copies only ghosts.
    InterpBase* const limited = &mf_cell_cons_interp;
    auto fill = [&](MultiFab& target) {
        FillPatchTwoLevels(target, 0.0, {&coarse}, {0.0}, {&fine}, {0.0}, 0, 0, components, below,
                           above, untouched, 0, untouched, 0, IntVect(ratio), limited, walls, 0);
    };

    std::vector<double> averages, fills, regrids;
    for (int round = 0; round < rounds; round++) {
        write(coarse, ratio, -1);
        write(fine, 1, round);
        averages.push_back(timed([&] { average_down(fine, coarse, 0, components, ratio); }));
        check(coarse, coarsen(refined, ratio), ratio, round);
        write(coarse, ratio, round);
        write(fine, 1, round);
        fills.push_back(timed([&] { fill(fine); }));
        check(fine, grow(refined, ghosts), 1, round);
    }
    for (int round = 1; round <= 9; round++) {
        const Box moved = Box(refined).shift(IntVect(4 * (round % 2)));
        regrids.push_back(timed([&] {
            average_down(fine, coarse, 0, components, ratio);
            MultiFab next = level(moved);
            fill(next);
            fine = std::move(next);
            fill(fine);
        }));
        check(fine, grow(moved, ghosts), 1, rounds - 1);
    }
    report("regrid", regrids);
    report("average", averages);
    report("fill", fills);
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 5) return std::puts("usage: amrex-levels CELLS RATIO PATCH COMPONENTS"), 1;
    start_amrex(argv, [] {
        // Loops are tiled for threads too.
        ParmParse("fabarray").addarr("mfiter_tile_size", std::vector<int>(3, 1 << 20));
    });
    run(std::stoi(argv[1]), std::stoi(argv[2]), std::stoi(argv[3]), std::stoi(argv[4]));
    Finalize();
}
