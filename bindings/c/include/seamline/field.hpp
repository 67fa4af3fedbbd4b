// Fields and global values, and the builder that declares them.
// Include seamline.hpp, not this.
#pragma once

#include <optional>

#include "grid.hpp"

namespace seamline {

// Where a field's values sit. Face and edge take an axis; faces and edges have an array for each.
enum class Centring {
    cell = SEAMLINE_CELL,
    node = SEAMLINE_NODE,
    faces = SEAMLINE_FACES,
    edges = SEAMLINE_EDGES,
    face = SEAMLINE_FACE,
    edge = SEAMLINE_EDGE,
};

// The direction in which a flux counts as positive.
enum class Positive { up = SEAMLINE_UP, down = SEAMLINE_DOWN };

// Where ranks share an id: whether each holds the whole amount, or a part of it.
enum class Shared { equal = SEAMLINE_EQUAL, add = SEAMLINE_ADD };

namespace detail {

// One array, or none on a rank that holds nothing of the grid.
template <class T>
std::vector<Array<T>> unless_idle(const Grid &grid, const Array<T> &array) {
    return std::vector<Array<T>>(grid.info().patches_on_all_levels > 0 ? 1 : 0, array);
}

template <class T>
std::vector<seamline_array> raw_arrays(const std::vector<Array<T>> &arrays) {
    std::vector<seamline_array> raw;
    for (const Array<T> &array : arrays) raw.push_back(array.raw());
    return raw;
}

}  // namespace detail

template <class T>
class Field;

// A field whose type is known at run time. Copies are handles to the same values.
class AnyField {
public:
    AnyField() = default;
    // Takes over a handle of the C interface.
    explicit AnyField(seamline_field handle) : handle_(handle) {}
    seamline_field handle() const { return handle_.get(); }

    // All that it declared, its links and its time stamp.
    seamline_header header() const {
        return detail::fetch<seamline_header>(seamline_field_header, handle());
    }
    Grid grid() const { return Grid(detail::fetch<seamline_grid>(seamline_field_grid, handle())); }
    // The side that it lives on, where links and ghost fills work.
    Side side() const { return static_cast<Side>(detail::checked(seamline_field_side(handle()))); }

    // Fills each ghost from the item that it stands for. Collective.
    void fill_ghosts() const { detail::check(seamline_fill_ghosts(handle())); }

    // The number of levels that it has now, which is 1 on a plain grid.
    int levels() const { return detail::checked(seamline_field_level_count(handle())); }
    // The level that this handle sees, unless it is to a whole field on a hierarchy.
    std::optional<int> level_number() const {
        const int level = detail::checked(seamline_field_level_number(handle()));
        return level < 0 ? std::nullopt : std::optional(level);
    }
    // One level, as an ordinary field, until a regrid changes that level or one below it.
    AnyField level(int number) const {
        AnyField field;
        field.handle_ = {detail::fetch<seamline_field>(seamline_field_level, handle(), number), handle_};
        return field;
    }
    // Fills one level's ghosts, with the level below `share` of the way from `earlier`. Collective.
    void fill_ghosts_between(const AnyField &earlier, double share) const {
        detail::check(seamline_fill_ghosts_between(handle(), earlier.handle(), share));
    }
    // Averages this level onto the one below, or a whole field from the finest down. Collective.
    void average_down() const { detail::check(seamline_average_down(handle())); }

    // Over all valid values on all ranks. Collective.
    double sum() const { return detail::fetch<double>(seamline_sum, handle()); }
    double min() const { return detail::fetch<double>(seamline_min, handle()); }
    double max() const { return detail::fetch<double>(seamline_max, handle()); }

    // The same field with its type known at compile time.
    template <class T>
    Field<T> typed() const {
        const seamline_header known = header();
        if (known.type != type_of<T>()) {
            detail::refuse("field \"" + std::string(known.name) + "\" holds another type");
        }
        return Field<T>(*this);
    }

private:
    detail::Shared<seamline_field, seamline_field_free> handle_;
};

// A field of values of type T.
template <class T>
class Field : public AnyField {
public:
    Field() = default;

    // A view of each of this rank's patches; of each part of each, on all faces or edges. The call
    // brings the side up to date.
    auto read(Side on = Side::host) const { return patches<const T>(SEAMLINE_READ, on); }
    // The same for writing, which marks the field as written, and throws if it is read-only.
    auto write(Side on = Side::host) const { return patches<T>(SEAMLINE_WRITE, on); }
    // As `write`, with no copy from the other side. All old values are lost, ghosts included.
    auto overwrite(Side on = Side::host) const { return patches<T>(SEAMLINE_OVERWRITE, on); }

