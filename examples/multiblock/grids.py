"""The node coordinates of each zone, of shape (ni, nj, nk, 3) or for a surface (ni, nj, 3):
from a CGNS or Plot3D file, or generated."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def load(path: str | None) -> list[Array]:
    """Two zones or more, so that each program gets some: a lone zone is cut in two."""
    zones = read(path) if path else round_an_ellipse()
    if len(zones) > 1:
        return zones
    axis = int(np.argmax(zones[0].shape[:-1]))
    nodes = range(zones[0].shape[axis])
    middle = len(nodes) // 2
    return [zones[0].take(half, axis) for half in (nodes[: middle + 1], nodes[middle:])]


def read(path: str) -> list[Array]:
    """The zones of a structured CGNS file in HDF5, or of a formatted multi-zone Plot3D file."""
    zones = _cgns(path) if Path(path).suffix.lower() == ".cgns" else _plot3d(path)
    return [nodes.squeeze() for nodes in zones]


def round_an_ellipse() -> list[Array]:
    """Four zones round an elliptic body. The axes of each lie another way."""
    zones = []
    for quarter in range(4):
        out, turn = np.ix_(np.linspace(0.4, 1.3, 9), np.linspace(quarter, quarter + 1, 13))
        z = np.cosh(out + 0.5j * np.pi * turn)
        zones.append(np.rot90(np.stack([z.real, z.imag, np.zeros(z.shape)], axis=-1), quarter))
    return zones


def _cgns(path: str) -> list[Array]:
    import h5py

    def children(parent: Any, label: bytes) -> list[Any]:
        return [node for _, node in sorted(parent.items()) if node.attrs.get("label") == label]

    def nodes(zone: Any) -> Array:
        if not zone["ZoneType/ data"][()].tobytes().startswith(b"Structured"):
            raise ValueError(f"zone {zone.name} of {path} is not structured")
        names = [f"GridCoordinates/Coordinate{axis}/ data" for axis in "XYZ"]
        xyz = [zone[name][()].T for name in names if name in zone]
        return np.stack(xyz + [np.zeros_like(xyz[0])] * (3 - len(xyz)), axis=-1).astype(float)

    with h5py.File(path, "r") as file:
        bases = children(file, b"CGNSBase_t")
        return [nodes(zone) for base in bases for zone in children(base, b"Zone_t")]


def _plot3d(path: str) -> list[Array]:
    # Fortran may write 1.0D0 for a number, and 3*1.0 for three of them.
    words = Path(path).read_text().upper().replace("D", "E").replace(",", " ").split()
    runs = [word.rpartition("*") for word in words]
    values = np.repeat([float(value) for _, _, value in runs], [int(n or 1) for n, _, _ in runs])
    start = 1 + 3 * int(values[0])
    shapes = values[1:start].astype(int).reshape(-1, 3)
    sizes = 3 * shapes.prod(axis=1)
    if start + sizes.sum() != len(values):
        raise ValueError(f"{path} has {len(values)} numbers, not {start + sizes.sum()}")
    zones = np.split(values[start:], np.cumsum(sizes)[:-1])
    return [xyz.reshape(*shape, 3, order="F") for xyz, shape in zip(zones, shapes)]
