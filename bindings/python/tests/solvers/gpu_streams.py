"""Slow kernels on side streams, just before an exchange and each kind of handover.
No stream here waits for another of itself, so a missing order shows as an old value."""

import gc
import weakref
from types import SimpleNamespace

import cupy
import numpy as np
from checks import SPIN, each

import seamline

COUNT = 256
slow_set = cupy.RawKernel(
    f'extern "C" __global__ void run(double* u, double x) {{ {SPIN} u[threadIdx.x] = x; }}', "run"
)

block = seamline.join()
named = block.params["named"]
side, other = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
if named:
    block.set_stream(side)
line = block.grid(COUNT)
own = cupy.zeros(COUNT)
sent = block.field("sent", line, data=own)
received = block.field("received", line, device="cuda")
arrived = cupy.asarray(received.array)


def only_dlpack(array):
    return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)


def an_exchange_comes_between_the_solvers_kernels():
    seen = []
    with side:
        for step in block.steps():
            seen.append(arrived.copy())
            slow_set((1,), (COUNT,), (arrived, -1.0))
            slow_set((1,), (COUNT,), (own, float(step.window)))
        seen.append(arrived.copy())
        assert [set(values.tolist()) for values in seen] == [{0}, {1}, {2}, {3}]


def a_consumer_comes_after_seamlines_kernel():
    u = block.field("u", line, device="cuda")
    array = u.array
    # The first round compiles and loads, which waits for everything.
    for x, take in enumerate([cupy.from_dlpack, cupy.asarray] * 2):
        block.parallel_for(f"{SPIN} u(i) = x;", write=u, values={"x": x})
        assert side.done != named
        with other:
            assert set(take(array).copy().tolist()) == {x}


def seamline_comes_after_a_producers_kernel():
    for x, wrap in enumerate([only_dlpack, lambda array: array] * 2, 1):
        with other:
            array = cupy.zeros(COUNT)
            slow_set((1,), (COUNT,), (array, float(x)))
            u = block.field("u", line, data=wrap(array))
        assert not other.done and u.min() == x
        # Dropping it in the next round would wait for that round's kernel.
        del u


def a_copy_comes_after_the_solvers_kernel():
    array = sent.array
    for x in (5.0, 6.0):
        with side:
            slow_set((1,), (COUNT,), (own, x))
        assert set(np.from_dlpack(array, device="cpu")) == {x}
    copy = cupy.from_dlpack(array, copy=True)
    assert copy.data.ptr != array.address and set(copy.tolist()) == {6}


def a_stream_is_kept_until_it_is_replaced():
    class Holder:
        def __cuda_stream__(self):
            return 0, other.ptr

    holder = Holder()
    block.set_stream(holder)
    holder = weakref.ref(holder)
    gc.collect()
    assert holder() and sent.array.__cuda_array_interface__["stream"] == other.ptr
    for stream, said in ((0, 1), (side.ptr, side.ptr), (None, None)):
        block.set_stream(stream)
        assert not holder() and sent.array.__cuda_array_interface__["stream"] == said


each(
    an_exchange_comes_between_the_solvers_kernels,
    a_consumer_comes_after_seamlines_kernel,
    seamline_comes_after_a_producers_kernel,
    a_copy_comes_after_the_solvers_kernel,
    a_stream_is_kept_until_it_is_replaced,
)
block.finish()
