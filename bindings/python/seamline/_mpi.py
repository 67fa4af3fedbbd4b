"""The bridge to mpi4py, which is optional. Communicators cross as Fortran handles, and only once
both sides are known to use one MPI: a handle from another would crash."""

from __future__ import annotations

import ctypes
import os
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ._errors import Error

if TYPE_CHECKING:
    from mpi4py import MPI


def check_same_mpi() -> None:
    """Refuses an mpi4py that is linked to another MPI than Seamline, without importing it."""
    specs = [find_spec(name) for name in ("mpi4py.MPI", "seamline._native")]
    theirs, ours = (spec and spec.origin and _linked_mpi(spec.origin) for spec in specs)
    if theirs and ours and theirs != ours:
        raise Error(
            f"mpi4py uses {theirs}, but Seamline {ours}: both must be built on one MPI. With "
            "Seamline's mpicc on PATH, run `pip install --force-reinstall --no-binary mpi4py mpi4py`"
        )


def handle(comm: MPI.Intracomm) -> int:
    """The Fortran handle of the solver's communicator."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"join takes an mpi4py intracommunicator, not a {type(comm).__name__}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise Error("a communicator was given to `join`, but MPI is not running")
    return int(comm.py2f())


def communicator(fortran_handle: int) -> MPI.Intracomm:
    """The mpi4py communicator for a handle of Seamline's."""
    try:
        import mpi4py
    except ImportError as cause:
        raise ImportError("block.comm needs mpi4py: pip install mpi4py") from cause
    check_same_mpi()
    from mpi4py import MPI

    if MPI.Is_finalized():
        raise Error("block.comm is gone: the solver has finalised MPI")
    comm = MPI.Intracomm(MPI.Comm.f2py(fortran_handle))
    if mpi4py.rc.errors == "exception":
        comm.Set_errhandler(MPI.ERRORS_RETURN)
    return comm


def _linked_mpi(module: str) -> str | None:
    """The library in which a compiled module's own dependencies define MPI, where that is known."""
    # A `Dl_info` is four pointers, of which the first is the file's name.
    info = (ctypes.c_char_p * 4)()
    try:
        is_found = ctypes.CDLL(None).dladdr(ctypes.CDLL(module).PMPI_Initialized, info)
    except (OSError, AttributeError):
        return None
    return os.fsdecode(info[0]) if is_found and info[0] else None
