"""Seamline couples independent solvers that run as one MPI job.

A solver joins, describes its grids and fields, and steps through time. A case file says what
flows where. Importing this package loads no MPI: `join` does.

    with seamline.join() as block:
        grid = block.grid(shape=(64, 32), periodic=(False, True))
        u = block.field("u", grid, ghosts=1, units="K")
        for step in block.steps(dt=1e-3):
            u.fill_ghosts()
            for patch in u.patches():
                patch.valid += step.dt

A script watches and steers a running job through `connect`, which needs no MPI.
"""

from ._arrays import Patch
from ._block import Block, Step
from ._block_gpu import GpuCounts
from ._block_links import Traffic
from ._connect import connect
from ._containers import Arrival, Container, ContainerPatch, Containers
from ._device import DeviceArray
from ._errors import Error, Refused, Unreachable
from ._field import Field, Header
from ._grid import Box, Grid, Points, Zone
from ._hierarchy import FluxRegister, Hierarchy
from ._join import join
from ._loading import has_gpu
from ._maps import Donors, Sites
from ._particles import Bin, Particles

__all__ = [
    "Arrival",
    "Bin",
    "Block",
    "Box",
    "Container",
    "ContainerPatch",
    "Containers",
    "DeviceArray",
    "Donors",
    "Error",
    "Field",
    "FluxRegister",
    "GpuCounts",
    "Grid",
    "Header",
    "Hierarchy",
    "Particles",
    "Patch",
    "Points",
    "Refused",
    "Sites",
    "Step",
    "Traffic",
    "Unreachable",
    "Zone",
    "connect",
    "has_gpu",
    "join",
]
