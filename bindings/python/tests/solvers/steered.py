"""A block with a field of every kind, whose values say where they lie. Only `heat` changes: in
each window it is mixed with its neighbours, and gains `rate`."""

import hashlib
import time

import numpy as np
from checks import label

import seamline
from seamline import Zone

with seamline.join() as block:
    box = block.grid(zones=[Zone((-3, -2, -1), (4, 3, 2))], max_patch=3)
    pair = block.grid(zones=[Zone((0, 0), (4, 2)), Zone((-2, 1), (1, 6))], max_patch=2)
    fields = [
        block.field("cells", box, ghosts=2, units="Pa"),
        block.field("nodes", box, centring="nodes", dtype="f32"),
        block.field("faces", box, centring="faces"),
        block.field("tensor", box, shape=(2, 3), dtype="i32"),
        block.field("zoned", pair, ghosts=1),
        block.field("zoned_faces", pair, centring="faces"),
        block.field("big", block.grid(shape=(97, 90, 64))),
    ]
    for field in fields:
        for patch in field.patches():
            values = label(patch, patch.zone)
            is_tensor = field.name == "tensor"
            patch.valid = values[..., None, None] * [[1, 2, 3], [4, 5, 6]] if is_tensor else values
    block.field("fixed", box, read_only=True)
    block.field("level", dtype="i64").array = 7

    # Out of order, and every rank holds the first two.
    ids = np.random.default_rng(1).permutation(np.arange(-3, 20)) * 10**10
    mine = np.concatenate([ids[2 + block.rank :: block.size], ids[:2]])
    wind = np.add.outer(mine / 10**10, [0, 0.25, 0.5])
    block.field("wind", block.points(ids=mine), data=wind, components=3)

    ring = block.grid(shape=12, periodic=[True], max_patch=2)
    heat = block.field("heat", ring, ghosts=1)
    block.field("copy", ring)

    for step in block.steps():
        rate = block.params["rate"]
        heat.fill_ghosts()
        for patch in heat.patches():
            patch.valid = 0.7 * patch.valid + 0.3 * patch.array[:-2] + rate
        block.report("rate", rate)
        block.report("others", len(block.params["word"]) + sum(block.params["list"]))
        if block.params["fails"]:
            raise ValueError("told to fail")
        time.sleep(block.params["nap"])

    for patch in heat.patches():
        digest = hashlib.sha256(patch.valid.tobytes()).hexdigest()
        print(f"{block.name} ends at {block.time} with {patch.lo}: {digest}")

print("last rate", block.params["rate"])
