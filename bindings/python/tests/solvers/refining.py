"""Hierarchies that Seamline refines, against planes and a conserved total."""

import gc

import numpy as np
from checks import raises

import seamline


def plane(mesh, patch, ghosts=0):
    """1 + 2x + 3y at the centres of a patch's cells, in which a cell of level 0 has length 1."""
    fineness = np.prod([(1, 1), *mesh.ratios[: patch.level]], axis=0)
    x, y = np.ix_(
        *(
            (np.arange(lo - ghosts, hi + ghosts + 1) + 0.5) / n
            for lo, hi, n in zip(patch.lo, patch.hi, fineness)
        )
    )
    return 1 + 2 * x + 3 * y


def refine(mesh, tags, lo, hi, above=0):
    """Tags the cells between two corners, on every level."""
    for patch in tags.patches():
        fineness = np.prod([(1, 1), *mesh.ratios[: patch.level]], axis=0)
        i, j = (index // n for index, n in zip(patch.indices(), fineness))
        patch.valid = (lo <= i) & (i < hi) & (lo <= j) & (j < hi)
    mesh.regrid(tags, above)


def cells(block, boxes):
    return block.comm.allreduce(sum(np.prod(box.shape) for box in boxes))


def planes(block, base):
    mesh = block.hierarchy(base, ratios=[2, (2, 4)], max_patch=8, buffer=0, blocking=2)
    assert (mesh.levels, mesh.ratios, mesh.patches()) == (1, ((2, 2), (2, 4)), base.patches())
    u, old = (block.field(name, mesh, ghosts=1) for name in ("u", "old"))
    pair, tags = block.field("pair", mesh, components=2), block.field("tags", mesh, dtype="u8")
    second = pair.component(0, 1)
    for patch, other in zip(u.patches(), second.patches()):
        patch.valid, other.valid = plane(mesh, patch), 5
    refine(mesh, tags, 4, 12)
    refine(mesh, tags, 6, 10, above=1)
    assert mesh.levels == u.levels == 3
    assert [cells(block, mesh.level(n).patches()) for n in range(3)] == [256, 256, 512]
    assert [(p.level, p.lo, p.hi) for p in u.patches()] == [
        (n, box.lo, box.hi) for n in range(3) for box in mesh.level(n).patches()
    ]
    assert u.level(2).grid.patches() == mesh.level(2).patches()
    assert np.isclose(u.sum(), 256 * 41) and pair.sum() == second.sum() == 256 * 5
    assert (u.min(), second.level(2).sum()) == (3.5, 512 * 5)
    assert all((p.valid == 5).all() and p.valid.ndim == 2 for p in second.patches())

    u.fill_ghosts()
    for patch in u.patches(intent="read"):
        assert not patch.array.flags.writeable
        assert patch.level == 0 or np.allclose(patch.array, plane(mesh, patch, 1))
    for patch in old.patches():
        patch.valid = plane(mesh, patch) - 4
    u.level(1).fill_ghosts(old, share=0.75)
    lags = [p.array - plane(mesh, p, 1) for p in u.level(1).patches()]
    assert set(np.round(np.concatenate([[0, -1], *map(np.ravel, lags)]), 9)) == {0, -1}
    assert block.comm.allreduce(sum((lag < -0.5).sum() for lag in lags)) >= 4 * 17
    for patch in second.level(2).patches():
        patch.valid = 7
    second.average_down()
    assert second.level(0).sum() == 256 * 5 + 16 * 2

    finest = u.level(2)
    kept = [(patch.valid, patch.valid.copy()) for patch in finest.patches()]
    refine(mesh, tags, 2, 6)
    with raises(seamline.Error, "a regrid has since replaced"):
        finest.patches()
    del finest
    gc.collect()
    mesh.rebalance([10 if box.lo == (0, 0) else 1 for box in mesh.patches()])
    assert all((view == values).all() for view, values in kept)
    assert [(p.lo, p.hi) for p in second.patches()] == [(b.lo, b.hi) for b in mesh.patches()]
    assert np.isclose(u.sum(), 256 * 41)
    if block.size > 1:
        assert block.rank > 0 or mesh.level(0).patches() == [((0, 0), (3, 3), 0)]

    with raises(seamline.Error, "take one `level(n)` of it"):
        _ = u.array
    with raises(TypeError, "a list of boxes for each level"):
        mesh.set_levels([((0, 0), (15, 15))])
    with raises(seamline.Error, "has no level 3"):
        u.level(3)
    with raises(TypeError, "tags must be a field"):
        mesh.regrid(np.ones(3))
    with raises(TypeError, "earlier and share come together"):
        u.level(0).fill_ghosts(old)
    with raises(TypeError, "such as [2]"):
        block.hierarchy(base, ratios=2)
    with raises(seamline.Error, "an efficiency from 0 to 1"):
        block.hierarchy(base, efficiency=2)
    return mesh, u, tags


def refluxing(block):
    """Upwind advection round a period, with two steps of level 1 to each of level 0."""
    mesh = block.hierarchy(block.grid(32, periodic=[True], max_patch=8), [2], max_patch=8)
    q, before = (block.field(name, mesh, ghosts=1) for name in ("q", "before"))
    flux = block.field("flux", mesh, centring="faces")
    register = block.flux_register("fluxes", q)
    mesh.set_levels([mesh.patches(), [((16,), (31,))] if block.rank == 0 else []])
    for patch in q.patches():
        patch.valid = patch.indices()[0] >> patch.level

    def step(level, dt, share):
        now = q.level(level)
        now.fill_ghosts(before, share)
        fields = (now, before.level(level), flux.level(level))
        for new, old, faces in zip(*(field.patches() for field in fields)):
            old.array, faces.array = new.array, new.array[:-1]
            new.valid -= dt * 2**level * np.diff(faces.array)
        register.add(flux.level(level), dt)

    for _ in range(4):
        step(0, 0.5, 1)
        step(1, 0.25, 0)
        step(1, 0.25, 0.5)
        assert abs(q.sum() - sum(range(32))) > 1e-3
        register.reflux(0)
        q.average_down()
        assert np.isclose(q.sum(), sum(range(32)), rtol=1e-14, atol=0)


def own_levels(block, base):
    mesh = block.hierarchy(base, [2])
    mine = [base.patches(), [((8 * block.rank, 12), (8 * block.rank + 5, 15))]]
    mine[1].append(((8 * block.rank, 4), (8 * block.rank + 5, 7)))

    def filled(value, levels):
        return [np.full(seamline.Box(*box).shape, value) for boxes in levels for box in boxes]

    v = block.field("v", mesh, data=filled(0.0, mine[:1]))
    arrays = filled(1.0, mine)
    mesh.set_levels(mine, data={v: arrays})
    assert [box[:2] for box in mesh.level(1).patches()] == mine[1]
    assert all(np.shares_memory(p.array, a) for p, a in zip(v.patches(), arrays, strict=True))
    del arrays
    v.level(1).rebind(filled(2.0, mine[1:]))
    assert v.sum() == 256 + 12 * block.size
    kept = v.patches()
    with raises(seamline.Error, "same strides"):
        v.rebind([*filled(9.0, mine[:1]), *map(np.asfortranarray, filled(9.0, mine[1:]))])
    assert v.max() == 2
    v.rebind(filled(3.0, mine))
    mesh.set_levels(mine[:1], {v: filled(4.0, mine[:1])})
    gc.collect()
    litter = filled(-1.0, mine * 4)
    assert all((patch.array == 1 + patch.level).all() for patch in kept) and litter
    assert (v.levels, v.sum(), len(v.patches())) == (1, 4 * 256, len(mine[0]))
    with raises(seamline.Error, "with new arrays for it"):
        mesh.set_levels(mine)
    assert mesh.levels == 1 and all((patch.array == 4).all() for patch in v.patches())


with seamline.join() as block:
    base = block.grid((16, 16), max_patch=4)
    if block.name == "plain":
        u = block.field("u", base)
        for step in block.steps(repeatable=True):
            assert np.isclose(u.sum(), 256 * (39 + step.window + step.iteration))
        assert step.iteration == 2
    else:
        refluxing(block)
        own_levels(block, base)
        mesh, u, tags = planes(block, base)
        for step in block.steps(repeatable=True):
            # A repeated window has gone back to other levels.
            assert [(p.lo, p.hi) for p in u.patches()] == [(b.lo, b.hi) for b in mesh.patches()]
            refine(mesh, tags, 2 * step.window, 12)
            for patch in u.patches():
                patch.valid += 1
    print("checked")
