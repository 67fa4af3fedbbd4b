// One arc of a ring, in C++. In each window every cell takes the value of its left neighbour.

#include <cstdio>
#include <numeric>
#include <seamline.hpp>

constexpr int cells = 8;

int main() {
    return seamline::run([](seamline::Block &block) {
        std::vector<double> u(cells + 2);
        std::iota(u.begin() + 1, u.end() - 1, block.param<double>("first"));

        std::vector<seamline::Patch> mine;
        if (block.rank() == 0) mine.push_back({{{0}, {cells - 1}}});
        const auto grid = block.grid({cells}).patches(mine).build();
        block.field("u", grid).ghosts(1).units(block.param<std::string>("units")).wrap(u);

        for ([[maybe_unused]] const auto step : block.steps()) {
            std::copy_backward(u.begin(), u.end() - 2, u.end() - 1);
        }

        if (block.rank() == 0) {
            std::printf("u =");
            for (int i = 1; i <= cells; ++i) std::printf(" %.17g", u[i]);
            std::printf("\n");
        }
    });
}
