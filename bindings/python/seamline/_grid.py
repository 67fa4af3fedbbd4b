"""What fields lie on: grids and points, and the options of `Block.grid` in the library's terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._values import count, counts, integers, padded, positions

if TYPE_CHECKING:
    from . import _native


class Box(NamedTuple):
    """The cells of a zone from `lo` to `hi`, both included."""

    lo: tuple[int, ...]
    hi: tuple[int, ...]
    zone: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of cells along each axis."""
        return tuple(hi - lo + 1 for lo, hi in zip(self.lo, self.hi))


BoxLike: TypeAlias = tuple[Sequence[int], Sequence[int]] | tuple[Sequence[int], Sequence[int], int]


@dataclass(frozen=True)
class Zone:
    """An index space with the cells from `lo` to `hi`, both included, which may be negative.

    `lower` and `upper` place it in space, and `periodic` marks the axes that wrap round.
    """

    lo: Sequence[int]
    hi: Sequence[int]
    periodic: Sequence[bool] | None = None
    lower: Sequence[float] | None = None
    upper: Sequence[float] | None = None


class Grid:
    """One or more zones, cut into patches that are dealt to the ranks. `Block.grid` makes it."""

    dim: int
    """The number of axes."""

    def __init__(self, native: _native.Grid) -> None:
        self._native = native
        self.dim = native.dim()
        self._moved: list[NDArray[np.float64]] = []

    def patches(self) -> list[Box]:
        """This rank's patches, in the order in which fields hold their arrays."""
        return [_box(self.dim, *cells) for cells in self._native.patches()]

    def zones(self) -> list[Box]:
        """The cells of each zone."""
        return [_box(self.dim, *cells) for cells in self._native.zones()]

    def node(self, index: Sequence[int], zone: int = 0) -> tuple[float, ...] | None:
        """The position of a node, if the grid has coordinates. Node n is on cell n's low side."""
        at = _index("index", index, self.dim)
        xyz = self._native.node(count("zone", zone), at)
        if xyz is not None and self._moved:
            xyz = self._moved[zone][tuple(reversed(at))].tolist()
        return None if xyz is None else tuple(xyz)

    def _move(self, block: _native.Block, coords: Any) -> None:
        given = coords if isinstance(coords, (list, tuple)) else [coords]
        zones, xyz = self.zones(), []
        if len(given) != len(zones):
            raise ValueError(
                f"coords lists {len(given)} arrays of nodes, but the grid has {len(zones)} zones"
            )
        for zone, values in zip(zones, given):
            # The library sees only their number, which an array with swapped axes has too.
            shape, nodes = _nodes(f"zone {zone.zone}", values)
            due = tuple(n + 1 for n in zone.shape)
            if shape != [*due, 1, 1][:3]:
                raise ValueError(
                    f"zone {zone.zone} has {due} nodes, but was given the shape {np.shape(values)}"
                )
            xyz.append(np.frombuffer(nodes).reshape(*reversed(shape), 3))
        block.move_to(self._native, b"".join(nodes.data for nodes in xyz))
        self._moved = xyz


class Points(Grid):
    """This rank's share of some items with global ids. `Block.points` makes it."""

    ids: NDArray[np.int64]
    """The id of each point. It is read-only."""
    coords: NDArray[np.float64] | None
    """The position of each point, if those were given: read-only, of shape `(n, 3)`.
    `Block.move_to` puts a new array here."""

    def __init__(
        self,
        block: _native.Block,
        ids: ArrayLike,
        coords: ArrayLike | None,
        triangles: ArrayLike | None,
        segments: ArrayLike | None,
        nproma: int | None,
    ) -> None:
        self.ids = integers("ids", ids, np.int64)
        self.ids.flags.writeable = False
        if self.ids.ndim != 1:
            raise ValueError(f"ids has shape {self.ids.shape}, but must have one axis")
        self.coords = None if coords is None else _places(coords)
        options = {
            "ids": self.ids.tobytes(),
            "coords": None if self.coords is None else self.coords.tobytes(),
            "triangles": None if triangles is None else _elements("triangles", triangles, 3),
            "segments": None if segments is None else _elements("segments", segments, 2),
            "nproma": None if nproma is None else count("nproma", nproma),
        }
        super().__init__(block.points(options))

    def _move(self, block: _native.Block, coords: Any) -> None:
        xyz = _places(coords)
        block.move_to(self._native, xyz.tobytes())
        self.coords = xyz


def zone_options(
    shape: int | Sequence[int] | None, zones: Sequence[Zone] | Sequence[ArrayLike] | None
) -> tuple[int, dict[str, Any]]:
    """The number of axes of a grid, and the options that say what its zones are."""
    options: dict[str, Any] = {"shape": None, "zones": None, "nodes": []}
    if shape is not None and zones is None:
        cells = counts("shape", shape)
        return len(cells), options | {"shape": cells}
    if shape is not None or zones is None:
        raise TypeError("a grid takes either shape or zones")
    if not isinstance(zones, (list, tuple)) or not zones:
        raise TypeError("zones must be a list of node arrays or of Zone, with at least one")
    if isinstance(zones[0], Zone):
        dim = len(zones[0].lo)
        return dim, options | {"zones": (dim, [_zone(zone, dim) for zone in zones])}
    nodes = [_nodes(f"zone {number}", xyz) for number, xyz in enumerate(zones)]
    return sum(n > 1 for n in nodes[0][0]), options | {"nodes": nodes}


def patch_options(
    dim: int,
    max_patch: int | Sequence[int] | None,
    patches: Iterable[BoxLike] | None,
    weights: Callable[[Box], float] | None,
) -> dict[str, Any]:
    """The options that say how a grid is cut and dealt."""
    if not (weights is None or callable(weights)):
        raise TypeError("weights must be a function that gives the cost of a Box")
    return {
        "max_patch": None if max_patch is None else counts("max_patch", max_patch, dim),
        "patches": None if patches is None else box_cells(dim, patches),
        "weights": None if weights is None else lambda *cells: weights(_box(dim, *cells)),
    }


def box_cells(dim: int, boxes: Iterable[BoxLike]) -> list[_native.Cells]:
    """The solver's own patches."""

    def cells(lo: Sequence[int], hi: Sequence[int], zone: int = 0) -> _native.Cells:
        return count("zone", zone), _index("a patch's lo", lo, dim), _index("a patch's hi", hi, dim)

    return [cells(*box) for box in boxes]


def native_grid(what: str, grid: object) -> _native.Grid:
    """The library's handle on an argument that must be a grid."""
    if not isinstance(grid, Grid):
        raise TypeError(f"{what} must be a grid, not a {type(grid).__name__}")
    return grid._native


def corners(
    lower: Sequence[float] | None, upper: Sequence[float] | None
) -> tuple[list[float], list[float]] | None:
    """Both corners of a uniform zone, or neither."""
    if lower is None and upper is None:
        return None
    if lower is None or upper is None:
        raise TypeError("lower and upper come together")
    return np.atleast_1d(lower).tolist(), np.atleast_1d(upper).tolist()


def _zone(zone: object, dim: int) -> tuple[Any, ...]:
    if not isinstance(zone, Zone):
        raise TypeError("zones must all be node arrays, or all be Zone")
    periodic = [False] * dim if zone.periodic is None else map(bool, zone.periodic)
    bounds = corners(zone.lower, zone.upper)
    return (
        _index("a zone's lo", zone.lo, dim),
        _index("a zone's hi", zone.hi, dim),
        padded("periodic", periodic, dim, False),
        bounds and (padded("lower", bounds[0], dim, 0.0), padded("upper", bounds[1], dim, 0.0)),
    )


def _nodes(what: str, values: Any) -> tuple[list[int], bytes]:
    xyz = positions(what, values)
    if xyz.ndim > 4:
        raise ValueError(f"{what} has shape {np.shape(values)}, but may have three axes of nodes")
    i_fastest = xyz.transpose(*reversed(range(xyz.ndim - 1)), -1)
    return [*xyz.shape[:-1], 1, 1][:3], i_fastest.tobytes()


def _places(coords: ArrayLike) -> NDArray[np.float64]:
    given = np.asarray(coords)
    if given.ndim not in (1, 2):
        raise ValueError(f"coords has shape {given.shape}, but needs a row for each id")
    xyz = positions("coords", given[:, None] if given.ndim == 1 else given)
    xyz.flags.writeable = False
    return xyz


def _elements(what: str, values: ArrayLike, corners: int) -> bytes:
    ids = integers(what, values, np.int64)
    if ids.shape != (0,) and ids.shape[1:] != (corners,):
        raise ValueError(f"{what} has shape {ids.shape}, but needs a row of {corners} ids for each")
    return ids.tobytes()


def _index(what: str, values: Sequence[int], dim: int) -> list[int]:
    return padded(what, integers(what, values, np.int32).reshape(-1).tolist(), dim, 0)


def _box(dim: int, zone: int, lo: list[int], hi: list[int]) -> Box:
    return Box(tuple(lo[:dim]), tuple(hi[:dim]), zone)
