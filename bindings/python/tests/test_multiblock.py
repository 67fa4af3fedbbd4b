"""The multiblock example, on its own grid and on the public ones beside the repository."""

import itertools
import json
import sys

import numpy as np
import pytest
from conftest import COMMAND, ROOT, block, call, link

EXAMPLE = ROOT / "examples/multiblock"
GRIDS = ["5blocks-struc.cgns", "bump_str.cgns", "self-looping-grid.cgns", "even_sphere.fmt"]


def public(name):
    path = ROOT.parent / "shared/data/multiblock" / name
    if not path.exists():
        pytest.skip(f"{path} is missing")
    return path


def diffuse(case, ranks, grid, output):
    settings = [f"run.output={output}", "run.end=40"]
    settings += [f"blocks.{name}.ranks={count}" for name, count in ranks.items()]
    settings += [f"blocks.{name}.params.grid={grid}" for name in ranks if grid]
    text = call(COMMAND, "run", EXAMPLE / case, *(f"--set={setting}" for setting in settings))
    heat = [float(line.split()[-4]) for line in text.splitlines() if "of the heat" in line]
    return {path.name: np.load(path) for path in output.glob("zone-*.npy")}, heat


@pytest.mark.parametrize("name", [None, *GRIDS])
def test_two_programs_give_the_bits_of_one(name, tmp_path):
    grid = name and public(name)
    whole, _ = diffuse("whole.toml", {"all": 1}, grid, tmp_path / "whole")
    split, heat = diffuse("case.toml", {"even": 2, "odd": 1}, grid, tmp_path / "split")
    assert whole.keys() == split.keys() and split["zone-1.npy"].max() > 0
    assert all(whole[zone].tobytes() == split[zone].tobytes() for zone in whole)
    assert sum(heat) == pytest.approx(1, abs=1e-6)
    if not name:
        picture = call(sys.executable, EXAMPLE / "draw.py", tmp_path / "split")
        assert picture.count("<polygon") == 4 * (8 * 12 + 1)


def declared(path):
    """The donor of each ghost behind a face, by the connections that the CGNS file declares."""
    listed = json.loads(path.with_suffix(".connectivity.json").read_text())
    names = sorted(listed["zones"])
    for seam in listed["connections"]:
        (first, last), start = np.array(seam["range"]) - 1, np.array(seam["donor_range"][0]) - 1
        turn = np.zeros((3, 3), int)
        for axis, code in enumerate(seam["transform"]):
            turn[abs(code) - 1, axis] = np.sign(code)
        sides = [range(*sorted((a, b))) or [a or -1] for a, b in zip(first, last)]
        for ghost in itertools.product(*sides):
            donor = np.floor(start + turn @ (np.add(ghost, 0.5) - first)).astype(int)
            yield names.index(seam["zone"]), *ghost, names.index(seam["donor"]), *donor


def touching(path):
    """Plot3D declares nothing, so this pairs the outer sides of surface cells by their middles."""
    numbers = np.array(path.read_text().split(), float)
    zones = numbers[19:].reshape(6, 3, 5, 5).transpose(0, 3, 2, 1)
    sides = []
    for zone, n, (node, cell, ghost) in itertools.product(
        range(6), range(4), [(0, 0, -1), (4, 3, 4)]
    ):
        sides.append((zones[zone, node, n : n + 2].mean(0), (zone, ghost, n), (zone, cell, n)))
        sides.append((zones[zone, n : n + 2, node].mean(0), (zone, n, ghost), (zone, n, cell)))
    for (here, ghost, _), (there, _, donor) in itertools.permutations(sides, 2):
        if np.abs(here - there).max() < 1e-6:
            yield *ghost, *donor


@pytest.mark.parametrize("name", GRIDS)
def test_the_seams_found_are_those_declared(name, run, tmp_path):
    grid = public(name)
    tables = [block("even", "seams.py", 2, share=0, grid=grid, example=EXAMPLE)]
    if "self-looping" not in name:
        tables.append(block("odd", "seams.py", share=1, grid=grid, example=EXAMPLE))
        tables.append(link("even.label", "odd.label", "map = 'abutting'"))
        tables.append(link("odd.label", "even.label", "map = 'abutting'"))
    run(*tables, end=1)
    found = {tuple(row) for path in tmp_path.glob("out/ghosts-*.npy") for row in np.load(path)}
    assert found and found == set(declared(grid) if grid.suffix == ".cgns" else touching(grid))
