"""Arrays in GPU memory, through DLPack and the CUDA array interface in both directions.
Each handover puts the other library's stream in order with the one that the solver has named."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias

import numpy as np

from ._loading import compiled

if TYPE_CHECKING:
    from ._native import Description, Gpu

Device: TypeAlias = Literal["cpu", "cuda"]

# DLPack's codes for devices, flags and kinds of value.
_CPU, _CUDA, _MANAGED = 1, 2, 13
_READ_ONLY, _COPIED = 1, 2
_CODES = {"i": 0, "u": 1, "f": 2}
_KINDS = {code: kind for kind, code in _CODES.items()}
# Streams that both protocols, or DLPack alone, give a meaning.
_LEGACY_STREAM, _NO_ORDER = 1, -1


class DeviceArray:
    """A field's memory on the GPU, for `cupy.asarray`, `torch.from_dlpack` and their like.

    It has no arithmetic and no indexing of its own. What is made from it keeps the memory alive.
    """

    __slots__ = ("_gpu", "_owner", "address", "dtype", "read_only", "shape", "strides")

    address: int
    """The device pointer of its first value."""
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes, as in NumPy."""
    dtype: np.dtype[Any]
    read_only: bool

    def __init__(self, interface: dict[str, Any], gpu: Gpu, owner: object) -> None:
        self._gpu, self._owner = gpu, owner
        self.shape, self.dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
        address, read_only = interface["data"]
        self.address, self.read_only = address if all(self.shape) else 0, bool(read_only)
        self.strides = tuple(interface.get("strides") or _dense(self.shape, self.dtype.itemsize))

    @property
    def T(self) -> DeviceArray:
        """The same memory with its axes reversed, which for Seamline's own is C order."""
        return self._with(shape=self.shape[::-1], strides=self.strides[::-1])

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # Without a named stream, Seamline has left no work on this memory.
        return self._interface() | {"stream": self._gpu.stream()}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._gpu.number

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        here = self.__dlpack_device__()
        device = here if dl_device is None else (int(dl_device[0]), dl_device[1])
        if device not in (here, (_CPU, 0)):
            raise BufferError(f"the array is on DLPack's device {here}, and cannot go to {device}")
        if device != here and not (copy or copy is None):
            raise BufferError("the array is on the GPU, and only a copy can go to the host")
        stream = _LEGACY_STREAM if stream is None else operator.index(stream)
        if stream < _NO_ORDER:
            raise ValueError(f"{stream} is not a stream")
        is_copy, is_versioned = copy or device != here, max_version and max_version[0] >= 1
        if self.read_only and not (is_copy or is_versioned):
            raise BufferError(
                "the array is read-only, which DLPack before 1.0 cannot say: take a writable view"
            )
        address, owner = self._copy(device == here) if is_copy else (self.address, self)
        if stream != _NO_ORDER and not is_copy and (named := self._gpu.stream()):
            self._gpu.order(named, stream)
        size, flags = self.dtype.itemsize, _COPIED if is_copy else _READ_ONLY * self.read_only
        description: Description = {
            "address": address,
            "device": device,
            "dtype": (_CODES[self.dtype.kind], 8 * size, 1),
            "shape": list(self.shape),
            "strides": [stride // size for stride in self.strides],
            "flags": flags if is_versioned else None,
        }
        return compiled().to_capsule(description, owner)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(
            "this array is on the GPU, where NumPy cannot reach it: use `cupy.asarray` or another "
            'library\'s `from_dlpack`, or ask the field for `view` or `patches` with device="cpu"'
        )

    def __setitem__(self, where: object, values: object) -> NoReturn:
        raise TypeError(
            "this array is on the GPU: write it through `cupy.asarray` or another library's "
            '`from_dlpack`, or ask the field for `view` or `patches` with device="cpu"'
        )

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} of {self.dtype} at {self.address:#x}>"

    def _interface(self) -> dict[str, Any]:
        return {
            "version": 3,
            "typestr": self.dtype.str,
            "data": (self.address, self.read_only),
            "shape": self.shape,
            "strides": self.strides,
        }

    def _with(self, **changes: object) -> DeviceArray:
        return DeviceArray(self._interface() | changes, self._gpu, self._owner)

    def _box(self, box: tuple[slice, ...]) -> DeviceArray:
        """A range of each of the first axes."""
        address = self.address + sum(part.start * by for part, by in zip(box, self.strides))
        shape = (*(part.stop - part.start for part in box), *self.shape[len(box) :])
        return self._with(data=(address, self.read_only), shape=shape)

    def _copy(self, stays: bool) -> tuple[int, object]:
        """The address and owner of a copy with the same strides, on the GPU or else on the host."""
        if not self.address:
            return 0, None
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides)]
        below = sum(-reach for reach in reaches if reach < 0)
        size = sum(map(abs, reaches)) + self.dtype.itemsize
        copy = self._gpu.copy(self.address - below, size, "cuda" if stays else "cpu")
        return copy.address + below, copy


