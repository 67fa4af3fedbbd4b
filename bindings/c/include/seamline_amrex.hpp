// Registers an AMReX MultiFab, or any FabArray of BaseFabs, as a field in place.
// With a CUDA build of AMReX, device or managed memory makes a field on the GPU, on AMReX's stream.
#pragma once

#include <AMReX_FabArray.H>
#include <AMReX_Geometry.H>

#include "seamline.hpp"

namespace seamline {

// A BoxArray and a DistributionMapping as a grid, for all MultiFabs that are built on them.
// AMReX must run on the block's communicator: `amrex::Initialize(argc, argv, true, block.comm())`.
class AmrexGrid {
public:
    // Collective. The boxes may have any index type, and need not cover the domain.
    AmrexGrid(const Block &block, const amrex::Geometry &geometry, const amrex::BoxArray &boxes,
              const amrex::DistributionMapping &owners)
        : block_(block), boxes_(boxes), owners_(owners) {
        if (amrex::ParallelDescriptor::NProcs() != block.size()) {
            detail::refuse("AMReX runs on " + std::to_string(amrex::ParallelDescriptor::NProcs()) +
                           " ranks, but the block has " + std::to_string(block.size()) +
                           ": initialise AMReX with block.comm()");
        }
        if (owners.size() != boxes.size()) {
            detail::refuse("the DistributionMapping is not that of the BoxArray");
        }
        Zone zone{region(geometry.Domain())};
        for (int axis = 0; axis < AMREX_SPACEDIM; ++axis) {
            zone.periodic[axis] = geometry.isPeriodic(axis);
            zone.lower[axis] = geometry.ProbLo(axis);
            zone.upper[axis] = geometry.ProbHi(axis);
        }
        std::vector<Patch> mine;
        for (int number = 0; number < static_cast<int>(boxes.size()); ++number) {
            if (owners[number] != amrex::ParallelDescriptor::MyProc()) continue;
            numbers_.push_back(number);
            mine.push_back({region(boxes.getCellCenteredBox(number))});
        }
        grid_ = block.grid_of_zones(AMREX_SPACEDIM, {zone}).patches(mine).build();
    }

    // The same, from a MultiFab that is built on them.
    AmrexGrid(const Block &block, const amrex::Geometry &geometry, const amrex::FabArrayBase &fabs)
        : AmrexGrid(block, geometry, fabs.boxArray(), fabs.DistributionMap()) {}

    const Grid &grid() const { return grid_; }

    // Registers `fabs` with its ghosts, components and index type. `declare` may add to the header:
    // `[](auto &field) { field.units("K"); }`. One component makes a field with no extra axis.
    template <class Fab, class Declare>
    auto field(const std::string &name, amrex::FabArray<Fab> &fabs, Declare &&declare) const {
        FieldBuilder builder = block_.field(name, grid_);
        const amrex::IntVect ghosts = fabs.nGrowVect();
        builder.ghosts_per_axis({ghosts.begin(), ghosts.end()});
        if (fabs.nComp() > 1) builder.components(fabs.nComp());
        centre(builder, fabs.ixType());
#ifdef AMREX_USE_CUDA
        if (is_on_gpu(*fabs.arena())) {
            builder.on(Side::device);
            block_.set_stream(amrex::Gpu::gpuStream());
        }
#endif
        declare(builder);
        return builder.wrap_each(arrays(fabs));
    }

    template <class Fab>
    auto field(const std::string &name, amrex::FabArray<Fab> &fabs) const {
        return field(name, fabs, [](FieldBuilder &) {});
    }

    // This rank's arrays of `fabs`. After swapping two MultiFabs, give them to Field::rebind.
    template <class Fab>
    std::vector<Array<typename Fab::value_type>> arrays(amrex::FabArray<Fab> &fabs) const {
        if (!fabs.boxArray().CellEqual(boxes_) || fabs.DistributionMap() != owners_) {
            detail::refuse("the MultiFab has other boxes or owners than this AmrexGrid");
        }
        if (!fabs.ok() || !(fabs.arena()->isHostAccessible() || is_on_gpu(*fabs.arena()))) {
            detail::refuse("the MultiFab has no memory that the host or CUDA can reach");
        }
        std::vector<Array<typename Fab::value_type>> result;
        for (const int number : numbers_) {
            Fab &fab = fabs[number];
            const amrex::IntVect extents = fab.box().length();
            std::vector<std::int64_t> shape(extents.begin(), extents.end());
            if (fab.nComp() > 1) shape.push_back(fab.nComp());
            result.emplace_back(fab.dataPtr()).shape(shape);
        }
        return result;
    }

private:
    static bool is_on_gpu([[maybe_unused]] const amrex::Arena &arena) {
#ifdef AMREX_USE_CUDA
        return arena.isDevice() || arena.isManaged();
#else
        return false;
#endif
    }

    static Region region(const amrex::Box &box) {
        Region cells;
        std::copy_n(box.loVect(), AMREX_SPACEDIM, cells.lo.begin());
        std::copy_n(box.hiVect(), AMREX_SPACEDIM, cells.hi.begin());
        return cells;
    }

    static void centre(FieldBuilder &builder, amrex::IndexType type) {
        const amrex::IntVect nodal = type.toIntVect();
        if (type.cellCentered()) {
            builder.centring(Centring::cell);
        } else if (type.nodeCentered()) {
            builder.centring(Centring::node);
        } else if (nodal.sum() == 1) {
            builder.centring(Centring::face, nodal.maxDir(false));
        } else {
            builder.centring(Centring::edge, (1 - nodal).maxDir(false));
        }
    }

    const Block &block_;
    amrex::BoxArray boxes_;
    amrex::DistributionMapping owners_;
    // The boxes of this rank, in the order of the grid's patches.
    std::vector<int> numbers_;
    Grid grid_;
};

}  // namespace seamline
