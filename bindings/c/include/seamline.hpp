// Seamline's C++17 interface: header-only, over seamline.h. docs/c.md is its manual.
// Every error is thrown as seamline::Error. Include mpi.h first to get the forms with MPI_Comm.
#pragma once

#include <cstdio>

#include "seamline/containers.hpp"
#include "seamline/custom.hpp"
#include "seamline/field.hpp"
#include "seamline/kernels.hpp"
#include "seamline/particles.hpp"
#include "seamline/steps.hpp"

namespace seamline {

namespace detail {
template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

// For each type of parameter, the C type that holds it and the calls that read one and a list.
template <class C, auto read_one, auto read_list>
struct Calls {
    using Raw = C;
    static constexpr auto one = read_one;
    static constexpr auto list = read_list;
};
template <class T>
struct Param;
template <>
struct Param<double> : Calls<double, seamline_param_f64, seamline_param_f64_list> {};
template <>
struct Param<int> : Calls<int, seamline_param_int, seamline_param_int_list> {};
template <>
struct Param<std::int64_t> : Calls<std::int64_t, seamline_param_i64, seamline_param_i64_list> {};
template <>
struct Param<bool> : Calls<int, seamline_param_bool, seamline_param_bool_list> {};
template <>
struct Param<std::string> : Calls<const char *, seamline_param_text, seamline_param_text_list> {};
}  // namespace detail

// One solver's part in a coupled job. It stays on the thread that joined.
// Calls marked collective are made by every rank of the block, in the same order.
class Block {
public:
    // Takes over a handle of the C interface.
    explicit Block(seamline_block handle) : handle_(handle) {}
    seamline_block handle() const { return handle_; }

    Block(Block &&other) noexcept
        : handle_(std::exchange(other.handle_, {})), functions_(std::move(other.functions_)) {}
    Block &operator=(Block &&) = delete;

    // Finishes, unless that is done. If an exception is unwinding, it fails the run instead, so
    // that no other block waits for this one.
    ~Block() {
        if (handle_.id == 0 || detail::has_finished) return;
        const bool is_unwinding = std::uncaught_exceptions() > exceptions_;
        if (is_unwinding) {
            const auto error = detail::living_error.lock();
            // Otherwise finishing early fails the run, and the launcher then waits for the
            // handler to print the message, which is out of reach here.
            if (error || !seamline_running(handle_)) {
                seamline_fail(handle_, error ? error->c_str() : "an exception left the block");
            }
        }
        detail::has_finished = true;
        if (seamline_finish(handle_) != SEAMLINE_OK && !is_unwinding && !has_failed_) {
            std::fprintf(stderr, "error: %s\n", seamline_last_error());
        }
    }

    // Leaves the job, and frees its grids and fields. Before the last window is over it fails the
    // run. Collective.
    void finish() {
        const seamline_status status = seamline_finish(handle_);
        if (status != SEAMLINE_BAD_HANDLE && status != SEAMLINE_IN_CALLBACK) {
            detail::has_finished = true;
        }
        detail::check(status);
    }

    // Fails the run with the solver's own message. The program should then exit.
    void fail(const std::string &message) {
        detail::check(seamline_fail(handle_, message.c_str()));
        has_failed_ = true;
    }

    // The block's name in the case file, and the run directory.
    std::string name() const { return detail::checked(seamline_name(handle_)); }
    std::string output() const { return detail::checked(seamline_output(handle_)); }
    // This rank's number, the number of ranks in the block, and the threads that each may use.
    int rank() const { return detail::checked(seamline_rank(handle_)); }
    int size() const { return detail::checked(seamline_size(handle_)); }
    int threads() const { return detail::checked(seamline_threads(handle_)); }

#ifdef MPI_VERSION
    // The block's ranks, for the solver to use in place of MPI_COMM_WORLD.
    MPI_Comm comm() const { return detail::checked(seamline_comm(handle_)); }
#endif

    // One parameter as double, int, int64_t, bool or std::string, or as a std::vector of those.
    // A call in the time loop sees steered values.
    template <class T>
    T param(const std::string &name) const {
        if constexpr (detail::is_vector<T>) {
            using Calls = detail::Param<typename T::value_type>;
            auto count = detail::fetch<std::int64_t>(seamline_param_length, handle_, name.c_str());
            std::vector<typename Calls::Raw> raw(count);
            detail::check(Calls::list(handle_, name.c_str(), count, raw.data()));
            return T(raw.begin(), raw.end());
        } else {
            using Calls = detail::Param<T>;
            return detail::fetch<typename Calls::Raw>(Calls::one, handle_, name.c_str());
        }
    }

