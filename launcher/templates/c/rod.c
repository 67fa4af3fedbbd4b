// One half of a rod whose ends are held at two temperatures. It settles on a straight line.

#include <seamline.h>
#include <stdio.h>

enum { CELLS = 10 };
static const double dx = 0.5 / CELLS;

// The solver. u[0] and u[CELLS + 1] are ghosts, and a link fills the one at the cut.
static void conduct(double *u, int first, double held, double dt) {
    if (first == 0) {
        u[0] = 2 * held - u[1];
    } else {
        u[CELLS + 1] = 2 * held - u[CELLS];
    }
    double left = u[0];
    for (int i = 1; i <= CELLS; i++) {
        const double old = u[i];
        u[i] += dt / (dx * dx) * (left - 2 * old + u[i + 1]);
        left = old;
    }
}

int main(void) {
    double u[CELLS + 2] = {0}, held, sum = 0;
    int first;
    seamline_block block;
    seamline_grid grid;
    seamline_field temperature;

    seamline_exit_on_error(1);
    seamline_join(&block);
    seamline_param_int(block, "first", &first);
    seamline_grid_of_shape(block, 1, (int[]){CELLS}, NULL, &grid);
    seamline_wrap(block, "temperature", grid, SEAMLINE_F64, u,
                  &(seamline_field_options){.ghosts = 1, .units = "degC"}, &temperature);

    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        seamline_param_f64(block, "held", &held);  // read in every step, so that it can be steered
        conduct(u, first, held, step.dt);
        seamline_sum(temperature, &sum);
        seamline_report(block, "mean", sum / CELLS);
    }

    if (seamline_rank(block) == 0) printf("mean temperature %.3f\n", sum / CELLS);
    return seamline_finish(block);
}
