"""The hub's answers as plain frozen values. Each is filled from the message of the same name,
whose comments (`seamline proto`) say what its fields mean."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from ._contract import DATA_TYPES, Message, decode_param

T = TypeVar("T")
State: TypeAlias = Literal["starting", "running", "paused", "finished", "stopped", "failed"]


@dataclass(frozen=True)
class Applied:
    """A command has taken effect, after `window` windows. The next one is computed with it."""

    window: int
    time: float
    state: State


@dataclass(frozen=True)
class Status:
    """A job at one moment. Every rank has `window` of its `windows` behind it."""

    state: State
    window: int
    windows: int
    time: float
    end: float
    case_file: str
    host: str
    started_at: float
    elapsed_seconds: float
    seconds_left: float | None
    pause_seconds_left: float | None
    pending: int
    blocks: dict[str, Block]
    links: tuple[Link, ...]
    waits: tuple[Wait, ...]
    diagnosis: str
    addresses: Addresses
    step_until: int | None
    window_length: float
    groups: tuple[Group, ...]

    @property
    def is_over(self) -> bool:
        """Whether the run has ended, in whatever way."""
        return self.state in ("finished", "stopped", "failed")

    def __repr__(self) -> str:
        lines = [f"<Status: {self.state} at window {self.window} of {self.windows}"]
        lines[0] += f", time {self.time:g} of {self.end:g}"
        for block in self.blocks.values():
            reported = {name: latest.value for name, latest in block.reported.items()}
            lines.append(
                f"{block.name}: {block.activity}, params {block.params}, reports {reported}"
            )
        return "\n  ".join(filter(None, [*lines, self.diagnosis])) + ">"


@dataclass(frozen=True)
class Block:
    """One block of a job, with its parameters as they stand and the latest of its reports."""

    name: str
    ranks: int
    joins: bool
    phase: int
    activity: Literal["starting", "computing", "waiting", "paused", "finished", "failed"]
    window: int
    silent_seconds: float
    params: dict[str, Any]
    reported: dict[str, Reported]
    times: Times
    turn: int


@dataclass(frozen=True)
class Group:
    """Blocks that repeat each window until their links agree, and how often they have had to."""

    blocks: tuple[str, ...]
    last_iterations: int
    mean_iterations: float
    most_iterations: int
    most_window: int
    max_iterations: int


@dataclass(frozen=True)
class Reported:
    """The latest report of a value, and the window in which it was made."""

    name: str
    value: float
    window: int


@dataclass(frozen=True)
class Times:
    """Where a block's time has gone, in seconds: the mean over its ranks."""

    computing: float
    exchanging: float
    waiting: float
    paused: float
    computing_most: float


@dataclass(frozen=True)
class Link:
    """One pair of fields, with the bytes of one exchange by route."""

    name: str
    from_block: str
    from_field: str
    to_block: str
    to_field: str
    timing: str
    bytes: dict[str, int]
    exchanges: int
    moving_seconds: float
    waiting_seconds: float


@dataclass(frozen=True)
class Wait:
    """Ranks of one block that wait for the same thing."""

    block: str
    ranks: int
    for_block: str
    link: str
    seconds: float
    text: str


@dataclass(frozen=True)
class Addresses:
    """Where the hub listens."""

    socket: str
    tunnel_socket: str
    tcp: str
    user: str


@dataclass(frozen=True)
class Field:
    """A field that can be read. `shape` has its extra axes, and `zones` each zone's cells."""

    name: str
    data_type: np.dtype[Any]
    units: str
    centring: str
    shape: tuple[int, ...]
    zones: tuple[Box, ...]
    parts: int
    read_only: bool


@dataclass(frozen=True)
class Box:
    """Inclusive bounds, one for each axis."""

    lower: tuple[int, ...]
    upper: tuple[int, ...]


@dataclass(frozen=True)
class Event:
    """Something that happened to the run, after `window` windows."""

    kind: Literal["started", "paused", "resumed", "changed", "notice", "stopping", "ended"]
    window: int
    time: float
    elapsed_seconds: float
    text: str
    state: State


@dataclass(frozen=True)
class Report:
    """One call of `block.report`, under `block.name`, in a step that began at `time`."""

    name: str
    value: float
    window: int
    time: float


_NESTED = {
    kind.__name__: kind for kind in (Block, Group, Reported, Times, Link, Wait, Addresses, Box)
}
_BY_NAME = {"seamline.v1.Status.blocks", "seamline.v1.Block.reported"}


def record(kind: type[T], message: Message) -> T:
    """A message as the dataclass for it."""
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    return kind(*(_field(message, field.name) for field in fields))


def _field(message: Message, name: str) -> Any:
    field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
    if field.containing_oneof and not message.HasField(name):
        return None
    if field.enum_type is None:
        is_keyed = field.full_name in _BY_NAME
        return {item.name: _plain(item) for item in value} if is_keyed else _plain(value)
    if field.enum_type.name == "DataType":
        return DATA_TYPES.get(value)
    # A newer hub may know more values, and those read as "unspecified".
    names = field.enum_type.values_by_number
    prefix = names[0].name.removesuffix("UNSPECIFIED")
    return names.get(value, names[0]).name.removeprefix(prefix).lower()


def _plain(value: Any) -> Any:
    if isinstance(value, (int, float, str)):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    if not hasattr(value, "DESCRIPTOR"):
        return tuple(map(_plain, value))
    name = value.DESCRIPTOR.name
    return decode_param(value) if name == "Value" else record(_NESTED[name], value)
