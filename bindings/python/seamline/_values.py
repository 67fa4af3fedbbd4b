"""Arguments that are copied on their way in: numbers for each axis, indices and positions."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")


def integers(what: str, values: ArrayLike, dtype: type[np.integer[Any]]) -> NDArray[Any]:
    """`values` as whole numbers of one type, where that changes none of them."""
    array, limits = np.asarray(values), np.iinfo(dtype)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{what} must be integers, not {array.dtype}")
    if array.size and not limits.min <= int(array.min()) <= int(array.max()) <= limits.max:
        raise ValueError(f"{what} must lie between {limits.min} and {limits.max}")
    return array.astype(dtype)


def count(what: str, value: Any) -> int:
    """A whole number that is not negative."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} takes whole numbers, not {value!r}") from None
    if number < 0:
        raise ValueError(f"{what} cannot be negative, but has {number}")
    return number


def counts(what: str, values: SupportsIndex | Iterable[int], repeat: int = 1) -> list[int]:
    """Several counts. A lone number stands for `repeat` of them."""
    if isinstance(values, Iterable):
        return [count(what, value) for value in values]
    return [count(what, values)] * repeat


def padded(what: str, values: Iterable[T], dim: int, rest: T) -> list[T]:
    """One value for each of `dim` axes, and `rest` for the others up to three."""
    given = list(values)
    if len(given) != dim:
        raise ValueError(f"{what} has {len(given)} entries, but the grid has {dim} axes")
    return (given + [rest] * 3)[:3]


def positions(what: str, values: ArrayLike) -> NDArray[np.float64]:
    """Positions of 1 to 3 coordinates along the last axis, with zeros for those left out."""
    array = np.asarray(values, dtype=np.float64)
    if array.ndim < 2 or not 1 <= array.shape[-1] <= 3:
        raise ValueError(f"{what} has shape {array.shape}, but needs 1 to 3 coordinates last")
    xyz = np.zeros((*array.shape[:-1], 3))
    xyz[..., : array.shape[-1]] = array
    return xyz


def check_callable(kind: str, name: str, function: object) -> None:
    """Refuses what is no function where it is given, and not where it would first be called."""
    if not callable(function):
        raise TypeError(f"{kind} {name} needs a function, not a {type(function).__name__}")
