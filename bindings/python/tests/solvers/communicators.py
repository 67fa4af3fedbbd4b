"""Uses mpi4py before, during and after the block, with either of the two first."""

import atexit
import os

from checks import raises

import seamline

order = os.environ["SEAMLINE_BLOCK"]


@atexit.register
def at_exit():
    from mpi4py import MPI

    print(f"{order} ends with {block.comm.allreduce(1)} of {MPI.COMM_WORLD.size}")


comm = None
if order != "later":
    from mpi4py import MPI

    with raises(TypeError, "intracommunicator"):
        seamline.join(0)
    with raises(seamline.Error, "no communicator"):
        seamline.join(MPI.Intracomm())
if order == "split":
    # The last two ranks of the job, backwards.
    ranks = MPI.COMM_WORLD.group.Incl([MPI.COMM_WORLD.size - 1, MPI.COMM_WORLD.size - 2])
    comm = MPI.COMM_WORLD.Create_group(ranks, 7)

with seamline.join(comm) as block:
    assert (block.comm.rank, block.comm.size) == (block.rank, block.size)
    assert comm is None or comm.rank == block.rank
    for _ in block.steps():
        assert block.comm.allgather(block.name) == [order] * block.size
assert block.comm.bcast(block.rank) == 0
