// Containers of the solver's own, and the builder that declares them. A container is any type with
//
//     std::size_t size(const Region &cells) const;            // the bytes that `pack` would write
//     void pack(const Region &cells, std::byte *bytes) const;
//     void unpack(const Arrival &arrival, const std::byte *bytes, std::size_t size);
//
// What these throw fails the run. Include seamline.hpp, not this.
#pragma once

#include <cstddef>

#include "hierarchy.hpp"

namespace seamline {

// The patch that a container is for.
struct ContainerPatch : LevelPatch {
    Region with_ghosts;

    static ContainerPatch of(const seamline_container_patch &raw) {
        return {{raw.level, Region::of(raw.cells), raw.zone}, Region::of(raw.with_ghosts)};
    }
};

// Where packed cells land.
struct Arrival {
    seamline_arrival raw;

    // The cells to replace, and those that `pack` was given.
    Region cells() const { return Region::of(raw.cells); }
    Region packed() const { return Region::of(raw.packed); }
    // The cell on which one of the packed cells lands.
    Index place(Index cell) const {
        seamline_place(&raw, cell.data(), cell.data());
        return cell;
    }
};

// One T for each of this rank's patches. They last until their patch goes or the block finishes.
template <class T>
class Containers {
public:
    Containers() = default;
    explicit Containers(seamline_containers handle) : handle_(handle) {}
    seamline_containers handle() const { return handle_; }

    // Each patch with its container, level by level.
    std::vector<std::pair<ContainerPatch, T &>> patches() const {
        const std::int64_t count = detail::checked(seamline_container_count(handle_));
        std::vector<seamline_container_patch> raw(count);
        std::vector<void *> pointers(count);
        detail::check(seamline_list_containers(handle_, count, raw.data(), pointers.data()));
        std::vector<std::pair<ContainerPatch, T &>> result;
        for (std::int64_t n = 0; n < count; ++n) {
            result.emplace_back(ContainerPatch::of(raw[n]), *static_cast<T *>(pointers[n]));
        }
        return result;
    }

    // Fills ghosts from the cells of the same level that they stand for. Collective.
    void fill_ghosts() const { detail::check(seamline_fill_container_ghosts(handle_)); }

private:
    seamline_containers handle_{};
};

// Containers that are being described.
class [[nodiscard]] ContainersBuilder {
public:
    // A layer of ghosts this wide on every axis of the grid, or with a width for each.
    ContainersBuilder &ghosts(int width) { return ghosts_per_axis(std::vector<int>(grid_.dim(), width)); }
    ContainersBuilder &ghosts_per_axis(const std::vector<int> &widths) {
        detail::copy_axes(widths, options_.ghosts, grid_.dim(), grid_.dim(), "ghosts_per_axis");
        return *this;
    }
    // Promises that the size of a region never changes.
    ContainersBuilder &fixed() { return is_fixed_ = true, *this; }
    // They are not restored when a window is repeated.
    ContainersBuilder &no_rollback() { return options_.no_rollback = 1, *this; }

    // Makes them by `make(patch)`, which returns a container, and runs again after each regrid.
    template <class Make>
    auto build(Make make) const {
        using T = std::invoke_result_t<Make &, const ContainerPatch &>;
        seamline_container_type type{};
        type.fixed = is_fixed_;
        type.context = kept_.emplace_back(std::make_shared<Make>(std::move(make))).get();
        type.make = [](void *context, const seamline_container_patch *patch, void **made) {
            return detail::guarded([&] { *made = new T((*static_cast<Make *>(context))(ContainerPatch::of(*patch))); });
        };
        type.destroy = [](void *self) { delete static_cast<T *>(self); };
        type.size = [](const void *self, const seamline_region *cells) {
            // Seamline refuses this size, which is all that a throw can tell it.
            std::int64_t size = -1;
            detail::guarded([&] { size = static_cast<std::int64_t>(static_cast<const T *>(self)->size(Region::of(*cells))); });
            return size;
        };
        type.pack = [](const void *self, const seamline_region *cells, void *bytes) {
            return detail::guarded(
                [&] { static_cast<const T *>(self)->pack(Region::of(*cells), static_cast<std::byte *>(bytes)); });
        };
        type.unpack = [](void *self, const seamline_arrival *arrival, const void *bytes, std::int64_t size) {
            return detail::guarded([&] {
                static_cast<T *>(self)->unpack(Arrival{*arrival}, static_cast<const std::byte *>(bytes),
                                               static_cast<std::size_t>(size));
            });
        };
        return Containers<T>(detail::fetch<seamline_containers>(seamline_make_containers, block_, name_.c_str(),
                                                                grid_.handle(), &type, &options_));
    }

private:
    friend class Block;
    ContainersBuilder(seamline_block block, std::string name, Grid grid, std::vector<std::shared_ptr<void>> &kept)
        : block_(block), name_(std::move(name)), grid_(std::move(grid)), kept_(kept) {}

    seamline_block block_;
    std::string name_;
    Grid grid_;
    // The block's functions, which outlive the run.
    std::vector<std::shared_ptr<void>> &kept_;
    seamline_container_options options_{};
    bool is_fixed_ = false;
};

}  // namespace seamline
