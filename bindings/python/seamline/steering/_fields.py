"""Fields as NumPy arrays, to and from streams of chunks. A field of several zones, or of faces
or edges on all axes, is a list of arrays unless a selection names one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from .._arrays import Array
from .._values import count, counts, integers
from ._contract import DATA_TYPES, Message
from ._records import Field

Index: TypeAlias = int | Sequence[int]
_CHUNK_BYTES = 256 << 10
_TYPE_NUMBERS = {dtype: number for number, dtype in DATA_TYPES.items()}


# Compared by identity, so that one with lists for bounds can still be a key of `writes`.
@dataclass(frozen=True, eq=False)
class Selection:
    """Some items of `block.field`, without ghosts and with all their components."""

    field: str
    _: KW_ONLY
    lower: Index | None = None
    """The first item, in the grid's own indices, or the lowest id."""
    upper: Index | None = None
    """The last item, which is included, or the highest id."""
    stride: Index | None = None
    """Takes every nth item: one number for all axes, or one for each."""
    zone: int | None = None
    part: int | None = None
    """For a field on all faces or edges, the axis that they belong to."""
    ids: bool = False
    """Reads the ids of points in place of their values."""


@dataclass(frozen=True)
class Reading:
    """Fields as they all stood after `window` windows, in the order in which they were asked for."""

    window: int
    time: float
    values: tuple[Any, ...]


Spread: TypeAlias = "Selection | list[Spread]"


def spread(what: str | Selection, fields: Mapping[str, Field]) -> Spread:
    """One selection for each array that `what` stands for: by zone, and within that by part."""
    selection = what if isinstance(what, Selection) else Selection(what)
    field = fields.get(selection.field)
    if field and selection.zone is None and len(field.zones) > 1:
        return [spread(replace(selection, zone=n), fields) for n in range(len(field.zones))]
    if field and selection.part is None and field.parts > 1:
        return [replace(selection, part=n) for n in range(field.parts)]
    return selection


def encode_selections(tree: Spread) -> list[dict[str, Any]]:
    """The fields of a `Selection` message for each array, in order."""
    if isinstance(tree, list):
        return [leaf for branch in tree for leaf in encode_selections(branch)]
    fields: dict[str, Any] = {"field": tree.field, "ids": tree.ids}
    for name, bound in (("lower", tree.lower), ("upper", tree.upper)):
        if bound is not None:
            fields[name] = integers(name, bound, np.int64).ravel().tolist()
    for name, number in (("zone", tree.zone), ("part", tree.part)):
        if number is not None:
            fields[name] = count(name, number)
    return [fields | {"stride": None if tree.stride is None else counts("stride", tree.stride)}]


def receive(trees: list[Spread], chunks: Iterable[Message]) -> Reading:
    """Fills each array in place as its chunks arrive."""
    arrays, room, window, time = [], np.empty(0, np.uint8), 0, 0.0
    for chunk in chunks:
        if chunk.HasField("header"):
            header, window, time = chunk.header, chunk.window, chunk.time
            arrays.append(np.empty(tuple(header.shape), DATA_TYPES[header.data_type], order="F"))
            room = _bytes(arrays[-1])
        data = np.frombuffer(chunk.data, np.uint8)
        room[: data.size] = data
        room = room[data.size :]
    in_order = iter(arrays)

    def gather(tree: Spread) -> Any:
        return list(map(gather, tree)) if isinstance(tree, list) else next(in_order)

    return Reading(window, time, tuple([gather(tree) for tree in trees]))


def encode_writes(
    what: str | Selection, values: Any, fields: Mapping[str, Field]
) -> Iterator[tuple[dict[str, Any], Array]]:
    """The fields of an `Array` message, and its values, for each array that `what` stands for."""
    for selection, given in _pair(spread(what, fields), values):
        # The hub refuses an unknown name, and suggests another.
        field = fields.get(selection.field)
        array = _converted(selection.field, given, field.data_type if field else np.dtype("<f8"))
        (where,) = encode_selections(selection)
        kind = _TYPE_NUMBERS[array.dtype]
        yield {"selection": where, "data_type": kind, "shape": array.shape}, array


def cut(array: Array) -> Iterator[bytes]:
    """The values in Fortran's order, a chunk at a time."""
    data = _bytes(array)
    for start in range(0, data.size, _CHUNK_BYTES):
        yield data[start : start + _CHUNK_BYTES].tobytes()


def _bytes(array: Array) -> Array:
    return array.ravel(order="F").view(np.uint8)


def _pair(tree: Spread, values: Any) -> list[tuple[Selection, Any]]:
    if isinstance(tree, Selection):
        return [(tree, values)]
    if not isinstance(values, (list, tuple)) and np.ndim(values) == 0:
        values = [values] * len(tree)
    if not isinstance(values, (list, tuple)) or len(values) != len(tree):
        name = encode_selections(tree)[0]["field"]
        raise ValueError(
            f"{name} has {len(tree)} zones or parts: give a list with an array for each, "
            "or name one with zone= or part="
        )
    return [leaf for branch, given in zip(tree, values) for leaf in _pair(branch, given)]


def _converted(name: str, values: Any, dtype: np.dtype[Any]) -> Array:
    """Fractions may be rounded to a narrower float. Every other value must stay as it is."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} cannot hold a mask: say what goes under it, with `filled`")
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{name} takes numbers, not {given.dtype}")
    if given.dtype == dtype:
        return given
    with np.errstate(all="ignore"):
        array = given.astype(dtype, order="F")
        if given.dtype.kind == dtype.kind == "f":
            lost = np.isinf(array) & np.isfinite(given)
        else:
            lost = (array != given) | (array.astype(given.dtype) != given)
    if lost.any():
        raise ValueError(f"{name} is of {dtype}, which cannot hold {given[lost][0]}")
    return array
