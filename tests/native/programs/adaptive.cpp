// Block a refines the middle of the unit square by tags, and has particles there. Block b brings
// levels and arrays of its own. u = x + 2 y is linear, so every mean of it is exact.

#include <map>
#include <seamline.hpp>

#include "refusals.h"

using namespace seamline;

static double linear(int level, Index at) { return (at[0] + 0.5 + 2 * (at[1] + 0.5)) / (8 << level); }

template <class T, class Value>
static void set(const Field<T> &field, Value value) {
    for (const auto patch : field.write()) {
        for (const Index at : patch.valid()) patch[at] = value(at);
    }
}

// Each of the three ranks adds a particle of weight rank + 1 in the refined part, one to remove,
// and one to lose.
static void particles(Block &block, const Hierarchy &mesh, const Field<double> &u) {
    const auto ions = block.particles("ions", mesh).positions<float>().attribute<double>("weight")
                          .attribute<double>("vx").attribute<double>("vy").aligned({"vx", "vy"}).build();
    const std::vector<double> xy{0.375 + block.rank() / 8.0, 0.25, 0.1, 0.1, 0.5, 0.9};
    const double weights[] = {block.rank() + 1.0, 9, 9};
    REFUSED(ERROR, "weight has 2 values", ions.add({{"position", xy}, {"weight", weights, 2}}));
    ions.add({{"position", xy}, {"weight", weights}});
    ions.remove({false, true, false});
    REFUSED(ERROR, "holds f32, not f64", ions.read<double>("y"));
    for (float &y : ions.write<float>("y")) y += 0.25f;
    CHECK(ions.redistribute() == 3 && ions.lost() == 3 && ions.count() == 3);
    CHECK(ions.sum("weight") == 6 && ions.min("x") == 0.375 && ions.max("x") == 0.625);
    CHECK(ions.name() == "ions" && same(ions.columns()[3].name, "weight") && Hierarchy(ions.grid()).levels() == 2);

    ions.gather(u, "vx", Shape::cloud_in_cell);
    ions.sort();
    const auto x = ions.read<float>("x");
    const auto seen = ions.read<double>("vx");
    CHECK(near(ions.reduce(Reduction::max, [&](std::size_t row) { return seen[row] * x[row]; }), 1.625 * 0.625));
    std::size_t rows = 0;
    for (const auto &patch : ions.patches()) {
        for (; rows < patch.first + patch.count; ++rows) {
            CHECK(patch.level == 1 && patch.cells.lo[0] <= 16 * x[rows] && 16 * x[rows] <= patch.cells.hi[0]);
        }
    }
    CHECK(rows == ions.size());

    // The nearest cells hold the masses 2, 3 and 4, and move at 5 with an energy of 20 for each mass.
    const auto mass = block.field("mass", mesh).extensive().allocate<double>();
    const auto momentum = block.field("p", mesh).extensive().allocate<double>();
    const auto energy = block.field("e", mesh).extensive().allocate<double>();
    ions.deposit("weight", mass, Shape::nearest);
    ions.accumulate(std::nullopt, mass, Shape::nearest);
    for (const auto &[field, factor] : {std::pair(momentum, 5), std::pair(energy, 20)}) {
        for (int n = 0; n < mass.level(1).read().size(); ++n) {
            const auto from = mass.level(1).read()[n];
            for (const Index at : from.valid()) field.level(1).write()[n][at] = factor * from[at];
        }
    }
    const auto gas = block.particles("gas", mesh).attribute<double>("m").attribute<double>("v").build();
    CHECK(gas.sample(Sampling(mass, "m").of_mass(0.5).momentum(momentum).energy(energy).velocity({"v"}).seed(7)) == 18);
    const auto v = gas.read<double>("v");
    CHECK(near(gas.sum("v"), 18 * 5) && near(gas.reduce(Reduction::sum, [&](auto n) { return v[n] * v[n] / 4; }), 9 * 20));
}

// A number in each cell.
struct Numbers {
    std::map<Index, int> cells;

    std::size_t size(const Region &region) const { return region.size() * sizeof(int); }
    void pack(const Region &region, std::byte *bytes) const {
        for (const Index at : region) memcpy(std::exchange(bytes, bytes + sizeof(int)), &cells.at(at), sizeof(int));
    }
    void unpack(const Arrival &arrival, const std::byte *bytes, std::size_t size) {
        CHECK(size == this->size(arrival.cells()));
        for (const Index at : arrival.packed()) {
            memcpy(&cells[arrival.place(at)], std::exchange(bytes, bytes + sizeof(int)), sizeof(int));
        }
    }
};

// Each cell holds its i, and so each ghost its i within the period.
static void containers(Block &block) {
    const auto ring = block.grid({12}).periodic({true}).max_patch(3).build();
    const auto numbers = block.containers("numbers", ring).ghosts(1).fixed().build([](const ContainerPatch &patch) {
        Numbers made;
        for (const Index at : patch.cells) made.cells[at] = at[0];
        return made;
    });
    numbers.fill_ghosts();
    CHECK(std::int64_t(numbers.patches().size()) == ring.patches().size());
    for (const auto &[patch, held] : numbers.patches()) {
        for (const Index at : patch.with_ghosts) CHECK(held.cells.at(at) == (at[0] + 12) % 12);
    }
}

