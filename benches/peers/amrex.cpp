// Times AMReX on one rank and one thread, on the workloads that Seamline is compared with.
// One process runs one workload, checks its result, and prints the median in seconds.

#include "amrex.hpp"

#include <AMReX_MultiFab.H>
#include <AMReX_NonLocalBC.H>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using namespace amrex;
using NonLocalBC::MultiBlockIndexMapping;

namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* usage =
    "usage: amrex turn NX NY NZ SOURCE_PATCH TARGET_PATCH AXES COMPONENTS   (AXES as in -k,i,j)\n"
    "       amrex ghosts NX NY NZ PATCH GHOSTS COMPONENTS\n"
    "       amrex plan PATCHES_PER_AXIS";

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

// The median time of `timed` over about a second of rounds. `before` and `after` get the number
// of the round, and are not timed.
double median(auto before, auto timed, auto after) {
    constexpr int warm_up = 2;
    constexpr std::size_t least_rounds = 7;
    int round = 0;
    auto once = [&] {
        before(round);
        const auto start = Clock::now();
        timed();
        const double taken = seconds_since(start);
        after(round++);
        return taken;
    };
    while (round < warm_up) once();
    std::vector<double> times;
    const auto start = Clock::now();
    while (times.size() < least_rounds || seconds_since(start) < 1.0) times.push_back(once());
    std::ranges::sort(times);
    return times[times.size() / 2];
}

// A value that differs between any two cells, components and rounds.
struct Pattern {
    IntVect extents;
    int components;
    int round;

    double operator()(Dim3 cell, int component) const {
        const double layer = double(round) * components + component;
        return ((layer * extents[2] + cell.z) * extents[1] + cell.y) * extents[0] + cell.x;
    }
};

void write(MultiFab& field, Pattern pattern) {
    for (MFIter patch(field); patch.isValid(); ++patch) {
        const auto values = field.array(patch);
        LoopConcurrentOnCpu(patch.validbox(), field.nComp(), [=](int i, int j, int k, int n) {
            values(i, j, k, n) = pattern({i, j, k}, n);
        });
    }
}

// Reads every cell, ghosts too, and compares it with the pattern at its donor.
void check(const MultiFab& field, Pattern pattern, auto donor) {
    Long wrong = 0;
    for (MFIter patch(field); patch.isValid(); ++patch) {
        const auto values = field.const_array(patch);
        LoopOnCpu(patch.fabbox(), field.nComp(), [&](int i, int j, int k, int n) {
            wrong += values(i, j, k, n) != pattern(donor(Dim3{i, j, k}), n);
        });
    }
    if (wrong != 0) throw std::runtime_error(std::to_string(wrong) + " values are wrong");
}

Box domain(IntVect extents) { return {IntVect(0), extents - 1}; }

BoxArray patches(Box box, int patch) {
    BoxArray boxes(box);
    boxes.maxSize(patch);
    return boxes;
}

DistributionMapping one_rank(const BoxArray& boxes) {
    return DistributionMapping(Vector<int>(boxes.size(), 0));
}

MultiFab field(IntVect extents, int patch, int components, int ghosts) {
    const BoxArray boxes = patches(domain(extents), patch);
    return {boxes, one_rank(boxes), components, ghosts};
}

// Target axis n runs along the source axis named n-th in `axes`, backwards with "-".
// AMReX lists the same thing by source axis.
MultiBlockIndexMapping target_to_source(const std::string& axes, IntVect target_extents) {
    MultiBlockIndexMapping map{.permutation = IntVect(-1)};
    const std::runtime_error refusal("the axes " + axes + " must name i, j and k once each");
    std::istringstream names(axes);
    int target = 0;
    for (std::string name; std::getline(names, name, ','); ++target) {
        const bool backwards = name.starts_with('-');
        if (backwards) name.erase(0, 1);
        if (name != "i" && name != "j" && name != "k") throw refusal;
        const int source = name[0] - 'i';
        if (map.permutation[source] >= 0) throw refusal;
        map.permutation[source] = target;
        map.sign[source] = backwards ? -1 : 1;
        map.offset[source] = backwards ? target_extents[target] - 1 : 0;
    }
    if (target != 3) throw refusal;
    return map;
}

