"""`a` has a unit square of two triangles, a segment and a grid. `b` has one point, which moves."""

import numpy as np
from checks import raises

import seamline

XY = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
IDS = [1, 2, 3, 4]


def moves_and_mistakes(block):
    with raises(ValueError, "needs a row of 3 ids"):
        block.points(IDS, XY, triangles=[1, 2, 3])
    with raises(TypeError, "segments must be integers"):
        block.points(IDS, XY, segments=[[1.0, 2.0]])
    points, grid = block.points(IDS, XY, triangles=[], segments=[]), block.grid(shape=4)
    with raises(seamline.Error, "3 positions"):
        block.move_to(points, XY[:3] + 1)
    assert (points.coords[:, :2] == XY).all()
    for kind, words, call in [
        (ValueError, "1 to 3 coordinates", lambda: block.move_to(points, XY.T)),
        (TypeError, "not a str", lambda: block.move_to("points", XY)),
        (ValueError, '"equal" or "add"', lambda: block.field("f", points, extensive="sum")),
        (TypeError, '"equal" or "add"', lambda: block.field("f", points, extensive=2)),
        (TypeError, "either", lambda: block.field("f", points, extensive=True, density=True)),
        (TypeError, "only on points", lambda: block.field("f", grid, mask=np.ones(4))),
        (TypeError, "a number for each", lambda: block.field("f", points, areas=1.0)),
        (seamline.Error, "f_mask", lambda: block.field("f", points, mask=[1, 0])),
        (ValueError, "of one length", lambda: block.map_rows("r", [1, 2], [1], [1, 1])),
        (TypeError, "sources must be integers", lambda: block.map_rows("r", [1], [1.5], [1])),
        (TypeError, "real numbers", lambda: block.map_rows("r", [1], [1], [1j])),
    ]:
        with raises(kind, words):
            call()

    nodes = np.stack(np.meshgrid(range(3), range(2), indexing="ij"), -1)
    zones = block.grid(zones=[nodes, nodes + 10])
    block.move_to(zones, [nodes, 2 * (nodes + 10)])
    assert zones.node((2, 0), zone=1) == (24, 20, 0)
    with raises(ValueError, "has 2 zones"):
        block.move_to(zones, nodes)
    with raises(ValueError, "zone 1 has (3, 2) nodes"):
        block.move_to(zones, [nodes, nodes.transpose(1, 0, 2)])


def source(block):
    square = block.points(IDS, XY, triangles=[[(1, 2, 3), (1, 3, 4)][block.rank]])
    line = block.points(IDS[:2], XY[:2], segments=[(1, 2)])
    wet = np.array([True, True, True, False])
    block.field("height", square, data=1 + XY @ [2.0, 3.0])
    block.field("along", line, data=np.array([0.0, 4.0]))
    for patch in block.field("cells", block.grid(shape=(3, 2))).patches():
        patch.valid = np.arange(6).reshape(2, 3).T
    force = block.field("force", square, data=np.ones(4), extensive="add")
    values, areas = np.array([8.0, 4, 4, 2]), [0.25, 0.5, 0.75, 0.5]
    heat = block.field("heat", square, data=values, density=True, areas=areas)
    label = block.field("label", square, data=np.array(IDS, float), mask=wet)
    assert (force.header.extensive, force.header.density, force.header.mask) == ("add", False, None)
    assert (heat.header.density, heat.header.areas) == (True, "heat_areas")
    assert block.field("other", square, mask=wet).header.mask == label.header.mask == "label_mask"
    for step in block.steps():
        if step.window == 1:
            wet[3] = True
            block.replan("labels")


def target(block):
    count = int(block.rank == 0)
    point = block.points([7] * count, [(0.25, 0.625)] * count)
    fields = {name: block.field(name, point) for name in ("height", "along", "label", "picked")}
    area = block.field("area", point, data=np.full(count, 2.0))
    fields["heat"] = block.field("heat", point, density=True, areas=area)
    fields["force"] = block.field("force", point, extensive=True)
    assert fields["force"].header.extensive == "equal"
    block.map_rows("rows", [7], [(1, 5)[block.rank]], [(0.5, 2)[block.rank]])

    def expect(**due):
        for name, value in due.items():
            assert np.allclose(fields[name].array, value), (name, fields[name].array)

    block.start()
    expect(height=3.375, along=1, picked=10.5, force=8, label=1, heat=4)
    block.move_to(point, [(0.125, 0.75)] * count)
    assert point.coords.tolist() == [[0.125, 0.75, 0]] * count
    block.map_rows("rows", [7] * count, [2] * count, [1] * count)
    block.replan("probe")
    block.replan("picks")
    block.advance(1)
    expect(height=3.5, picked=2, label=4)
    block.advance(1)


with seamline.join() as block:
    if block.name == "a":
        moves_and_mistakes(block)
        source(block)
    else:
        target(block)
    print("checked")
