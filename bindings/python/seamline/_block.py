"""A block: one solver program's handle on the job. Each call hands its arguments to the library."""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _mpi
from ._arrays import Lender, Patch, in_place, is_writable, listed, type_name
from ._companions import Companion, Companions
from ._containers import C, ContainerPatch, Containers, Held
from ._device import Device, is_on_gpu, stream_handle
from ._errors import describe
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
from ._kernels import Fields, Names, Numbers, kernel
from ._maps import Donors, Sites, decode_sites, encode_donors, encode_rows, encode_sites
from ._params import Params
from ._particles import Particles, particles_options
from ._values import count, counts

if TYPE_CHECKING:
    from mpi4py import MPI

    from . import _native


class Step(NamedTuple):
    """One step of the solver."""

    t: float
    """The time at which it starts."""
    dt: float
    """Its length, cut to land on the end of the window."""
    window: int
    """The window that it lies in, counted from 1."""
    iteration: int
    """Which try at that window this is, counted from 1. Only `[[iterate]]` repeats a window."""


class Traffic(NamedTuple):
    """What one link brings to this rank from one other in each exchange, and by which route."""

    link: str
    route: str
    bytes: int


class GpuCounts(NamedTuple):
    """What Seamline has had this rank's GPU do so far."""

    launches: int
    uploads: int
    """Copies of a field from the host."""
    downloads: int
    """Copies of a field to the host."""


