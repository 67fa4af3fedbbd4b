"""The right answer on the ring, and a witness that holds the Python block to it at every step.
It compares on the field's own side, and fetches only the steps that it draws."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import seamline

CELLS = 64
STEPS_BETWEEN_SNAPSHOTS = 32


def exact(patch: seamline.Patch, steps: int) -> NDArray[np.float64]:
    """The letter F that the Rust block starts with, moved `steps` cells round the ring."""
    i, j = patch.indices()
    x, y = (CELLS + j - steps) % (2 * CELLS), CELLS - 1 - i
    strokes = [(22, 28, 20, 56), (28, 42, 50, 56), (28, 37, 37, 43)]
    inside = np.any([(a <= x) & (x < b) & (c <= y) & (y < d) for a, b, c, d in strokes], axis=0)
    return np.where(inside, (x + y) / 97, 0)


class Witness:
    """Follows the Python block through the run."""

    def __init__(self, block: seamline.Block, u: seamline.Field) -> None:
        self.block, self.u, self.steps = block, u, 0
        self.snapshots = np.zeros((CELLS, CELLS))

    def check_step(self, xp: Any) -> None:
        """Fails unless `u` has moved on by one cell, bit for bit."""
        self.steps += 1
        for patch in self.u.patches(intent="read"):
            if not xp.array_equal(xp.asarray(patch.valid), xp.asarray(exact(patch, self.steps))):
                raise ValueError(f"{patch} differs from the exact shift after step {self.steps}")
        if self.steps % STEPS_BETWEEN_SNAPSHOTS == 0:
            for patch in self.u.patches(device="cpu", intent="read"):
                self.snapshots[patch.indices()] += patch.valid

    def report(self) -> None:
        """Prints the verdict, and draws the snapshots with `i` to the right and `j` up."""
        block = self.block
        snapshots = block.comm.reduce(self.snapshots) if block.size > 1 else self.snapshots
        if block.rank > 0 or snapshots is None:
            return
        cells = "".join(
            f'<path d="M{i} {CELLS - 1 - j}h1v1h-1z" opacity="{snapshots[i, j]:.2f}"/>'
            for i, j in np.argwhere(snapshots)
        )
        path = block.output / "turned.svg"
        path.write_text(
            f'<svg xmlns="http://www.w3.org/2000/svg" width="256" viewBox="0 0 {CELLS} {CELLS}" '
            f'fill="#fde725"><path d="M0 0H{CELLS}V{CELLS}H0z" fill="#440154"/>{cells}</svg>\n'
        )
        print(f"steps equal to the exact shift on {self.u.device}: {self.steps}")
        if self.u.device == "cuda":
            _, uploads, downloads = block.gpu_counts()
            print(f"copies of the field: {uploads} to the GPU, {downloads} to the host")
        print(f"picture: {path}")
