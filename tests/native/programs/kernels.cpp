// What C++ can do about GPUs without one: hear that there is none, and with NVRTC compile kernels.

#include <seamline.hpp>

#include "check.h"

using seamline::Argument;
using seamline::Side;

template <class Call>
static bool refuses(const std::string &words, Call call) {
    try {
        call();
        return false;
    } catch (const seamline::Error &error) {
        return strstr(error.what(), words.c_str());
    }
}

static std::string place(int line) { return __FILE__ "(" + std::to_string(line) + "): error"; }

static void kernels_compile(const seamline::AnyField &u) {
    seamline::check_kernel("static_assert(N == -3 && RATE == 0.5 && ON); u(i, j) = half(x);",
                           {Argument::write("u", u), Argument::value("x", 1.5),
                            Argument::option("N", -3), Argument::option("RATE", 0.5f),
                            Argument::option("ON", true),
                            Argument::prelude("double half(double x) { return RATE * x; }")});
    const std::vector arguments{Argument::read("u", u), Argument::max("high")};
    const int first = __LINE__ + 2;
    const auto in_place = [&] {
        seamline::check_kernel(R"(
            high.add(w);
        )", arguments);
    };
    CHECK(refuses(place(first + 1), in_place));
    const int line = __LINE__ + 3;
    const seamline::Cuda named = R"(
        high.add(u(i, j));
        high.add(w);
    )";
    CHECK(refuses(place(line), [&] { seamline::check_kernel(named, arguments); }));
}

int main() {
    return seamline::run([](seamline::Block &block) {
        const auto grid = block.grid({8, 4}).max_patch(8).build();
        const auto u = block.field("u", grid).on(Side::host).allocate<double>();
        u.overwrite_whole()(7, 3) = 5;
        CHECK(!seamline::has_gpu() && u.side() == Side::host && u.read(u.side())[0](7, 3) == 5);
        CHECK(refuses("field v: a GPU was asked for, but there is none",
                      [&] { block.field("v", grid).on(Side::device).allocate<float>(); }));
        CHECK(refuses("lives on the host", [&] { u.write(Side::device); }));
        if (block.param<bool>("nvrtc")) kernels_compile(u);
        for (const auto step : block.steps()) printf("checked at %g\n", step.t);
    });
}