class Block:
    """One solver's part in a coupled job. `join` makes it, and it stays on that thread.

    Calls marked collective are made by every rank of the block, in the same order.
    """

    name: str
    """The block's name in the case file."""
    rank: int
    """This rank's number in the block."""
    size: int
    """The number of ranks in the block."""
    threads: int
    """The number of threads that this rank has cores for."""
    output: Path
    """The run directory."""
    params: Mapping[str, Any]
    """The `params` of the block's table. A lookup in the time loop sees steered values."""

    def __init__(self, native: _native.Block) -> None:
        self._native = native
        self.name, self.rank, self.size, self.threads, self.output, self._comm = native.facts()
        self.params = self._params = Params(native)
        self._grouped: dict[str, Field] = {}
        self._companions = Companions()
        self._stream: object = None
        # By storage, which holds its lender.
        self._lenders: weakref.WeakValueDictionary[int, Lender] = weakref.WeakValueDictionary()

    @cached_property
    def comm(self) -> MPI.Intracomm:
        """The block's ranks as an mpi4py communicator, to use in place of `COMM_WORLD`."""
        return _mpi.communicator(self._comm)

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
        _check_callable("the factory of", name, factory)
        make, widths = partial(Held, factory, grid.dim), counts("ghosts", ghosts, grid.dim)
        made = self._native.containers(name, native, make, widths, bool(rollback))
        return Containers(made, name, grid)

    def group(self, name: str) -> list[Field]:
        """The fields that declared this group before the start, in order of name."""
        return [self._grouped[member] for member in self._native.group(name)]

    def map(self, name: str, function: Callable[[Sites], Donors | Sequence[Donors]]) -> None:
        """Registers the function behind `map = { custom = name }`. It runs only while planning.

        It gets many sites of the target at once and gives their donors. Of a list of `Donors`,
        the first whose `where` holds for a site counts.
        """

        def answer(rows: bytes) -> _native.Donors:
            sites = decode_sites(rows)
            return encode_donors(function(sites), len(sites))

        _check_callable("map", name, function)
        self._native.map(name, answer)

    def map_table(self, name: str, sites: Sites, donors: Donors | Sequence[Donors]) -> None:
        """As `map`, from a table of sites and their donors. Each rank gives any share of it."""
        self._native.map_table(name, encode_sites(sites), encode_donors(donors, len(sites)))

    def map_rows(
        self, name: str, targets: ArrayLike, sources: ArrayLike, weights: ArrayLike
    ) -> None:
        """As `map`, from weighted rows: each entry adds its weight times its source to its target.

        Each rank gives any share of the entries. An item is a point's id, or a grid's nth item from
        0, with `i` running fastest, zone by zone. After the start, new rows wait for `replan`.
        """
        self._native.map_rows(name, *encode_rows(targets, sources, weights))

    def replan(self, link: str) -> None:
        """Has the link of this name take new positions, masks, areas or rows.

        It takes those of both blocks at its next exchange. One call on any rank of either is enough.
        """
        self._native.replan(link)

    def transfer(self, name: str, function: Callable[[Patch, Patch], object]) -> None:
        """Registers the function behind `transfer = { custom = name }`, in the target's block.

        At each exchange `function(source, target)` is called box by box, and writes
        `target.array`. `source.array` is read-only: unconverted, but on the target's indices.
        """
        lenders = self._lenders

        def apply(source: _native.Raw, target: _native.Raw) -> None:
            lender = lenders.get(target["storage"].key)
            patch = Patch(target, () if lender is None else lender.arrays)
            result = function(Patch(source, ()), patch)
            if result is not None and result is not patch.array:
                raise TypeError(f"transfer {name} must write target.array, not return values")

        _check_callable("transfer", name, function)
        self._native.transfer(name, apply)

    def allocate_on(self, device: Device) -> None:
        """Chooses where later fields over grids and points are allocated, unless they say."""
        self._native.allocate_on(device)

    def set_stream(self, stream: object) -> None:
        """Names the CUDA stream on which the solver uses its fields, and keeps it alive.

        Seamline then queues its work there. Until then, or after `None`, it waits for the whole
        GPU before it touches memory that the solver can reach, and for its own work afterwards.

        Args:
            stream: A CuPy or PyTorch stream, an object with `__cuda_stream__`, or an integer.
        """
        self._native.set_stream(None if stream is None else stream_handle(stream))
        self._stream = stream

    def parallel_for(
        self,
        body: str,
        *,
        write: Fields = None,
        overwrite: Fields = None,
        read: Fields = None,
        values: Numbers = None,
        options: Numbers = None,
        prelude: str | None = None,
    ) -> None:
        """Queues CUDA C for every valid item, in one launch for all of this rank's patches.

        The items are those of the first field, taking the keywords in the order below.

        Args:
            body: It knows `i`, `j`, `k`, `zone`, `patch` and `part`, and a field as
                `u(i, j, component)`, with an index for each of its axes.
            write: What it reads and writes: a field, a list of them, or a dict that renames them.
            overwrite: Fields whose old values, ghosts included, are no longer needed.
            read: Fields that it only reads.
            values: Numbers by name, each a `double`, `long long` or `bool` as its type says.
            options: Likewise, but compiled in: each value makes a kernel of its own.
            prelude: Code that goes before the body, such as functions. It sees the options.
        """
        fields = {"write": write, "overwrite": overwrite, "read": read}
        numbers = {"values": values, "options": options}
        self._native.parallel_for(kernel(body, prelude, fields, numbers, {}))

    def reduce(
        self,
        body: str,
        *,
        read: Fields,
        sum: Names = (),
        min: Names = (),
        max: Names = (),
        values: Numbers = None,
        options: Numbers = None,
        prelude: str | None = None,
    ) -> dict[str, float]:
        """As `parallel_for`, once for each item on all ranks, and gives results by name. Collective.

        `sum`, `min` and `max` each take a name or a list of names, to which the body gives terms
        with `name.add(x)`. The bits do not depend on the number of ranks.
        """
        numbers = {"values": values, "options": options}
        results = {"sum": sum, "min": min, "max": max}
        described = kernel(body, prelude, {"read": read}, numbers, results)
        names = [name for keyword, name, _ in described[2] if keyword in results]
        return dict(zip(names, self._native.reduce(described)))

    def check_kernel(
        self,
        body: str,
        *,
        write: Fields = None,
        overwrite: Fields = None,
        read: Fields = None,
        sum: Names = (),
        min: Names = (),
        max: Names = (),
        values: Numbers = None,
        options: Numbers = None,
        prelude: str | None = None,
    ) -> None:
        """Only compiles a loop or a reduction. That needs NVRTC, but no GPU or fields on one."""
        fields = {"write": write, "overwrite": overwrite, "read": read}
        numbers = {"values": values, "options": options}
        results = {"sum": sum, "min": min, "max": max}
        self._native.check_kernel(kernel(body, prelude, fields, numbers, results))

    def gpu_counts(self) -> GpuCounts:
        """The kernels launched and the fields copied so far. It is an error without a GPU."""
        return GpuCounts(*self._native.gpu().counts())

    def steps(self, dt: float | None = None, *, repeatable: bool = False) -> Iterator[Step]:
        """Steps of `dt`, or of one window each, to the end of the run. Collective.

        It starts the block and exchanges what is due between steps. When the loop ends, every
        target holds its source's final values. Leaving it early fails the run.

        `repeatable` is the promise that `[[iterate]]` needs: the solver can compute a window again.
        Its fields are then rolled back, and `step.iteration` tells it to restore any other state.
        """
        if repeatable:
            self._native.repeatable()
        next_step, taken = self._native.next_step, None
        while step := next_step(taken, dt):
            taken = step[1]
            yield tuple.__new__(Step, step)

    def start(self, *, repeatable: bool = False) -> None:
        """Checks and plans the links, and fires them once. Collective.

        `repeatable` is as for `steps`. When a window is repeated, `advance` moves the time back.
        """
        if repeatable:
            self._native.repeatable()
        self._native.start()

    def running(self) -> bool:
        """Whether any window is left."""
        return self._native.running()

    def max_dt(self) -> float:
        """The time left in this window: the longest step that `advance` takes."""
        return self._native.max_dt()

    def advance(self, dt: float) -> None:
        """Reports a step of `dt`. One that ends a window exchanges what is due. Collective."""
        self._native.advance(dt)

    def read_at(self, t: float) -> None:
        """Sets the targets of `time = "linear"` links to their values at a time in this window."""
        self._native.read_at(t)

    @property
    def time(self) -> float:
        """The simulated time."""
        return self._native.time()

    @property
    def window(self) -> int:
        """The window that is being computed, counted from 1."""
        return self._native.window()

    @property
    def iteration(self) -> int:
        """Which try at this window is being computed, counted from 1."""
        return self._native.iteration()

    def report(self, name: str, value: float) -> None:
        """Publishes a number for those who watch the run. Only the first rank's calls count."""
        self._native.report(name, value)

    def exchange(self, name: str) -> None:
        """Fires the manual links of this name. Collective."""
        self._native.exchange(name)

    def start_exchange(self, name: str) -> None:
        """Sends the sources of the manual links of this name, as they stand. Collective."""
        self._native.start_exchange(name)

    def finish_exchange(self, name: str) -> None:
        """Writes the targets of the exchange that was started. Collective."""
        self._native.finish_exchange(name)

    def traffic(self) -> list[Traffic]:
        """What each link brings to this rank in one exchange, and by which route."""
        return [Traffic(*entry) for entry in self._native.traffic()]

    def fail(self, message: str) -> None:
        """Fails the run with this message. The launcher then ends every rank."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(AttributeError, OSError, ValueError):
                stream.flush()
        self._native.fail(message)

    def finish(self) -> None:
        """Leaves the job, as the end of `with` or of the program does. Collective.

        Before the last window is over it fails the run. Views, `params` and `comm` stay usable.
        """
        self._grouped.clear()
        self._params._freeze()
        self._native.finish()

    def __enter__(self) -> Block:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
            self.finish()
        else:
            self.fail(describe(error))

    def __repr__(self) -> str:
        return f"<Block {self.name}, rank {self.rank} of {self.size}>"


def _check_callable(kind: str, name: str, function: object) -> None:
    if not callable(function):
        raise TypeError(f"{kind} {name} needs a function, not a {type(function).__name__}")
