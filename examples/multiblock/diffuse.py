"""Diffusion by finite volumes on this program's share of the zones of a body-fitted grid."""

import grids
import numpy as np
from cells import Cells, neighbours

import seamline

with seamline.join() as block:
    zones = grids.load(block.params.get("grid"))
    cells = [Cells(nodes) for nodes in zones]
    dt = 0.1 * min(zone.least_width for zone in cells) ** 2
    mine = range(block.params["share"], len(zones), block.params["shares"])

    # A patch as long as any zone's side makes each zone one patch.
    longest = max(max(nodes.shape) for nodes in zones)
    grid = block.grid(zones=[zones[number] for number in mine], max_patch=longest)
    u = block.field("u", grid, ghosts=1)
    centre = block.field("centre", grid, ghosts=1, components=3)
    for values, centres in zip(u.patches(), centre.patches()):
        values.valid = 1.0 if mine[values.zone] == 0 else 0.0
        centres.valid = cells[mine[values.zone]].centre

    # Links fill the ghosts from the other program's zones, and `fill_ghosts` the rest.
    for _ in block.steps():
        u.fill_ghosts()
        centre.fill_ghosts()
        for values, centres in zip(u.patches(), centre.patches()):
            zone = cells[mine[values.zone]]
            gain = np.zeros_like(values.valid)
            for beside, area in zip(neighbours(grid.dim), zone.areas):
                distance = np.linalg.norm(centres.array[beside] - centres.valid, axis=-1)
                flow = area * (values.array[beside] - values.valid) / distance
                # A ghost that nothing fills is NaN: it lies behind an insulated wall.
                gain += np.where(np.isnan(distance), 0.0, flow)
            values.valid += dt * gain / zone.volume
        block.report("hottest", u.max())

    for values in u.patches():
        number = mine[values.zone]
        np.save(block.output / f"zone-{number}.npy", values.valid)
        share = np.sum(values.valid * cells[number].volume) / np.sum(cells[0].volume)
        print(f"zone {number} holds {share:.15f} of the heat")
