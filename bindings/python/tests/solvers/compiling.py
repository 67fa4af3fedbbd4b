"""Kernels compile without a GPU, and an error names the line of this file that holds it."""

import os
from pathlib import Path
from textwrap import dedent

import numpy as np
from checks import raises

import seamline
from seamline import Error

FAR = """\
    v(i, j, 0) = 1;
    v(i, j, 1) = far;
"""


def at(name):
    """How the compiler points at the one use of an undefined name."""
    lines = Path(__file__).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if f" {name};" in line)
    return f'compiling.py({number}): error: identifier "{name}" is undefined'


with seamline.join() as block:
    given, *found = os.environ["SEAMLINE_NVRTC"].split(":")
    assert given == "given" and all("nvidia" in folder for folder in found) and found
    grid = block.grid((4, 4))
    u, v = block.field("u", grid, ghosts=1), block.field("v", grid, components=2)
    block.check_kernel(
        """
        static_assert(RATE == -0.1 && ON && N == 3 && sizeof(ON) == 1 && N / 2 == 1 && HALF == 0.5);
        v(i, j, 1) = twice(old(i - 1, j)) * dt;
        """,
        overwrite=[v],
        read={"old": u},
        values={"dt": 0.5},
        options={"RATE": -0.1, "ON": np.True_, "N": np.int32(3), "HALF": np.float32(0.5)},
        prelude="double twice(double x) { return 2 * x; }",
    )
    block.check_kernel("a.add(u(i, j)), b.add(1), c.add(i);", read=u, sum=["a", "b"], max="c")

    with raises(Error, at("near")):
        block.check_kernel("v(i, j, 0) = near;", write=v)
    with raises(Error, at("far")):
        block.check_kernel(dedent(FAR), write=v)
    with raises(Error, at("formatted")):
        block.check_kernel(
            f"""
            v(i, j, 0) = {block.size};
            v(i, j, 1) = formatted;
            """,
            write=v,
        )
    with raises(Error, at("early")):
        block.check_kernel("", write=v, prelude="int one() { return early; }")
    with raises(Error, "<the string given at "):
        block.check_kernel(";dnuof ton"[::-1], write=v)
    with raises(Error, "modifiable lvalue"):
        block.check_kernel("u(i, j) = 1;", read=u)
    list(block.steps())
print("checked")
