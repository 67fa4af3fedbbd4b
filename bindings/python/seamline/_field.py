"""A field: its header, views of its values, and the operations that span ranks.
Views are made once and kept until the solver rebinds, so that asking for them is cheap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import DTYPES, Borrowed, Lender, Patch, View, assign, in_place, listed, view
from ._device import Device
from ._grid import Grid
from ._values import count

if TYPE_CHECKING:
    from . import _native

Intent: TypeAlias = Literal["read", "write", "overwrite"]


@dataclass(frozen=True)
class Header:
    """What a field has declared, under the names of `Block.field`, and what links it."""

    name: str
    dtype: np.dtype[Any]
    centring: str
    ghosts: tuple[int, ...]
    shape: tuple[int, ...]
    units: str | None
    positive: Literal["up", "down"] | None
    aligned: bool
    flux: bool
    extensive: Literal["equal", "add"] | None
    density: bool
    mask: str | None
    areas: str | None
    rollback: bool
    read_only: bool
    groups: tuple[str, ...]
    providers: tuple[str, ...]
    """The fields that links bring into it, as `block.field`."""
    customers: tuple[str, ...]
    """The fields that links take it to, as `block.field`."""


class Field:
    """Values over a grid, over points, or over nothing. `Block.field` makes it."""

    # So that a slip such as `field.data = x` is an error.
    __slots__ = (
        "__weakref__",
        "_gpu",
        "_lender",
        "_level",
        "_native",
        "_note_use",
        "_opened",
        "_patches",
        "_whole",
        "device",
        "grid",
        "header",
        "name",
    )

    name: str
    """Its name in the case file."""
    grid: Grid | None
    """What it lies on. A global value has none."""
    header: Header
    """All that it has declared."""
    device: Device
    """Where it lives, and where links and ghost fills work."""

    def __init__(
        self, native: _native.Field, grid: Grid | None, lender: Lender, level: int | None = None
    ) -> None:
        self._native, self._lender, self._level = native, lender, level
        header, dim = native.header(), 0 if grid is None else grid.dim
        header |= {"dtype": DTYPES[header["dtype"]], "ghosts": header["ghosts"][:dim]}
        header |= {key: tuple(value) for key, value in header.items() if isinstance(value, list)}
        self.name, self.grid, self.header = header["name"], grid, Header(**header)
        storage = native.storage()
        self._gpu = storage.gpu()
        self.device = "cuda" if self._gpu else "cpu"
        self._note_use: Callable[[], None]
        if self._gpu or level is not None:
            # This also refuses a level that a regrid has replaced.
            self._note_use = partial(native.open, self.device, self._usual_intent())
        else:
            self._note_use = _nothing if self.header.read_only else storage.mark_written
        # Each is kept with the solver's arrays that it views.
        self._whole: tuple[object, View] = (None, np.empty(0))
        self._patches: tuple[object, tuple[Patch, ...]] = (None, ())
        self._opened: dict[tuple[object, ...], tuple[object, Any]] = {}

    @property
    def array(self) -> View:
        """A view of all of this rank's values, ghosts included. Assigning copies values in.

        It is for points, a global value, or a rank with one patch. Points in blocks have the
        shape `(nproma, extra axes..., blocks)`. On the GPU it is a `DeviceArray`.
        """
        lent = self._lender.arrays
        if self._whole[0] is not lent:
            self._whole = lent, self._make_whole(self._native, self.device, lent)
        self._note_use()
        return self._whole[1]

    @array.setter
    def array(self, values: ArrayLike) -> None:
        assign(self.array, values)

    def view(self, *, device: Device | None = None, intent: Intent | None = None) -> View:
        """As `array`, on a side and for an intent, which are those of `patches`."""
        if intent == "overwrite":
            # This gives up the old values, so what can be refused is refused first.
            self._native.whole(self.device)
        return self._open(Field._make_whole, device, intent)

    def patches(
        self, *, device: Device | None = None, intent: Intent | None = None
    ) -> tuple[Patch, ...]:
        """This rank's patches. On all faces or edges, each comes once for each axis.

        On a hierarchy they are those of all levels as they stand, from the coarsest up.

        Args:
            device: The side to view, by default the field's own. A field on the GPU has a mirror
                on the host, and is copied only to a side that is stale.
            intent: "read" gives read-only views, and "write" also makes the other side stale.
                "overwrite" is for setting every value, ghosts included, and copies nothing.
                The default is "write", or "read" on a read-only handle.
        """
        if device is not None or intent is not None:
            opened: tuple[Patch, ...] = self._open(Field._make_patches, device, intent)
            return opened
        lent = self._lender.arrays
        if self._patches[0] is not lent:
            self._patches = lent, self._make_patches(self._native, self.device, lent)
        self._note_use()
        return self._patches[1]

    @property
    def time_stamp(self) -> float | None:
        """The time that the values belong to, or None if they were written in this step.

        Asking for views counts as writing, except to read or on a read-only handle.
        """
        return self._native.time_stamp()

    def mark_written(self) -> None:
        """Tells of a write through the solver's own array or a kept view, for `time_stamp`."""
        self._note_use()

    def rebind(self, data: object) -> None:
        """Follows a solver that swaps its buffers, to arrays of the same shapes and strides.

        Slices of the field follow too. Views taken before go on showing the old arrays. A field on
        a hierarchy takes one list for all its levels, and a level takes its own.
        """
        arrays = in_place(self.name, listed(data), self._gpu)
        if self._gpu and self._lender.is_read_only:
            # JAX reuses a dropped array at once, on a stream that no solver can name.
            self._gpu.wait()
        self._native.rebind(self._lender.lend(self.name, arrays))
        old, start = self._lender.arrays, self._native.arrays_below(self._level or 0)
        self._lender.arrays = old[:start] + arrays + old[start + len(arrays) :]

    def slice(self, axis: int, start: int, stop: int) -> Field:
        """The values in `range(start, stop)` of an extra axis, in the same memory."""
        bounds = count("start", start), count("stop", stop)
        return self._derive(self._native.slice(count("axis", axis), *bounds))

    def component(self, axis: int, index: int) -> Field:
        """The values at `index` of an extra axis, which the result no longer has."""
        return self._derive(self._native.component(count("axis", axis), count("index", index)))

    def part(self, axis: int) -> Field:
        """One direction of a field on all faces or edges."""
        return self._derive(self._native.part(count("axis", axis)))

    def read_only(self) -> Field:
        """The same values, which cannot be written through the result."""
        return self._derive(self._native.read_only())

    def named(self, name: str) -> Field:
        """The same values under a name of their own, so that links can reach a slice."""
        native = self._native.named(name)
        self._lender.stand_behind(native.storage())
        return self._derive(native)

    @property
    def levels(self) -> int:
        """The number of levels that its hierarchy has now, which is 1 on a plain grid."""
        return self._native.levels()

    def level(self, level: int) -> Field:
        """One level as an ordinary field, until a regrid changes that level or one below it."""
        number = count("level", level)
        native = self._native.level(number)
        if native.storage().key == self._native.storage().key:
            return self
        return Field(native, Grid(native.grid()), self._lender, number)

    def fill_ghosts(self, earlier: Field | None = None, share: float | None = None) -> None:
        """Fills ghosts from other patches, round periods and across the grid's seams. Collective.

        What a link writes is left alone. On a hierarchy the rest comes from the level below, which
        one `level(n)` can take at `share` of the way from `earlier` to this field.
        """
        if earlier is None and share is None:
            self._native.fill_ghosts()
        elif earlier is None or share is None:
            raise TypeError(f"field {self.name}: earlier and share come together")
        else:
            self._native.fill_ghosts_between(native_field("earlier", earlier), share)

    def average_down(self) -> None:
        """Gives each item under a finer level the mean of those there. Collective.

        That is from the finest level to level 0, or from one `level(n)` to the level below.
        """
        self._native.average_down()

    def sum(self) -> float:
        """The sum of all valid values, the same bits on any number of ranks. Collective.

        On a hierarchy it counts the cells that no finer ones cover, each by its share of a cell of
        level 0 unless the field is extensive.
        """
        return self._native.sum()

    def min(self) -> float:
        """The least valid value on any rank, or NaN if any is. Collective."""
        return self._native.min()

    def max(self) -> float:
        """The greatest valid value on any rank, or NaN if any is. Collective."""
        return self._native.max()

    def _usual_intent(self) -> Intent:
        return "read" if self.header.read_only else "write"

    def _open(self, make: Callable[..., Any], device: Device | None, intent: Intent | None) -> Any:
        device = self.device if device is None else device
        intent = self._usual_intent() if intent is None else intent
        self._native.open(device, intent)
        key, lent = (make, device, intent == "read"), self._lender.arrays
        if key not in self._opened or self._opened[key][0] is not lent:
            native = self._native.read_only() if intent == "read" else self._native
            self._opened[key] = lent, make(self, native, device, lent)
        return self._opened[key][1]

    def _derive(self, native: _native.Field) -> Field:
        return Field(native, self.grid, self._lender, self._level)

    def _make_whole(self, native: _native.Field, device: Device, lent: Borrowed) -> View:
        return view(native.whole(device), lent)

    def _make_patches(
        self, native: _native.Field, device: Device, lent: Borrowed
    ) -> tuple[Patch, ...]:
        return tuple(Patch(raw, lent, self._level or 0) for raw in native.arrays(device))

    def __repr__(self) -> str:
        return f"<Field {self.name} of {self.header.dtype}>"


def native_field(what: str, field: object) -> _native.Field:
    """The library's handle on an argument that must be a field."""
    if not isinstance(field, Field):
        raise TypeError(f"{what} must be a field, not a {type(field).__name__}")
    return field._native


def _nothing() -> None:
    pass