def _dense(shape: tuple[int, ...], size: int) -> Iterable[int]:
    return (size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def is_on_gpu(data: Any) -> bool:
    """Whether an array of any library is in GPU memory."""
    if isinstance(data, np.ndarray) or hasattr(data, "__array_interface__"):
        return False
    if hasattr(data, "__dlpack_device__"):
        return data.__dlpack_device__()[0] in (_CUDA, _MANAGED)
    return hasattr(data, "__cuda_array_interface__")


def borrow(field: str, data: Any, gpu: Gpu) -> DeviceArray:
    """Another library's array, with Seamline's later work ordered after what that has queued."""
    interface, named = getattr(data, "__cuda_array_interface__", {}), gpu.stream()
    if interface.get("mask") is not None:
        raise TypeError(f"field {field}: cannot use an array with a mask")
    # The interface comes first, since CuPy's capsules get negative strides wrong. But before
    # version 3 it says nothing of streams.
    if (
        interface.get("version", 0) >= 3
        and "stream" in interface
        or not hasattr(data, "__dlpack__")
    ):
        if named and interface.get("stream"):
            gpu.order(interface["stream"], named)
        return DeviceArray(interface, gpu, data)
    try:
        capsule = data.__dlpack__(stream=named or _LEGACY_STREAM, max_version=(1, 0), copy=False)
    except TypeError:
        # The producer predates the keywords, and with them the permission to copy.
        capsule = data.__dlpack__(stream=named or _LEGACY_STREAM)
    found = compiled().from_capsule(capsule)
    code, bits, lanes = found["dtype"]
    if code not in _KINDS or bits % 8 or lanes != 1:
        raise TypeError(f"field {field}: cannot hold {getattr(data, 'dtype', found['dtype'])}")
    # Memory is writable only if a protocol says so. JAX's capsules have no flags, and only some
    # of its arrays have the interface.
    said = [] if found["flags"] is None else [found["flags"] & _READ_ONLY]
    said += interface.get("data", ())[1:]
    interface = {
        "typestr": f"{_KINDS[code]}{bits // 8}",
        "data": (found["address"], any(said) or not said),
        "shape": found["shape"],
        "strides": [stride * bits // 8 for stride in found["strides"] or ()],
    }
    return DeviceArray(interface, gpu, (capsule, data))


def stream_handle(stream: Any) -> int:
    """The `cudaStream_t` of a stream of any library."""
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        # Early releases of the protocol made it a property.
        handle = (protocol() if callable(protocol) else protocol)[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, bool) or not isinstance(handle, (int, np.integer)) or handle < 0:
        raise TypeError(
            "a stream is a cudaStream_t as an integer, a CuPy or PyTorch stream, or an object "
            f"with __cuda_stream__, not {stream!r}"
        )
    return int(handle)
