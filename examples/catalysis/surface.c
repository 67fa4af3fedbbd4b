// Kinetic Monte Carlo on a lattice. An empty site takes a molecule at the rate adsorption x density,
// and an occupied one lets it go at the rate desorption.

#include <math.h>
#include <seamline.h>
#include <stdio.h>

enum { SIDE = 32 };

// Adds a number to a key and scrambles it, as SplitMix64 does.
static uint64_t mix(uint64_t key, uint64_t number) {
    uint64_t x = key + (number + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

// The state of a site after dt, event by event. Its random numbers depend on the key alone.
static int evolve(int state, const double rates[2], double dt, uint64_t key) {
    for (uint64_t event = 0; rates[state] > 0; event++, state = !state) {
        dt += log(((mix(key, event) >> 12) + 0.5) * 0x1p-52) / rates[state];
        if (dt < 0) break;
    }
    return state;
}

int main(void) {
    seamline_block block;
    seamline_grid grid;
    seamline_field density, occupied, released;
    double adsorption, desorption, adsorbed;
    int64_t seed;

    seamline_exit_on_error(1);
    seamline_join(&block);
    seamline_param_f64(block, "adsorption", &adsorption);
    seamline_param_f64(block, "desorption", &desorption);
    seamline_param_i64(block, "seed", &seed);

    // These patches cut through the cells of the gas.
    const seamline_grid_options patches = {.max_patch = {11, 11}};
    const seamline_field_options amount = {.extensive = SEAMLINE_EQUAL};
    seamline_grid_of_shape(block, 2, (int[]){SIDE, SIDE}, &patches, &grid);
    seamline_allocate(block, "density", grid, SEAMLINE_F64, NULL, &density);
    seamline_allocate(block, "occupied", grid, SEAMLINE_I32, NULL, &occupied);
    seamline_allocate(block, "released", grid, SEAMLINE_F64, &amount, &released);

    char path[4096];
    snprintf(path, sizeof path, "%s/surface.txt", seamline_output(block));
    FILE *history = seamline_rank(block) == 0 ? fopen(path, "w") : NULL;
    if (seamline_rank(block) == 0 && !history) return seamline_fail(block, "cannot write surface.txt");

    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        seamline_sum(occupied, &adsorbed);
        seamline_report(block, "coverage", adsorbed / (SIDE * SIDE));
        if (history) fprintf(history, "%.0f\n", adsorbed);

        const uint64_t key = mix(seed, step.window);
        for (int64_t patch = 0; patch < seamline_patch_count(grid); patch++) {
            seamline_view rho, state, net;
            seamline_view_patch(density, patch, SEAMLINE_F64, SEAMLINE_READ, &rho);
            seamline_view_patch(occupied, patch, SEAMLINE_I32, SEAMLINE_WRITE, &state);
            seamline_view_patch(released, patch, SEAMLINE_F64, SEAMLINE_WRITE, &net);
            for (int j = state.valid.lo[1]; j <= state.valid.hi[1]; j++) {
                for (int i = state.valid.lo[0]; i <= state.valid.hi[0]; i++) {
                    const double rates[] = {adsorption * SEAMLINE_AT(double, rho, i, j, 0, 0), desorption};
                    const int before = SEAMLINE_AT(int32_t, state, i, j, 0, 0);
                    const int after = evolve(before, rates, step.dt, mix(key, i + SIDE * j));
                    SEAMLINE_AT(int32_t, state, i, j, 0, 0) = after;
                    SEAMLINE_AT(double, net, i, j, 0, 0) = before - after;
                }
            }
        }
    }

    if (history) fclose(history);
    return seamline_finish(block);
}
