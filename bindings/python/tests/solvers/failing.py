"""Block `b` goes wrong on its last rank, in the way that its param says."""

import contextlib
import os
import signal
import threading
import time

import seamline


def go_wrong(*_):
    if block.rank == block.size - 1:
        raise ValueError("pressure " + "is negative")
    return seamline.Donors([0])


def transfer(source, target):
    if way == "transfer":
        go_wrong()


def interrupt():
    # This runs only if the wait has released the GIL.
    time.sleep(0.3)
    os.kill(os.getpid(), signal.SIGINT)


if os.environ.get("WITH_MPI4PY"):
    from mpi4py import MPI  # noqa: F401

block = seamline.join()
way = block.params["way"]
fails = block.name == "b"
with contextlib.nullcontext() if way == "bare" else block:
    block.field("u", block.grid(shape=8, max_patch=2))
    if fails:
        block.map("m", go_wrong if way == "map" else lambda sites: seamline.Donors(sites.index))
        block.transfer("t", transfer)
    for step in block.steps():
        if way == "interrupt":
            if fails:
                threading.Thread(target=interrupt).start()
            else:
                time.sleep(30)
        elif fails and way == "break":
            break
        elif fails and step.window == 2:
            go_wrong()
