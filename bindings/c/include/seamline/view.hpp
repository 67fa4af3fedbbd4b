// Boxes of indices, and typed views of arrays that are indexed by the grid's own indices.
// Include seamline.hpp, not this.
#pragma once

#include "common.hpp"

namespace seamline {

// Where values are: in the CPU's memory, or in the GPU's.
enum class Side { host = SEAMLINE_HOST, device = SEAMLINE_DEVICE };

// A position {i, j, k}. It is 0 on axes that the grid lacks.
using Index = std::array<int, 3>;

// A box of indices, bounds included. A range-for gives each, with i running fastest.
struct Region {
    Index lo{}, hi{};

    struct iterator {
        Index at, lo, hi;

        Index operator*() const { return at; }
        bool operator!=(const iterator &other) const { return at[2] != other.at[2]; }
        iterator &operator++() {
            if (++at[0] <= hi[0]) return *this;
            at[0] = lo[0];
            if (++at[1] <= hi[1]) return *this;
            at[1] = lo[1];
            ++at[2];
            return *this;
        }
    };

    static Region of(const seamline_region &box) {
        return {{box.lo[0], box.lo[1], box.lo[2]}, {box.hi[0], box.hi[1], box.hi[2]}};
    }
    seamline_region raw() const { return {{lo[0], lo[1], lo[2]}, {hi[0], hi[1], hi[2]}}; }

    // The number of indices along one axis, and in all.
    std::int64_t extent(int axis) const {
        return std::max<std::int64_t>(0, std::int64_t{hi.at(axis)} - lo.at(axis) + 1);
    }
    std::int64_t size() const { return extent(0) * extent(1) * extent(2); }

    iterator begin() const { return size() > 0 ? iterator{lo, lo, hi} : end(); }
    iterator end() const { return {{lo[0], lo[1], hi[2] + 1}, lo, hi}; }
};

// One array of a field; T is const for reading. It owns nothing, and is valid until the field is
// rebound or gone, or the block finishes. A view on the device can be passed by value to a CUDA
// kernel, which may call what is marked SEAMLINE_HOST_DEVICE.
template <class T>
class View {
public:
    explicit View(const seamline_view &raw) : raw_(raw) {
        std::copy_n(raw.strides + raw.dim, 3, extra_strides_);
    }

    // The value at (a, b, c) on the extra axes of an item. Indices on axes that the grid lacks are
    // 0. Bounds are not checked.
    SEAMLINE_HOST_DEVICE T &operator()(int i, int j = 0, int k = 0, int a = 0, int b = 0,
                                       int c = 0) const {
        const int *lo = raw_.region.lo;
        return data()[(std::int64_t{i} - lo[0]) * raw_.strides[0] +
                      (std::int64_t{j} - lo[1]) * raw_.strides[1] +
                      (std::int64_t{k} - lo[2]) * raw_.strides[2] + a * extra_strides_[0] +
                      b * extra_strides_[1] + c * extra_strides_[2]];
    }
    T &operator()(Index item, int a = 0, int b = 0, int c = 0) const {
        return (*this)(item[0], item[1], item[2], a, b, c);
    }
    T &operator[](Index item) const { return (*this)(item); }

    // The same, but it throws outside the array.
    T &at(Index item, int a = 0, int b = 0, int c = 0) const {
        const Index extra{a, b, c};
        for (int axis = 0; axis < 3; ++axis) {
            check_within(item[axis], raw_.region.lo[axis], axis < raw_.dim ? raw_.shape[axis] : 1);
            check_within(extra[axis], 0, raw_.shape[raw_.dim + axis]);
        }
        return (*this)(item, a, b, c);
    }

    // Its indices with ghosts, and without.
    Region region() const { return Region::of(raw_.region); }
    Region valid() const { return Region::of(raw_.valid); }
    // The first and the last valid index along an axis.
    SEAMLINE_HOST_DEVICE int lo(int axis) const { return raw_.valid.lo[axis]; }
    SEAMLINE_HOST_DEVICE int hi(int axis) const { return raw_.valid.hi[axis]; }
    SEAMLINE_HOST_DEVICE int zone() const { return raw_.zone; }
    // For a field on all faces or edges, the axis that it belongs to; else 0.
    SEAMLINE_HOST_DEVICE int part() const { return raw_.part; }

    // The address of the item at region().lo, and the side that it is on.
    SEAMLINE_HOST_DEVICE T *data() const { return static_cast<T *>(raw_.data); }
    Side side() const { return static_cast<Side>(raw_.side); }
    // Its shape, its strides and the rest.
    SEAMLINE_HOST_DEVICE const seamline_view &raw() const { return raw_; }

private:
    static void check_within(int index, std::int64_t first, std::int64_t count) {
        if (index < first || index >= first + count) {
            detail::refuse("index " + std::to_string(index) + " lies outside the view's " +
                           std::to_string(first) + " to " + std::to_string(first + count - 1));
        }
    }

    seamline_view raw_;
    std::int64_t extra_strides_[3];
};

// The solver's memory for one patch, ghosts included, or for all of this rank's points. It is
// dense with i fastest, unless it is given strides. Seamline uses it in place and does not own it.
template <class T>
class Array {
    static_assert(!std::is_const_v<T>, "links may write an array: declare the field read_only()");

public:
    Array(T *first) {
        raw_.data = first;
        raw_.type = type_of<T>();
    }

    // A vector's length is checked. It must not be resized while the field uses it.
    template <class Allocator>
    Array(std::vector<T, Allocator> &values) : Array(values.empty() ? nullptr : values.data()) {
        raw_.length = static_cast<std::int64_t>(values.size());
    }

    // The extent of each axis, to have it checked.
    Array &shape(const std::vector<std::int64_t> &extents) {
        return set(extents, raw_.shape, "shape");
    }
    // The distance in values between neighbours on each axis.
    Array &strides(const std::vector<std::int64_t> &distances) {
        return set(distances, raw_.strides, "strides");
    }

    const seamline_array &raw() const { return raw_; }

private:
    Array &set(const std::vector<std::int64_t> &from, std::int64_t *to, const char *what) {
        detail::copy_axes(from, to, raw_.axes, raw_.axes ? raw_.axes : 6, what);
        raw_.axes = static_cast<int>(from.size());
        return *this;
    }

    seamline_array raw_{};
};

}  // namespace seamline
