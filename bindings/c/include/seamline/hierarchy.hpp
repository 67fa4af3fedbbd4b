// Hierarchies, the builder that declares them, and flux registers.
// Include seamline.hpp, not this.
#pragma once

#include <limits>

#include "field.hpp"

namespace seamline {

// A box of cells of one level, in that level's indices.
struct LevelPatch {
    int level = 0;
    Region cells;
    int zone = 0;
};

// The solver's new arrays for one field, level by level in the order of the patches.
class FieldArrays {
public:
    template <class T>
    FieldArrays(const Field<T> &field, const std::vector<Array<T>> &arrays)
        : field_(field), arrays_(detail::raw_arrays(arrays)) {}
    template <class T>
    FieldArrays(const Field<T> &field, std::vector<std::vector<T>> &vectors)
        : FieldArrays(field, std::vector<Array<T>>(vectors.begin(), vectors.end())) {}

    seamline_field_arrays raw() const {
        return {field_.handle(), detail::count(arrays_), arrays_.data()};
    }

private:
    AnyField field_;
    std::vector<seamline_array> arrays_;
};

// A grid with levels, for fields, particles and containers to lie on. As a Grid it has the zones of
// level 0, and no patches. The calls that change its levels are collective.
class Hierarchy : public Grid {
public:
    Hierarchy() = default;
    // The hierarchy that a grid stands for, such as a field's. It throws if there is none.
    explicit Hierarchy(Grid grid) : Grid(std::move(grid)) { levels(); }

    // The number of levels that it has now, and that it may have.
    int levels() const { return detail::checked(seamline_level_count(handle())); }
    int max_levels() const { return detail::checked(seamline_max_level_count(handle())); }

    // The grid of one level, until a regrid changes that level or one below it.
    Grid level(int number) const {
        return owned(detail::fetch<seamline_grid>(seamline_grid_level, handle(), number));
    }

    // By how much the level after `level` is finer along each axis.
    Index ratio(int level) const {
        Index ratio{};
        detail::check(seamline_level_ratio(handle(), level, ratio.data()));
        return ratio;
    }

    // Refines each level where `tags` is not zero, and nowhere else. It adds at most one level.
    void regrid(const AnyField &tags) const { detail::check(seamline_regrid(handle(), tags.handle())); }
    // The same, but `level` and those below it stay as they are.
    void regrid_above(int level, const AnyField &tags) const {
        detail::check(seamline_regrid_above(handle(), level, tags.handle()));
    }

    // Deals each level's patches afresh, by a cost for each of this rank's, level by level.
    void rebalance(const std::vector<double> &costs) const {
        detail::check(seamline_rebalance(handle(), detail::count(costs), costs.data()));
    }

    // Takes over the levels of a solver with its own refinement: this rank's patches on all levels,
    // and `{{u, arrays}, ...}` for the fields that live in the solver's memory.
    void set_levels(const std::vector<LevelPatch> &mine, const std::vector<FieldArrays> &fields = {}) const {
        std::vector<seamline_level_patch> patches;
        std::vector<seamline_field_arrays> arrays;
        for (const auto &[level, cells, zone] : mine) patches.push_back({cells.raw(), zone, level});
        for (const FieldArrays &field : fields) arrays.push_back(field.raw());
        detail::check(seamline_set_levels(handle(), detail::count(patches), patches.data(),
                                          detail::count(arrays), arrays.data()));
    }
};

// A hierarchy that is being described.
class [[nodiscard]] HierarchyBuilder {
public:
    // Allows one more level, finer than the last by this ratio on every axis, or by one for each.
    HierarchyBuilder &refine(int ratio) { return refine_per_axis(std::vector<int>(base_.dim(), ratio)); }
    HierarchyBuilder &refine_per_axis(const std::vector<int> &ratios) {
        const std::size_t dim = base_.dim();
        Index ratio{};
        detail::copy_axes(ratios, ratio.data(), dim, dim, "refine_per_axis");
        ratios_.insert(ratios_.end(), ratio.begin(), ratio.begin() + dim);
        return ++count_, *this;
    }

    // The most cells along any side of a patch that a regrid makes.
    HierarchyBuilder &max_patch(int cells) { return options_.max_patch = cells, *this; }
    // How many cells round each tag are refined too.
    HierarchyBuilder &buffer(int cells) {
        options_.no_buffer = cells == 0;
        return options_.buffer = cells, *this;
    }
    // Cells are refined in blocks of this many along each axis.
    HierarchyBuilder &blocking(int cells) { return options_.blocking = cells, *this; }
    // The least share of a box's blocks that have a tag.
    HierarchyBuilder &efficiency(double share) {
        // To the C interface, 0 would mean the default.
        return options_.efficiency = share == 0 ? std::numeric_limits<double>::min() : share, *this;
    }

    // Makes the hierarchy, which has level 0 alone until its first regrid. Collective.
    Hierarchy build() const {
        return Hierarchy(Grid(detail::fetch<seamline_grid>(seamline_make_hierarchy, block_, base_.handle(),
                                                           count_, ratios_.data(), &options_)));
    }

private:
    friend class Block;
    HierarchyBuilder(seamline_block block, Grid base) : block_(block), base_(std::move(base)) {
        options_.per_axis = 1;
    }

    seamline_block block_;
    Grid base_;
    int count_ = 0;
    std::vector<int> ratios_;
    seamline_hierarchy_options options_{};
};

// The fluxes of one conserved field on a hierarchy. It lasts until the block finishes.
class FluxRegister {
public:
    FluxRegister() = default;
    explicit FluxRegister(seamline_flux_register handle) : handle_(handle) {}
    seamline_flux_register handle() const { return handle_; }

    // Notes a step of `dt` on one level. `fluxes` is that level of a field on all faces.
    void add(const AnyField &fluxes, double dt) const {
        detail::check(seamline_add_fluxes(handle_, fluxes.handle(), dt));
    }
    // Gives the cells of `level` that border the next its fluxes, once it has caught up. Collective.
    void reflux(int level) const { detail::check(seamline_reflux(handle_, level)); }

private:
    seamline_flux_register handle_{};
};

}  // namespace seamline
