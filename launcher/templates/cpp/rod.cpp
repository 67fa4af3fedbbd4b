// One half of a rod whose ends are held at two temperatures. It settles on a straight line.

#include <cstdio>
#include <seamline.hpp>

constexpr int cells = 10;
constexpr double dx = 0.5 / cells;

// A link fills the ghost at the cut.
static void conduct(seamline::View<double> u, int first, double held, double dt) {
    const int lo = u.valid().lo[0], hi = u.valid().hi[0];
    if (first + lo == 0) u(lo - 1) = 2 * held - u(lo);
    if (first + hi == 2 * cells - 1) u(hi + 1) = 2 * held - u(hi);
    double left = u(lo - 1);
    for (int i = lo; i <= hi; ++i) {
        const double old = u(i);
        u(i) += dt / (dx * dx) * (left - 2 * old + u(i + 1));
        left = old;
    }
}

int main() {
    return seamline::run([](seamline::Block &block) {
        const int first = block.param<int>("first");
        const auto grid = block.grid({cells}).build();
        const auto u = block.field("temperature", grid).ghosts(1).units("degC").allocate<double>();

        for (const auto step : block.steps()) {
            // Read in every step, so that it can be steered.
            const double held = block.param<double>("held");
            u.fill_ghosts();
            for (const auto patch : u.write()) conduct(patch, first, held, step.dt);
            block.report("mean", u.sum() / cells);
        }

        const double mean = u.sum() / cells;
        if (block.rank() == 0) std::printf("mean temperature %.3f\n", mean);
    });
}
