"""One field from block `a` to block `b`, timed as `benches/src/exchange.rs` times it from Rust.
Each window rewrites the source and checks the target, and neither is timed."""

from time import perf_counter
from typing import Any, Literal

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import seamline


def declare(block: seamline.Block, end: int) -> seamline.Field:
    """The source, which is end 0, or the target."""
    params = block.params
    grid = block.grid(shape=params["shape"], max_patch=params["patches"][end])
    order: Literal["C", "F"] = "C" if params.get("c_order") else "F"
    data = None
    if params["owned"][end]:
        data = [np.zeros(box.shape, order=order) for box in grid.patches()]
    return block.field(("source", "target")[end], grid, data=data)


def terms(patch: seamline.Patch) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two small arrays whose sum is a patch's values. A whole one would push it out of cache."""
    i, j, k = patch.indices()
    return np.asfortranarray(i + 7.0 * j), 61.0 * k


def slowest_advance(block: seamline.Block, dt: float) -> float:
    """The time from a barrier until the slower rank is done."""
    MPI.COMM_WORLD.Barrier()
    start = perf_counter()
    block.advance(dt)
    mine = perf_counter() - start
    slowest = np.array(mine)
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, slowest, MPI.MAX)
    return float(slowest)


with seamline.join() as block:
    sends = block.name == "a"
    receives = block.name == "b" or MPI.COMM_WORLD.size == 1
    sources = [(p.array, *terms(p)) for p in declare(block, 0).patches()] if sends else []
    targets = [(p.array, *terms(p)) for p in declare(block, 1).patches()] if receives else []
    block.start()

    samples: list[float] = []
    while block.running():
        for values, ij, k in sources:
            np.add(ij, k + len(samples), out=values)
        seconds = slowest_advance(block, block.max_dt())
        for values, ij, k in targets:
            if wrong := np.count_nonzero(values != ij + (k + len(samples))):
                raise RuntimeError(f"{wrong} values are wrong")
        samples.append(seconds)

    if receives:
        print(f"result seamline {sorted(samples)[len(samples) // 2]:e}")
