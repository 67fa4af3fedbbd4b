// Sets of particles, their columns, and the builder that declares them.
// Include seamline.hpp, not this.
#pragma once

#include "hierarchy.hpp"

namespace seamline {

// How a particle is spread over the items round it.
enum class Shape {
    nearest = SEAMLINE_NEAREST,
    cloud_in_cell = SEAMLINE_CLOUD_IN_CELL,
    quadratic = SEAMLINE_QUADRATIC,
};

// How values of all ranks become one.
enum class Reduction { sum = SEAMLINE_SUM, min = SEAMLINE_MIN, max = SEAMLINE_MAX };

// This rank's values of one column, in place; T is const for reading. It owns nothing, and is dead
// once a call or a link has added, removed or moved particles. It converts to a std::span.
template <class T>
class Column {
public:
    explicit Column(const seamline_column &raw)
        : data_(static_cast<T *>(raw.data)), size_(static_cast<std::size_t>(raw.length)) {}

    T *data() const { return data_; }
    std::size_t size() const { return size_; }
    T *begin() const { return data_; }
    T *end() const { return data_ + size_; }
    // Bounds are not checked.
    T &operator[](std::size_t row) const { return data_[row]; }

private:
    T *data_;
    std::size_t size_;
};

// The values of new particles for one column: `{"weight", weights}`. It owns only the name.
class Values {
public:
    template <class T>
    Values(std::string name, const T *first, std::size_t count)
        : name_(std::move(name)), raw_{nullptr, type_of<T>(), first, static_cast<std::int64_t>(count)} {}
    template <class List, class = decltype(std::data(std::declval<const List &>()))>
    Values(std::string name, const List &values)
        : Values(std::move(name), std::data(values), std::size(values)) {}

    seamline_values raw() const { return {name_.c_str(), raw_.type, raw_.data, raw_.length}; }

private:
    std::string name_;
    seamline_values raw_;
};

// A patch, and the `count` rows from `first` on that hold its particles.
struct ParticlePatch : LevelPatch {
    std::size_t first = 0, count = 0;
};

namespace detail {
inline std::string with_commas(std::initializer_list<std::string> names) {
    std::string list;
    for (const std::string &name : names) list += name + ",";
    return list;
}
}  // namespace detail

// What to turn into particles: a mass, of which the attribute `weight` gets each particle's share.
class Sampling {
public:
    Sampling(AnyField mass, std::string weight) : mass_(std::move(mass)), weight_(std::move(weight)) {}

    // How many particles a cell gives, or else about what mass each is to have.
    Sampling &per_cell(std::int64_t count) { return per_cell_ = count, *this; }
    Sampling &of_mass(double mass) { return of_mass_ = mass, *this; }
    // The momentum, and the attributes that get the velocity.
    Sampling &momentum(AnyField field) { return momentum_ = std::move(field), *this; }
    Sampling &velocity(std::initializer_list<std::string> names) {
        return velocity_ = detail::with_commas(names), *this;
    }
    // The sum of weight * velocity^2 / 2 that the particles are to have.
    Sampling &energy(AnyField field) { return energy_ = std::move(field), *this; }
    // Chooses the random numbers. Each call also draws new ones.
    Sampling &seed(std::uint64_t number) { return seed_ = number, *this; }

    seamline_sampling raw() const {
        return {mass_.handle(),     weight_.c_str(),  per_cell_,         of_mass_,
                momentum_.handle(), energy_.handle(), velocity_.c_str(), seed_};
    }

private:
    AnyField mass_, momentum_, energy_;
    std::string weight_, velocity_;
    std::int64_t per_cell_ = 0;
    double of_mass_ = 0;
    std::uint64_t seed_ = 0;
};

// A set of particles. Copies are handles to the same set, which lasts until the block finishes.
class Particles {
public:
    Particles() = default;
    explicit Particles(seamline_particles handle) : handle_(handle) {}
    seamline_particles handle() const { return handle_; }

    std::string name() const { return info().name; }
    Grid grid() const { return Grid(detail::fetch<seamline_grid>(seamline_particles_grid, handle_)); }
    // The number of particles on this rank.
    std::size_t size() const { return static_cast<std::size_t>(info().length); }
    // How many particles of all ranks have left the grid so far, other than through a link.
    std::int64_t lost() const { return info().lost; }
    // How many particles have left this rank's columns, and wait for a `migrate` link to fire.
    std::int64_t waiting() const { return info().waiting; }

    // The name and type of each column.
    auto columns() const {
        return detail::Lazy(info().column_count, [handle = handle_](std::int64_t number) {
            return detail::fetch<seamline_attribute>(seamline_column_describe, handle, number);
        });
    }

    // This rank's patches, level by level. Particles that were added since the last redistribution
    // follow the last.
    std::vector<ParticlePatch> patches() const {
        std::vector<seamline_particle_patch> raw(info().patch_count);
        detail::check(seamline_particle_patches(handle_, detail::count(raw), raw.data()));
        std::vector<ParticlePatch> result;
        for (const auto &[cells, zone, level, first, count] : raw) {
            result.push_back({{level, Region::of(cells), zone}, std::size_t(first), std::size_t(count)});
        }
        return result;
    }

