// A block in C++ that makes the mistakes of the scene named by its argument.

#include <seamline.hpp>
#include <thread>

#include "refusals.h"

using namespace seamline;

static std::string scene;

static void refusals(Block &block, const Grid &grid, const Field<double> &u) {
    std::vector<double> short_one(3), empty;
    double data[8];
    const auto w = [&] { return block.field("w", grid); };
    REFUSED(ERROR, "has 3 values", w().wrap(short_one));
    REFUSED(ERROR, "no f64 can be", w().wrap(empty));
    REFUSED(ERROR, "no f64 can be", w().wrap(static_cast<double *>(nullptr)));
    REFUSED(ERROR, "has shape [8]", w().wrap(Array(data).shape({8})));
    REFUSED(BAD_ARGUMENT, "strides has 2 entries", Array(data).shape({4}).strides({1, 4}));
    REFUSED(BAD_ARGUMENT, "axis of 0", w().components(0));
    REFUSED(BAD_ARGUMENT, "takes up to 3", w().shape({1, 1, 1, 1}));
    REFUSED(BAD_ARGUMENT, "periodic has 1 entries", block.grid({4, 4}).periodic({true}));
    REFUSED(BAD_ARGUMENT, "`dim` is 4", block.grid({1, 1, 1, 1}).max_patch(1).build());
    REFUSED(BAD_ARGUMENT, "do not fit", block.grid_of_nodes({{{9, 9, 9}, {{0, 0, 0}}}}).build());
    REFUSED(BAD_ARGUMENT, "0 positions", block.points({1, 2}).coords({}));
    REFUSED(BAD_ARGUMENT, "another type", u.typed<float>());
    REFUSED(BAD_ARGUMENT, "outside the view's 0 to 3", u.read_whole().at({4}));
    REFUSED(BAD_ARGUMENT, "outside the view's 0 to 0", u.read_whole().at({0}, 1));
    REFUSED(ERROR, "read-only", u.read_only().write()[0]);
    REFUSED(ERROR, "none numbered 1", u.read()[1]);
    REFUSED(ERROR, "params.word", block.param_or("word", 1));
    REFUSED(BAD_HANDLE, "never set", Field<double>().sum());
    REFUSED(BAD_HANDLE, "never set", block.field("w", Grid()).allocate<double>());
    std::thread([&] { REFUSED(BAD_HANDLE, "thread that joined", block.finish()); }).join();
    const auto calls_back = [&](const Patch &) { return block.time(); };
    REFUSED(IN_CALLBACK, "cannot call back", block.grid({4}).weights(calls_back).build());
}

static void solve(Block &block) {
    const auto grid = block.grid({4}).build();
    const auto u = block.field("u", grid).allocate<double>();
    block.field("v", grid).allocate<double>();
    block.map("map", [&](Site site) {
        if (scene == "map") throw std::logic_error("thrown in the map");
        REFUSED(IN_CALLBACK, "cannot call back", block.advance(1));
        return Donor{site.index};
    });
    block.transfer<double, double>("transfer", [](auto, auto) {
        if (scene == "transfer") throw 42;
    });
    if (scene == "refusals") refusals(block, grid, u);

    for ([[maybe_unused]] const auto step : block.steps()) {
        if (scene == "swallowed") block.param<int>("missing");
        if (scene != "refusals") throw std::runtime_error("thrown in the loop");
    }
    block.finish();
    REFUSED(BAD_HANDLE, "has finished", u.sum());
    REFUSED(BAD_HANDLE, "has finished", block.name());
    printf("all refused\n");
}

static void join_and_solve() {
    auto block = join();
    solve(block);
}

int main(int argc, char **argv) {
    scene = argv[argc - 1];
    if (scene == "uncaught") return join_and_solve(), 0;
    if (scene != "caught" && scene != "swallowed") return run(solve);
    try {
        join_and_solve();
    } catch (const std::exception &error) {
        if (scene == "caught") fprintf(stderr, "%s\n", error.what());
        // Only the block's destructor can now end the job.
        std::this_thread::sleep_for(std::chrono::minutes(1));
    }
}
