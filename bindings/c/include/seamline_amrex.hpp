// Registers an AMReX MultiFab, or any FabArray of BaseFabs, as a field in place: one, or one for each level.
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
        : AmrexGrid(block, boxes, owners) {
        if (amrex::ParallelDescriptor::NProcs() != block.size()) {
            detail::refuse("AMReX runs on " + std::to_string(amrex::ParallelDescriptor::NProcs()) +
                           " ranks, but the block has " + std::to_string(block.size()) +
                           ": initialise AMReX with block.comm()");
        }
        Zone zone{region(geometry.Domain())};
        for (int axis = 0; axis < AMREX_SPACEDIM; ++axis) {
            zone.periodic[axis] = geometry.isPeriodic(axis);
            zone.lower[axis] = geometry.ProbLo(axis);
            zone.upper[axis] = geometry.ProbHi(axis);
        }
        grid_ = block.grid_of_zones(AMREX_SPACEDIM, {zone}).patches(patches()).build();
    }

    // The same, from a MultiFab that is built on them.
    AmrexGrid(const Block &block, const amrex::Geometry &geometry, const amrex::FabArrayBase &fabs)
        : AmrexGrid(block, geometry, fabs.boxArray(), fabs.DistributionMap()) {}

    const Grid &grid() const { return grid_; }

    // Registers `fabs` with its ghosts, components and index type. `declare` may add to the header:
    // `[](auto &field) { field.units("K"); }`. One component makes a field with no extra axis.
    template <class Fab, class Declare>
    auto field(const std::string &name, amrex::FabArray<Fab> &fabs, Declare &&declare) const {
        FieldBuilder builder = like(fabs, block_.field(name, grid_));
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
            detail::refuse("the MultiFab has other boxes or owners than Seamline was given");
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
    friend class AmrexHierarchy;

    // The boxes alone, with no grid.
    AmrexGrid(const Block &block, const amrex::BoxArray &boxes, const amrex::DistributionMapping &owners)
        : block_(block), boxes_(boxes), owners_(owners) {
        if (owners.size() != boxes.size()) {
            detail::refuse("the DistributionMapping is not that of the BoxArray");
        }
        for (int number = 0; number < static_cast<int>(boxes.size()); ++number) {
            if (owners[number] == amrex::ParallelDescriptor::MyProc()) numbers_.push_back(number);
        }
    }

    std::vector<Patch> patches() const {
        std::vector<Patch> mine;
        for (const int number : numbers_) mine.push_back({region(boxes_.getCellCenteredBox(number))});
        return mine;
    }

    // Declares the ghosts, components and index type of `fabs`.
    static FieldBuilder like(const amrex::FabArrayBase &fabs, FieldBuilder builder) {
        const amrex::IntVect ghosts = fabs.nGrowVect();
        builder.ghosts_per_axis({ghosts.begin(), ghosts.end()});
        if (fabs.nComp() > 1) builder.components(fabs.nComp());
        centre(builder, fabs.ixType());
        return builder;
    }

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

// The levels of an AMReX solver as a hierarchy, on the host. `Levels` is a vector of MultiFabs or
// of pointers to them, coarsest first. It ends at the first that is null, cleared or never defined.
class AmrexHierarchy {
public:
    // Collective. `geometry` is that of level 0, and `ratios` has one entry for each level above it
    // that there may be, as AmrMesh::refRatio gives them.
    template <class Levels>
    AmrexHierarchy(const Block &block, const amrex::Geometry &geometry,
                   const std::vector<amrex::IntVect> &ratios, Levels &state)
        : block_(block), levels_(boxes_of(state)) {
        auto builder = block.hierarchy(AmrexGrid(block, geometry, *defined(state)[0]).grid());
        for (const amrex::IntVect &ratio : ratios) builder.refine_per_axis({ratio.begin(), ratio.end()});
        hierarchy_ = builder.build();
        hierarchy_.set_levels(patches(levels_));
    }

    const Hierarchy &hierarchy() const { return hierarchy_; }

    // As AmrexGrid::field. The vector must stay where it is, for `set_levels` reads it again.
    template <class Levels, class Declare>
    auto field(const std::string &name, Levels &fabs, Declare &&declare) {
        FieldBuilder builder = AmrexGrid::like(*defined(fabs)[0], block_.field(name, hierarchy_));
        declare(builder);
        const auto field = builder.wrap_each(arrays(levels_, fabs));
        fields_.push_back([field, &fabs](const Boxes &levels) { return FieldArrays(field, arrays(levels, fabs)); });
        return field;
    }

    template <class Levels>
    auto field(const std::string &name, Levels &fabs) {
        return field(name, fabs, [](FieldBuilder &) {});
    }

    // Takes the boxes and owners of `state`, and the arrays that each field's vector holds now. Call
    // it after a regrid, and after swapping MultiFabs. Collective.
    template <class Levels>
    void set_levels(Levels &state) {
        Boxes levels = boxes_of(state);
        std::vector<FieldArrays> fields;
        for (const auto &field : fields_) fields.push_back(field(levels));
        hierarchy_.set_levels(patches(levels), fields);
        levels_ = std::move(levels);
    }

    // This rank's arrays of `fabs` for Field::rebind, which follows a swap without the other ranks.
    template <class Levels>
    auto arrays(Levels &fabs) const {
        return arrays(levels_, fabs);
    }

private:
    using Boxes = std::vector<AmrexGrid>;

    template <class Item>
    static auto *address(Item &item) {
        if constexpr (std::is_base_of_v<amrex::FabArrayBase, Item>) {
            return &item;
        } else {
            return item ? &*item : nullptr;
        }
    }

    template <class Levels>
    static auto defined(Levels &fabs) {
        std::vector<decltype(address(fabs[0]))> levels;
        for (auto &item : fabs) {
            if (!address(item) || address(item)->empty()) break;
            levels.push_back(address(item));
        }
        if (levels.empty()) detail::refuse("the vector has no MultiFab for level 0");
        return levels;
    }

    template <class Levels>
    Boxes boxes_of(Levels &state) const {
        Boxes levels;
        for (const auto *fabs : defined(state)) {
            levels.push_back(AmrexGrid(block_, fabs->boxArray(), fabs->DistributionMap()));
        }
        return levels;
    }

    static std::vector<LevelPatch> patches(const Boxes &levels) {
        std::vector<LevelPatch> mine;
        for (int level = 0; level < static_cast<int>(levels.size()); ++level) {
            for (const Patch &patch : levels[level].patches()) mine.push_back({level, patch.cells});
        }
        return mine;
    }

    template <class Levels>
    static auto arrays(const Boxes &levels, Levels &fabs) {
        const auto given = defined(fabs);
        if (given.size() != levels.size()) {
            detail::refuse("the vector has MultiFabs for " + std::to_string(given.size()) +
                           " levels, but there are " + std::to_string(levels.size()));
        }
        decltype(levels[0].arrays(*given[0])) all;
        for (std::size_t level = 0; level < levels.size(); ++level) {
            const auto its = levels[level].arrays(*given[level]);
            if (!given[level]->arena()->isHostAccessible()) {
                detail::refuse("a hierarchy lives on the host, which cannot reach this MultiFab");
            }
            all.insert(all.end(), its.begin(), its.end());
        }
        return all;
    }

    const Block &block_;
    Boxes levels_;
    Hierarchy hierarchy_;
    std::vector<std::function<FieldArrays(const Boxes &)>> fields_;
};

}  // namespace seamline
