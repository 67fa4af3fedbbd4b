"""Registers a pyAMReX `MultiFab` in place: its boxes become a grid's patches, and its memory
a field's. It works with `amrex.space1d`, `space2d` and `space3d`, and imports none of them.

    grid = seamline.amrex.grid(block, density, geometry)
    seamline.amrex.field(block, "density", grid, density, units="kg m-3")
"""

import sys
from typing import Any

import numpy as np

from ._arrays import Array, Memory
from ._block import Block
from ._field import Field
from ._grid import Box, Grid, Zone

__all__ = ["field", "grid"]


def grid(block: Block, multifab: Any, geometry: Any) -> Grid:
    """The grid of a `MultiFab`'s boxes, with the domain and periods of a `Geometry`. Collective.

    It serves every `MultiFab` with those boxes on those ranks, whatever its index type.
    """
    cells = _cells(geometry.domain)
    periodic = [bool(flag) for flag in geometry.isPeriodic()]
    zone = Zone(cells.lo, cells.hi, periodic, geometry.ProbLo(), geometry.ProbHi())
    return block.grid(zones=[zone], patches=[box for box, _ in _fabs(multifab)])


def field(block: Block, name: str, grid: Grid, multifab: Any, **options: Any) -> Field:
    """A field in the memory of a `MultiFab`, with its ghosts, components and index type.

    A single component gives no extra axis, unless `components=1` asks for one. `options` are
    those of `Block.field`. The field keeps the `MultiFab` alive; do not clear or redefine it.
    """
    arrays = dict(_fabs(multifab))
    if arrays.keys() != set(grid.patches()):
        raise ValueError(f"field {name}: this rank's boxes of the MultiFab are not the grid's")
    if multifab.n_comp > 1:
        options.setdefault("components", multifab.n_comp)
    if not arrays:
        # A rank without boxes must declare the same type as the others.
        real = "f32" if _config(multifab).precision == "SINGLE" else "f64"
        options.setdefault("dtype", "i32" if type(multifab).__name__ == "iMultiFab" else real)
    last = slice(None) if "components" in options else 0
    items = (*[slice(None)] * grid.dim, *[0] * (3 - grid.dim), last)
    return block.field(
        name,
        grid,
        data=[arrays[box][items] for box in grid.patches()],
        ghosts=list(multifab.n_grow_vect),
        centring=_centring([multifab.is_nodal(axis) for axis in range(grid.dim)]),
        **options,
    )


def _fabs(multifab: Any) -> list[tuple[Box, Array]]:
    """This rank's boxes, each with its values indexed `[i, j, k, component]`."""
    if _config(multifab).have_gpu:
        raise TypeError("the MultiFab comes from a GPU build of AMReX, but must be in host memory")
    fabs = []
    for position in multifab:
        fab = multifab.array(position)
        values = np.asarray(Memory(fab.__array_interface__, multifab))
        fabs.append((_cells(position.validbox()), values.T))
    return fabs


def _cells(box: Any) -> Box:
    hi = (end - nodal for end, nodal in zip(box.big_end, box.type))
    return Box(tuple(box.small_end), tuple(hi))


def _centring(nodal: list[bool]) -> str:
    if not any(nodal):
        return "cells"
    if all(nodal):
        return "nodes"
    if sum(nodal) == 1:
        return f"{'ijk'[nodal.index(True)]}-faces"
    return f"{'ijk'[nodal.index(False)]}-edges"


def _config(multifab: Any) -> Any:
    """The settings of the AMReX build that made a `MultiFab`."""
    return sys.modules[type(multifab).__module__].Config
