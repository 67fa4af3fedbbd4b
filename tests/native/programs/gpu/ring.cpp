// The block in C++ of case.toml. Its own arrays run backwards along i, and each rank's patches are
// windows on them.

#include <seamline.hpp>

#include "../check.h"
#include "own.h"

using seamline::Argument;
using seamline::Field;
using seamline::Side;

constexpr int ni = 24, nj = 12, count = ni * nj;

static std::vector<seamline::Array<double>> windows(const seamline::Grid &grid, double *first) {
    std::vector<seamline::Array<double>> arrays;
    for (const auto patch : grid.patches()) {
        const seamline::Index lo = patch.cells.lo;
        arrays.emplace_back(first + (ni - 1 - lo[0]) + ni * lo[1]).strides({-1, ni});
    }
    return arrays;
}

// Whether the field holds slope (i + 100 j) + offset.
static bool holds(const Field<double> &u, double slope, double offset) {
    for (const auto patch : u.read()) {
        for (const auto at : patch.valid()) {
            if (patch[at] != slope * (at[0] + 100 * at[1]) + offset) return false;
        }
    }
    return true;
}

static void solve(seamline::Block &block) {
    void *stream = own_stream();
    const auto mode = block.param<std::string>("stream");
    if (mode != "unnamed") block.set_stream(mode == "named" ? stream : own_stream());
    const auto grid = block.grid({ni, nj}).max_patch(6).build();
    const auto wrap = [&](const char *name, double *first) {
        return block.field(name, grid).on(Side::device).wrap_each(windows(grid, first));
    };
    double *now = own_memory(count), *next = own_memory(count);
    double *arrived = own_memory(count), *noted = own_memory(count);
    const auto own = wrap("own", now), back = wrap("back", arrived), seen = wrap("seen", noted);
    const auto got = block.field("got", grid).on(Side::device).allocate<double>();
    block.allocate_on(Side::device);
    const auto made = block.field("made", grid).ghosts(2).allocate<double>();
    CHECK(made.side() == Side::device && made.read(Side::device)[0].side() == Side::device);

    for (const auto patch : own.overwrite()) {
        for (const auto at : patch.valid()) patch[at] = at[0] + 100 * at[1];
    }
    CHECK(own.read(Side::device)[0].data() == windows(grid, now)[0].raw().data);
    CHECK(holds(own, 1, 0) && block.gpu_counts().uploads == 1 && block.gpu_counts().downloads == 0);

    for (const auto step : block.steps()) {
        const auto w = step.window;
        CHECK(holds(got, 1, w - 1) && holds(back, (w - 1) / 2.0, 0));
        CHECK(w == 1 || holds(seen, (w - 2) / 2.0, 0));
        seamline::parallel_for("made(i, j) = (got(i, j) - (w - 1)) * (HALVES ? half(w) : w);",
                               {Argument::write("made", made), Argument::read("got", got),
                                Argument::value("w", w), Argument::option("HALVES", true),
                                Argument::prelude("double half(double x) { return x / 2; }")});
        own.rebind(windows(grid, next));
        // The exchange must neither write back nor read own before these two are done.
        own_add(stream, arrived, noted, count, 0, w == 3 ? 200 : 0);
        own_add(stream, now, next, count, 1, 0);
        std::swap(now, next);
    }

    const auto found = block.reduce("double x = u(i, j); low.add(x), all.add(x), high.add(x);",
                                    {Argument::read("u", got), Argument::min("low"),
                                     Argument::sum("all"), Argument::max("high")});
    CHECK(found == std::vector<double>{5, count * (1128 + 5) / 2, 1128});
    block.gpu_wait();
    if (block.rank() == 0) puts("checked C++");
}

int main() { return seamline::run(solve); }
