"""The solver's own objects, one for each patch, which pack cells into bytes and unpack them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from ._grid import Box, Grid, _box, _index
from ._values import count

if TYPE_CHECKING:
    from . import _native

Bounds: TypeAlias = tuple[list[int], list[int]]


class ContainerPatch(NamedTuple):
    """The patch that a container is for."""

    cells: Box
    """Its own cells, and their zone."""
    with_ghosts: Box
    """Those and its ghosts."""
    level: int


class Arrival:
    """Where packed cells land. Round a period, across a seam or over a link their indices differ."""

    cells: Box
    """The cells to replace."""
    packed: tuple[tuple[int, ...], tuple[int, ...]]
    """The lowest and the highest of the cells that `pack` was given."""

    def __init__(self, native: _native.Arrival, dim: int, zone: int) -> None:
        self._native, self._dim = native, dim
        self.cells, packed = (_box(dim, zone, *bounds) for bounds in native.regions())
        self.packed = packed.lo, packed.hi

    def place(self, index: Sequence[int]) -> tuple[int, ...]:
        """The cell on which one of the packed cells lands."""
        return tuple(self._native.place(_index("index", index, self._dim))[: self._dim])

    @property
    def axes(self) -> tuple[str, ...]:
        """The packer's axis that each axis here runs along, such as `("-j", "i")`."""
        return tuple(self._native.axes()[: self._dim])


class Container(Protocol):
    """What a solver keeps on one patch, in any layout.

    One whose packed size for a region never changes may give it in `fixed_size(cells)`.
    """

    def pack(self, cells: Box, /) -> Any:
        """What it holds in these cells, as bytes or any other buffer."""

    def unpack(self, arrival: Arrival, data: bytes, /) -> object:
        """Replaces all that it holds in `arrival.cells` with what one call of `pack` gave."""


C = TypeVar("C", bound=Container)


class Containers(Generic[C]):
    """One container for each of this rank's patches. `Block.containers` makes them."""

    name: str
    """Their name in the case file."""
    grid: Grid
    """What they lie on."""

    def __init__(self, native: _native.Containers, name: str, grid: Grid) -> None:
        self._native, self.name, self.grid = native, name, grid

    def patches(self) -> list[tuple[ContainerPatch, C]]:
        """Each of this rank's patches as they stand and its container, level by level."""
        return [(held.patch, held.container) for held in self._native.held()]

    def fill_ghosts(self, level: int | None = None) -> None:
        """Fills ghosts from the same level, on one level or by default on all. Collective."""
        self._native.fill_ghosts(None if level is None else count("level", level))

    def __repr__(self) -> str:
        return f"<Containers {self.name}>"


class Held:
    """A container as the library calls it."""

    def __init__(
        self,
        factory: Callable[[ContainerPatch], Container],
        dim: int,
        zone: int,
        level: int,
        cells: Bounds,
        with_ghosts: Bounds,
    ) -> None:
        self._dim, self._zone = dim, zone
        self.patch = ContainerPatch(_box(dim, zone, *cells), _box(dim, zone, *with_ghosts), level)
        self.container = factory(self.patch)
        self._failure: BaseException | None = None
        if not all(callable(getattr(self.container, name, None)) for name in ("pack", "unpack")):
            kind = type(self.container).__name__
            raise TypeError(f"a container needs the methods pack and unpack, unlike a {kind}")

    def pack(self, lo: list[int], hi: list[int]) -> bytes:
        self._raise_failure()
        packed = self.container.pack(_box(self._dim, self._zone, lo, hi))
        try:
            return packed if isinstance(packed, bytes) else memoryview(packed).tobytes()
        except TypeError:
            kind = type(packed).__name__
            raise TypeError(f"pack must give bytes or another buffer, not a {kind}") from None

    def unpack(self, arrival: _native.Arrival, data: bytes) -> None:
        self._raise_failure()
        self.container.unpack(Arrival(arrival, self._dim, self._zone), data)

    def fixed_size(self, lo: list[int], hi: list[int]) -> int | None:
        ask = getattr(self.container, "fixed_size", None)
        try:
            size = None if ask is None else ask(_box(self._dim, self._zone, lo, hi))
            return None if size is None else count("fixed_size", size)
        except BaseException as failure:  # noqa: BLE001 (the library's question cannot fail)
            self._failure = failure
            return None

    def _raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure
