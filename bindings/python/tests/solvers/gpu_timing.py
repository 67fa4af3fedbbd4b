"""Times 256³ values from patches of 32 in block `a` to patches of 64 in `b`, and one small launch.
As in `benches/src/gpu.rs`, both blocks use the GPU between exchanges, and that is not timed."""

from statistics import median
from time import perf_counter

import cupy
from mpi4py import MPI

import seamline

VALUE = "(i + 7 * j + 61 * k + round)"
wait, world = cupy.cuda.runtime.deviceSynchronize, MPI.COMM_WORLD

with seamline.join() as block:
    block.allocate_on("cuda")
    sends, way = block.name == "a", block.params["way"]
    u = block.field("u", block.grid((256, 256, 256), max_patch=32 if sends else 64))
    small = block.field("small", block.grid((8, 8, 8)))
    if way != "unviewed":
        u.patches(), small.patches()
    if way == "named":
        block.set_stream(cupy.cuda.Stream(non_blocking=True))
    block.start()

    def use_gpu():
        if sends:
            block.parallel_for(f"u(i, j, k) = {VALUE};", write=u, values={"round": block.window})
        elif block.window > 1:
            body, values = f"wrong.add(u(i, j, k) != {VALUE});", {"round": block.window - 1}
            assert block.reduce(body, read=u, sum="wrong", values=values) == {"wrong": 0}

    exchanges = {"a": [], "b": []}
    while block.running():
        # The process that copies pays for a context switch, unless it had the GPU last.
        for last in "ab" if block.window % 2 else "ba":
            if block.name == last:
                use_gpu()
                wait()
            world.Barrier()
        start = perf_counter()
        block.advance(1)
        wait()
        exchanges[last].append(world.allreduce(perf_counter() - start, MPI.MAX))

    launches = []
    for _ in range(0 if sends else 15):
        start = perf_counter()
        for _ in range(100):
            block.parallel_for("small(i, j, k) += x;", write=small, values={"x": 1.0})
        wait()
        launches.append((perf_counter() - start) / 100)
    if not sends:
        assert small.min() == 1500
        a, b, launch = (f"{1e6 * median(times):.1f}" for times in (*exchanges.values(), launches))
        print(f"timed {way}: exchange {a} µs after a and {b} µs after b, launch {launch} µs")
