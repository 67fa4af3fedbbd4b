"""Hierarchies, the fields that lie on all their levels, and flux registers."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Borrowed, Lender, Patch, View, in_place, listed
from ._device import Device
from ._field import Field, Intent, native_field
from ._grid import Box, BoxLike, Grid, box_cells
from ._values import count, counts

if TYPE_CHECKING:
    from . import _native


class Hierarchy(Grid):
    """A grid with finer levels that come and go. `Block.hierarchy` makes it.

    Its `zones` and `node` are those of level 0.
    """

    ratios: tuple[tuple[int, ...], ...]
    """For each level but the finest that it may have, the ratio to the next along each axis."""

    def __init__(self, native: _native.Hierarchy) -> None:
        super().__init__(native.grid())
        self._mesh = native
        self.ratios = tuple(tuple(ratio[: self.dim]) for ratio in native.ratios())
        self._fields: weakref.WeakSet[AllLevels] = weakref.WeakSet()

    @property
    def levels(self) -> int:
        """The number of levels that it has now, at least 1."""
        return self._mesh.levels()

    def level(self, level: int) -> Grid:
        """The grid of one level, as it stands until the next regrid."""
        return Grid(self._mesh.level(count("level", level)))

    def patches(self) -> list[Box]:
        """This rank's patches as they stand, level by level, each in its own level's indices."""
        return [box for level in range(self.levels) for box in self.level(level).patches()]

    def regrid(self, tags: Field, above: int = 0) -> None:
        """Refines each level where `tags` is not zero, and nowhere else. Collective.

        One call adds at most one level, and levels 0 to `above` stay as they are. Fields, particles
        and containers come along.
        """
        native, kept = native_field("tags", tags), count("above", above)
        self._drop_views(kept + 1)
        self._mesh.regrid(native, kept)

    def rebalance(self, costs: ArrayLike) -> None:
        """Deals each level's patches afresh, by a cost for each of `patches()`. Collective."""
        given = np.asarray(costs)
        if given.ndim != 1 or given.dtype.kind not in "iuf":
            raise TypeError("costs must be a list with one number for each of this rank's patches")
        self._drop_views(0)
        self._mesh.rebalance(given.tolist())

    def set_levels(
        self, patches: Iterable[Iterable[BoxLike]], data: Mapping[Field, object] | None = None
    ) -> None:
        """Takes over the levels of a solver with its own refinement. Collective.

        Args:
            patches: For each level from 0, a list of this rank's boxes, as `Block.grid` takes it.
            data: For each field that lives in the solver's arrays, one list of its new arrays,
                in the order of `patches`. Other fields, and particles, come along.
        """
        levels = [list(boxes) for boxes in patches]
        if any(boxes and np.ndim(boxes[0][0]) == 0 for boxes in levels):
            raise TypeError("patches needs a list of boxes for each level: [[(lo, hi), ...], ...]")
        if not (data is None or isinstance(data, Mapping)):
            raise TypeError("data is a dict with a list of arrays for each field")
        mine = [box_cells(self.dim, boxes) for boxes in levels]
        lent, borrowed = [], []
        for field, given in (data or {}).items():
            native = native_field("each key of data", field)
            arrays = in_place(field.name, listed(given), None)
            lent.append((native, field._lender.lend(field.name, arrays)))
            borrowed.append((field._lender, arrays))
        self._drop_views(0)
        self._mesh.set_levels(mine, lent)
        for lender, arrays in borrowed:
            lender.arrays = arrays

    def _drop_views(self, first_level: int) -> None:
        """Views that only the fields keep would hold every old level until the regrid is over."""
        for field in self._fields:
            del field._keys[first_level:], field._levels[first_level:]


class AllLevels(Field):
    """A field on a hierarchy, which has no values but those of its levels.

    A repeated window changes levels too, so what it keeps is compared with the library's at each use.
    """

    __slots__ = ("_keys", "_levels")

    grid: Hierarchy

    def __init__(self, native: _native.Field, grid: Hierarchy, lender: Lender) -> None:
        super().__init__(native, grid, lender)
        self._keys: list[int] = []
        self._levels: list[Field] = []
        grid._fields.add(self)

    def level(self, level: int) -> Field:
        levels, number = self._current(), count("level", level)
        return levels[number] if number < len(levels) else super().level(number)

    def patches(
        self, *, device: Device | None = None, intent: Intent | None = None
    ) -> tuple[Patch, ...]:
        patches: tuple[Patch, ...] = ()
        for level in self._current():
            patches += level.patches(device=device, intent=intent)
        return patches

    @property
    def time_stamp(self) -> float | None:
        stamps = {level.time_stamp for level in self._current()}
        return stamps.pop() if len(stamps) == 1 else None

    def mark_written(self) -> None:
        for level in self._current():
            level.mark_written()

    def _derive(self, native: _native.Field) -> Field:
        return AllLevels(native, self.grid, self._lender)

    def _make_whole(self, native: _native.Field, device: Device, lent: Borrowed) -> View:
        # The library refuses this, and says what to do instead.
        native.open(device, "read")
        return super()._make_whole(native, device, lent)

    def _current(self) -> list[Field]:
        # No other storage can have the key of one that a kept level holds.
        keys = self._native.level_keys()
        if keys != self._keys:
            kept = dict(zip(self._keys, self._levels))
            self._levels = [kept.get(key) or Field.level(self, n) for n, key in enumerate(keys)]
            self._keys = keys
        return self._levels


class FluxRegister:
    """The fluxes of one conserved field on a hierarchy. `Block.flux_register` makes it."""

    name: str
    """Its name in the case file."""

    def __init__(self, native: _native.FluxRegister, name: str) -> None:
        self._native, self.name = native, name

    def add(self, fluxes: Field, dt: float) -> None:
        """Notes a step of `dt` on one level, with that `level(n)` of a field on all faces."""
        self._native.add(native_field("fluxes", fluxes), dt)

    def reflux(self, level: int) -> None:
        """Corrects the cells of `level` that border the next, once that has caught up. Collective."""
        self._native.reflux(count("level", level))

    def __repr__(self) -> str:
        return f"<FluxRegister {self.name}>"


def hierarchy_options(
    dim: int, ratios: Sequence[int | Sequence[int]], efficiency: float | None, **sizes: int | None
) -> dict[str, Any]:
    """The options of `Block.hierarchy`. What is None keeps the library's default."""
    if not isinstance(ratios, Iterable):
        raise TypeError(f"ratios is a list with an entry for each finer level, such as [{ratios}]")
    return {
        "ratios": [counts("ratios", ratio, dim) for ratio in ratios],
        "efficiency": None if efficiency is None else float(efficiency),
        **{name: None if size is None else count(name, size) for name, size in sizes.items()},
    }