static void by_tags(Block &block, const Hierarchy &mesh) {
    const auto u = block.field("u", mesh).ghosts(1).allocate<double>();
    const auto old = block.field("old", mesh).ghosts(1).allocate<double>();
    const auto tags = block.field("tags", mesh).allocate<std::uint8_t>();
    const auto is_middle = [](Index at) { return at[0] >= 2 && at[0] < 6 && at[1] >= 2 && at[1] < 6; };
    const auto write = [&](int level, double scale) { set(u.level(level), [&](Index at) { return scale * linear(level, at); }); };
    write(0, 1);
    set(tags.level(0), is_middle);
    REFUSED(ERROR, "take one `level(n)`", u.read());
    mesh.regrid(tags);

    // A level outlives other handles to it and the slice that it came from, but not a regrid.
    const auto first = u.level(1), of_slice = u.read_only().level(1);
    const auto fine = mesh.level(1);
    CHECK(u.level(1).handle().id == first.handle().id && first.level_number() == 1 && !u.level_number());
    CHECK(near(first.sum(), 64 * 1.5) && near(of_slice.sum(), 64 * 1.5) && fine.info().refinement[1] == 2);
    for (int level = 0; level < 2; ++level) set(tags.level(level), [](Index) { return 0; });
    mesh.regrid_above(0, tags);
    CHECK(mesh.levels() == 1);
    REFUSED(BAD_HANDLE, "a regrid has replaced", first.read());
    REFUSED(BAD_HANDLE, "a regrid has replaced", fine.patches());
    set(tags.level(0), is_middle);
    mesh.regrid(tags);
    mesh.rebalance(std::vector<double>(mesh.info().patches_on_all_levels, 1 + 9 * block.rank()));

    // A quarter of the way from 0 to 4 u is u.
    write(0, 4);
    u.level(1).fill_ghosts_between(old, 0.25);
    for (const auto patch : u.level(1).read()) {
        for (const Index at : patch.region()) CHECK(near(patch[at], linear(1, at)));
    }
    u.average_down();
    CHECK(near(u.level(0).sum(), (48 * 4 + 16) * 1.5));
    write(0, 1);

    // A flux of 1 on the fine level alone moves dt / dx = 2 between the coarse cells beside it.
    const auto flux = block.field("flux", mesh).centring(Centring::faces).allocate<double>();
    const auto fluxes = block.flux_register("fluxes", old);
    set(flux.level(1), [](Index) { return 1; });
    fluxes.add(flux.level(1), 0.25);
    fluxes.reflux(0);
    CHECK(near(old.min(), -2) && near(old.sum(), 0));

    particles(block, mesh, u);
    for (const auto step : block.steps()) {
        for (int level = 0; level < u.levels(); ++level) write(level, step.window);
    }
}

// Each rank has half of level 0. The first has a fine patch too, which moves in each window.
static void by_own_levels(Block &block, const Hierarchy &mesh, const Grid &base) {
    const int rank = block.rank();
    std::vector<LevelPatch> patches{{0, {{0, 4 * rank}, {7, 4 * rank + 3}}}, {1, {{4, 4}, {7, 7}}}};
    static std::vector<std::vector<double>> arrays{std::vector<double>(32), std::vector<double>(16)};
    patches.resize(2 - rank);
    arrays.resize(2 - rank);
    mesh.set_levels(patches);
    const auto u = block.field("u", mesh).wrap_each(arrays);
    const auto load = block.field("load", base).allocate<double>();
    REFUSED(ERROR, "with new arrays", mesh.set_levels(patches));
    for (const auto step : block.steps()) {
        for (int level = 0; level < 2 - rank; ++level) {
            auto value = arrays[level].begin();
            for (const Index at : patches[level].cells) CHECK(near(*value++, step.window * linear(level, at)));
        }
        CHECK(near(load.sum(), 6));
        if (rank == 0) patches[1].cells.lo[0] += 2, patches[1].cells.hi[0] += 2;
        arrays = std::vector(arrays);
        mesh.set_levels(patches, {{u, arrays}});
    }
}

int main() {
    return run([](Block &block) {
        const auto base = block.grid({8, 8}).bounds({0, 0}, {1, 1}).max_patch(4).build();
        REFUSED(BAD_ARGUMENT, "no hierarchy", Hierarchy(base));
        REFUSED(BAD_ARGUMENT, "has 1 entries", block.hierarchy(base).refine_per_axis({2}));
        REFUSED(ERROR, "efficiency from 0 to 1", block.hierarchy(base).efficiency(2).build());
        const auto mesh = block.hierarchy(base).refine(2).refine_per_axis({3, 1}).max_patch(4).buffer(0).blocking(2).build();
        CHECK(mesh.max_levels() == 3 && mesh.ratio(1) == Index{3, 1, 1});
        containers(block);
        block.name() == "a" ? by_tags(block, mesh) : by_own_levels(block, mesh, base);
        puts("checked");
    });
}
