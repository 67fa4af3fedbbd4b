"""Joining, which is where MPI gets loaded, and the hooks that end a block which has no `with`."""

from __future__ import annotations

import atexit
import contextlib
import sys
from types import TracebackType
from typing import TYPE_CHECKING

from . import _mpi
from ._block import Block
from ._errors import Error, describe
from ._loading import compiled

if TYPE_CHECKING:
    from mpi4py import MPI

_has_joined = False


def join(comm: MPI.Intracomm | None = None) -> Block:
    """Joins the job that this program was started in, once.

    It initialises MPI unless the solver has, and MPI then runs until the interpreter exits.
    From here on, an exception that leaves `with` or the program ends the whole job.

    Args:
        comm: The communicator of this block's ranks, if the solver has already split the world.
    """
    global _has_joined
    if _has_joined:
        raise Error("cannot join: a process joins only once")
    native = compiled()
    if "mpi4py.MPI" in sys.modules:
        _mpi.check_same_mpi()
    block = Block(native.Block(None if comm is None else _mpi.handle(comm)))
    _has_joined = True
    _end_with_program(block)
    return block


def _end_with_program(block: Block) -> None:
    show = sys.excepthook

    def fail(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        # At a prompt, the program goes on after an exception.
        if not hasattr(sys, "ps1"):
            with contextlib.suppress(Error):
                block.fail(describe(error))
        show(kind, error, trace)

    def finish() -> None:
        # A failure has reached the launcher and the other ranks, and nobody is left to ask.
        with contextlib.suppress(Error):
            block.finish()

    sys.excepthook = fail
    atexit.register(finish)
