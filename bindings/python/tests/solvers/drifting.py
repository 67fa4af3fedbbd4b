"""Particles, against what NumPy computes for all of them on every rank."""

import gc

import numpy as np
from checks import raises

import seamline

N = 600
random = np.random.default_rng(1)
XY, WEIGHT = random.uniform(0, 1, (N, 2)) * (2, 1), random.uniform(1, 2, N)
VELOCITY = random.normal(0, 0.4, (N, 2))


def histogram(xy, weights):
    return np.histogram2d(*xy.T, bins=(8, 4), range=((0, 2), (0, 1)), weights=weights)[0]


def holds(field, values):
    return all(np.allclose(patch.valid, values[patch.indices()]) for patch in field.patches())


def drift(block, grid, ions):
    mine = slice(block.rank, N, block.size)
    vx, vy = VELOCITY[mine].T
    ions.add(position=np.asfortranarray(XY[mine]), id=np.arange(N)[mine], vx=vx, vy=vy, kind=3)
    ions["weight"] = WEIGHT[mine].astype(">f8")
    address = ions["x"].ctypes.data
    ions["x"] += ions["vx"]
    ions["y"] += ions["vy"]
    assert ions["x"].ctypes.data == address and not ions.read("x").flags.writeable
    xy = XY + VELOCITY
    xy[:, 0] %= 2
    stays = (0 <= xy[:, 1]) & (xy[:, 1] < 1)
    assert ions.redistribute() == ions.lost == N - stays.sum()
    ions.remove(ions["id"] % 5 == 0)
    stays &= np.arange(N) % 5 != 0
    ions.sort()

    assert ions.count() == stays.sum() and (ions["kind"] == 3).all()
    assert np.allclose(np.column_stack([ions["x"], ions["y"]]), xy[ions["id"]])
    assert [bin[:3] for bin in ions.patches()] == grid.patches()
    assert sum(bin.rows.stop - bin.rows.start for bin in ions.patches()) == len(ions)
    for bin in ions.patches():
        i, j = (ions[axis][bin.rows] // 0.25 for axis in "xy")
        assert ((bin.lo[0] <= i) & (i <= bin.hi[0]) & (bin.lo[1] <= j) & (j <= bin.hi[1])).all()
        assert (np.diff(i + 8 * j) >= 0).all()
    assert np.isclose(ions.sum("weight"), WEIGHT[stays].sum())
    assert np.isclose(ions.sum(ions["vx"] ** 2), (VELOCITY[stays, 0] ** 2).sum())
    assert (ions.min("vx"), ions.max("vx")) == (ions.min(ions["vx"]), -ions.min(-ions["vx"]))
    assert ions.max(ions["id"]) == np.flatnonzero(stays)[-1]
    return xy[stays], WEIGHT[stays]


def transfers(block, grid, ions, xy, weights):
    mass = block.field("mass", grid)
    ions.deposit("weight", mass, "nearest")
    ions.accumulate(None, mass, shape="nearest")
    assert holds(mass, histogram(xy, weights + 1))
    ions.gather(mass, "vx", "nearest")
    cell = tuple((ions[axis] // 0.25).astype(int) for axis in "xy")
    assert np.allclose(ions["vx"], histogram(xy, weights + 1)[cell])
    height = block.field("height", grid, centring="nodes")
    for patch in height.patches():
        patch.valid = 0.25 * patch.indices()[1]
    ions.gather(height, "vy")
    assert np.allclose(ions["vy"], ions["y"])

    gas = block.particles("gas", grid, dict.fromkeys("muv", float), aligned=["u", "v"])
    momentum, energy = block.field("p", grid, components=2), block.field("e", grid)
    for m, p, e in zip(mass.patches(), momentum.patches(), energy.patches()):
        m.valid, p.valid, e.valid = 2, (2, -4), 9
    moments = {"momentum": momentum, "energy": energy, "velocity": ["u", "v"]}
    assert gas.sample(mass, "m", per_cell=4, seed=7, **moments) == 32 * 4
    m, u, v = (gas[name] for name in "muv")
    sums = [gas.sum(terms) for terms in (m, m * u, m * v, m * (u**2 + v**2) / 2)]
    assert np.allclose(sums, 32 * np.array([2, 2, -4, 9]))
    assert gas.sample(mass, "m", mass=1) == 32 * 2
    with raises(TypeError, "either per_cell or mass"):
        gas.sample(mass, "m")
    with raises(ValueError, 'not "nearest"'):
        gas.deposit("m", mass, "cic")


def kept_views(block, grid):
    mesh = block.hierarchy(grid, [2], buffer=0, blocking=1)
    dust = block.particles("dust", mesh, {"size": np.int32}, positions=np.float32)
    assert list(dust) == ["id", "x", "y", "size"] and dust["x"].dtype == np.float32
    dust.add(position=[])
    dust.add(position=(1, 0.5), size=True)
    dust.add(x=np.linspace(0, 1.9, 50_000), y=0.1, size=7)
    kept = dust["size"]
    dust.add(x=dust["x"], y=dust["y"])
    mesh.set_levels([grid.patches(), [((0, 0), (7, 7))] if block.rank == 0 else []])
    for bin in dust.patches():
        assert ((dust["x"][bin.rows] < 1) == (bin.level == 1)).all()
    assert dust.count() == 100_002 * block.size
    dust.remove(np.ones(len(dust), bool))
    gc.collect()
    assert len(dust["x"]) == 0 and kept.sum() == 1 + 7 * 50_000


def refusals(block, grid, ions):
    before = len(ions)
    for kind, words, columns in [
        (ValueError, "needs a row of 2 coordinates", {"position": np.zeros((2, 5))}),
        (ValueError, "weight has shape (2, 1)", {"x": 0, "y": 0, "weight": [[1], [2]]}),
        (seamline.Error, "3 particles need 3", {"x": [0, 1, 1], "y": [0, 0]}),
        (seamline.Error, 'no column "wieght"', {"x": 0, "y": 0, "wieght": 1}),
        (seamline.Error, "need y", {"x": 0}),
        (seamline.Error, "none was added", {"x": np.nan, "y": 0}),
        (TypeError, "kind must be integers", {"x": 0, "y": 0, "kind": 1.5}),
        (ValueError, "between 0 and 255", {"x": 0, "y": 0, "kind": -1}),
        (TypeError, "x must be real numbers", {"x": 1j, "y": 0}),
    ]:
        with raises(kind, words):
            ions.add(**columns)
    with raises(seamline.Error, "ids cannot be written"):
        ions["id"] = 0
    with raises(ValueError, f"this rank has {before} particles"):
        ions["weight"] = np.ones(before + 1)
    with raises(ValueError, "read-only"):
        ions["id"][:] = 0
    with raises(TypeError, "one boolean for each particle"):
        ions.remove([0, 1])
    with raises(ValueError, "values to reduce"):
        ions.sum(np.ones(before + 1))
    with raises(TypeError, "column spin: cannot hold complex128"):
        block.particles("other", grid, {"spin": complex})
    assert len(ions) == before


with seamline.join() as block:
    grid = block.grid((8, 4), lower=(0, 0), upper=(2, 1), periodic=(True, False), max_patch=2)
    if block.name == "fluid":
        number = block.field("number", grid)
        for step in block.steps():
            assert holds(number, histogram(XY[: 100 * (step.window - 1)], None))
    else:
        attributes = {"weight": "f64", "vx": float, "vy": np.float64, "kind": "u8"}
        ions = block.particles("ions", grid, attributes=attributes)
        transfers(block, grid, ions, *drift(block, grid, ions))
        kept_views(block, grid)
        refusals(block, grid, ions)
        tracers = block.particles("tracers", grid)
        for step in block.steps():
            new = XY[100 * (step.window - 1) : 100 * step.window]
            tracers.add(position=new[block.rank :: block.size])
    print("checked")
