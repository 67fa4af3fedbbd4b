"""Memory shared in both directions: the solver's arrays lent to Seamline, and views of
a field. Nothing here copies values, and a view holds whatever keeps its memory alive."""

from __future__ import annotations

from collections.abc import MutableMapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._device import DeviceArray, borrow, is_on_gpu

if TYPE_CHECKING:
    from ._native import Gpu, Lent, Raw, Storage

Array: TypeAlias = NDArray[Any]
# A `DeviceArray` on the GPU. A plain union would make every NumPy solver check its types.
View: TypeAlias = "Array | Any"
Borrowed: TypeAlias = tuple[Array | DeviceArray, ...]

DTYPES: dict[str, np.dtype[Any]] = {
    "f64": np.dtype(np.float64),
    "f32": np.dtype(np.float32),
    "i64": np.dtype(np.int64),
    "i32": np.dtype(np.int32),
    "u8": np.dtype(np.uint8),
}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def type_name(what: str, dtype: DTypeLike) -> str:
    """Seamline's name for a type. Its own names come first: to NumPy, "u8" has eight bytes."""
    if isinstance(dtype, str) and dtype in DTYPES:
        return dtype
    name = _NAMES.get(np.dtype(dtype))
    if name is None:
        known = ", ".join(map(str, DTYPES.values()))
        raise TypeError(f"{what}: cannot hold {np.dtype(dtype)}, only {known}")
    return name


def listed(data: object) -> Sequence[object]:
    """One array, or a list of them, as a list."""
    return data if isinstance(data, (list, tuple)) else [data]


def in_place(field: str, given: Sequence[object], gpu: Gpu | None) -> Borrowed:
    """Views of the solver's arrays, for a field on this GPU or else on the host."""
    if gpu is None:
        return tuple(_view_of(field, array) for array in given)
    if not all(map(is_on_gpu, given)):
        raise ValueError(f"field {field}: lives on the GPU, but was given an array that does not")
    return tuple(borrow(field, array, gpu) for array in given)


def is_writable(array: Array | DeviceArray) -> bool:
    return array.flags.writeable if isinstance(array, np.ndarray) else not array.read_only


def _view_of(field: str, data: Any) -> Array:
    if isinstance(data, np.ndarray):
        # NumPy refuses to resize an array that has a view.
        return data.view(np.ndarray)
    if is_on_gpu(data):
        raise ValueError(f"field {field}: lives on the host, but was given an array on a GPU")
    # A NumPy scalar offers the interfaces below, but on a copy.
    if not isinstance(data, np.generic):
        if hasattr(data, "__array_interface__"):
            return np.asarray(Memory(data.__array_interface__, data))
        try:
            return np.asarray(memoryview(data))
        except TypeError:
            if hasattr(data, "__dlpack__"):
                return _from_dlpack(data)
    raise TypeError(
        f"field {field}: a {type(data).__name__} cannot be used in place: give an array "
        "with the array interface, the buffer protocol or DLPack, or a list of those; "
        "`numpy.array` makes one of a list of numbers"
    )


def _from_dlpack(data: Any) -> Array:
    try:
        return np.from_dlpack(data, copy=False)
    except TypeError:
        # One side predates the keyword, and with it the permission to copy.
        return np.from_dlpack(data)


