// Reports the parameters that it reads in each step.

#include <iostream>
#include <seamline.hpp>

int main() {
    return seamline::run([](seamline::Block &block) {
        for (const auto step : block.steps()) {
            const double seen = block.param<double>("rate") + block.param<std::string>("word").size();
            block.report("seen", seen);
            std::cout << "window " << step.window << " has " << seen << '\n';
        }
    });
}
