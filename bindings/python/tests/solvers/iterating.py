"""Both blocks of x = y / 2 + t and y = x / 2: `a` loops over `steps`, and `b` has its own loop."""

import numpy as np

import seamline

with seamline.join() as block:
    x, y, clock, windows = (block.field(name) for name in ("x", "y", "clock", "windows"))
    tries, iterations = block.field("tries", rollback=False), []
    assert windows.header.rollback and not tries.header.rollback

    def count():
        assert windows.array == block.window - 1
        windows.array += 1
        tries.array += 1
        iterations.append(block.iteration)

    if block.name == "a":
        for step in block.steps(repeatable=True):
            count()
            assert step.iteration == block.iteration
            clock.array = step.t + step.dt
            x.array = y.array / 2 + clock.array
    else:
        block.start(repeatable=True)
        while block.running():
            count()
            y.array = x.array / 2
            block.read_at(block.time + 0.25)
            assert np.isclose(clock.array, block.time + 0.25)
            block.advance(block.max_dt())

    assert np.allclose([x.array, y.array], [4, 2])
    assert tries.array == len(iterations) and iterations[:2] == [1, 2]
    assert iterations.count(1) == windows.array
    print(f"checked {windows.array:.0f} windows")
