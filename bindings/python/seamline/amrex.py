"""Registers a pyAMReX `MultiFab` in place: its boxes become a grid's patches, and its memory
a field's. It works with `amrex.space1d`, `space2d` and `space3d`, and imports none of them.

    grid = seamline.amrex.grid(block, density, geometry)
    seamline.amrex.field(block, "density", grid, density, units="kg m-3")

With refinement, a field is a list with one `MultiFab` for each level:

    mesh = block.hierarchy(seamline.amrex.grid(block, levels[0], geometry), ratios=[2, 2])
    u = seamline.amrex.field(block, "u", mesh, levels[0])
    seamline.amrex.set_levels(mesh, {u: levels})
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._arrays import Array, Memory, listed
from ._block import Block
from ._field import Field
from ._grid import Box, Grid, Zone
from ._hierarchy import Hierarchy

__all__ = ["field", "grid", "set_levels"]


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
    On a hierarchy that has several levels by now, give a list with one for each.
    """
    multifabs = listed(multifab)
    grids = map(grid.level, range(grid.levels)) if isinstance(grid, Hierarchy) else [grid]
    levels = [level.patches() for level in grids]
    multifab = multifabs[0]
    if multifab.n_comp > 1:
        options.setdefault("components", multifab.n_comp)
    arrays = _arrays(name, grid.dim, levels, multifabs, "components" in options)
    if not arrays:
        # A rank without boxes must declare the same type as the others.
        real = "f32" if _config(multifab).precision == "SINGLE" else "f64"
        options.setdefault("dtype", "i32" if type(multifab).__name__ == "iMultiFab" else real)
    return block.field(
        name,
        grid,
        data=arrays,
        ghosts=list(multifab.n_grow_vect),
        centring=_centring([multifab.is_nodal(axis) for axis in range(grid.dim)]),
        **options,
    )


def set_levels(mesh: Hierarchy, data: Mapping[Field, Sequence[Any]]) -> None:
    """Gives a hierarchy the boxes of the solver's levels, and its fields their memory. Collective.

    `data` has a list for each field that lives in `MultiFab`s, with one for each level from 0.
    """
    if not data:
        raise ValueError("set_levels needs the MultiFabs of a field, to take the boxes from")
    levels = [[box for box, _ in _fabs(level)] for level in listed(next(iter(data.values())))]
    arrays = {
        u: _arrays(u.name, mesh.dim, levels, listed(multifabs), bool(u.header.shape))
        for u, multifabs in data.items()
    }
    mesh.set_levels(levels, arrays)


def _arrays(
    name: str, dim: int, levels: list[list[Box]], multifabs: Sequence[Any], has_components: bool
) -> list[Array]:
    """The values of these boxes, level by level, without the axes that the field lacks."""
    if len(multifabs) != len(levels):
        raise ValueError(f"field {name}: has {len(multifabs)} MultiFabs for {len(levels)} levels")
    items: Any = (*[slice(None)] * dim, *[0] * (3 - dim), slice(None) if has_components else 0)
    arrays = []
    for boxes, multifab in zip(levels, multifabs):
        fabs = dict(_fabs(multifab))
        if fabs.keys() != set(boxes):
            raise ValueError(f"field {name}: this rank's boxes of the MultiFab are not the grid's")
        if multifab.n_comp > 1 and not has_components:
            raise ValueError(f"field {name}: has one component, but a MultiFab {multifab.n_comp}")
        arrays += [fabs[box][items] for box in boxes]
    return arrays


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
