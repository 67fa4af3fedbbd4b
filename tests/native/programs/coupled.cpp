// A block in C++ with every kind of link to the Rust block of features.rs.

#include <seamline.hpp>

#include "check.h"

using namespace seamline;

constexpr int ni = 8, nj = 6, points = 11, nproma = 4;

static void check_params(const Block &block) {
    CHECK(block.param<double>("rate") == 2.5 && block.param<std::int64_t>("count") == 7);
    CHECK(block.param<bool>("on") && block.param<std::string>("word") == "héllo");
    CHECK(block.param_or("count", 1) == 7 && block.param_or("absent", 1.5) == 1.5);
    CHECK(block.param<std::vector<bool>>("flags") == std::vector{true, false});
    CHECK(block.param<std::vector<std::string>>("words").at(1) == "b");
    CHECK(block.params().size() == 7 && block.params()[0] == "count");
}

// The fields that links fill.
struct Targets {
    Field<double> kilo, mirrored, tabled, staged;
    Field<float> force;
    std::vector<std::int64_t> ids, columns;
    std::int32_t level = -1;

    explicit Targets(Block &block) {
        int weighed = 0;
        const auto grid = block.grid(block.param<std::vector<int>>("shape"))
                              .periodic({true, false})
                              .max_patch(4)
                              .weights([&](const Patch &patch) { return ++weighed, 1 + patch.cells.lo[0]; })
                              .build();
        CHECK(weighed >= 4);
        kilo = block.field("kilo", grid).ghosts(1).units("kPa").allocate<double>();
        mirrored = block.field("mirrored", grid).ghosts(1).units("Pa").allocate<double>();
        tabled = block.field("tabled", grid).units("Pa").allocate<double>();
        staged = block.field("staged", grid).units("Pa").allocate<double>();
        force = block.field("force", grid).components(3).allocate<float>();
        block.global("level").wrap(&level);

        for (int id = points - 1 - block.rank(); id >= 0; id -= block.size()) ids.push_back(id);
        columns.resize((ids.size() + nproma - 1) / nproma * nproma * 2);
        block.field("column", block.points(ids).blocked(nproma).build()).components(2).wrap(columns);

        block.map("mirror", [](Site site) -> std::optional<Donor> {
            const auto [i, j, k] = site.index;
            if (j < 0 || j >= nj) return {};
            return Donor{{ni - 1 - i, j, k}, 0, {-1, 2}};
        });
        std::vector<std::pair<Site, Donor>> rows;
        for (int n = block.rank(); n < ni * nj; n += block.size()) {
            rows.push_back({{{n % ni, n / ni}}, {{n % ni, nj - 1 - n / ni}}});
        }
        block.map_table("table", rows);
        block.transfer<double, float>("push", [area = 0.5](auto pressure, auto target) {
            for (const Index at : target.valid()) target(at, 2) = -pressure[at] * area;
        });
    }

    void verify(std::int64_t window) const {
        kilo.fill_ghosts();
        for (std::int64_t n = 0; n < kilo.read().size(); ++n) {
            const auto k = kilo.read()[n], m = mirrored.read()[n], t = tabled.read()[n];
            for (const auto [i, j, zero] : k.valid()) {
                CHECK(near(1000 * k(i - 1, j), value((i + ni - 1) % ni, j, window)));
                CHECK(m(i, j) == value(ni - 1 - i, j, window));
                CHECK(t.at({i, j}) == value(i, nj - 1 - j, window));
                CHECK(force.read()[n](i, j, zero, 2) == -0.5 * value(i, j, window));
            }
        }
        for (std::size_t n = 0; n < ids.size(); ++n) {
            CHECK(columns[(n / nproma * 2 + 1) * nproma + n % nproma] == ids[n] + 20 + 100 * window);
        }
        const double least = tabled.min(), most = tabled.max();
        CHECK(least == value(0, 0, window) && most == value(ni - 1, nj - 1, window));
        CHECK(tabled.sum() == ni * nj * (least + most) / 2 && level == window);
    }
};

// The field that is sent back. Each row is a patch, with components fastest, in two buffers.
struct Heights {
    std::vector<Patch> rows;
    double buffers[2][nj][ni][2]{};
    Field<double> state;

    explicit Heights(const Block &block) {
        for (int j = block.rank(); j < nj; j += block.size()) rows.push_back({{{0, j}, {ni - 1, j}}});
        const auto grid = block.grid({ni, nj}).patches(rows).build();
        state = block.field("state", grid).components(2).units("m").wrap_each(arrays(0));
        state.component(0, 1).named("height");
        write(0);
    }

    std::vector<Array<double>> arrays(std::int64_t window) {
        std::vector<Array<double>> all;
        for (std::size_t n = 0; n < rows.size(); ++n) {
            all.push_back(Array(buffers[window % 2][n][0]).shape({ni, 1, 2}).strides({2, 0, 1}));
        }
        return all;
    }

    void write(std::int64_t window) {
        state.rebind(arrays(window));
        for (const auto patch : state.write()) {
            for (const Index at : patch.valid()) patch(at, 1) = value(at[0], at[1], window);
        }
        if (!rows.empty()) {
            CHECK(buffers[window % 2][0][3][1] == value(3, rows[0].cells.lo[1], window));
        }
    }
};

int main() {
    auto block = join();
    check_params(block);
    Targets targets(block);
    Heights heights(block);

    int steps = 0;
    for (const auto [t, dt, window, iteration] : block.steps(0.75)) {
        CHECK(dt == (steps % 2 ? 0.25 : 0.75) && t == steps / 2 + steps % 2 * 0.75);
        if (steps++ % 2) continue;
        targets.verify(window - 1);
        if (window == 1) {
            block.exchange("stage");
        } else {
            block.start_exchange("stage");
            block.finish_exchange("stage");
        }
        CHECK(targets.staged.min() == value(0, 0, window));
        heights.write(window);
    }
    targets.verify(3);

    CHECK(steps == 6 && block.traffic()[0].bytes > 0);
    if (block.rank() == 0) printf("checked on %d\n", block.size());
}
