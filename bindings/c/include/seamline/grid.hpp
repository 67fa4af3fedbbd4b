// Grids and points, and the builders that declare them.
// Include seamline.hpp, not this.
#pragma once

#include <cmath>
#include <functional>

#include "view.hpp"

namespace seamline {

using Position = std::array<double, 3>;
using Triangle = std::array<std::int64_t, 3>;
using Segment = std::array<std::int64_t, 2>;

// A box of cells that one rank holds.
struct Patch {
    Region cells;
    int zone = 0;
};

// One index space. It has no place in space while its corners are all zeros.
struct Zone {
    Region cells;
    std::array<bool, 3> periodic{};
    Position lower{}, upper{};
};

// The nodes of a body-fitted zone, with i running fastest. Axes that the grid lacks have 1.
struct Nodes {
    Index shape;
    std::vector<Position> xyz;
};

// One or more zones cut into patches, or a set of points. Copies are handles to the same grid.
class Grid {
public:
    Grid() = default;
    // Takes over a handle of the C interface.
    explicit Grid(seamline_grid handle) : handle_(handle) {}
    seamline_grid handle() const { return handle_.get(); }

    // Its counts, and the ids and positions of points.
    seamline_grid_info info() const {
        return detail::fetch<seamline_grid_info>(seamline_grid_describe, handle());
    }
    int dim() const { return info().dim; }

    // This rank's patches, in the order in which fields hold them.
    auto patches() const {
        return detail::Lazy(info().patch_count, [grid = *this](std::int64_t number) {
            auto patch = detail::fetch<seamline_patch>(seamline_grid_patch, grid.handle(), number);
            return Patch{Region::of(patch.cells), patch.zone};
        });
    }

    Zone zone(int number) const {
        auto zone = detail::fetch<seamline_zone>(seamline_grid_zone, handle(), number);
        Zone result{Region::of(zone.cells)};
        std::copy_n(zone.periodic, 3, result.periodic.begin());
        std::copy_n(zone.lower, 3, result.lower.begin());
        std::copy_n(zone.upper, 3, result.upper.begin());
        return result;
    }

    // The position of a node of a zone.
    Position node(int zone, Index index) const {
        Position xyz{};
        detail::check(seamline_grid_node(handle(), zone, index.data(), xyz.data()));
        return xyz;
    }

protected:
    // The grid of a handle that this one owns.
    Grid owned(seamline_grid level) const {
        Grid grid;
        grid.handle_ = {level, handle_};
        return grid;
    }

private:
    detail::Shared<seamline_grid, seamline_grid_free> handle_;
};

// A grid that is being described. Lists have one entry for each axis.
class [[nodiscard]] GridBuilder {
public:
    // Places a grid of one uniform zone in space, by the positions of its corners.
    GridBuilder &bounds(const std::vector<double> &lower, const std::vector<double> &upper) {
        detail::copy_axes(lower, options_.lower, dim_, dim_, "lower");
        detail::copy_axes(upper, options_.upper, dim_, dim_, "upper");
        return *this;
    }

    // Makes every zone wrap round on the axes marked.
    GridBuilder &periodic(const std::vector<bool> &axes) {
        detail::copy_axes(axes, options_.periodic, dim_, dim_, "periodic");
        return *this;
    }

    // The most cells along any side of a patch, or along each.
    GridBuilder &max_patch(int cells) { return max_patch_shape(std::vector<int>(dim_, cells)); }
    GridBuilder &max_patch_shape(const std::vector<int> &cells) {
        detail::copy_axes(cells, options_.max_patch, dim_, dim_, "max_patch");
        return *this;
    }

    // The cost of a patch, by which patches are dealt to ranks.
    GridBuilder &weights(std::function<double(const Patch &)> weight) {
        weight_ = std::move(weight);
        return *this;
    }

    // Hands over the solver's own decomposition: this rank's patches, which may be none.
    GridBuilder &patches(const std::vector<Patch> &mine) {
        options_.own_patches = 1;
        patches_.clear();
        for (const Patch &patch : mine) patches_.push_back({patch.cells.raw(), patch.zone});
        return *this;
    }

    // Makes the grid. Collective.
    Grid build() {
        seamline_grid_options options = options_;
        options.patches = patches_.empty() ? nullptr : patches_.data();
        options.patch_count = static_cast<std::int64_t>(patches_.size());
        options.weight = weight_ ? weigh : nullptr;
        options.context = this;
        seamline_grid grid{};
        const seamline_status status = make_(&options, &grid);
        if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
        detail::check(status);
        return Grid(grid);
    }

private:
    friend class Block;
    using Make = std::function<seamline_status(const seamline_grid_options *, seamline_grid *)>;

    // More than three axes are refused by `build`.
    GridBuilder(std::size_t dim, Make make)
        : dim_(std::min<std::size_t>(dim, 3)), make_(std::move(make)) {}

    // A weight of NaN makes every rank refuse the grid.
    static double weigh(void *context, const seamline_patch *patch) noexcept {
        auto &self = *static_cast<GridBuilder *>(context);
        try {
            return self.weight_({Region::of(patch->cells), patch->zone});
        } catch (...) {
            self.thrown_ = std::current_exception();
            return std::nan("");
        }
    }

    std::size_t dim_;
    Make make_;
    seamline_grid_options options_{};
    std::vector<seamline_patch> patches_;
    std::function<double(const Patch &)> weight_;
    std::exception_ptr thrown_;
};

// Points that are being described.
class [[nodiscard]] PointsBuilder {
public:
    // The position of each point.
    PointsBuilder &coords(std::vector<Position> positions) {
        if (positions.size() != ids_.size()) {
            detail::refuse(std::to_string(ids_.size()) + " points were given " +
                           std::to_string(positions.size()) + " positions");
        }
        coords_ = std::move(positions);
        return *this;
    }

    // The ids at the corners of each triangle, or at the ends of each segment: this rank's own.
    PointsBuilder &triangles(std::vector<Triangle> corners) {
        triangles_ = std::move(corners);
        return *this;
    }
    PointsBuilder &segments(std::vector<Segment> ends) {
        segments_ = std::move(ends);
        return *this;
    }

    // Stores fields as (nproma, extra axes..., blocks), with the last block partly filled.
    PointsBuilder &blocked(int nproma) {
        nproma_ = nproma;
        return *this;
    }

    // Makes the points, as a grid of one axis. Collective.
    Grid build() const {
        const seamline_points_options options{
            detail::flat(coords_),    nproma_,
            detail::flat(triangles_), static_cast<std::int64_t>(triangles_.size()),
            detail::flat(segments_),  static_cast<std::int64_t>(segments_.size()),
        };
        const auto count = static_cast<std::int64_t>(ids_.size());
        return Grid(
            detail::fetch<seamline_grid>(seamline_points, block_, count, ids_.data(), &options));
    }

private:
    friend class Block;
    PointsBuilder(seamline_block block, std::vector<std::int64_t> ids)
        : block_(block), ids_(std::move(ids)) {}

    seamline_block block_;
    std::vector<std::int64_t> ids_;
    std::vector<Position> coords_;
    std::vector<Triangle> triangles_;
    std::vector<Segment> segments_;
    int nproma_ = 0;
};

}  // namespace seamline
