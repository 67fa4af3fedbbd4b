// Both blocks of the cases in meshes.rs: maps by position and by rows, and a window that repeats.

#include <seamline.hpp>

#include "check.h"

using seamline::Block;
using Values = std::vector<double>;

template <class Call>
bool refused(Call call, const std::string &words) {
    try {
        call();
    } catch (const seamline::Error &error) {
        return std::string(error.what()).find(words) != std::string::npos;
    }
    return false;
}

void source(Block &block) {
    const seamline::Triangle halves[] = {{1, 2, 3}, {1, 3, 4}};
    const auto square = block.points({1, 2, 3, 4})
                            .coords({{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}})
                            .triangles({halves[block.rank()]})
                            .build();
    const auto line = block.points({1, 2}).coords({{0, 0, 0}, {1, 0, 0}}).segments({{1, 2}}).build();
    Values height{1, 3, 6, 4}, force(4, 1), label{1, 2, 3, 4}, wet{1, 1, 1, 0}, heat{8, 4, 4, 2};
    Values area{0.25, 0.5, 0.75, 0.5}, along{0, 4}, cells{0, 1, 2, 3, 4, 5};
    block.field("height", square).wrap(height);
    block.field("along", line).wrap(along);
    block.field("cells", block.grid({3, 2}).build()).wrap(cells);
    block.field("force", square).extensive(seamline::Shared::add).wrap(force);
    block.field("label", square).mask(block.field("wet", square).wrap(wet)).wrap(label);
    block.field("heat", square).density().areas(block.field("area", square).wrap(area)).wrap(heat);

    const auto rod = block.grid_of_nodes({{{2, 1, 1}, {{0, 0, 0}, {1, 0, 0}}}}).build();
    block.move_to(rod, {{0, 0, 0}, {2, 3, 0}});
    CHECK(rod.node(0, {1, 0, 0}) == seamline::Position{2, 3, 0});
    CHECK(refused([&] { block.move_to(square, {}); }, "0 positions"));
    CHECK(refused([&] { block.map_rows("r", {1, 2}, {1}, {1, 1}); }, "2 targets, 1 sources"));
    for (const auto step : block.steps()) CHECK(step.iteration == 1);
}

void target(Block &block) {
    const std::size_t count = block.rank() == 0;
    const auto at = [&](double x, double y) { return std::vector(count, seamline::Position{x, y, 0}); };
    const auto point = block.points(std::vector<std::int64_t>(count, 7)).coords(at(0.25, 0.625)).build();
    double height, along, force, label, heat, picked, area = 2;
    block.field("height", point).wrap(&height);
    block.field("along", point).wrap(&along);
    block.field("force", point).extensive().wrap(&force);
    block.field("label", point).wrap(&label);
    block.field("area", point).wrap(&area);
    block.field("heat", point).density().areas("area").wrap(&heat);
    block.field("picked", point).wrap(&picked);
    count ? block.map_rows("rows", {7}, {1}, {0.5}) : block.map_rows("rows", {7}, {5}, {2});

    block.start();
    CHECK(!count || (near(height, 3.375) && near(along, 1) && near(picked, 10.5)));
    CHECK(!count || (near(force, 8) && near(label, 1) && near(heat, 4)));
    block.move_to(point, at(0.75, 0.25));
    count ? block.map_rows("rows", {}, {}, {}) : block.map_rows("rows", {7}, {2}, {1});
    block.replan("probe");
    block.replan("picks");
    block.advance(1);
    CHECK(!count || (near(height, 3.25) && near(picked, 2)));
    block.advance(1);
}

void iterate(Block &block) {
    double x = 0, y = 0, clock = 0, windows = 0, tries = 0;
    int steps = 0;
    block.global("x").wrap(&x);
    block.global("y").wrap(&y);
    block.global("clock").wrap(&clock);
    block.global("windows").wrap(&windows);
    block.global("tries").no_rollback().wrap(&tries);
    block.repeatable();
    for (const auto step : block.steps()) {
        CHECK(step.iteration == block.iteration() && windows == step.window - 1);
        CHECK(step.window > 1 || step.iteration == steps + 1);
        if (block.name() == "a") {
            x = y / 2 + step.window;
            clock = step.t + step.dt;
        } else {
            y = x / 2;
            block.read_at(step.t + 0.25);
            CHECK(near(clock, step.t + 0.25));
        }
        ++windows, ++tries, ++steps;
    }
    CHECK(near(x, 4) && near(y, 2) && windows == 3 && tries == steps && steps > 3);
}

int main(int, char **arguments) {
    return seamline::run([&](Block &block) {
        (same(arguments[1], "iterate") ? iterate : block.name() == "a" ? source : target)(block);
        puts("checked");
    });
}
