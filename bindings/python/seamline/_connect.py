"""The way into the steering client, which is where gRPC gets loaded. Solvers never pay for it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .steering import Run


def connect(run: str | os.PathLike[str], *, address: str | None = None, timeout: float = 2) -> Run:
    """Connects to the hub of a running job. It needs no MPI.

    Args:
        run: The run directory, or with `address` a copy of its secrets file.
        address: Where the hub speaks TLS: "host:port", or "unix:PATH" at the end of a tunnel.
        timeout: The seconds to keep trying, for a run that is only just starting.
    """
    from .steering import Run
    from .steering._hub import reach

    return Run(reach(Path(run).absolute(), address, timeout))