    // One parameter, or `fallback` if the case lacks it.
    template <class T>
    T param_or(const std::string &name, T fallback) const {
        const bool is_given = detail::checked(seamline_has_param(handle_, name.c_str()));
        return is_given ? param<T>(name) : fallback;
    }

    // The names of all parameters.
    auto params() const {
        const std::int64_t count = detail::checked(seamline_param_count(handle_));
        return detail::Lazy(count, [block = handle_](std::int64_t number) -> std::string {
            return detail::checked(seamline_param_name(block, number));
        });
    }

    // A grid of one zone with `shape` cells on 1 to 3 axes, numbered from 0.
    GridBuilder grid(const std::vector<int> &shape) const {
        return {shape.size(), [block = handle_, shape](auto options, auto grid) {
                    const int dim = static_cast<int>(shape.size());
                    return seamline_grid_of_shape(block, dim, shape.data(), options, grid);
                }};
    }

    // A grid of zones with any bounds, on `dim` axes.
    GridBuilder grid_of_zones(int dim, const std::vector<Zone> &zones) const {
        std::vector<seamline_zone> raw(zones.size());
        for (std::size_t n = 0; n < zones.size(); ++n) {
            raw[n].cells = zones[n].cells.raw();
            std::copy_n(zones[n].periodic.begin(), 3, raw[n].periodic);
            std::copy_n(zones[n].lower.begin(), 3, raw[n].lower);
            std::copy_n(zones[n].upper.begin(), 3, raw[n].upper);
        }
        return {static_cast<std::size_t>(dim), [block = handle_, dim, raw](auto options, auto grid) {
                    const auto count = static_cast<std::int64_t>(raw.size());
                    return seamline_grid_of_zones(block, dim, count, raw.data(), options, grid);
                }};
    }

    // A body-fitted grid, from the node coordinates of each zone. Every rank gives all zones.
    GridBuilder grid_of_nodes(std::vector<Nodes> zones) const {
        const Index first = zones.empty() ? Index{} : zones[0].shape;
        const std::size_t dim = first[2] > 1 ? 3 : first[1] > 1 ? 2 : 1;
        return {dim, [block = handle_, zones = std::move(zones)](auto options, auto grid) {
                    std::vector<seamline_nodes> raw;
                    for (const auto &[shape, xyz] : zones) {
                        if (xyz.empty() || 1.0 * shape[0] * shape[1] * shape[2] != xyz.size()) {
                            detail::refuse("the " + std::to_string(xyz.size()) + " nodes of zone " +
                                           std::to_string(raw.size()) + " do not fit its shape");
                        }
                        raw.push_back({{shape[0], shape[1], shape[2]}, xyz[0].data()});
                    }
                    const auto count = static_cast<std::int64_t>(raw.size());
                    return seamline_grid_of_nodes(block, count, raw.data(), options, grid);
                }};
    }

    // This rank's points, which may be none, in the order of the solver's arrays.
    PointsBuilder points(std::vector<std::int64_t> ids) const { return {handle_, std::move(ids)}; }

    // Gives new positions to this rank's points, or to all nodes of a body-fitted grid, zone after
    // zone. A link takes them after `replan`.
    void move_to(const Grid &grid, const std::vector<Position> &positions) const {
        const auto count = static_cast<std::int64_t>(positions.size());
        detail::check(seamline_move_to(handle_, grid.handle(), count, detail::flat(positions)));
    }

    // A hierarchy whose level 0 starts as `base`. It may have one more level for each `refine`.
    HierarchyBuilder hierarchy(const Grid &base) const { return {handle_, base}; }

    // A register for the fluxes of `field`, which lies in the cells of a hierarchy. Collective.
    FluxRegister flux_register(const std::string &name, const AnyField &field) const {
        return FluxRegister(detail::fetch<seamline_flux_register>(seamline_make_flux_register, handle_,
                                                                  name.c_str(), field.handle()));
    }

