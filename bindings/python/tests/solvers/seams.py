"""Labels each cell of a grid file with its zone and index, and saves what the ghosts then hold."""

import sys

import numpy as np

import seamline

with seamline.join() as block:
    sys.path.append(block.params["example"])
    import grids

    zones = grids.read(block.params["grid"])
    mine = range(block.params["share"], len(zones), 2)
    grid = block.grid(zones=[zones[number] for number in mine], max_patch=3)
    label = block.field("label", grid, ghosts=1, components=1 + grid.dim)
    for patch in label.patches():
        patch.valid = np.stack(np.broadcast_arrays(mine[patch.zone], *patch.indices()), axis=-1)
    for _ in block.steps():
        label.fill_ghosts()

    rows = []
    for patch in label.patches():
        for at in np.ndindex(patch.array.shape[:-1]):
            index = np.add(at, patch.lo) - 1
            outside = (index < 0) | (index > grid.zones()[patch.zone].hi)
            if outside.sum() == 1 and not np.isnan(patch.array[at][0]):
                rows.append([mine[patch.zone], *index, *patch.array[at]])
    np.save(block.output / f"ghosts-{block.name}-{block.rank}.npy", np.array(rows, int))
