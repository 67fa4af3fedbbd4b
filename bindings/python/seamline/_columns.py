"""Values for particles as solvers give them, of any type and strides, in the library's terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, type_name
from ._values import integers

if TYPE_CHECKING:
    from ._native import Dense


def as_type(name: str, column: str, values: ArrayLike, dtype: np.dtype[Any]) -> Array:
    """`values` in a column's type. Reals may be rounded, but an integer is never changed."""
    array = np.asarray(values)
    if array.dtype == dtype:
        return array
    what = f"particles {name}: the values for {column}"
    if dtype.kind != "f" and array.dtype.kind != "b":
        return integers(what, array, dtype.type)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{what} must be real numbers, not {array.dtype}")
    return array.astype(dtype)


def dense(values: Array) -> Dense:
    """Describes values to the library. They are copied if they have gaps."""
    array = np.require(values, requirements=["C", "A"])
    return type_name("a column", array.dtype), array.ctypes.data, array.size, array


def new_rows(name: str, dim: int, columns: Mapping[str, Array]) -> list[tuple[str, Dense]]:
    """The columns of new particles, where a lone number is for all of them."""
    arrays = dict(columns)
    if "position" in arrays:
        arrays["position"] = _positions(name, dim, arrays["position"])
    for column, array in arrays.items():
        if column != "position" and array.ndim > 1:
            raise ValueError(
                f"particles {name}: {column} has shape {array.shape}, "
                "but needs one value for each particle"
            )
    rows = next((len(array) for array in arrays.values() if array.ndim), 1)
    return [
        (column, dense(array if array.ndim else np.full(rows, array)))
        for column, array in arrays.items()
    ]


def _positions(name: str, dim: int, given: Array) -> Array:
    # The library sees only their number, which an array with swapped axes has too.
    is_flat = given.ndim <= 1 and (dim == 1 or given.size in (0, dim))
    if not is_flat and given.shape[1:] != (dim,):
        raise ValueError(
            f"particles {name}: position has shape {given.shape}, "
            f"but needs a row of {dim} coordinates for each particle"
        )
    return given.reshape(-1, dim)
