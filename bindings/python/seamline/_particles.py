"""Particles: their columns as NumPy arrays, and the calls that add, move and transfer them.
No view is kept here, since one that is alive makes a column that grows leave its memory behind."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._arrays import DTYPES, Array, type_name
from ._columns import as_type, dense, new_rows
from ._field import Field, native_field
from ._grid import Grid
from ._values import count

if TYPE_CHECKING:
    from . import _native

Shape: TypeAlias = Literal["nearest", "cloud-in-cell", "quadratic"]


class Bin(NamedTuple):
    """The particles of one patch, whose cells run from `lo` to `hi`, both included."""

    lo: tuple[int, ...]
    hi: tuple[int, ...]
    zone: int
    level: int
    rows: slice
    """Where they lie in each column."""


class Particles:
    """A set of particles. `Block.particles` makes it.

    `ions["x"]` is a view of this rank's column, and assigning to it copies values in. A view stops
    being the column when particles come, go or move: ask again. `len(ions)` is this rank's number
    of particles, and iterating gives the names of the columns.
    """

    # So that a slip such as `ions.x = x` is an error.
    __slots__ = ("__weakref__", "_native", "columns", "grid", "name")

    name: str
    """Its name in the case file."""
    grid: Grid
    """What it lies on."""
    columns: Mapping[str, np.dtype[Any]]
    """The type of each: `id`, the coordinates, `zone` if there are several, and the attributes."""

    def __init__(self, native: _native.Particles, name: str, grid: Grid) -> None:
        self._native, self.name, self.grid = native, name, grid
        self.columns = MappingProxyType({key: DTYPES[dtype] for key, dtype in native.columns()})

    def __getitem__(self, column: str) -> Array:
        return np.asarray(self._native.column(column, column == "id"))

    def __setitem__(self, column: str, values: ArrayLike) -> None:
        target = np.asarray(self._native.column(column, False))
        given = as_type(self.name, column, values, target.dtype)
        if given.ndim and given.shape != target.shape:
            raise ValueError(
                f"particles {self.name}: {column} was given the shape {given.shape}, "
                f"but this rank has {len(target)} particles"
            )
        # NumPy copies nothing from an array to itself, which is how `ions[column] += x` ends.
        target[...] = given

    def __len__(self) -> int:
        return self._native.len()

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def read(self, column: str) -> Array:
        """A read-only view of a column."""
        return np.asarray(self._native.column(column, True))

    def patches(self) -> list[Bin]:
        """The rows of each of this rank's patches, level by level.

        Particles that were added since the last redistribution follow the last.
        """
        dim = self.grid.dim
        return [
            Bin(tuple(lo[:dim]), tuple(hi[:dim]), zone, level, slice(start, stop))
            for (zone, lo, hi), level, start, stop in self._native.patches()
        ]

    @property
    def lost(self) -> int:
        """How many particles of all ranks have left the grid so far, other than through a link."""
        return self._native.lost()

    @property
    def waiting(self) -> int:
        """How many particles have left this rank's columns, and wait for a `migrate` link to fire."""
        return self._native.waiting()

    def add(self, /, **columns: ArrayLike) -> None:
        """Appends copies to this rank's columns, wherever the particles lie.

        `position`, with a row for each particle, may stand for `x`, `y` and `z`. A lone number is
        for all of them. Attributes that are left out are 0, and without `id` they get new ids.
        """
        arrays = {}
        for column, values in columns.items():
            dtype = self.read("x" if column == "position" else column).dtype
            arrays[column] = as_type(self.name, column, values, dtype)
        self._native.add(new_rows(self.name, self.grid.dim, arrays))

    def remove(self, marks: ArrayLike) -> None:
        """Removes this rank's particles whose mark is True. Others of the patch take their rows."""
        given = np.asarray(marks)
        if given.ndim != 1 or (given.size and given.dtype != bool):
            raise TypeError(
                f"particles {self.name}: remove takes one boolean for each particle, "
                f"not {given.dtype} of shape {given.shape}"
            )
        self._native.remove(given.tobytes())

    def redistribute(self) -> int:
        """Brings each particle to its patch, and gives how many all ranks have lost. Collective."""
        return self._native.redistribute()

    def sort(self) -> None:
        """Redistributes, and orders each patch by cell, with `i` running fastest. Collective."""
        self._native.sort()

    def count(self) -> int:
        """The number of particles on all ranks. Collective."""
        return self._native.count()

    def sum(self, of: str | ArrayLike) -> float:
        """The sum on all ranks of a column, or of a value for each particle. Collective."""
        return self._native.sum(self._terms(of))

    def min(self, of: str | ArrayLike) -> float:
        """As `sum`, for the least value, or NaN if any is. Collective."""
        return self._native.min(self._terms(of))

    def max(self, of: str | ArrayLike) -> float:
        """As `sum`, for the greatest value, or NaN if any is. Collective."""
        return self._native.max(self._terms(of))

    def deposit(self, column: str | None, field: Field, shape: Shape = "cloud-in-cell") -> None:
        """Sets a field of the same grid to the amounts in a column, or with None to their number.

        A density gets them for each volume. It redistributes first. Collective.
        """
        self._native.deposit(column, native_field("the target of a deposit", field), shape)

    def accumulate(self, column: str | None, field: Field, shape: Shape = "cloud-in-cell") -> None:
        """As `deposit`, adding to what the field holds."""
        self._native.accumulate(column, native_field("the target of a deposit", field), shape)

    def gather(self, field: Field, column: str, shape: Shape = "cloud-in-cell") -> None:
        """Sets a column to a field's value at each particle. It redistributes first. Collective."""
        self._native.gather(native_field("the source of a gather", field), column, shape)

    def sample(
        self,
        field: Field,
        column: str,
        *,
        per_cell: int | None = None,
        mass: float | None = None,
        momentum: Field | None = None,
        energy: Field | None = None,
        velocity: str | Sequence[str] = (),
        seed: int = 0,
    ) -> int:
        """Adds particles that share the mass of each cell, and gives their number. Collective.

        Args:
            field: The mass of each cell, or for each volume if it is a density.
            column: The attribute that gets each particle's share.
            per_cell: How many particles a cell gives.
            mass: About how much each particle is to have, instead.
            momentum: A field with one component for each attribute of `velocity`.
            energy: The sum of ½ · weight · velocity² that the particles are to have.
            velocity: The attributes that get the velocity.
            seed: Chooses the random numbers. Each call also draws new ones.
        """
        options = {
            "per_cell": None if per_cell is None else count("per_cell", per_cell),
            "mass": None if mass is None else float(mass),
            "momentum": None if momentum is None else native_field("momentum", momentum),
            "energy": None if energy is None else native_field("energy", energy),
            "velocity": [velocity] if isinstance(velocity, str) else list(velocity),
            "seed": count("seed", seed),
        }
        return self._native.sample(native_field("the mass to sample", field), column, options)

    def _terms(self, of: str | ArrayLike) -> str | _native.Dense:
        if isinstance(of, str):
            return of
        values = as_type(self.name, "a reduction", of, DTYPES["f64"])
        if values.ndim != 1:
            raise ValueError(
                f"particles {self.name}: a reduction takes a column's name or one value for each "
                f"particle, not the shape {values.shape}"
            )
        return dense(values)

    def __repr__(self) -> str:
        return f"<Particles {self.name} with {', '.join(self.columns)}>"


def particles_options(
    name: str,
    attributes: Mapping[str, DTypeLike] | None,
    positions: DTypeLike,
    aligned: Sequence[str] | Sequence[Sequence[str]],
) -> dict[str, Any]:
    """The options of `Block.particles`."""
    if not (attributes is None or isinstance(attributes, Mapping)):
        raise TypeError(f'particles {name}: attributes is a dict, such as {{"weight": "f64"}}')
    is_one_vector = any(isinstance(entry, str) for entry in aligned)
    return {
        "positions": type_name(f"particles {name}", positions),
        "attributes": [
            (column, type_name(f"particles {name}, column {column}", dtype))
            for column, dtype in (attributes or {}).items()
        ],
        "aligned": [list(vector) for vector in ([aligned] if is_one_vector else aligned)],
    }
