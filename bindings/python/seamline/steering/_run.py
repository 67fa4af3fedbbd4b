"""A running job, as a script sees it. Each call hands its arguments to the hub."""

from __future__ import annotations

import heapq
import itertools
import warnings
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, Literal, overload

from .._errors import Unreachable
from .._values import count
from ._contract import Message, encode_param, message_class
from ._fields import (
    Index,
    Reading,
    Selection,
    cut,
    encode_selections,
    encode_writes,
    receive,
    spread,
)
from ._hub import Hub
from ._records import Applied, Event, Field, Report, Status, record


class Run:
    """A connection to the hub of one run, which `seamline.connect` makes. Threads may share it.

    A command returns once it has taken effect, at one window on every rank of every block.
    """

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._fields: dict[str, Field] = {}
        self._last: Status | None = None

    def status(self) -> Status:
        """The state of the job. It answers at once, also while a block hangs, or after the run."""
        try:
            return record(Status, self._hub.ask("GetStatus"))
        except Unreachable:
            if ending := self._hub.ending() or self._last:
                return ending
            raise

    def pause(self, seconds: float | None = None) -> Applied:
        """Holds the job. With `seconds`, it resumes by itself after that long."""
        return _applied(self._hub.ask("Pause", seconds=seconds))

    def resume(self) -> Applied:
        """Lets the job run on."""
        return _applied(self._hub.ask("Resume"))

    def step(self, n: int = 1, *, seconds: float | None = None) -> Applied:
        """Runs `n` windows and pauses, for at most `seconds` if they are given."""
        return _applied(self._hub.ask("Step", windows=count("step", n), seconds=seconds))

    def stop(self) -> Applied:
        """Ends every time loop after the same window, as if the case ended there."""
        return _applied(self._hub.ask("Stop"))

    @overload
    def set(self, name: str, value: object, /) -> Applied: ...
    @overload
    def set(self, params: Mapping[str, object], /) -> Applied: ...
    def set(self, name: str | Mapping[str, object], value: object = None, /) -> Applied:
        """Changes `block.parameter`, or all those of a mapping or none."""
        params = name if isinstance(name, Mapping) else {name: value}
        return _applied(self._hub.ask("Set", params=_encode_params(params)))

    def fields(self) -> dict[str, Field]:
        """The fields by `block.field`. It waits until the blocks have declared them."""
        if not self._fields:
            listed = self._hub.ask("ListFields").fields
            self._fields = {field.name: record(Field, field) for field in listed}
        return dict(self._fields)

    def get(
        self,
        name: str,
        *,
        lower: Index | None = None,
        upper: Index | None = None,
        stride: Index | None = None,
        zone: int | None = None,
        part: int | None = None,
    ) -> Any:
        """A field as a new array, indexed `[i, j, k, extra axes...]`, or for points by ascending id.

        Several zones or parts give a list, unless one is named. `Selection` has the arguments.
        """
        selection = Selection(name, lower=lower, upper=upper, stride=stride, zone=zone, part=part)
        return self.read(selection).values[0]

    def ids(
        self,
        name: str,
        *,
        lower: int | None = None,
        upper: int | None = None,
        stride: int | None = None,
    ) -> Any:
        """The id of each point that `get` gives with the same arguments."""
        selection = Selection(name, lower=lower, upper=upper, stride=stride, ids=True)
        return self.read(selection).values[0]

    def read(self, *fields: str | Selection) -> Reading:
        """As `get`, for several fields from one window, which it names."""
        known = self.fields()
        trees = [spread(field, known) for field in fields]
        with closing(self._hub.listen("Read", selections=encode_selections(trees))) as chunks:
            return receive(trees, chunks)

    def put(
        self,
        name: str,
        values: object,
        *,
        lower: Index | None = None,
        upper: Index | None = None,
        stride: Index | None = None,
        zone: int | None = None,
        part: int | None = None,
    ) -> Applied:
        """Writes what `get` would give with the same arguments, or one number to all those items."""
        selection = Selection(name, lower=lower, upper=upper, stride=stride, zone=zone, part=part)
        return _applied(self._apply({}, {selection: values}))

    def apply(
        self,
        *,
        params: Mapping[str, object] | None = None,
        writes: Mapping[Any, object] | None = None,
        then: Literal["pause", "resume", "step", "stop"] | None = None,
        windows: int = 1,
        seconds: float | None = None,
    ) -> Applied:
        """Makes several changes at one window, all or none.

        Args:
            params: New values by `block.parameter`.
            writes: Values as for `put`, by `block.field` or by `Selection`, written in order.
            then: What the job does next. Without it, the job stays paused or running.
            windows: The length of a step.
            seconds: The limit of a pause, or of the pause after a step.
        """
        step = {"windows": count("windows", windows), "seconds": seconds}
        requests = {"pause": {"seconds": seconds}, "resume": {}, "step": step, "stop": {}}
        if then is not None and then not in requests:
            raise ValueError(f"then is one of {list(requests)}, not {then!r}")
        if then != "step" and (windows != 1 or (seconds is not None and then != "pause")):
            raise ValueError('windows goes with then="step", and seconds with that or "pause"')
        command: dict[str, Any] = {"params": _encode_params(params or {})}
        if then is not None:
            command[then] = requests[then]
        return _applied(self._apply(command, writes or {}))

    def subscribe(
        self, names: str | Iterable[str] = (), *, from_start: bool = False
    ) -> Generator[Report | Event, None, None]:
        """Reported values and events from this call on, in order, until the run ends.

        An unknown block is refused at the first item.

        Args:
            names: Only these values, each `block.name` or `block`. Events always come.
            from_start: Begins with all that has happened so far.
        """
        names = [names] if isinstance(names, str) else list(names)
        return _unpack(self._hub.listen("Subscribe", names=names, from_start=from_start))

    def wait(self) -> Status:
        """Waits until the run is over, and gives its last status."""
        while not (status := self.status()).is_over:
            # If the hub has gone, the next status says why.
            with suppress(Unreachable):
                for item in _unpack(self._hub.listen("Subscribe", no_values=True)):
                    if isinstance(item, Event) and item.kind == "ended":
                        self._last = replace(
                            status,
                            state=item.state,
                            window=item.window,
                            time=item.time,
                            diagnosis=item.text,
                        )
        return status

    def close(self) -> None:
        """Hangs up, as the end of `with` does. The job goes on as it is, also if it is paused."""
        self._hub.close()

    def __enter__(self) -> Run:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Run at {self._hub.door.address}>"

    def _apply(self, command: dict[str, Any], writes: Mapping[Any, object]) -> Message:
        known, request = self.fields() if writes else {}, message_class("ApplyRequest")
        arrays = [array for write in writes.items() for array in encode_writes(*write, known)]
        first = request(command=command | {"writes": [header for header, _ in arrays]})
        rest = (request(data=data) for _, values in arrays for data in cut(values))
        return self._hub.send("Apply", itertools.chain([first], rest))


def _encode_params(params: Mapping[str, object]) -> dict[str, Message]:
    value = message_class("Value")
    return {name: value(**encode_param(name, given)) for name, given in params.items()}


def _applied(message: Message) -> Applied:
    for warning in message.warnings:
        warnings.warn(warning, stacklevel=3)
    return record(Applied, message)


def _unpack(updates: Generator[Message, None, None]) -> Generator[Report | Event, None, None]:
    with closing(updates):
        for update in updates:
            lists: list[Iterable[Report | Event]] = []
            for series in update.series:
                if series.skipped:
                    text = f"{series.skipped} reports of {series.name} were left out"
                    warnings.warn(f"{text}: the block makes them too fast", stacklevel=2)
                name = itertools.repeat(series.name)
                lists.append(map(Report, name, series.values, series.windows, series.times))
            # An event comes after the reports of its window, and a merge keeps ties in this order.
            lists.append(record(Event, event) for event in update.events)
            yield from heapq.merge(*lists, key=lambda item: item.window)
