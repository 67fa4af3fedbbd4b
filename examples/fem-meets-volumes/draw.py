"""Usage: draw.py RUN. Prints the solid's triangles and the fluid's cells side by side, as SVG."""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

run = Path(sys.argv[1])
solid, patches = np.load(run / "solid.npz"), [np.load(path) for path in run.glob("fluid-*.npz")]
centres, fluid = (np.concatenate([p[key] for p in patches]) for key in ("xy", "temperature"))
hottest = np.abs(solid["temperature"]).max()


def polygon(corners: NDArray[np.float64], value: float, left: int) -> str:
    points = " ".join(f"{left + 300 * x:.0f},{302 - 300 * y:.0f}" for x, y in corners)
    channels = (40, 250, 190), (90, 245, 40), (170, 235, 20)
    colour = bytes(int(np.interp(value / hottest, [-1, 0, 1], ends)) for ends in channels)
    return f'<polygon points="{points}" fill="#{colour.hex()}"/>'


print('<svg xmlns="http://www.w3.org/2000/svg" width="624" height="304" stroke="#0003">')
for triangle in solid["triangles"]:
    print(polygon(solid["xy"][triangle], solid["temperature"][triangle].mean(), 2), end="")
square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * centres.min()
for centre, value in zip(centres, fluid):
    print(polygon(centre + square, value, 322), end="")
print("</svg>")
