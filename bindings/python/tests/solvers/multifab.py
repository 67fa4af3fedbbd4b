"""MultiFabs of every index type, sent to a block with other boxes and checked through pyAMReX."""

import gc
import importlib

import numpy as np
from checks import raises

import seamline
import seamline.amrex

with seamline.join() as block:
    dim, sends = block.params["dim"], block.name.startswith("a")
    amr = importlib.import_module(f"amrex.space{dim}d")
    amr.initialize(["amrex.verbose=0", "amrex.signal_handling=0"])
    domain = amr.Box(amr.IntVect([-4, 0, 0][:dim]), amr.IntVect([7, 7, 3][:dim]))
    extent = amr.RealBox([0, 0, 0][:dim], [3, 2, 1][:dim])
    geometry = amr.Geometry(domain, extent, 0, [0, 1, 0][:dim])
    ghosts = amr.IntVect([1, 2, 0][:dim])

    def make(nodal, components, size=4 if sends else 6):
        boxes = amr.BoxArray(domain)
        boxes.max_size(size)
        for axis in nodal:
            boxes.surroundingNodes(axis)
        multifab = amr.MultiFab(boxes, amr.DistributionMapping(boxes), components, ghosts)
        multifab.set_val(-1.0)
        return multifab

    def values(multifab):
        """Each box's values as pyAMReX shows them, the right ones, and which lie in the domain."""
        for position in multifab:
            array = np.asarray(multifab.array(position)).T
            lo = [*position.fabbox().small_end, 0, 0][:3] + [0]
            i, j, k, c = np.ix_(*(np.arange(n) + first for n, first in zip(array.shape, lo)))
            inside = np.broadcast_to((i >= -4) & (i <= 7), array.shape)
            yield array, i + 100.0 * (j % 8) + 1e4 * k + 1e6 * c, inside

    kinds = {"cells": (), "j-faces": (1,), "nodes": range(dim)}
    kinds |= {"j-edges": (0, 2)} if dim == 3 else {}
    multifabs = {name: make(nodal, 1 if nodal else 3) for name, nodal in kinds.items()}
    grid = seamline.amrex.grid(block, multifabs["nodes"], geometry)
    assert grid.node([0] * dim) == (1, 0, 0)
    fields = [seamline.amrex.field(block, name, grid, m) for name, m in multifabs.items()]
    assert [field.header.centring for field in fields] == list(kinds)
    with raises(ValueError, "are not the grid's"):
        seamline.amrex.field(block, "other", grid, make((), 1, size=2))
    orphan = seamline.amrex.field(block, "orphan", grid, make((), 1))
    gc.collect()
    make((), 1).set_val(5.0)
    assert orphan.max() == -1

    mesh = block.hierarchy(grid, ratios=[2])
    patch = amr.BoxArray(amr.Box(amr.IntVect([-4, 4, 0][:dim]), amr.IntVect([3, 11, 3][:dim])))
    patch.max_size(4)
    levels = [make((), 2), amr.MultiFab(patch, amr.DistributionMapping(patch), 2, ghosts)]
    levels[1].set_val(3.0)
    refined = seamline.amrex.field(block, "refined", mesh, levels[0])
    seamline.amrex.set_levels(mesh, {refined: levels})
    refined.average_down()
    covered, everywhere = (32, 384) if dim == 3 else (16, 96)
    assert levels[0].sum(1) == 4 * covered - everywhere == refined.sum() / 2
    assert seamline.amrex.field(block, "again", mesh, levels).level(1).min() == 3

    for multifab in multifabs.values() if sends else []:
        for array, right, _ in values(multifab):
            array[...] = right
    for _ in block.steps():
        for field in fields:
            field.fill_ghosts()
    for multifab in multifabs.values():
        assert all((array == right)[inside].all() for array, right, inside in values(multifab))
    print("checked")
