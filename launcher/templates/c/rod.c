// One half of a rod whose ends are held at 0 and 100 degrees. It settles on a straight line.

#include <seamline.h>
#include <stdio.h>

enum { CELLS = 10 };
static const double dx = 0.5 / CELLS;

// The solver. u[0] and u[CELLS + 1] are ghosts, and a link fills the one at the cut.
static void conduct(double *u, int first, double dt) {
    if (first == 0) {
        u[0] = -u[1];
    } else {
        u[CELLS + 1] = 200 - u[CELLS];
    }
    double left = u[0];
    for (int i = 1; i <= CELLS; i++) {
        const double old = u[i];
        u[i] += dt / (dx * dx) * (left - 2 * old + u[i + 1]);
        left = old;
    }
}

int main(void) {
    double u[CELLS + 2] = {0}, sum;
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

    for (seamline_step step = {0}; seamline_next_window(block, &step);) conduct(u, first, step.dt);

    seamline_sum(temperature, &sum);
    if (seamline_rank(block) == 0) {
        printf("mean temperature %.3f, exactly %d\n", sum / CELLS, 25 + 5 * first);
    }
    return seamline_finish(block);
}
