// One arc of a ring, in C. In each window every cell takes the value of its left neighbour.

#include <seamline.h>
#include <stdio.h>

enum { CELLS = 8 };

int main(void) {
    double storage[CELLS + 2] = {0}, *u = storage + 1, first;
    seamline_field_options options = {.ghosts = 1};
    seamline_block block;
    seamline_grid grid;

    seamline_exit_on_error(1);
    seamline_join(&block);
    seamline_param_f64(block, "first", &first);
    seamline_param_text(block, "units", &options.units);
    for (int i = 0; i < CELLS; i++) u[i] = first + i;

    const int holds = seamline_rank(block) == 0;
    const seamline_patch all = {.cells.hi = {CELLS - 1}};
    const seamline_grid_options mine = {.patches = &all, .patch_count = holds};
    seamline_grid_of_shape(block, 1, (int[]){CELLS}, &mine, &grid);
    seamline_wrap(block, "u", grid, SEAMLINE_F64, storage, &options, NULL);

    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        for (int i = CELLS - 1; i >= 0; i--) u[i] = u[i - 1];
    }

    if (holds) {
        printf("u =");
        for (int i = 0; i < CELLS; i++) printf(" %.17g", u[i]);
        printf("\n");
    }
    return seamline_finish(block);
}
