// The left side, x from 0 to 1: takes u at x = 1 and gives du/dx there. Ranks share out the rows.
// An implicit Euler step is a sine transform in y, and one tridiagonal solve in x for each mode.

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <seamline.hpp>

using Values = std::vector<double>;
const double pi = std::acos(-1.0);

double exact(double x, double y, double t) { return 1 + x * x + 3 * y * y + 1.2 * t; }

// Solves diagonal v[i] - v[i - 1] - v[i + 1] = b[i] in place, for i from 1 to n - 1.
void solve(double diagonal, double *b, int n) {
    Values pivot(n, diagonal);
    for (int i = 2; i < n; ++i) {
        pivot[i] -= 1 / pivot[i - 1];
        b[i] += b[i - 1] / pivot[i - 1];
    }
    b[n - 1] /= pivot[n - 1];
    for (int i = n - 2; i > 0; --i) b[i] = (b[i] + b[i + 1]) / pivot[i];
}

int main() {
    return seamline::run([](seamline::Block &block) {
        const int n = block.param<int>("cells");
        const double h = 1.0 / n;
        const auto sine = [&](int k, int j) { return std::sin(pi * k * j * h); };

        // Neighbouring ranks share a row, so that each segment of the edge lies within one rank.
        const int first = n * block.rank() / block.size();
        const int last = n * (block.rank() + 1) / block.size();
        std::vector<int64_t> ids;
        Values lengths;
        std::vector<seamline::Position> coords;
        std::vector<std::array<int64_t, 2>> segments;
        for (int j = first; j <= last; ++j) {
            ids.push_back(j);
            lengths.push_back(j == 0 || j == n ? h / 2 : h);
            coords.push_back({1, j * h, 0});
            if (j < last) segments.push_back({j, j + 1});
        }
        const auto rows = block.points(ids).coords(coords).segments(segments).build();

        // `u` is in no link. It is registered so that it rolls back when a window is repeated.
        Values values(ids.size() * (n + 1)), edge(ids.size()), slope(ids.size(), 2.0);
        const auto u = [&](int i, int j) -> double & { return values[i * ids.size() + j - first]; };
        for (int j = first; j <= last; ++j)
            for (int i = 0; i <= n; ++i) u(i, j) = exact(i * h, j * h, 0);
        block.field("u", rows).components(n + 1).wrap(values);
        block.field("edge", rows).wrap(edge);
        // As a density the slope keeps its integral, so no heat is lost between unlike spacings.
        block.field("length", rows).wrap(lengths);
        block.field("slope", rows).density().areas("length").wrap(slope);

        block.repeatable();
        for (const auto step : block.steps(0.01)) {
            const double t = step.t + step.dt, inertia = h * h / step.dt;
            Values modes(n * n);
            for (int j = std::max(first, 1); j < last; ++j) {
                for (int i = 1; i < n; ++i) {
                    double b = inertia * u(i, j) - 6.8 * h * h;
                    if (i == 1) b += exact(0, j * h, t);
                    if (i == n - 1) b += edge[j - first];
                    if (j == 1) b += exact(i * h, 0, t);
                    if (j == n - 1) b += exact(i * h, 1, t);
                    for (int k = 1; k < n; ++k) modes[k * n + i] += 2 * h * b * sine(k, j);
                }
            }
            MPI_Allreduce(MPI_IN_PLACE, modes.data(), n * n, MPI_DOUBLE, MPI_SUM, block.comm());
            for (int k = 1; k < n; ++k)
                solve(inertia + 4 - 2 * std::cos(pi * k * h), &modes[k * n], n);

            for (int j = first; j <= last; ++j) {
                for (int i = 0; i < n; ++i) {
                    double sum = 0;
                    for (int k = 1; k < n; ++k) sum += modes[k * n + i] * sine(k, j);
                    u(i, j) = i == 0 || j == 0 || j == n ? exact(i * h, j * h, t) : sum;
                }
                u(n, j) = edge[j - first];
                slope[j - first] = (3 * u(n, j) - 4 * u(n - 1, j) + u(n - 2, j)) / (2 * h);
            }
        }

        std::ofstream file(block.output() + "/left-" + std::to_string(block.rank()) + ".txt");
        double error = 0;
        for (int j = first; j <= last; ++j) {
            for (int i = 0; i <= n; ++i) {
                file << i * h << ' ' << j * h << ' ' << u(i, j) << '\n';
                error = std::max(error, std::abs(u(i, j) - exact(i * h, j * h, block.time())));
            }
        }
        MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, block.comm());
        if (block.rank() == 0) std::printf("largest error: %.2e\n", error);
    });
}
