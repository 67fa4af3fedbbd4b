"""A block: one solver program's handle on the job, and its steps through time.
Each call hands its arguments to the library. Those for data, links and the GPU have files of their own."""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _mpi
from ._block_data import DataCalls
from ._block_gpu import GpuCalls
from ._block_links import LinkCalls
from ._companions import Companions
from ._errors import describe
from ._params import Params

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


class Block(DataCalls, LinkCalls, GpuCalls):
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
        self._grouped = {}
        self._companions = Companions()
        self._stream = None
        # By storage, which holds its lender.
        self._lenders = weakref.WeakValueDictionary()

    @cached_property
    def comm(self) -> MPI.Intracomm:
        """The block's ranks as an mpi4py communicator, to use in place of `COMM_WORLD`."""
        return _mpi.communicator(self._comm)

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
