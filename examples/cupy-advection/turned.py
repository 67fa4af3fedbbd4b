"""Upwind advection along `j` on the second half of the ring, in CuPy or in NumPy.
Only the choice of `device` and `xp` knows which."""

from importlib import import_module
from importlib.util import find_spec

from ring import CELLS, Witness

import seamline

with seamline.join() as block:
    device = block.params["device"]
    if device == "auto":
        device = "cuda" if seamline.has_gpu() and find_spec("cupy") else "cpu"
    block.allocate_on(device)
    xp = import_module("cupy" if device == "cuda" else "numpy")

    u = block.field("u", block.grid(shape=(CELLS, CELLS)), ghosts=1)
    arrays = [xp.asarray(patch.array) for patch in u.patches()]

    witness = Witness(block, u)
    for step in block.steps():
        u.fill_ghosts()
        for a in arrays:
            a[1:-1, 1:-1] = (1 - step.dt) * a[1:-1, 1:-1] + step.dt * a[1:-1, :-2]
        witness.check_step(xp)
    witness.report()