double turn(IntVect extents, int source_patch, int target_patch, const std::string& axes,
            int components) {
    const auto map = target_to_source(axes, extents);
    const IntVect source_extents = NonLocalBC::Image(map, domain(extents)).length();
    MultiFab source = field(source_extents, source_patch, components, 0);
    MultiFab target = field(extents, target_patch, components, 0);
    const NonLocalBC::MultiBlockCommMetaData plan(target, domain(extents), source, IntVect(0), map);
    return median(
        [&](int round) { write(source, {source_extents, components, round}); },
        [&] { NonLocalBC::ParallelCopy(target, source, plan, 0, 0, components, map); },
        [&](int round) { check(target, {source_extents, components, round}, map); });
}

double ghosts(IntVect extents, int patch, int width, int components) {
    if (width > extents.min()) throw std::runtime_error("the ghosts are wider than the domain");
    MultiFab values = field(extents, patch, components, width);
    const Periodicity periodic(extents);
    auto wrap = [](int i, int n) { return i < 0 ? i + n : i < n ? i : i - n; };
    auto donor = [=](Dim3 cell) {
        return Dim3{wrap(cell.x, extents[0]), wrap(cell.y, extents[1]), wrap(cell.z, extents[2])};
    };
    // The first warm-up round leaves the plan in AMReX's cache.
    return median([&](int round) { write(values, {extents, components, round}); },
                  [&] { values.FillBoundary(periodic); },
                  [&](int round) { check(values, {extents, components, round}, donor); });
}

// Times the metadata of a ParallelCopy alone, with no data allocated. A BoxArray keeps the hash
// of its boxes, so each round gets fresh ones: building the hash is part of the time, as it is
// whenever a layout is new. Making the boxes and freeing the plan are not.
double plan(int patches_per_axis) {
    constexpr int patch = 16;
    constexpr int shift = 8;
    const Box source_box = domain(IntVect(patches_per_axis * patch));
    const Box target_box = Box(source_box).shift(IntVect(shift));
    std::optional<MultiFab> source, target;
    std::optional<FabArrayBase::CPC> copies;
    auto lay_out = [](std::optional<MultiFab>& field, Box box) {
        const BoxArray boxes = patches(box, patch);
        field.emplace(boxes, one_rank(boxes), 1, 0, MFInfo().SetAlloc(false));
    };
    return median(
        [&](int) {
            lay_out(source, source_box);
            lay_out(target, target_box);
        },
        [&] { copies.emplace(*target, IntVect(0), *source, IntVect(0), Periodicity()); },
        [&](int) {
            Long cells = 0;
            for (const auto& copy : *copies->m_LocTags) cells += copy.dbox.numPts();
            if (cells != (source_box & target_box).numPts()) {
                throw std::runtime_error("the plan does not cover the overlap");
            }
            copies.reset();
        });
}

double run(const std::vector<std::string>& words) {
    auto number = [&](int position) {
        const std::string& word = words[position];
        int value = 0;
        const auto parsed = std::from_chars(word.data(), word.data() + word.size(), value);
        if (value < 1 || *parsed.ptr != '\0') {
            throw std::runtime_error(word + " is not a positive whole number\n" + usage);
        }
        return value;
    };
    auto extents = [&] { return IntVect(number(1), number(2), number(3)); };
    if (words.size() == 8 && words[0] == "turn") {
        return turn(extents(), number(4), number(5), words[6], number(7));
    }
    if (words.size() == 7 && words[0] == "ghosts") {
        return ghosts(extents(), number(4), number(5), number(6));
    }
    if (words.size() == 2 && words[0] == "plan") return plan(number(1));
    throw std::runtime_error(std::string("no such workload\n") + usage);
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    start_amrex(argv);
    int status = 0;
    try {
        std::printf("%.9f\n", run(words));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "amrex: %s\n", error.what());
        status = 1;
    }
    Finalize();
    return status;
}
