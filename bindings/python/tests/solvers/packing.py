"""Containers of variable and of fixed size: ghosts round a period, a regrid, and a turned link."""

import json

import numpy as np
from checks import raises

import seamline


def inside(box):
    return {tuple(np.add(box.lo, offset).tolist()) for offset in np.ndindex(box.shape)}


def words(box, turned=False):
    """What some of the cells hold."""
    cells = {at: (7 - at[1], at[0] % 8) if turned else (at[0] % 8, at[1]) for at in inside(box)}
    return {at: "x" * i + "y" * j for at, (i, j) in cells.items() if (i + j) % 3 and 0 <= j < 8}


class Sparse(dict):
    def pack(self, cells):
        return json.dumps([(at, self[at]) for at in inside(cells) & self.keys()]).encode()

    def unpack(self, arrival, data):
        for at in inside(arrival.cells):
            self.pop(at, None)
        self.update((arrival.place(at), word) for at, word in json.loads(data))
        self.axes = arrival.axes


class Dense:
    def __init__(self, patch):
        self.first, self.values = patch.with_ghosts.lo[0], np.zeros(patch.with_ghosts.shape)

    def pack(self, cells):
        return self.values[cells.lo[0] - self.first : cells.hi[0] + 1 - self.first]

    def unpack(self, arrival, data):
        self.pack(arrival.cells)[...] = np.frombuffer(data).reshape(arrival.cells.shape)

    def fixed_size(self, cells):
        return 8 * cells.shape[0] + block.params.get("error", 0)


with seamline.join() as block:
    grid = block.grid((8, 8), periodic=(True, False), max_patch=4 if block.name == "a" else 3)
    if block.name == "a":
        mesh = block.hierarchy(grid, [2])
        notes = block.containers("notes", mesh, lambda _: Sparse(), ghosts=1)
        for patch, sparse in notes.patches():
            sparse.update(words(patch.cells))
        mesh.set_levels(
            [[((0, 0), (2, 7)), ((3, 0), (7, 7))], [((0, 0), (3, 3))]][: 2 * (block.rank == 0)]
        )
        notes.fill_ghosts(0)
        assert [patch.level for patch, _ in notes.patches()] == [0, 0, 1] * (block.rank == 0)
        assert all(s == ({} if p.level else words(p.with_ghosts)) for p, s in notes.patches())

        line = block.containers(
            "line", block.grid(8, periodic=[True], max_patch=2), Dense, ghosts=1
        )
        for patch, dense in line.patches():
            dense.values[1:-1] = patch.cells.lo[0], patch.cells.hi[0]
        line.fill_ghosts()
        for _, dense in line.patches():
            assert (dense.values == (dense.first + np.arange(4)) % 8).all()
        with raises(TypeError, "needs the methods pack and unpack, unlike a list"):
            block.containers("wrong", grid, lambda _: [])
    else:
        notes = block.containers("notes", grid, lambda _: Sparse())
    for _ in block.steps():
        pass
    if block.name == "b":
        for patch, sparse in notes.patches():
            assert (sparse, sparse.axes) == (words(patch.cells, turned=True), ("j", "-i"))
    print("checked")
