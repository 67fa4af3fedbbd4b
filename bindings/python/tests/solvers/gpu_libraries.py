"""One GPU library sees a field's own memory, and lends its arrays to a link."""

import gc
import weakref

import numpy as np
from checks import SPIN, each, raises

import seamline

block = seamline.join()
library = block.params["library"]
VALUES = np.arange(48.0).reshape(6, 8)

if library == "cupy":
    import cupy

    takers, make, fetch = [cupy.asarray, cupy.from_dlpack], cupy.array, cupy.asnumpy
    layouts = [
        make(VALUES),
        make(VALUES, order="F"),
        make(np.repeat(VALUES[::-1], 2, 1))[::-1, ::2],
    ]
elif library == "torch":
    import torch

    takers, fetch = [torch.from_dlpack, torch.as_tensor], lambda tensor: tensor.cpu().numpy()
    make = lambda values: torch.tensor(values, device="cuda")
    layouts = [make(VALUES), make(VALUES.T.copy()).T, make(np.repeat(VALUES, 2, 1))[:, ::2]]
elif library == "numba":
    from numba import cuda

    takers, make, fetch = [cuda.as_cuda_array], cuda.to_device, lambda array: array.copy_to_host()
    layouts = [make(VALUES), make(np.asfortranarray(VALUES))]
else:
    import jax

    jax.config.update("jax_enable_x64", True)
    takers, make, fetch = [jax.dlpack.from_dlpack], jax.numpy.array, np.asarray
    layouts = [make(VALUES)]

grid = block.grid((6, 8))
source = block.field("source", grid, data=make(VALUES))
target = block.field("target", grid, device="cuda")
block.start()


def address(array):
    if library == "jax":
        return array.unsafe_buffer_pointer()
    return array.__cuda_array_interface__["data"][0]


def sees_the_fields_own_memory():
    for take in takers:
        u = block.field("u", grid, device="cuda")
        block.parallel_for("u(i, j) = 8 * i + j;", write=u)
        for array, values in ((u.array, VALUES), (u.array.T, VALUES.T)):
            taken = take(array)
            assert address(taken) == array.address and np.array_equal(fetch(taken), values)
        if library == "jax":
            assert np.array_equal(fetch(take(u.array) + 1), VALUES + 1)
            assert block.field("v", grid, data=take(u.array)).header.read_only
        else:
            if library == "numba":
                taken.copy_to_device(np.where(VALUES == 10, -5, VALUES).T.copy())
            else:
                taken[2, 1] = -5.0
            assert u.min() == -5 == u.view(device="cpu", intent="read")[1, 2]
            block.parallel_for("u(i, j) = 8 * i + j;", write=u)
        del u, array
        gc.collect()
        assert block.field("u", grid, device="cuda").array.address != address(taken)
        assert np.array_equal(fetch(taken), VALUES.T)


def sees_patches_with_and_without_ghosts():
    u = block.field("u", block.grid((6, 8), max_patch=3), device="cuda", ghosts=1, dtype="f4")
    block.parallel_for("u(i, j) = 8 * i + j;", write=u)
    for take in takers:
        for patch in u.patches():
            whole = take(patch.array)
            assert address(whole) == patch.array.address
            assert np.array_equal(fetch(whole)[1:-1, 1:-1], VALUES[patch.indices()])
            if library == "jax":
                with raises(Exception, "compact"):
                    take(patch.valid)
                assert np.array_equal(fetch(whole + 1)[1:-1, 1:-1], VALUES[patch.indices()] + 1)
            else:
                assert address(take(patch.valid)) == patch.valid.address
                assert library == "numba" or np.array_equal(
                    fetch(take(patch.valid)), VALUES[patch.indices()]
                )


def lends_its_own_arrays():
    for array in layouts:
        u = block.field("u", grid, data=array)
        assert (u.device, u.array.address) == ("cuda", address(array))
        assert u.header.read_only == (library == "jax")
        assert np.array_equal(u.view(device="cpu", intent="read"), VALUES)
        assert np.array_equal(np.from_dlpack(u.array, device="cpu"), VALUES)
        if library != "jax":
            block.parallel_for("u(i, j) += 1;", write=u)
            assert np.array_equal(fetch(array), VALUES + 1)
    with raises(ValueError, "lives on the host"):
        block.field("u", grid, data=array, device="cpu")
    with raises(ValueError, "lives on the GPU"):
        u.rebind(VALUES)


def a_link_follows_rebind():
    for step in block.steps():
        array = make(VALUES + step.window)
        source.rebind(array)
        alive = weakref.ref(array)
        del array
        gc.collect()
        assert alive() is not None
    assert np.array_equal(fetch(takers[0](target.array)), VALUES + 3)
    source.rebind(make(VALUES))
    assert alive() is None


def takes_a_read_only_view_or_refuses():
    array = target.view(intent="read")
    for take in takers:
        if library == "jax" or take.__name__ == "as_tensor":
            with raises((BufferError, TypeError), "read"):
                take(array)
        else:
            assert address(take(array)) == array.address


def comes_after_a_slow_kernel_on_a_named_stream():
    stream = torch.cuda.Stream() if library == "torch" else 0
    block.set_stream(stream)
    u = block.field("u", grid, device="cuda")
    assert u.array.__cuda_array_interface__["stream"] == (stream.cuda_stream if stream else 1)
    for x in range(3):
        block.parallel_for(f"{SPIN} u(i, j) = x;", write=u, values={"x": x})
        assert (fetch(takers[0](u.array)) == x).all()
        assert block.field("v", grid, data=make(VALUES + x)).min() == x


each(
    sees_the_fields_own_memory,
    sees_patches_with_and_without_ghosts,
    lends_its_own_arrays,
    a_link_follows_rebind,
    takes_a_read_only_view_or_refuses,
    comes_after_a_slow_kernel_on_a_named_stream,
)
block.finish()
