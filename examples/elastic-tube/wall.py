"""The wall of the tube: the area at each node follows from the pressure there."""

import numpy as np

import seamline

NODES = 101

with seamline.join() as block:
    c2 = block.params["elasticity"] * np.sqrt(np.pi) / 2
    nodes = block.points(ids=np.array_split(np.arange(NODES), block.size)[block.rank])
    pressure = block.field("pressure", nodes)
    area = block.field("area", nodes)
    area.array = 1.0

    for _ in block.steps(repeatable=True):
        area.array = (2 * c2 / (2 * c2 - pressure.array)) ** 2