    // One column, which must hold T. Ids cannot be written.
    template <class T>
    Column<const T> read(const std::string &name) const {
        return column<const T>(name, SEAMLINE_READ);
    }
    template <class T>
    Column<T> write(const std::string &name) const {
        return column<T>(name, SEAMLINE_WRITE);
    }

    // Appends particles on this rank: `add({{"position", xy}, {"weight", weights}})`.
    void add(const std::vector<Values> &columns) const {
        std::vector<seamline_values> raw;
        for (const Values &values : columns) raw.push_back(values.raw());
        detail::check(seamline_add_particles(handle_, detail::count(raw), raw.data()));
    }

    // Removes this rank's particles that are marked. Others of the same patch take their rows.
    void remove(const std::vector<bool> &marks) const {
        const std::vector<std::uint8_t> bytes(marks.begin(), marks.end());
        detail::check(seamline_remove_particles(handle_, detail::count(bytes), bytes.data()));
    }

    // The calls from here on are collective.

    // Brings each particle to the finest patch that holds it. Returns how many were lost.
    std::int64_t redistribute() const { return detail::fetch<std::int64_t>(seamline_redistribute, handle_); }
    // The same, and orders each patch's particles by cell.
    void sort() const { detail::check(seamline_sort_particles(handle_)); }

    // Over all ranks.
    std::int64_t count() const { return detail::fetch<std::int64_t>(seamline_count_particles, handle_); }
    double sum(const std::string &name) const { return reduce_column(SEAMLINE_SUM, name); }
    double min(const std::string &name) const { return reduce_column(SEAMLINE_MIN, name); }
    double max(const std::string &name) const { return reduce_column(SEAMLINE_MAX, name); }
    // The same of `item(row)`.
    template <class Item>
    double reduce(Reduction kind, Item &&item) const {
        std::vector<double> values(size());
        for (std::size_t row = 0; row < values.size(); ++row) values[row] = item(row);
        return detail::fetch<double>(seamline_reduce_particles, handle_, static_cast<int>(kind),
                                     detail::count(values), values.data());
    }

    // Sets a field of the same grid to the amounts in a column, or with std::nullopt to the number
    // of particles. Like the other transfers, it redistributes first.
    void deposit(const std::optional<std::string> &name, const AnyField &field, Shape shape) const {
        spread(seamline_deposit, name, field, shape);
    }
    // The same, adding to what the field holds.
    void accumulate(const std::optional<std::string> &name, const AnyField &field, Shape shape) const {
        spread(seamline_accumulate, name, field, shape);
    }
    // Sets a column to the value of a field of the same grid at each particle.
    void gather(const AnyField &field, const std::string &name, Shape shape) const {
        detail::check(seamline_gather(handle_, field.handle(), name.c_str(), static_cast<int>(shape)));
    }
    // Adds particles that have the mass of each cell. Returns how many, on all ranks.
    std::int64_t sample(const Sampling &sampling) const {
        const seamline_sampling raw = sampling.raw();
        return detail::fetch<std::int64_t>(seamline_sample, handle_, &raw);
    }

private:
    seamline_particles_info info() const {
        return detail::fetch<seamline_particles_info>(seamline_particles_describe, handle_);
    }

    template <class T>
    Column<T> column(const std::string &name, seamline_access access) const {
        return Column<T>(
            detail::fetch<seamline_column>(seamline_view_column, handle_, name.c_str(), type_of<T>(), access));
    }

    double reduce_column(seamline_kind kind, const std::string &name) const {
        return detail::fetch<double>(seamline_reduce_column, handle_, kind, name.c_str());
    }

    template <class Call>
    void spread(Call call, const std::optional<std::string> &name, const AnyField &field, Shape shape) const {
        detail::check(call(handle_, name ? name->c_str() : nullptr, field.handle(), static_cast<int>(shape)));
    }

    seamline_particles handle_{};
};

// Particles that are being described.
class [[nodiscard]] ParticlesBuilder {
public:
    // One more column.
    template <class T>
    ParticlesBuilder &attribute(std::string name) {
        return attributes_.emplace_back(std::move(name), type_of<T>()), *this;
    }
    // The type of the coordinates: double, the default, or float.
    template <class T>
    ParticlesBuilder &positions() {
        return positions_ = type_of<T>(), *this;
    }
    // Declares attributes as the components of a vector along the index axes, which links turn.
    ParticlesBuilder &aligned(std::initializer_list<std::string> components) {
        return aligned_ += detail::with_commas(components) + ";", *this;
    }

    // Makes the set, with no particles yet.
    Particles build() const {
        std::vector<seamline_attribute> raw;
        for (const auto &[name, type] : attributes_) raw.push_back({name.c_str(), type});
        const seamline_particle_options options{positions_, aligned_.c_str()};
        return Particles(detail::fetch<seamline_particles>(seamline_make_particles, block_, name_.c_str(),
                                                           grid_.handle(), detail::count(raw), raw.data(), &options));
    }

private:
    friend class Block;
    ParticlesBuilder(seamline_block block, std::string name, Grid grid)
        : block_(block), name_(std::move(name)), grid_(std::move(grid)) {}

    seamline_block block_;
    std::string name_, aligned_;
    Grid grid_;
    std::vector<std::pair<std::string, seamline_type>> attributes_;
    seamline_type positions_ = SEAMLINE_F64;
};

}  // namespace seamline
