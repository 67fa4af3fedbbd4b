"""Usage: draw.py RUN. Prints u at the nodes of both sides as SVG, with a gap at the seam."""

import sys
from pathlib import Path

import numpy as np

print('<svg xmlns="http://www.w3.org/2000/svg" width="610" height="304">')
for side, left in ("left", 12), ("right", 38):
    nodes = np.concatenate([np.loadtxt(path) for path in Path(sys.argv[1]).glob(f"{side}-*.txt")])
    for x, y, u in np.unique(nodes, axis=0):
        colour = bytes(
            int(np.interp(u, [2, 9], ends)) for ends in ((250, 150), (220, 10), (90, 40))
        )
        place = f'cx="{left + 280 * x:.0f}" cy="{292 - 280 * y:.0f}"'
        print(f'<circle {place} r="8" fill="#{colour.hex()}"/>', end="")
print("</svg>")