    // A set of particles on a grid or a hierarchy, each with an id and a position.
    ParticlesBuilder particles(const std::string &name, const Grid &grid) const {
        return {handle_, name, grid};
    }

    // Containers of the solver's own, one on each patch of a grid or a hierarchy.
    ContainersBuilder containers(const std::string &name, const Grid &grid) {
        return {handle_, name, grid, functions_};
    }

    // A field over a grid or points, by default of one value for each cell.
    FieldBuilder field(const std::string &name, const Grid &grid) const {
        return {handle_, name, grid};
    }

    // A global value, of which every rank has a copy. Links read the first rank's and write all.
    FieldBuilder global(const std::string &name) const { return {handle_, name, std::nullopt}; }

    // The fields that declared this group before the start, in order of name.
    std::vector<AnyField> group(const std::string &name) const {
        std::vector<AnyField> fields;
        const std::int64_t count = detail::checked(seamline_group_size(handle_, name.c_str()));
        for (std::int64_t n = 0; n < count; ++n) {
            fields.emplace_back(
                detail::fetch<seamline_field>(seamline_group_field, handle_, name.c_str(), n));
        }
        return fields;
    }

    // Chooses where Seamline allocates the fields over grids and points that are declared from here
    // on, unless they say otherwise.
    void allocate_on(Side side) const {
        detail::check(seamline_allocate_on(handle_, static_cast<int>(side)));
    }

    // Names the cudaStream_t on which the solver uses its fields, for Seamline to work on too. It
    // stays valid until it is replaced or the block finishes.
    void set_stream(void *stream) const { detail::check(seamline_set_stream(handle_, stream)); }
    // Waits for the work that Seamline has queued on the GPU.
    void gpu_wait() const { detail::check(seamline_gpu_wait(handle_)); }
    // Seamline's launches and copies of fields so far.
    seamline_counts gpu_counts() const {
        return detail::fetch<seamline_counts>(seamline_gpu_counts, handle_);
    }

    // Runs `body` on the GPU once for each item of the first field on all ranks, and gives the sums,
    // minima and maxima that it adds to, in the order of the arguments. Collective.
    std::vector<double> reduce(const Cuda &body, const std::vector<Argument> &arguments) const {
        std::vector<double> results(std::count_if(arguments.begin(), arguments.end(),
                                                  [](auto &one) { return one.is_reduction(); }));
        const auto call = [&](auto... kernel) {
            const auto count = static_cast<std::int64_t>(results.size());
            return seamline_reduce(handle_, kernel..., count, results.data());
        };
        detail::with_kernel(call, body, arguments);
        return results;
    }

    // Registers the function behind `map = { custom = name }`. It takes a Site and returns a Donor
    // or a std::optional of one. What it throws fails the run.
    template <class Function>
    void map(const std::string &name, Function function) {
        detail::check(seamline_map(handle_, name.c_str(), detail::call_map<Function>,
                                   keep(std::move(function))));
    }

    // The same from a table of targets and sources. Each rank gives any share of it.
    void map_table(const std::string &name, const std::vector<std::pair<Site, Donor>> &rows) {
        std::vector<seamline_site> sites;
        std::vector<seamline_donor> donors;
        for (const auto &[site, donor] : rows) {
            sites.push_back(detail::raw_site(site));
            donors.push_back(detail::raw_donor(donor));
        }
        const auto count = static_cast<std::int64_t>(rows.size());
        detail::check(seamline_map_table(handle_, name.c_str(), count, sites.data(), donors.data()));
    }

    // The same from weighted rows: each entry adds its weight times its source to its target. An item
    // is a point's id, or a grid's nth item from 0, with i running fastest, zone by zone.
    void map_rows(const std::string &name, const std::vector<std::int64_t> &targets,
                  const std::vector<std::int64_t> &sources, const std::vector<double> &weights) const {
        if (sources.size() != targets.size() || weights.size() != targets.size()) {
            detail::refuse("map \"" + name + "\" has " + std::to_string(targets.size()) +
                           " targets, " + std::to_string(sources.size()) + " sources and " +
                           std::to_string(weights.size()) + " weights");
        }
        const auto count = static_cast<std::int64_t>(targets.size());
        detail::check(seamline_map_rows(handle_, name.c_str(), count, targets.data(), sources.data(),
                                        weights.data()));
    }

