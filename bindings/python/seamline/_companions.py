"""The mask and the areas of a field, which the library knows as other fields, by name.
A plain array over points becomes such a field, once for all the fields that are given it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import DTYPES
from ._device import is_on_gpu
from ._field import Field
from ._grid import Grid, Points

Companion: TypeAlias = Field | str | ArrayLike | None
Role: TypeAlias = Literal["mask", "areas"]


class Companions:
    """The fields that one block has made of arrays."""

    def __init__(self) -> None:
        self._made: list[tuple[object, Grid, str]] = []

    def name(
        self,
        make: Callable[..., Field],
        field: str,
        grid: Grid | None,
        role: Role,
        given: Companion,
    ) -> str | None:
        """The name of what was given in this role. `make` is `Block.field`."""
        if given is None or isinstance(given, str):
            return given
        if isinstance(given, Field):
            return given.name
        if not isinstance(grid, Points):
            raise TypeError(
                f"field {field}: `{role}` takes a field or its name, and an array only on points"
            )
        for array, points, name in self._made:
            if array is given and points is grid:
                return name
        data = given if is_on_gpu(given) else _values(field, role, given)
        name = make(f"{field}_{role}", grid, data=data, read_only=True, rollback=False).name
        self._made.append((given, grid, name))
        return name


def _values(field: str, role: Role, given: Any) -> Any:
    """The array itself where a field can hold it, so that `replan` sees what is written to it."""
    array = np.asarray(given)
    if array.ndim == 0 or array.dtype.kind not in "biuf":
        raise TypeError(
            f"field {field}: `{role}` takes a field, its name, or a number for each point"
        )
    if isinstance(given, (list, tuple)):
        # The type must not depend on the values, or a rank without points would have another.
        return (array != 0).view(np.uint8) if role == "mask" else array.astype(np.float64)
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype not in DTYPES.values():
        known = ", ".join(map(str, DTYPES.values()))
        raise TypeError(f"field {field}: `{role}` holds {array.dtype}, not bool or one of {known}")
    return array
