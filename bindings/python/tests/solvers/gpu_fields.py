"""Fields on a GPU: when they are copied, loops and reductions, points and custom transfers."""

import cupy
import numpy as np
from checks import each, label, raises

import seamline
from seamline import Error

assert seamline.has_gpu()
block = seamline.join()
block.allocate_on("cuda")
grid = block.grid((20, 9, 3), periodic=(True, False, False), max_patch=8)
source, target = block.field("source", grid), block.field("target", grid)
block.parallel_for("source(i, j, k) = i + 100 * j + 10000 * k;", overwrite=source)


def double(source, target):
    assert isinstance(source.array, np.ndarray)
    target.array = 2 * source.array


block.transfer("double", double)
block.start()


def a_copy_happens_only_to_a_stale_side():
    u, before = block.field("u", grid, ghosts=1), block.gpu_counts()

    def copies():
        now = block.gpu_counts()
        return now.uploads - before.uploads, now.downloads - before.downloads

    for _ in range(2):
        for patch in u.patches(device="cpu", intent="read"):
            assert not patch.valid.any() and np.isnan(patch.array[0]).all()
            assert not patch.array.flags.writeable
    assert (u.sum(), copies()) == (0, (0, 1))
    for patch in u.patches(device="cpu"):
        patch.valid = 1
    for _ in range(2):
        for patch in u.patches():
            cupy.asarray(patch.valid)[...] *= 2
    assert (u.min(), u.max(), copies()) == (4, 4, (1, 1))
    for patch in u.patches(device="cpu", intent="overwrite"):
        patch.array = 3
    assert all(patch.array.read_only for patch in u.patches(intent="read"))
    host = u.patches(device="cpu", intent="read")[0].valid
    assert (u.max(), host.max(), copies()) == (3, 3, (2, 1))
    kept = cupy.asarray(u.patches()[0].valid)
    u.patches(device="cpu", intent="read")
    kept[...] = 7
    u.patches(device="cpu", intent="read")
    assert (host.min(), copies()) == (7, (2, 3))


def no_write_through_a_kept_view_is_lost_in_silence():
    u = block.field("u", block.points(np.arange(5000) + 5000 * block.rank))
    kept = cupy.asarray(u.array)
    for total in (1, 2):
        u.view(device="cpu", intent="read")
        kept += 1
        host = u.view(device="cpu")
        host[0] = 100
        assert (u.min(), u.max()) == (total, 100)
    host += 1
    with raises(Error, "field u: was written on the host through a view that was kept"):
        u.view(device="cpu")
    u.view(device="cpu")[0] = 7
    kept[4321] = -1
    with raises(Error, "field u: was written on the GPU while the host had it"):
        u.mark_written()
    u.view(intent="overwrite")


def loops_and_reductions_are_one_launch_each():
    u, v = block.field("u", grid, ghosts=1), block.field("v", grid, components=2, dtype="f4")
    block.parallel_for("u(i, j, k) = source(i, j, k);", write=u, read=source)
    u.fill_ghosts()
    before = block.gpu_counts().launches
    block.parallel_for(
        "second(i, j, k) = rate * u(behind(i), j, k);",
        write={"second": v.component(0, 1)},
        read=[u],
        values={"rate": 0.3},
        options={"BY": 1},
        prelude="int behind(int i) { return i - BY; }",
    )
    found = block.reduce(
        "const double x = u(i, j, k); low.add(x), high.add(x), total.add(x), count.add(1);",
        read=u,
        max="high",
        sum=["total", "count"],
        min="low",
    )
    assert block.gpu_counts().launches - before == 2
    total = 540 * (9.5 + 400 + 10000)
    assert found == {"total": total, "count": 540, "low": 0, "high": 20819}, found
    for patch in v.patches(device="cpu", intent="read"):
        behind = label(patch) + np.where(patch.indices()[0] == 0, 19, -1)
        assert np.array_equal(patch.valid[..., 1], np.float32(0.3 * behind))
        assert not patch.valid[..., 0].any()


def points_in_blocks_and_global_values():
    points = block.points(np.arange(10) + 10 * block.rank, nproma=4)
    values = np.arange(24.0).reshape(4, 2, 3)
    u = block.field("u", points, data=cupy.array(values), components=2)
    host = u.view(device="cpu", intent="read")
    assert np.array_equal(host[..., :2], values[..., :2])
    assert np.array_equal(host[:2, :, 2], values[:2, :, 2])
    assert cupy.asarray(block.field("none", block.points([])).array).shape == (0,)
    assert block.field("default").device == "cpu"
    value = block.field("value", device="cuda")
    value.view(device="cpu", intent="overwrite")[...] = 3
    assert cupy.from_dlpack(value.array).item() == 3 == cupy.asarray(value.array).item()


def the_host_cannot_reach_the_gpus_side():
    patch = source.patches()[0]
    with raises(TypeError, "NumPy cannot reach"):
        np.asarray(patch.array)
    with raises(TypeError, "is on the GPU"):
        patch.valid = 1
    with raises(Error, "go through its patches"):
        source.view(device="cpu", intent="overwrite")


def a_custom_transfer_gets_host_arrays():
    list(block.steps())
    for patch in target.patches():
        assert np.array_equal(cupy.asarray(patch.valid).get(), 2 * label(patch))


each(
    a_copy_happens_only_to_a_stale_side,
    no_write_through_a_kept_view_is_lost_in_silence,
    loops_and_reductions_are_one_launch_each,
    points_in_blocks_and_global_values,
    the_host_cannot_reach_the_gpus_side,
    a_custom_transfer_gets_host_arrays,
)
block.finish()
