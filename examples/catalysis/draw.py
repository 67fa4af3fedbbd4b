"""Usage: draw.py RUN. Prints the first windows as SVG, and the run's statistics on stderr."""

import statistics
import sys
from pathlib import Path

SITES, VOLUME, K, SETTLED, SHOWN = 32 * 32, 128 * 10**3, 0.04 / 0.2, 50, 150

gas, surface = (
    [float(line) for line in Path(sys.argv[1], f"{block}.txt").read_text().split()]
    for block in ("gas", "surface")
)
pressure = K * statistics.fmean(gas[SETTLED:]) / VOLUME
theta = pressure / (1 + pressure)
variance = theta * (1 - theta) / SITES
coverage = [count / SITES for count in surface[SETTLED:]]
drift = max(abs(free + held - gas[0]) for free, held in zip(gas, surface, strict=True))
print(f"coverage {statistics.fmean(coverage):.5f}, Langmuir {theta:.5f}", file=sys.stderr)
print(f"variance {statistics.variance(coverage):.3e}, Langmuir {variance:.3e}", file=sys.stderr)
print(f"the total of {gas[0]:.0f} molecules drifts by {drift:.1e}", file=sys.stderr)


def height(share: float) -> float:
    return round(280 - 360 * share, 1)


def curve(counts: list[float], style: str) -> None:
    points = (f"{10 + 4 * n},{height(count / SITES)}" for n, count in enumerate(counts[:SHOWN]))
    print(f'<polyline points="{" ".join(points)}" fill="none" {style}/>')


top, band = height(theta + 2 * variance**0.5), round(4 * 360 * variance**0.5, 1)
print('<svg xmlns="http://www.w3.org/2000/svg" width="620" height="290" font-family="sans-serif">')
print('<rect width="620" height="290" fill="white"/>')
print(f'<rect x="10" y="{top}" width="600" height="{band}" fill="#ddd"/>')
curve([gas[0] - free for free in gas], 'stroke="#f5b041" stroke-width="5"')
curve(surface, 'stroke="#1f3a93" stroke-width="1.5"')
print('<text x="250" y="130" fill="#1f3a93">molecules on the surface</text>')
print('<text x="250" y="155" fill="#c87f0a">molecules missing from the gas</text>')
print('<text x="250" y="180" fill="#666">Langmuir, within two standard deviations</text></svg>')
