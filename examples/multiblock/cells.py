"""The geometry of a zone's cells, from its nodes. It is the same for surfaces and for volumes."""

from collections.abc import Iterator, Sequence

import numpy as np
from grids import Array


class Cells:
    """The centre, the volume and the faces of each cell."""

    def __init__(self, nodes: Array) -> None:
        axes = range(nodes.ndim - 1)
        self.centre = _between(nodes, axes)
        self.volume = _measure(nodes, axes)
        # The low and then the high face on each axis, as `neighbours` has them.
        faces = [_measure(nodes, [other for other in axes if other != axis]) for axis in axes]
        self.areas = [np.delete(faces[axis], end, axis) for axis in axes for end in (-1, 0)]
        self.least_width = float(np.min(self.volume / np.max(self.areas, axis=0)))


def neighbours(dim: int) -> Iterator[tuple[slice, ...]]:
    """For each face of a cell, the cells behind it, in an array with one layer of ghosts."""
    for axis in range(dim):
        for side in (slice(None, -2), slice(2, None)):
            yield tuple(side if other == axis else slice(1, -1) for other in range(dim))


def _between(values: Array, axes: Sequence[int]) -> Array:
    for axis in axes:
        values = (np.delete(values, -1, axis) + np.delete(values, 0, axis)) / 2
    return values


def _measure(nodes: Array, axes: Sequence[int]) -> Array:
    """The length, area or volume that neighbouring nodes span along `axes`."""
    if not axes:
        return np.ones(nodes.shape[:-1])
    edges = [_between(np.diff(nodes, axis=a), [b for b in axes if b != a]) for a in axes]
    frame = np.stack(edges, axis=-2)
    return np.asarray(np.sqrt(np.linalg.det(frame @ frame.swapaxes(-1, -2))))