    // All of this rank's values as one array: for points, a global value, or a single patch.
    View<const T> read_whole(Side on = Side::host) const { return whole<const T>(SEAMLINE_READ, on); }
    View<T> write_whole(Side on = Side::host) const { return whole<T>(SEAMLINE_WRITE, on); }
    View<T> overwrite_whole(Side on = Side::host) const { return whole<T>(SEAMLINE_OVERWRITE, on); }

    // This rank's copy of a global value, or its first component.
    T get() const { return detail::fetch<T>(seamline_get, handle(), type_of<T>()); }
    void set(T value) const { detail::check(seamline_set(handle(), type_of<T>(), &value)); }

    // Follows a solver that swaps its buffers. The new arrays have the strides of the old ones.
    void rebind(const Array<T> &array) const { rebind(detail::unless_idle(grid(), array)); }
    void rebind(const std::vector<Array<T>> &arrays) const {
        const auto raw = detail::raw_arrays(arrays);
        const auto count = static_cast<std::int64_t>(raw.size());
        detail::check(seamline_rebind_arrays(handle(), count, raw.data()));
    }

    Field level(int number) const { return Field(AnyField::level(number)); }

    // The `count` values from `first` on of extra axis `axis`, in the same storage.
    Field slice(int axis, int first, int count) const {
        return derive(seamline_slice, axis, first, count);
    }
    // The values at `index` of extra axis `axis`, which the result no longer has.
    Field component(int axis, int index) const { return derive(seamline_component, axis, index); }
    // One direction of a field on all faces or edges.
    Field part(int axis) const { return derive(seamline_part, axis); }
    // The same values, which cannot be written through the result.
    Field read_only() const { return derive(seamline_read_only); }
    // Gives a slice or the like a name of its own, so that links can reach it.
    Field named(const std::string &name) const { return derive(seamline_named, name.c_str()); }

private:
    friend class AnyField;
    friend class FieldBuilder;
    explicit Field(AnyField field) : AnyField(std::move(field)) {}

    template <class Value>
    auto patches(seamline_access intent, Side on) const {
        const seamline_access access = intent | static_cast<int>(on);
        const std::int64_t count = detail::checked(seamline_array_count(handle()));
        // With a GPU, all are asked for at once, which is one copy. The host needs no such list.
        std::vector<seamline_view> views;
        if (on == Side::device || side() == Side::device) {
            views.resize(count);
            detail::check(seamline_view_patches(handle(), type_of<T>(), access, count, views.data()));
        }
        return detail::Lazy(count, [field = *this, access, views = std::move(views)](std::int64_t n) {
            if (static_cast<std::size_t>(n) < views.size()) return View<Value>(views[n]);
            return View<Value>(detail::fetch<seamline_view>(seamline_view_patch, field.handle(), n,
                                                            type_of<T>(), access));
        });
    }

    template <class Value>
    View<Value> whole(seamline_access intent, Side on) const {
        return View<Value>(detail::fetch<seamline_view>(seamline_view_whole, handle(), type_of<T>(),
                                                        intent | static_cast<int>(on)));
    }

    template <class Call, class... Arguments>
    Field derive(Call call, Arguments... arguments) const {
        return Field(AnyField(detail::fetch<seamline_field>(call, handle(), arguments...)));
    }
};

// A field or a global value that is being described. `allocate` or `wrap` makes it.
class [[nodiscard]] FieldBuilder {
public:
    // A layer of ghosts this wide on every axis of the grid, or with a width for each.
    FieldBuilder &ghosts(int width) { return set(options_.ghosts, width); }
    FieldBuilder &ghosts_per_axis(const std::vector<int> &widths) {
        const std::size_t dim = grid_ ? grid_->dim() : 0;
        detail::copy_axes(widths, options_.ghosts_per_axis, dim, dim, "ghosts_per_axis");
        return *this;
    }

    FieldBuilder &centring(Centring where, int axis = 0) {
        return set(options_.centring, static_cast<int>(where)).set(options_.axis, axis);
    }

    // One extra axis of this many components, or up to three.
    FieldBuilder &components(int count) { return shape({count}); }
    FieldBuilder &shape(const std::vector<int> &extents) {
        // To the C interface, 0 would mean that there is no such axis.
        if (std::count(extents.begin(), extents.end(), 0) > 0) {
            detail::refuse("field \"" + name_ + "\" has an extra axis of 0 values");
        }
        std::fill_n(options_.shape, 3, 0);
        detail::copy_axes(extents, options_.shape, 0, 3, "shape");
        return *this;
    }