    // Has the link of this name take new positions, masks, areas or rows at its next exchange. One
    // call on any rank of either block is enough.
    void replan(const std::string &link) const {
        detail::check(seamline_replan(handle_, link.c_str()));
    }

    // Registers the function behind `transfer = { custom = name }`, in the target's block. It takes
    // a View<const Source> and a View<Target> of one box. What it throws fails the run.
    template <class Source, class Target, class Function>
    void transfer(const std::string &name, Function function) {
        detail::check(seamline_transfer(handle_, name.c_str(), type_of<Source>(), type_of<Target>(),
                                        detail::call_transfer<Source, Target, Function>,
                                        keep(std::move(function))));
    }

    // Promises, before the start, that the solver can compute a window again, as [[iterate]] needs.
    void repeatable() const { detail::check(seamline_repeatable(handle_)); }

    // Steps of `dt`, or of one window each, to the end of the run. Collective.
    Steps steps(std::optional<double> dt = std::nullopt) const { return {handle_, dt}; }

    // The calls beneath `steps`, for a solver with its own time loop. `start` and `advance` are
    // collective.
    void start() const { detail::check(seamline_start(handle_)); }
    bool running() const { return detail::checked(seamline_running(handle_)); }
    double max_dt() const { return detail::checked(seamline_max_dt(handle_)); }
    void advance(double dt) const { detail::check(seamline_advance(handle_, dt)); }

    // The simulated time, and the window that is being computed, counted from 1.
    double time() const { return detail::checked(seamline_time(handle_)); }
    std::int64_t window() const { return detail::checked(seamline_window(handle_)); }
    // Which try at this window is being computed, counted from 1.
    int iteration() const { return detail::checked(seamline_iteration(handle_)); }
    // Sets the targets of `time = "linear"` links to their values at a time in this window.
    void read_at(double t) const { detail::check(seamline_read_at(handle_, t)); }

    // Publishes a number for those who watch the run. Only the first rank's calls count.
    void report(const std::string &name, double value) const {
        detail::check(seamline_report(handle_, name.c_str(), value));
    }

    // Fires the manual links of this name, at once or in two halves. Collective.
    void exchange(const std::string &name) const {
        detail::check(seamline_exchange(handle_, name.c_str()));
    }
    void start_exchange(const std::string &name) const {
        detail::check(seamline_start_exchange(handle_, name.c_str()));
    }
    void finish_exchange(const std::string &name) const {
        detail::check(seamline_finish_exchange(handle_, name.c_str()));
    }

    // What each link brings to this rank in one exchange, and by which route.
    auto traffic() const {
        const std::int64_t count = detail::checked(seamline_traffic_count(handle_));
        return detail::Lazy(count, [block = handle_](std::int64_t number) {
            return detail::fetch<seamline_traffic>(seamline_traffic_entry, block, number);
        });
    }

private:
    template <class Function>
    void *keep(Function function) {
        return functions_.emplace_back(std::make_shared<Function>(std::move(function))).get();
    }

    seamline_block handle_;
    std::vector<std::shared_ptr<void>> functions_;
    int exceptions_ = std::uncaught_exceptions();
    bool has_failed_ = false;
};

// Whether this process can use a GPU.
inline bool has_gpu() { return detail::checked(seamline_has_gpu()); }

// Joins the job that this program was started in. It initialises MPI unless the solver has.
[[nodiscard]] inline Block join() { return Block(detail::fetch<seamline_block>(seamline_join)); }

#ifdef MPI_VERSION
// The same, for a solver that has already split off the communicator of its own ranks.
[[nodiscard]] inline Block join_with(MPI_Comm comm) {
    return Block(detail::fetch<seamline_block>(seamline_join_with, comm));
}
#endif

// Joins, calls `solver(block)`, finishes, and returns the exit status for `main`. The message of
// any exception becomes the reason that the run gives for its failure.
template <class Solver>
int run(Solver &&solver) {
    std::optional<Block> block;
    const seamline_status status = detail::guarded([&] {
        solver(block.emplace(join()));
        if (!detail::has_finished) block->finish();
    });
    if (status == SEAMLINE_OK) return 0;
    const std::string message = seamline_last_error();
    std::fprintf(stderr, "error: %s\n", message.c_str());
    if (block && !detail::has_finished) block->fail(message);
    return 1;
}

}  // namespace seamline