class Lender:
    """The solver's arrays behind a field, its slices and its levels, which `rebind` replaces."""

    __slots__ = ("__weakref__", "_by_storage", "arrays", "is_read_only")

    def __init__(self, is_read_only: bool, by_storage: MutableMapping[int, Lender]) -> None:
        self.arrays: Borrowed = ()
        self.is_read_only, self._by_storage = is_read_only, by_storage

    def stand_behind(self, storage: Storage) -> None:
        """Lets a transfer into this storage find the arrays that its views must hold."""
        self._by_storage[storage.key] = self

    def lend(self, field: str, arrays: Borrowed) -> list[Lent]:
        """Describes arrays to the library, which then holds them and this object."""
        lent: list[Lent] = []
        for number, array in enumerate(arrays):
            name, size = type_name(f"field {field}", array.dtype), array.dtype.itemsize
            if not (is_writable(array) or self.is_read_only):
                raise ValueError(f"field {field}: array {number} is read-only, unlike the field")
            if any(stride % size and n > 1 for stride, n in zip(array.strides, array.shape)):
                raise ValueError(
                    f"field {field}: array {number} has strides of {array.strides} bytes, "
                    f"which are not whole values of {size}"
                )
            strides = [stride // size for stride in array.strides]
            if isinstance(array, DeviceArray):
                address = array.address
            else:
                address = array.__array_interface__["data"][0]
            lent.append((name, address, array.shape, strides, (array, self)))
        return lent


class Memory:
    """The base of a view: where its values lie, and what keeps them there."""

    __slots__ = ("__array_interface__", "_owner")

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self._owner = owner


def view(raw: Raw, lent: Borrowed) -> View:
    """A view of either side. It holds `lent` itself, since the storage lets go of those at a rebind."""
    dtype = DTYPES[raw["dtype"]]
    if not (raw["address"] or raw["gpu"]):
        empty = np.empty(raw["shape"], dtype)
        empty.flags.writeable = not raw["read_only"]
        return empty
    interface = {
        "version": 3,
        "typestr": dtype.str,
        "data": (raw["address"], raw["read_only"]),
        "shape": tuple(raw["shape"]),
        "strides": tuple([stride * dtype.itemsize for stride in raw["strides"]]),
    }
    if raw["gpu"]:
        return DeviceArray(interface, raw["gpu"], (raw["storage"], lent))
    return np.asarray(Memory(interface, (raw["storage"], lent)))


def assign(target: View, values: ArrayLike) -> None:
    """Copies values in, unless this is the assignment with which `target += x` ends."""
    if values is not target:
        target[...] = values


class Patch:
    """One array of a field on this rank, indexed `[i, j, k, extra axes...]` from 0.

    It has as many of `i`, `j` and `k` as the grid has axes. Assigning to `array` or `valid`
    copies values into the field. On the GPU both are a `DeviceArray`, and cannot be assigned to.
    """

    __slots__ = ("_array", "_valid", "hi", "level", "lo", "part", "zone")

    zone: int
    """The zone that it lies in."""
    level: int
    """Its level in a hierarchy, and otherwise 0."""
    part: int
    """In a field on all faces or edges, the axis that it belongs to; else 0."""
    lo: tuple[int, ...]
    """The grid's index of the first item of `valid`."""
    hi: tuple[int, ...]
    """The grid's index of the last item of `valid`."""

    def __init__(self, raw: Raw, lent: Borrowed, level: int = 0) -> None:
        dim = raw["dim"]
        self.zone, self.level, self.part = raw["zone"], level, raw["part"]
        self.lo, self.hi = tuple(raw["lo"][:dim]), tuple(raw["hi"][:dim])
        whole: Any = view(raw, lent)
        self._array = self._valid = whole
        if raw["first"] != raw["lo"]:
            bounds = zip(raw["first"], self.lo, self.hi)
            box = tuple(slice(a - n, b - n + 1) for n, a, b in bounds)
            self._valid = whole._box(box) if raw["gpu"] else whole[box]

    @property
    def array(self) -> View:
        """A view of the values, ghosts included."""
        return self._array

    @array.setter
    def array(self, values: ArrayLike) -> None:
        assign(self._array, values)

    @property
    def valid(self) -> View:
        """A view of the values without ghosts."""
        return self._valid

    @valid.setter
    def valid(self, values: ArrayLike) -> None:
        assign(self._valid, values)

    def indices(self) -> tuple[Array, ...]:
        """The grid's indices of `valid`: one array for each axis, shaped to broadcast together."""
        return np.ix_(*(np.arange(lo, hi + 1) for lo, hi in zip(self.lo, self.hi)))

    def __repr__(self) -> str:
        level = f", level {self.level}" if self.level else ""
        return f"<Patch {self.lo} to {self.hi} of zone {self.zone}{level}>"
