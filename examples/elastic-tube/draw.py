"""Usage: draw.py RUN. Prints the tube at five times as SVG, with its bulges 20 times too large."""

import sys

import numpy as np

areas = np.load(f"{sys.argv[1]}/areas.npy")
x = np.linspace(90, 590, areas.shape[1])

print('<svg xmlns="http://www.w3.org/2000/svg" width="600" height="350" font-family="sans-serif">')
print('<rect width="600" height="350" fill="white"/>')
for row, window in enumerate(range(len(areas) - 16, len(areas) + 1, 4)):
    middle, radius = 35 + 70 * row, 20 * (1 + 20 * (np.sqrt(areas[window - 1]) - 1))
    outline = [*zip(x, middle - radius), *zip(x[::-1], middle + radius[::-1])]
    points = " ".join(f"{x:.0f},{y:.1f}" for x, y in outline)
    print(f'<polygon points="{points}" fill="#9cc7e8" stroke="#333" stroke-width="2"/>')
    print(f'<text x="4" y="{middle + 5}" font-size="13">window {window}</text>')
print("</svg>")
