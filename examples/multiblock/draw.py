"""Usage: draw.py RUN [GRID]. Prints a run's result as SVG: the first layer of cells, from above."""

import sys

import grids
import numpy as np

run, path = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else None
zones = [nodes[:, :, 0] if nodes.ndim == 4 else nodes for nodes in grids.load(path)]
everywhere = np.concatenate([nodes[..., :2].reshape(-1, 2) for nodes in zones])
lower, size = everywhere.min(axis=0), np.ptp(everywhere, axis=0)
scale = 480 / size.max()
width, height = size * scale + 8


def polygon(corners: grids.Array, style: str) -> str:
    pixels = (corners[:, :2] - lower) * scale + 4
    points = " ".join(f"{x:.0f},{height - y:.0f}" for x, y in pixels)
    return f'<polygon points="{points}" {style}/>'


shapes, outlines = [], []
for number, nodes in enumerate(zones):
    u = np.load(f"{run}/zone-{number}.npy")
    for (i, j), value in np.ndenumerate(u[:, :, 0] if u.ndim == 3 else u):
        colour = [np.interp(value, [0, 0.6], ends) for ends in ((250, 190), (245, 40), (225, 20))]
        corners = nodes[[i, i + 1, i + 1, i], [j, j, j + 1, j + 1]]
        shapes.append(polygon(corners, f'fill="#{bytes(map(int, colour)).hex()}"'))
    rim = np.concatenate([nodes[0], nodes[:, -1], nodes[-1, ::-1], nodes[::-1, 0]])
    outlines.append(polygon(rim, 'fill="none" stroke="#333" stroke-width="2"'))

print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}">')
print(*shapes, *outlines, "</svg>", sep="")
