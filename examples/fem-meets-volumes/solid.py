"""The solid: linear finite elements from scikit-fem, and one Crank-Nicolson step a window."""

import numpy as np
from scipy.spatial import Delaunay
from skfem import Basis, ElementTriP1, MeshTri, solve
from skfem.models.poisson import laplace, mass

import seamline

with seamline.join() as block:
    # An unstructured mesh: a lattice whose inner nodes are shaken, and then triangulated.
    n = block.params["divisions"]
    xy = np.indices((n + 1, n + 1)).reshape(2, -1).T / n
    xy += np.random.default_rng(1).uniform(-0.3, 0.3, xy.shape) / n * ((xy > 0) & (xy < 1))
    triangles = Delaunay(xy).simplices
    basis = Basis(MeshTri(xy.T.copy(), triangles.T.copy()), ElementTriP1())
    M, K = mass.assemble(basis), laplace.assemble(basis)

    # scikit-fem is serial, so every rank lists the whole mesh. Links write every copy of an id.
    nodes = block.points(ids=np.arange(len(xy)), coords=xy, triangles=triangles)
    T = np.cos(np.pi * xy[:, 0]) * np.cos(2 * np.pi * xy[:, 1])
    block.field("temperature", nodes, data=T)
    fluid = block.field("fluid_temperature", nodes)

    for step in block.steps(repeatable=True):
        exchange = block.params["exchange"]
        loss = block.params["diffusivity"] * K + exchange * M
        block.read_at(step.t + step.dt / 2)
        T += solve(M / step.dt + loss / 2, exchange * M @ fluid.array - loss @ T)

    if block.rank == 0:
        np.savez(block.output / "solid.npz", xy=xy, triangles=triangles, temperature=T)
