"""The calls of a block that make its grids, and what lies on them."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._arrays import Lender, in_place, is_writable, listed, type_name
from ._companions import Companion, Companions
from ._containers import C, ContainerPatch, Containers, Held
from ._device import Device, is_on_gpu
from ._field import Field, native_field
from ._grid import (
    Box,
    BoxLike,
    Grid,
    Points,
    Zone,
    corners,
    native_grid,
    patch_options,
    zone_options,
)
from ._hierarchy import AllLevels, FluxRegister, Hierarchy, hierarchy_options
from ._particles import Particles, particles_options
from ._values import check_callable, count, counts

if TYPE_CHECKING:
    from . import _native


class DataCalls:
    """A part of `Block`."""

    _native: _native.Block
    _grouped: dict[str, Field]
    _companions: Companions
    _lenders: weakref.WeakValueDictionary[int, Lender]

    def grid(
        self,
        shape: int | Sequence[int] | None = None,
        *,
        zones: Sequence[Zone] | Sequence[ArrayLike] | None = None,
        lower: Sequence[float] | None = None,
        upper: Sequence[float] | None = None,
        periodic: Sequence[bool] | None = None,
        max_patch: int | Sequence[int] | None = None,
        patches: Iterable[BoxLike] | None = None,
        weights: Callable[[Box], float] | None = None,
    ) -> Grid:
        """Makes a grid, from either `shape` or `zones`. Collective.

        Args:
            shape: The cells of a single zone, on 1 to 3 axes, numbered from 0.
            zones: For each zone its node coordinates, of shape `(ni, nj, nk, 3)` or for a surface
                `(ni, nj, 3)`; or for each a `Zone`. Every rank gives all zones.
            lower: The position of the lowest node of a single uniform zone.
            upper: The position of its highest node.
            periodic: The axes on which every zone wraps round.
            max_patch: The most cells along a side of a patch: by default 32, or 1024 on one axis.
            patches: The solver's own decomposition instead: this rank's boxes, each `(lo, hi)`
                or `(lo, hi, zone)` with both bounds included.
            weights: The cost of a patch, by which they are dealt. By default its cell count.
        """
        dim, options = zone_options(shape, zones)
        options |= patch_options(dim, max_patch, patches, weights)
        options["bounds"] = corners(lower, upper)
        options["periodic"] = (
            None if periodic is None else np.array(periodic, bool).ravel().tolist()
        )
        return Grid(self._native.grid(options))

    def hierarchy(
        self,
        base: Grid,
        ratios: Sequence[int | Sequence[int]] = (),
        *,
        max_patch: int | None = None,
        buffer: int | None = None,
        blocking: int | None = None,
        efficiency: float | None = None,
    ) -> Hierarchy:
        """Makes a grid with levels, which has `base` alone until its first regrid. Collective.

        Args:
            base: The grid that level 0 starts as.
            ratios: For each finer level that it may have, one ratio or one for each axis.
            max_patch: The most cells along a side of a new patch: by default 32, or 1024 on one axis.
            buffer: How many cells round each tag are refined too, by default 1.
            blocking: Cells are refined in blocks of this many along each axis, by default 4.
            efficiency: The least share of a box's blocks that have a tag, by default 0.7.
        """
        native = native_grid("the base of a hierarchy", base)
        options = hierarchy_options(
            base.dim, ratios, efficiency, max_patch=max_patch, buffer=buffer, blocking=blocking
        )
        return Hierarchy(self._native.hierarchy(native, options))

    def points(
        self,
        ids: ArrayLike,
        coords: ArrayLike | None = None,
        *,
        triangles: ArrayLike | None = None,
        segments: ArrayLike | None = None,
        nproma: int | None = None,
    ) -> Points:
        """Makes points from this rank's share, which may be empty. Collective.

        Args:
            ids: The global id of each point, in the order of the solver's arrays.
            coords: The position of each point: a row of 1 to 3 coordinates.
            triangles: A row of three ids for each, all of this rank's own points.
            segments: Likewise, with two ids for each.
            nproma: Stores fields as `(nproma, extra axes..., blocks)`, the last block part full.
        """
        return Points(self._native, ids, coords, triangles, segments, nproma)

    def move_to(self, grid: Grid, coords: ArrayLike | Sequence[ArrayLike]) -> None:
        """Gives points or a body-fitted grid new positions, which a link takes after `replan`.

        Args:
            grid: What moves.
            coords: For points, a row for each of this rank's. For a grid, the nodes of all zones,
                as `zones` took them.
        """
        if not isinstance(grid, Grid):
            raise TypeError(f"move_to moves a grid or points, not a {type(grid).__name__}")
        grid._move(self._native, coords)

    def field(
        self,
        name: str,
        grid: Grid | None = None,
        *,
        data: object = None,
        device: Device | None = None,
        dtype: DTypeLike | None = None,
        ghosts: int | Sequence[int] = 0,
        centring: str = "cells",
        components: int | None = None,
        shape: Sequence[int] = (),
        units: str | None = None,
        positive: Literal["up", "down"] | None = None,
        aligned: bool = False,
        flux: bool = False,
        extensive: bool | Literal["equal", "add"] = False,
        density: bool = False,
        mask: Companion = None,
        areas: Companion = None,
        rollback: bool = True,
        read_only: bool = False,
        groups: str | Sequence[str] = (),
        pad_rows: int = 1,
    ) -> Field:
        """Makes a field. Links can name those that are made before the start.

        Args:
            name: Its name in the case file.
            grid: A grid, a hierarchy or points. With none it is a global value, of which each rank
                has a copy.
            data: The solver's own array, or a list with one for each of this rank's patches,
                ghosts included and of any strides. It is used in place. Without it Seamline
                allocates: values start as 0, and floating-point ghosts as NaN.
            device: Where it lives: "cpu" or "cuda". By default that is where `data` is, the host
                for a global value, and otherwise what `allocate_on` chose.
            dtype: float64, float32, int64, int32 or uint8. By default that of `data`, or float64.
            ghosts: The width of the ghost layer, or one for each axis.
            centring: "cells", "nodes", "faces", "edges", or one direction such as "i-faces".
            components: The extent of one extra axis, which comes after the grid's.
            shape: The extents of up to three extra axes instead.
            units: Such as "W m-2" or "degC". Links convert them.
            positive: The direction in which it counts as positive. Links flip the sign.
            aligned: Its components lie along the index axes, and links turn them.
            flux: It is a rate, and links send its mean over each window.
            extensive: It is an amount for each item, such as a force, and links keep its sum.
                Where ranks share an id, their values are "equal", as with True, or they "add".
            density: It is an amount for each area, and links keep its integral.
            mask: A field on the same items, or its name. Links pass by the items where that is 0.
                On points it may be an array, which is used in place as the field `NAME_mask`.
            areas: Likewise, the area of each item. An array becomes the field `NAME_areas`.
            rollback: Whether its values are restored when a window is repeated.
            read_only: No link or view may write it. Read-only `data` implies this.
            groups: The groups under which `group` lists it.
            pad_rows: Pads each row that Seamline allocates to a multiple of this many values.
        """
        if not (grid is None or isinstance(grid, Grid)):
            raise TypeError(f"field {name}: lies on a grid or points, not a {type(grid).__name__}")
        if components is not None and len(shape):
            raise TypeError(f"field {name}: takes either components or shape")
        if extensive and density:
            raise TypeError(f"field {name}: is either extensive or a density")
        if not isinstance(extensive, (str, bool, np.bool_)):
            raise TypeError(f'field {name}: extensive is True, "equal" or "add", not {extensive!r}')
        given = () if data is None else listed(data)
        if device is None and given and is_on_gpu(given[0]):
            device = "cuda"
        arrays = in_place(name, given, self._native.gpu() if given and device == "cuda" else None)
        lender = Lender(bool(read_only) or not all(map(is_writable, arrays)), self._lenders)
        lender.arrays = arrays
        if dtype is None:
            dtype = arrays[0].dtype if arrays else np.float64
        options = {
            "dtype": type_name(f"field {name}", dtype),
            "centring": centring,
            "ghosts": counts("ghosts", ghosts, 0 if grid is None else grid.dim),
            "shape": counts("shape", shape)
            if components is None
            else [count("components", components)],
            "units": units,
            "positive": positive,
            "aligned": bool(aligned),
            "flux": bool(flux),
            "extensive": extensive
            if isinstance(extensive, str)
            else "equal"
            if extensive
            else None,
            "density": bool(density),
            "rollback": bool(rollback),
            "read_only": lender.is_read_only,
            "groups": [groups] if isinstance(groups, str) else list(groups),
            "pad_rows": count("pad_rows", pad_rows),
            "device": device,
            "data": None if data is None else lender.lend(name, arrays),
            "mask": self._companions.name(self.field, name, grid, "mask", mask),
            "areas": self._companions.name(self.field, name, grid, "areas", areas),
        }
        native = self._native.field(name, None if grid is None else grid._native, options)
        lender.stand_behind(native.storage())
        field = (
            AllLevels(native, grid, lender)
            if isinstance(grid, Hierarchy)
            else Field(native, grid, lender)
        )
        if groups:
            self._grouped[name] = field
        return field

    def flux_register(self, name: str, field: Field) -> FluxRegister:
        """Makes a register for the fluxes of a field in the cells of a hierarchy. Collective."""
        native = native_field(f"what flux register {name} corrects", field)
        return FluxRegister(self._native.flux_register(name, native), name)

    def particles(
        self,
        name: str,
        grid: Grid,
        attributes: Mapping[str, DTypeLike] | None = None,
        *,
        positions: DTypeLike = "f64",
        aligned: Sequence[str] | Sequence[Sequence[str]] = (),
    ) -> Particles:
        """Makes an empty set of particles. Links can name those that are made before the start.

        Args:
            name: Its name in the case file.
            grid: A grid or a hierarchy.
            attributes: The type of each column beside the id and the position, as for a field.
            positions: The type of the coordinates: float64 or float32.
            aligned: The attributes that are the components of a vector along the index axes, which
                links turn; or a list of such vectors.
        """
        native = native_grid(f"what particles {name} lie on", grid)
        options = particles_options(name, attributes, positions, aligned)
        return Particles(self._native.particles(name, native, options), name, grid)

    def containers(
        self,
        name: str,
        grid: Grid,
        factory: Callable[[ContainerPatch], C],
        *,
        ghosts: int | Sequence[int] = 0,
        rollback: bool = True,
    ) -> Containers[C]:
        """Makes a `Container` for each patch. Links can name those that are made before the start.

        Args:
            name: Their name in the case file.
            grid: A grid or a hierarchy.
            factory: Makes the container of one of this rank's patches, now and after each regrid.
            ghosts: The width of the ghost layer, or one for each axis.
            rollback: Whether their contents are restored when a window is repeated.
        """
        native = native_grid(f"what containers {name} lie on", grid)
        check_callable("the factory of", name, factory)
        make, widths = partial(Held, factory, grid.dim), counts("ghosts", ghosts, grid.dim)
        made = self._native.containers(name, native, make, widths, bool(rollback))
        return Containers(made, name, grid)

    def group(self, name: str) -> list[Field]:
        """The fields that declared this group before the start, in order of name."""
        return [self._grouped[member] for member in self._native.group(name)]
