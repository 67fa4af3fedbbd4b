"""Incompressible flow along a tube of given area, by implicit Euler steps."""

import numpy as np
from numpy.typing import NDArray

import seamline

Array = NDArray[np.float64]
NODES, DX = 101, 0.1
inverse = np.zeros((2 * NODES, 2 * NODES))


def defects(flow: Array, inflow: float, dt: float) -> Array:
    """The equations of a step, for each row of `flow`, which has all u and then all p."""
    u, p = flow[:, :NODES], flow[:, NODES:]
    face = (a[1:] + a[:-1]) / 2
    flux = face * (u[:, 1:] + u[:, :-1]) / 2
    push = face * np.diff(p) / 2
    mass = (a - a_old)[1:-1] * DX / dt + np.diff(flux)
    momentum = (a * u - a_old * u_old)[:, 1:-1] * DX / dt + np.diff(u[:, :-1] * flux)
    momentum += push[:, 1:] + push[:, :-1]
    wave = np.sqrt(c2 - p_old[-1] / 2) - (u[:, -1] - u_old[-1]) / 4
    inlet = u[:, 0] - inflow, p[:, 0] - 2 * p[:, 1] + p[:, 2]
    outlet = u[:, -1] - 2 * u[:, -2] + u[:, -3], p[:, -1] - 2 * (c2 - wave**2)
    return np.column_stack([mass, momentum, *inlet, *outlet])


def solve(inflow: float, dt: float) -> Array:
    """Newton's method, with a Jacobian from differences that is kept while it converges fast."""
    flow = np.concatenate([u_old, p_old])
    for count in range(100):
        defect = defects(flow[None], inflow, dt)
        if count % 10 == 9 or not inverse.any():
            jacobian = (defects(flow + 1e-6 * np.eye(2 * NODES), inflow, dt) - defect).T / 1e-6
            inverse[:] = np.linalg.inv(jacobian)
        change = inverse @ defect[0]
        flow -= change
        if np.abs(change).max() < 1e-8:
            return flow
    raise ArithmeticError("the flow does not converge for this area")


with seamline.join() as block:
    c2 = block.params["elasticity"] * np.sqrt(np.pi) / 2
    # The solve is serial, so every rank lists all nodes. Links write every copy of an id.
    nodes = block.points(ids=np.arange(NODES))
    a, a_old, u_old, p_old = (np.full(NODES, value) for value in (1.0, 1.0, 10.0, 0.0))
    # All that is registered rolls back when a window is repeated, linked or not.
    for name, data in {"area": a, "area_before": a_old, "speed": u_old, "pressure": p_old}.items():
        block.field(name, nodes, data=data)

    areas, iterations = {}, {}
    for step in block.steps(repeatable=True):
        pulse = block.params["amplitude"] * np.sin(10 * np.pi * (step.t + step.dt))
        u_old[:], p_old[:] = np.split(solve(block.params["inflow"] + pulse, step.dt), 2)
        a_old[:] = a
        areas[step.window], iterations[step.window] = a.copy(), step.iteration

    if block.rank == 0:
        np.save(block.output / "areas.npy", list(areas.values()))
        print(f"at x = 5: area {a[NODES // 2]:.7f}, pressure {p_old[NODES // 2]:.3f}")
        print(f"iterations a window: {np.mean(list(iterations.values())):.2f}")
