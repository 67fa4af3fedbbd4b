// What the programs that time AMReX share: how it is set up, and how a time is taken and reported.
// It comes before any other header of AMReX's.
#pragma once

#include <AMReX_Config.H>
// The package is configured for a SIMD library that it does not ship. Nothing timed here uses it.
#undef AMREX_USE_SIMD

#include <AMReX.H>
#include <AMReX_ParmParse.H>

#include <malloc.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

// Starts AMReX on one thread, with all that would slow it turned off. `more` may set further parameters.
inline void start_amrex(char** argv, void (*more)() = [] {}) {
    // Keeping freed memory spares AMReX the page faults of its plans and buffers.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    omp_set_num_threads(1);
    int no_arguments = 1;
    amrex::Initialize(no_arguments, argv, false, amrex::MPI_COMM_WORLD, [=] {
        using amrex::ParmParse;
        ParmParse("amrex").add("verbose", 0);
        ParmParse("amrex").add("signal_handling", false);
        // Copies are cut into tiles to share them among threads, which only slows a single one.
        ParmParse("fabarray").addarr("comm_tile_size", std::vector<int>(3, 1 << 20));
        ParmParse("tiny_profiler").add("enabled", false);
        ParmParse("tiny_profiler").add("memprof_enabled", false);
        more();
    });
}

double timed(auto work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Prints the median for the runner to find.
inline void report(const char* name, std::vector<double> times) {
    std::ranges::sort(times);
    std::printf("result %s %e\n", name, times[times.size() / 2]);
}
