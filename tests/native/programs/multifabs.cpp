// Two AMReX solvers with different boxes. One writes MultiFabs of every index type, and the other
// finds the values in its own. With `refines`, each has levels of its own that it regrids.

#include <AMReX_Config.H>
// The package is configured for a SIMD library that it does not ship. Nothing here uses it.
#undef AMREX_USE_SIMD

#include <AMReX.H>
#include <AMReX_MultiFab.H>
#include <AMReX_iMultiFab.H>

#include <seamline_amrex.hpp>

#include "check.h"

namespace {

// The domain is periodic along i, with cells from -4 to 7.
double exact(int i, int j, int k, int component, std::int64_t window) {
    return (i + 16) % 12 + 20 * j + 400 * k + 8000 * component + 30000 * window;
}

// Writes the valid values of a window, or checks them, with `ghosts` more along i.
template <class Fab>
void visit(amrex::FabArray<Fab> &fabs, std::int64_t window, bool writes, double scale = 1,
           int ghosts = 0) {
    for (amrex::MFIter box(fabs); box.isValid(); ++box) {
        const auto array = fabs.array(box);
        const amrex::Box items = amrex::grow(box.validbox(), 0, ghosts);
        amrex::LoopOnCpu(items, fabs.nComp(), [&](int i, int j, int k, int c) {
            if (writes) array(i, j, k, c) = exact(i, j, k, c, window);
            CHECK(array(i, j, k, c) == scale * exact(i, j, k, c, window));
        });
    }
}

template <class Call>
bool is_refused(Call call) {
    try {
        return call(), false;
    } catch (const seamline::Error &) {
        return true;
    }
}

void solve(seamline::Block &block) {
    using amrex::IntVect;
    const bool sends = block.name() == "sender";
    const amrex::Box domain(IntVect(-4, 0, 2), IntVect(7, 7, 9));
    const amrex::Geometry geometry(domain, amrex::RealBox({1, 0, 0}, {4, 2, 2}), 0, {1, 0, 0});
    amrex::BoxArray boxes(domain);
    boxes.maxSize(block.param<int>("max_size"));
    const amrex::DistributionMapping owners(boxes);
    amrex::MultiFab cells(boxes, owners, 2, IntVect(2, 1, 0)), spare(boxes, owners, 2, IntVect(2, 1, 0));
    amrex::MultiFab nodes(amrex::convert(boxes, IntVect(1, 1, 1)), owners, 1, 1);
    amrex::MultiFab faces(amrex::convert(boxes, IntVect(0, 1, 0)), owners, 1, 0);
    amrex::MultiFab edges(amrex::convert(boxes, IntVect(1, 1, 0)), owners, 3, 0);
    amrex::iMultiFab tags(boxes, owners, 1, 0);

    const seamline::AmrexGrid grid(block, geometry, nodes);
    const auto u = grid.field("cells", cells, [&](auto &field) { field.units(sends ? "km" : "m"); });
    CHECK(grid.field("nodes", nodes).header().centring == SEAMLINE_NODE);
    const auto face = grid.field("faces", faces).header(), edge = grid.field("edges", edges).header();
    CHECK(face.centring == SEAMLINE_FACE && face.axis == 1);
    CHECK(edge.centring == SEAMLINE_EDGE && edge.axis == 2);
    grid.field("tags", tags);
    CHECK(grid.grid().node(0, {-3, 0, 2}) == seamline::Position{1.25, 0, 0});

    const amrex::BoxArray whole(domain);
    amrex::MultiFab foreign(whole, amrex::DistributionMapping(whole), 1, 0);
    amrex::MultiFab hollow(boxes, owners, 1, 0, amrex::MFInfo().SetAlloc(false));
    CHECK(is_refused([&] { grid.field("foreign", foreign); }));
    CHECK(is_refused([&] { grid.field("hollow", hollow); }));

    int windows = 0;
    const auto visit_all = [&](std::int64_t window) {
        if (!sends) u.fill_ghosts();
        visit(cells, window, sends, sends ? 1 : 1000, sends ? 0 : 2);
        for (amrex::MultiFab *fabs : {&nodes, &faces, &edges}) visit(*fabs, window, sends);
        visit(tags, window, sends);
        ++windows;
    };
    if (sends) visit_all(0);
    for (const auto step : block.steps()) {
        if (!sends) visit_all(step.window - 1);
        std::swap(cells, spare);
        u.rebind(grid.arrays(cells));
        if (sends) visit_all(step.window);
    }
    if (sends) return;
    visit_all(3);
    printf("windows checked: %d\n", windows);
}

// The domain is the unit cube of 8 cells a side. The mean of a linear function is exact.
void visit_linear(amrex::Vector<amrex::MultiFab> &state, int ratio, double scale, bool writes) {
    for (int level = 0; level < 2 && !state[level].empty(); ++level) {
        for (amrex::MFIter box(state[level]); box.isValid(); ++box) {
            const auto array = state[level].array(box);
            amrex::LoopOnCpu(box.validbox(), 2, [&](int i, int j, int k, int c) {
                const double due = scale * (c + (i + 2 * j + 3 * k + 3.0) / (level ? 8 * ratio : 8));
                if (writes) array(i, j, k, c) = due;
                CHECK(near(array(i, j, k, c), due));
            });
        }
    }
}

void refine(seamline::Block &block) {
    using amrex::IntVect;
    const bool sends = block.name() == "sender";
    const int ratio = sends ? 2 : 4;
    const amrex::Box domain(IntVect(0), IntVect(7));
    amrex::Vector<amrex::MultiFab> state(3);
    amrex::Vector<std::unique_ptr<amrex::iMultiFab>> marks(3);
    const auto remake = [&](int level, const amrex::Box &cells) {
        amrex::BoxArray boxes(cells);
        const amrex::DistributionMapping owners(boxes.maxSize(level ? 4 : block.param<int>("max_size")));
        state[level] = amrex::MultiFab(boxes, owners, 2, 1);
        marks[level] = std::make_unique<amrex::iMultiFab>(boxes, owners, 1, 0);
        marks[level]->setVal(level);
    };
    // Two cells of level 0 a side, away from the walls.
    const auto fine = [&](int from) { return amrex::refine(amrex::Box(IntVect(from), IntVect(from + 1)), ratio); };
    remake(0, domain);
    remake(1, fine(2));
    const amrex::Geometry geometry(domain, amrex::RealBox({0, 0, 0}, {1, 1, 1}), 0, {0, 0, 0});
    seamline::AmrexHierarchy mesh(block, geometry, {IntVect(ratio), IntVect(2)}, state);
    const auto u = mesh.field("u", state, [&](auto &field) { field.units(sends ? "km" : "m"); });
    const auto level_marks = mesh.field("marks", marks);
    CHECK(mesh.hierarchy().levels() == 2 && mesh.hierarchy().max_levels() == 3);
    visit_linear(state, ratio, 0, true);

    for (const auto step : block.steps()) {
        if (!sends) visit_linear(state, ratio, 1000.0 * (step.window - 1), false);
        const bool is_refined = step.window != (sends ? 1 : 2);
        if (is_refined) {
            remake(1, fine(sends ? 1 + step.window : 4 - step.window));
        } else {
            state[1].clear();
            CHECK(is_refused([&] { mesh.set_levels(state); }));
            marks[1].reset();
        }
        mesh.set_levels(state);
        CHECK(u.levels() == 1 + is_refined && level_marks.sum() == 8 * is_refined);
        visit_linear(state, ratio, sends ? step.window : 0, true);
    }
    if (sends) return;
    visit_linear(state, ratio, 3000, false);
    printf("levels checked: %d\n", u.levels());
}

}  // namespace

int main(int argc, char **argv) {
    return seamline::run([&](seamline::Block &block) {
        amrex::Initialize(argc, argv, false);
        block.param_or("refines", false) ? refine(block) : solve(block);
        amrex::Finalize();
    });
}
