"""The arguments of a kernel as one list, and the place of its CUDA C in the caller's source,
so that the compiler's messages point there."""

from __future__ import annotations

import functools
import linecache
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, SupportsFloat, TypeAlias

from ._field import Field

if TYPE_CHECKING:
    from ._native import Code, Kernel

Fields: TypeAlias = Field | Sequence[Field] | Mapping[str, Field] | None
Numbers: TypeAlias = Mapping[str, SupportsFloat] | None
Names: TypeAlias = str | Sequence[str]


def kernel(
    body: str,
    prelude: str | None,
    fields: dict[str, Fields],
    numbers: dict[str, Numbers],
    results: dict[str, Names],
) -> Kernel:
    """Describes a call that the solver has made to a block. Each dict goes by its keywords."""
    given: list[tuple[str, str, object]] = []
    for keyword, some in fields.items():
        if isinstance(some, Field):
            given.append((keyword, some.name, some._native))
        elif some is not None:
            given += _fields(keyword, some)
    for keyword, named in numbers.items():
        if named is not None:
            if not hasattr(named, "items"):
                raise TypeError(f"{keyword} takes a dict of numbers, not {named!r}")
            given += [(keyword, name, number) for name, number in named.items()]
    for keyword, names in results.items():
        given += [(keyword, name, None) for name in ([names] if isinstance(names, str) else names)]
    caller = sys._getframe(2)
    call = caller.f_code.co_filename, caller.f_lineno
    return _place(body, *call), None if prelude is None else _place(prelude, *call), given


def _fields(keyword: str, some: object) -> list[tuple[str, str, object]]:
    if isinstance(some, (dict, Mapping)):
        pairs = list(some.items())
    else:
        pairs = [(None, field) for field in (some if isinstance(some, (list, tuple)) else [some])]
    for _, field in pairs:
        if not isinstance(field, Field):
            kind = type(field).__name__
            raise TypeError(f"{keyword} takes a field, or a list or dict of fields, not a {kind}")
    return [(keyword, field.name if name is None else name, field._native) for name, field in pairs]


@functools.lru_cache(maxsize=4096)
def _place(text: str, file: str, call: int) -> Code:
    """Where most of the text lies in the file, and of equal places the one nearest to the call.

    Lines are compared one by one, since `dedent` or an f-string may have changed some.
    """
    if not isinstance(text, str):
        raise TypeError(f"a kernel is a string of CUDA C, not a {type(text).__name__}")
    source = linecache.getlines(file)
    lines = [line.strip() for line in text.split("\n")]

    def found(start: int) -> int:
        theirs = source[start : start + len(lines)]
        return sum(len(line) for line, their in zip(lines, theirs) if line in their)

    best = max(range(len(source)), key=lambda n: (found(n), -abs(n + 1 - call)), default=0)
    if 3 * found(best) > sum(map(len, lines)):
        return text, file, best + 1
    return text, f"<the string given at {file}:{call}>", 1
