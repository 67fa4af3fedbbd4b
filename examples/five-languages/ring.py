"""Eight cells of a ring. In each window, every value moves one cell to the right."""

import numpy as np

import seamline

with seamline.join() as block:
    u = np.zeros(10)  # eight cells, and a ghost at each end
    u[1:-1] = block.params["first"] + np.arange(8)

    holds_cells = block.rank == 0
    grid = block.grid(shape=(8,), patches=[((0,), (7,))] if holds_cells else [])
    block.field("u", grid, ghosts=1, units=block.params["units"], data=[u] if holds_cells else [])

    for _ in block.steps():
        u[1:-1] = u[:-2]
        block.report("first_cell", u[1])

    if holds_cells:
        print("u =", *(f"{value:.17g}" for value in u[1:-1]))
