"""Blocks `a` and `b` with a link of each kind from one to the other."""

import numpy as np
from checks import label, raises

import seamline
from seamline import Donors, Sites

with seamline.join() as block:
    sends = block.name == "a"
    assert dict(block.params) == {"list": [1, 2.5, "x"], "flag": True}
    assert block.output.name == "out" and 0 <= block.rank < block.size and block.threads >= 1
    grid = block.grid(shape=(8, 6), lower=(0, 0), upper=(2, 3), max_patch=(3, 4) if sends else 5)
    assert grid.node((4, 2)) == (1, 1, 0) and grid.zones() == [((0, 0), (7, 5), 0)]

    # The solver's own arrays: in C order on one side, and strided and reversed on the other.
    own = [np.zeros((2 * box.shape[0], box.shape[1])) for box in grid.patches()]
    own = [array[: len(array) // 2] if sends else array[::-2, ::-1] for array in own]
    length = block.field("length", grid, data=own, units="km" if sends else "m")
    rate = block.field("rate", grid, flux=True, positive="up" if sends else "down", groups="g")
    folded, listed, staged = (block.field(name, grid) for name in ("folded", "listed", "staged"))
    wind = block.field("wind", grid, components=2, aligned=True, groups=["g", "h"])
    force = block.field("force", grid, **({"dtype": "i32"} if sends else {"components": 3}))
    whole = block.field("whole", grid, shape=(2, 3))
    sliced = whole.component(0, 1).slice(0, *((0, 2) if sends else (1, 3))).named("sliced")
    scalar = block.field("scalar", dtype=np.float32 if sends else None)
    assert block.group("g") == [rate, wind] and block.group("none") == []
    assert (rate.header.customers, rate.header.providers) == (
        (("b.rate",), ()) if sends else ((), ("a.rate",))
    )

    # Rank 0 has no points unless it is alone, and `b` keeps its columns in blocks of four.
    holders, holder = max(block.size - 1, 1), block.rank - (block.size > 1)
    ids = [] if holder < 0 else np.arange(11)[:: 1 if sends else -1][holder::holders] * 10**10
    points = block.points(ids=ids, coords=np.ones((len(ids), 2)), nproma=None if sends else 4)
    columns = np.full((len(ids), 5) if sends else (4, 5, -(-len(ids) // 4)), -1.0)
    column = block.field("column", points, data=columns, components=5)
    assert column.array.shape == columns.shape

    def fold(sites):
        i, j, _ = sites.index
        return [Donors((7 - i, 5 - j), where=j >= 3, axes=("-i", "-j")), Donors((i, j), axes="ij")]

    def to_force(source, target):
        assert source.array.dtype == np.int32 and source.lo == target.lo
        assert not source.array.flags.writeable
        target.array[..., 2] = -0.5 * source.array

    if sends:
        i, j = np.mgrid[:8, :6].reshape(2, -1)[:, block.rank :: block.size]
        block.map_table("table", Sites((i, j)), Donors((7 - i, j)))
    else:
        block.map("fold", fold)
        block.transfer("to-force", to_force)

    def write(n):
        for field in (length, rate, folded, listed, staged, force):
            for patch in field.patches():
                patch.valid = label(patch) + n
        for patch in wind.patches():
            patch.valid = (1, 2)
        for patch in whole.patches():
            patch.valid = np.arange(6).reshape(2, 3)
        scalar.array = n
        column.array = np.add.outer(points.ids, np.arange(5) + n)

    def check(n, mean):
        for number, patch in enumerate(length.patches()):
            (i, j), exact = patch.indices(), label(patch) + n
            at = {f: f.patches()[number].array for f in (rate, folded, listed, wind, force, whole)}
            assert (own[number] == 1000 * exact).all() and patch.level == 0
            assert (at[rate] == -(label(patch) + mean)).all()
            assert (at[folded] == np.where(j >= 3, 507 - label(patch) + n, exact)).all()
            assert (at[listed] == 7 - i + 100 * j + n).all()
            assert (at[wind] == np.where(j >= 3, -1, 1)[..., None] * np.array([1, 2])).all()
            assert (at[force][..., 2] == -0.5 * exact).all()
            assert (at[whole] == [[0, 0, 0], [0, 3, 4]]).all()
        assert scalar.array.shape == () and scalar.array == n
        rows = columns.transpose(2, 0, 1).reshape(-1, 5)
        assert (rows[: len(ids)] == np.add.outer(points.ids, np.arange(5) + n)).all()
        assert (rows[len(ids) :] == -1).all()

    if sends:
        write(0)
        seen = []
        for step in block.steps(dt=0.75):
            seen.append(step)
            write(step.t + step.dt if step.dt < 0.5 else step.window - 1)
            if step.dt > 0.5:
                block.exchange("stage")
        assert seen[:3] == [(0, 0.75, 1, 1), (0.75, 0.25, 1, 1), (1, 0.75, 2, 1)] and len(seen) == 6
    else:
        block.start()
        while block.running():
            n = block.window - 1
            assert block.time == n == length.time_stamp and block.max_dt() == 1
            check(n, max(n - 0.75, 0))
            assert length.time_stamp is None
            block.start_exchange("stage")
            block.finish_exchange("stage")
            assert all((patch.valid == label(patch) + n).all() for patch in staged.patches())
            with raises(seamline.Error, "window"):
                block.advance(2)
            block.advance(1)
        check(3, 2.25)
        assert any(entry.bytes > 0 and entry.route for entry in block.traffic())
    n = 3 if sends else 2
    assert (staged.min(), staged.max(), staged.sum()) == (n, 507 + n, 48 * (253.5 + n))
    print("checked")
