"""Both array protocols without a GPU. Host memory stands in for the device's, NumPy for the other
library, and a notebook for the streams."""

import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from seamline import DeviceArray
from seamline._arrays import Memory
from seamline._device import borrow, is_on_gpu, stream_handle
from seamline._loading import compiled


class Gpu:
    number = 3

    def __init__(self, named=None):
        self.named, self.orders = named, []

    def stream(self):
        return self.named

    def order(self, first, then):
        self.orders.append((first, then))

    def copy(self, address, size, device):
        interface = {"data": (address, True), "shape": (size,), "typestr": "u1", "version": 3}
        values = np.array(Memory(interface, None))
        return SimpleNamespace(address=values.ctypes.data, values=values)


class Producer:
    """An array with DLPack alone, which notes the stream that it is asked for."""

    def __init__(self, values):
        self.values, self.streams = values, []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None, **options):
        self.streams.append(stream)
        return self.values.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream)


def over(values, gpu=None):
    return DeviceArray(values.__array_interface__, gpu or Gpu(), values)


def layout(array):
    address = array.address if isinstance(array, DeviceArray) else array.ctypes.data
    return address, array.shape, array.strides, array.dtype


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4", "u1"])
@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_any_strides_cross_in_both_directions(dtype, producer):
    whole = np.arange(60, dtype=dtype).reshape(3, 4, 5)
    for values in (whole, whole.T, whole[::-1, 1:, ::2], whole[1, 2, 3, ...]):
        assert layout(borrow("u", producer(values), Gpu())) == layout(values)
        only = SimpleNamespace(__cuda_array_interface__=values.__array_interface__)
        assert is_on_gpu(only) and layout(borrow("u", only, Gpu())) == layout(values)
        assert layout(over(values).T) == layout(values.T)
        copy = np.from_dlpack(over(values), device="cpu")
        assert np.array_equal(copy, values) and not np.shares_memory(copy, whole)


@pytest.mark.parametrize("version", [None, (0, 8), (1, 0), (2, 1)])
def test_a_capsule_describes_the_memory_and_keeps_it_alive(version):
    values = np.zeros((4, 6), np.float32)[::2, ::-3].view()
    address, alive = values.ctypes.data, weakref.ref(values)
    capsule = over(values).__dlpack__(max_version=version)
    is_versioned = version in ((1, 0), (2, 1))
    assert ('"dltensor_versioned"' if is_versioned else '"dltensor"') in repr(capsule)
    assert compiled().from_capsule(capsule) == {
        "address": address,
        "device": (2, 3),
        "dtype": (2, 32, 1),
        "shape": [2, 2],
        "strides": [12, -3],
        "flags": 0 if is_versioned else None,
    }
    del values
    assert alive() is not None
    del capsule
    assert alive() is None


def test_a_consumer_and_a_borrower_hold_on_until_they_go():
    values = np.arange(3.0)
    alive, borrowed = weakref.ref(values), borrow("u", Producer(values), Gpu())
    del values
    gc.collect()
    assert alive() is not None
    gpu, copies = borrowed._gpu, []
    gpu.copy = lambda *given: copies.append(Gpu().copy(*given)) or copies[-1]
    taken = np.from_dlpack(borrowed, device="cpu")
    del borrowed
    copy = weakref.ref(copies.pop().values)
    assert alive() is None and copy() is not None and list(taken) == [0, 1, 2]
    del taken
    assert copy() is None


def test_read_only_crosses_in_both_directions():
    values = np.zeros(3)
    old = OldProducer(values)
    assert borrow("u", old, Gpu()).read_only
    for flag in (False, True):
        old.__cuda_array_interface__ = {"version": 2, "data": (0, flag)}
        assert borrow("u", old, Gpu()).read_only == flag
    assert not borrow("u", Producer(values), Gpu()).read_only
    values.flags.writeable = False
    array = borrow("u", Producer(values), Gpu())
    assert array.__cuda_array_interface__["data"] == (values.ctypes.data, True)
    for copy, flags in ((None, 1), (True, 2)):
        capsule = array.__dlpack__(max_version=(1, 0), copy=copy)
        assert compiled().from_capsule(capsule)["flags"] == flags
    with pytest.raises(BufferError, match="read-only"):
        array.__dlpack__()


@pytest.mark.parametrize("named", [None, 70])
def test_streams_are_ordered_only_against_a_named_one(named):
    gpu, values = Gpu(named), np.zeros(3)
    for stream in (None, -1, 2, 80):
        over(values, gpu).__dlpack__(stream=stream)
    assert over(values, gpu).__cuda_array_interface__["stream"] == named
    producer = Producer(values)
    borrow("u", producer, gpu)
    for stream in (None, 90):
        producer.__cuda_array_interface__ = values.__array_interface__ | {"stream": stream}
        borrow("u", producer, gpu)
    assert producer.streams == [named or 1]
    assert gpu.orders == ([(70, 1), (70, 2), (70, 80), (90, 70)] if named else [])


def test_what_cannot_be_done_is_refused():
    array = over(np.zeros(3))
    masked = SimpleNamespace(__cuda_array_interface__={"mask": array})
    for kind, words, call in [
        (TypeError, "NumPy cannot reach", lambda: np.asarray(array)),
        (TypeError, "NumPy cannot reach", lambda: np.ones(3) + array),
        (TypeError, "is on the GPU", lambda: array.__setitem__(..., 1)),
        ((RuntimeError, BufferError), "Unsupported device", lambda: np.from_dlpack(array)),
        (BufferError, "only a copy", lambda: np.from_dlpack(array, device="cpu", copy=False)),
        (BufferError, "cannot go to", lambda: array.__dlpack__(dl_device=(2, 0))),
        (ValueError, "not a stream", lambda: array.__dlpack__(stream=-2)),
        (TypeError, "with a mask", lambda: borrow("u", masked, Gpu())),
        (TypeError, "cannot hold", lambda: borrow("u", Producer(np.zeros(3, complex)), Gpu())),
        (TypeError, "a stream is", lambda: stream_handle("default")),
        (TypeError, "a stream is", lambda: stream_handle(-1)),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_the_streams_of_every_library():
    ways = [{"ptr": 7}, {"cuda_stream": 7}, {"__cuda_stream__": lambda: (0, 7)}]
    assert [stream_handle(SimpleNamespace(**way)) for way in ways] == [7] * 3
    assert stream_handle(0) == 0
