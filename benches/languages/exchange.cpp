// The Seamline side of the exchange benchmark, in C++: one f64 field from block `a` to block `b`.
// Each window rewrites the source and checks the target, and only the exchange is timed.

// MPI's own C++ bindings are obsolete, and not clean under -Wextra.
#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <mpi.h>

#include <cstdio>
#include <seamline.hpp>

namespace {

using Arrays = std::vector<std::vector<double>>;

seamline::Field<double> declare(const seamline::Block &block, int end, Arrays &arrays) {
    const int patch = block.param<std::vector<int>>("patches").at(end);
    const auto grid = block.grid(block.param<std::vector<int>>("shape")).max_patch(patch).build();
    auto field = block.field(end == 0 ? "source" : "target", grid).components(1);
    if (!block.param<std::vector<bool>>("owned").at(end)) return field.allocate<double>();
    for (const auto mine : grid.patches()) arrays.emplace_back(mine.cells.size());
    return field.wrap_each(arrays);
}

// Calls `visit` with each row: its values, their number, and what the first should be.
template <class Patches, class Visit>
void rows(const Patches &patches, int round, Visit visit) {
    for (const auto patch : patches) {
        const auto [lo, hi] = patch.valid();
        for (int k = lo[2]; k <= hi[2]; ++k) {
            for (int j = lo[1]; j <= hi[1]; ++j) {
                visit(&patch(lo[0], j, k), hi[0] - lo[0] + 1, lo[0] + 7 * j + 61 * k + round);
            }
        }
    }
}

void write(const seamline::Field<double> &source, int round) {
    rows(source.write(), round, [](double *row, int length, int first) {
        for (int i = 0; i < length; ++i) row[i] = first + i;
    });
}

void check(const seamline::Field<double> &target, int round) {
    long wrong = 0;
    rows(target.read(), round, [&](const double *row, int length, int first) {
        for (int i = 0; i < length; ++i) wrong += row[i] != first + i;
    });
    if (wrong > 0) throw std::runtime_error(std::to_string(wrong) + " values are wrong");
}

// The time from a barrier until the slower rank is done.
double time_exchange(const seamline::Block &block) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    block.advance(1.0);
    double mine = MPI_Wtime() - start, slowest;
    MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return slowest;
}

void measure(seamline::Block &block) {
    int world;
    MPI_Comm_size(MPI_COMM_WORLD, &world);
    const bool sends = block.name() == "a", receives = !sends || world == 1;
    Arrays source_arrays, target_arrays;
    seamline::Field<double> source, target;
    if (sends) source = declare(block, 0, source_arrays);
    if (receives) target = declare(block, 1, target_arrays);
    block.start();

    std::vector<double> samples;
    for (int round = 0; block.running(); ++round) {
        if (sends) write(source, round);
        samples.push_back(time_exchange(block));
        if (receives) check(target, round);
    }
    std::sort(samples.begin(), samples.end());
    if (receives) std::printf("result seamline %e\n", samples.at(samples.size() / 2));
}

}  // namespace

int main() { return seamline::run(measure); }
