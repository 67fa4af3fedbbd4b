"""A block's parameters as a mapping. Each lookup asks the library, which has the steered value
and notes that the solver has read it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import _native


class Params(Mapping[str, Any]):
    """The `params` of the block's table, as they stand."""

    def __init__(self, native: _native.Block) -> None:
        self._names = tuple(native.params())
        self._find: Callable[[str], Any] = native.param
        self._all: Callable[[], dict[str, Any]] = native.params

    def _freeze(self) -> None:
        """Keeps the last values, for use after the block has finished."""
        last = self._all()
        self._find, self._all = last.get, last.copy

    def __getitem__(self, name: str) -> Any:
        value = self._find(name) if isinstance(name, str) else None
        if value is None:
            raise KeyError(f"the case gives this block no param {name}, only {list(self._names)}")
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(self._all())
