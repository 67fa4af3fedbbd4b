"""The fluid: finite volumes on a square grid with insulated walls, in many explicit steps."""

import numpy as np

import seamline

with seamline.join() as block:
    n, diffusivity = block.params["cells"], block.params["diffusivity"]
    grid = block.grid(shape=(n, n), lower=(0, 0), upper=(1, 1), max_patch=16)
    temperature = block.field("temperature", grid, ghosts=1)
    solid = block.field("solid_temperature", grid)

    # Before each step, `solid` is interpolated in time within the window.
    for step in block.steps(dt=0.1 / (diffusivity * n**2), repeatable=True):
        temperature.fill_ghosts()
        for T, T_solid in zip(temperature.patches(), solid.patches()):
            # A ghost that nothing fills is NaN: it lies behind a wall, which no heat crosses.
            along_x = np.nan_to_num(np.diff(T.array[:, 1:-1], axis=0))
            along_y = np.nan_to_num(np.diff(T.array[1:-1, :], axis=1))
            conducted = diffusivity * n**2 * (np.diff(along_x, axis=0) + np.diff(along_y, axis=1))
            T.valid += step.dt * (conducted + block.params["exchange"] * (T_solid.valid - T.valid))

    for T in temperature.patches():
        xy = (np.indices(T.valid.shape).reshape(2, -1).T + T.lo + 0.5) / n
        name = f"fluid-{T.lo[0]}-{T.lo[1]}.npz"
        np.savez(block.output / name, xy=xy, temperature=T.valid.ravel())
