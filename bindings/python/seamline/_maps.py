"""The arguments and results of custom maps: many sites and their donors, as whole arrays.
They cross to the library as rows of five 32-bit integers, and weighted rows as three columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._values import integers

if TYPE_CHECKING:
    from . import _native


class Sites:
    """Items of a link's target. `index` has an entry for each axis: `i, j, k = sites.index`.

    Each entry, `zone` and `part` is one number or an array with one for each site.
    """

    index: NDArray[np.int64]
    """Shape `(3, n)`, with zeros on the axes that the grid lacks."""
    zone: NDArray[np.int64]
    """The zone of each site."""
    part: NDArray[np.int64]
    """In a field on all faces or edges, the axis that each site belongs to; else 0."""

    def __init__(self, index: Sequence[ArrayLike], zone: ArrayLike = 0, part: ArrayLike = 0):
        given = [*_place("sites", index, zone), integers("the part of sites", part, np.int32)]
        columns = np.array(np.broadcast_arrays(*given), dtype=np.int64).reshape(5, -1)
        self.zone, self.index, self.part = columns[0], columns[1:4], columns[4]

    def __len__(self) -> int:
        return len(self.zone)


@dataclass(frozen=True)
class Donors:
    """The sources of some sites. Each value is one for all sites, or an array with one for each."""

    index: Sequence[ArrayLike]
    """The index in the source, with an entry for each axis: `(ni - 1 - i, j)`."""
    zone: ArrayLike = 0
    """The source's zone."""
    where: ArrayLike = True
    """Which sites these are the donors of."""
    axes: Sequence[str] | None = None
    """The source axis that each target axis runs along, such as `("-j", "i")`.
    Aligned, face and edge fields need it."""


def decode_sites(rows: bytes) -> Sites:
    """The sites that the library asks about."""
    zone, i, j, k, part = np.frombuffer(rows, np.int32).reshape(-1, 5).T
    return Sites((i, j, k), zone, part)


def encode_sites(sites: Sites) -> bytes:
    """The sites of a table."""
    if not isinstance(sites, Sites):
        raise TypeError(f"a table's targets must be Sites, not {type(sites).__name__}")
    return np.column_stack([sites.zone, *sites.index, sites.part]).astype(np.int32).tobytes()


def encode_donors(donors: Donors | Sequence[Donors], count: int) -> _native.Donors:
    """The donor of each of `count` sites: that of the first entry which has one."""
    entries = donors if isinstance(donors, (list, tuple)) else [donors]
    rows, turns = np.full((count, 5), -1, np.int32), []
    axes = 3
    for entry in reversed(entries):
        if not isinstance(entry, Donors):
            raise TypeError(f"a map gives Donors or a list of them, not {type(entry).__name__}")
        where, columns = np.asarray(entry.where), _place("donors", entry.index, entry.zone)
        if where.dtype != bool:
            raise TypeError(f"the `where` of donors must be booleans, not {where.dtype}")
        for column in (where, *columns):
            if column.shape not in ((), (count,)):
                raise ValueError(f"donors of shape {column.shape} were given for {count} sites")
        if np.any(where & (columns[0] < 0)):
            raise ValueError("the zone of a donor cannot be negative: leave it out with `where`")
        axes = min(axes, len(entry.index))
        if entry.axes is not None:
            turns.append(list(entry.axes))
        turn = np.array(-1 if entry.axes is None else len(turns) - 1, np.int32)
        for target, column in zip(rows.T, (*columns, turn)):
            np.copyto(target, column, where=where)
    return rows.tobytes(), turns, axes


def encode_rows(targets: ArrayLike, sources: ArrayLike, weights: ArrayLike) -> list[bytes]:
    """The entries of weighted rows."""
    factors = np.asarray(weights)
    if factors.dtype.kind not in "iuf":
        raise TypeError(f"weights must be real numbers, not {factors.dtype}")
    columns = [
        integers("targets", targets, np.int64),
        integers("sources", sources, np.int64),
        factors.astype(np.float64),
    ]
    shapes = [column.shape for column in columns]
    if len(shapes[0]) != 1 or len(set(shapes)) != 1:
        raise ValueError(
            f"targets, sources and weights must be three lists of one length, not of shapes {shapes}"
        )
    return [column.tobytes() for column in columns]


def _place(whose: str, index: Sequence[ArrayLike], zone: ArrayLike) -> list[NDArray[np.int32]]:
    if not 1 <= len(index) <= 3:
        raise ValueError(
            f"the index of {whose} has {len(index)} entries, but needs one for each of 1 to 3 "
            "axes, such as (i, j)"
        )
    axes = [integers(f"the index of {whose}", axis, np.int32) for axis in [*index, 0, 0][:3]]
    return [integers(f"the zone of {whose}", zone, np.int32), *axes]