    // What links convert.
    FieldBuilder &units(std::string text) { return set(units_, std::move(text)); }
    FieldBuilder &positive(Positive way) { return set(options_.positive, static_cast<int>(way)); }
    FieldBuilder &aligned() { return set(options_.aligned, 1); }
    FieldBuilder &flux() { return set(options_.flux, 1); }

    // It is an amount for each item, whose sum links keep, or for each area, whose integral they do.
    FieldBuilder &extensive(Shared copies = Shared::equal) {
        return set(options_.extensive, static_cast<int>(copies));
    }
    FieldBuilder &density() { return set(options_.density, 1); }
    // A field on the same items that is 0 where links must pass an item by.
    FieldBuilder &mask(std::string name) { return set(mask_, std::move(name)); }
    FieldBuilder &mask(const AnyField &field) { return mask(field.header().name); }
    // A field on the same items with the area of each.
    FieldBuilder &areas(std::string name) { return set(areas_, std::move(name)); }
    FieldBuilder &areas(const AnyField &field) { return areas(field.header().name); }
    // Its values are not restored when a window is repeated.
    FieldBuilder &no_rollback() { return set(options_.no_rollback, 1); }

    // Refuses every write, by a link or through a view.
    FieldBuilder &read_only() { return set(options_.read_only, 1); }
    // Adds the field to a group, which Block::group lists.
    FieldBuilder &group(const std::string &name) { return set(groups_, groups_ + "," + name); }
    // Pads each row of a field that Seamline allocates to a multiple of this many values.
    FieldBuilder &pad_rows(int multiple) { return set(options_.pad_rows, multiple); }
    // Where it lives. The default is the host for the solver's arrays and for global values, and
    // otherwise what Block::allocate_on chose.
    FieldBuilder &on(Side side) { return set(options_.side, static_cast<int>(side)); }

    // Makes the field in Seamline's memory, which is the quickest to exchange.
    template <class T>
    Field<T> allocate() const {
        if (!grid_) return make<T>(seamline_global, type_of<T>(), nullptr);
        return make<T>(seamline_allocate, grid_->handle(), type_of<T>());
    }

    // Makes the field in the solver's array, for this rank's one patch or all its points. A rank
    // with neither may pass anything. The array is used in place while the block runs.
    template <class T>
    Field<T> wrap(const Array<T> &array) const {
        if (!grid_) return make<T>(seamline_global, type_of<T>(), &array.raw());
        return wrap_each(detail::unless_idle(*grid_, array));
    }
    template <class T>
    Field<T> wrap(T *first) const {
        return wrap(Array<T>(first));
    }
    template <class T, class Allocator>
    Field<T> wrap(std::vector<T, Allocator> &values) const {
        return wrap(Array<T>(values));
    }

    // The same with one array for each of this rank's patches, or for each part of each.
    template <class T>
    Field<T> wrap_each(const std::vector<Array<T>> &arrays) const {
        if (!grid_) detail::refuse("global value \"" + name_ + "\" has one array: use wrap");
        const auto raw = detail::raw_arrays(arrays);
        const auto count = static_cast<std::int64_t>(raw.size());
        return make<T>(seamline_wrap_arrays, grid_->handle(), type_of<T>(), count, raw.data());
    }
    template <class T>
    Field<T> wrap_each(std::vector<std::vector<T>> &vectors) const {
        return wrap_each(std::vector<Array<T>>(vectors.begin(), vectors.end()));
    }

private:
    friend class Block;
    FieldBuilder(seamline_block block, std::string name, std::optional<Grid> grid)
        : block_(block), name_(std::move(name)), grid_(std::move(grid)) {}

    template <class Member, class Value>
    FieldBuilder &set(Member &member, Value value) {
        member = std::move(value);
        return *this;
    }

    template <class T, class Call, class... Arguments>
    Field<T> make(Call call, Arguments... arguments) const {
        seamline_field_options options = options_;
        options.units = units_ ? units_->c_str() : nullptr;
        options.mask = mask_ ? mask_->c_str() : nullptr;
        options.areas = areas_ ? areas_->c_str() : nullptr;
        options.groups = groups_.c_str();
        return Field<T>(AnyField(
            detail::fetch<seamline_field>(call, block_, name_.c_str(), arguments..., &options)));
    }

    seamline_block block_;
    std::string name_;
    std::optional<Grid> grid_;
    seamline_field_options options_{};
    std::optional<std::string> units_, mask_, areas_;
    std::string groups_;
};

}  // namespace seamline
