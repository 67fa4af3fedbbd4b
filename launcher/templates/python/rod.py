"""One half of a rod whose ends are held at two temperatures. It settles on a straight line."""

import seamline

CELLS = 10
DX = 0.5 / CELLS

with seamline.join() as block:
    first = block.params["first"]
    grid = block.grid(shape=(CELLS,))
    temperature = block.field("temperature", grid, ghosts=1, units="degC")

    for step in block.steps():
        held = block.params["held"]  # read in every step, so that it can be steered
        temperature.fill_ghosts()
        for patch in temperature.patches():
            u = patch.array
            if first + patch.lo[0] == 0:
                u[0] = 2 * held - u[1]
            if first + patch.hi[0] == 2 * CELLS - 1:
                u[-1] = 2 * held - u[-2]
            u[1:-1] += step.dt / DX**2 * (u[:-2] - 2 * u[1:-1] + u[2:])
        block.report("mean", temperature.sum() / CELLS)

    mean = temperature.sum() / CELLS
    if block.rank == 0:
        print(f"mean temperature {mean:.3f}")
