"""Fields through the steering client, against NumPy's answers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from steered_job import paused_job

import seamline
from seamline.steering import Box, Selection

LOWER, UPPER = np.array([-3, -2, -1]), np.array([4, 3, 2])
ZONES = [np.array([(0, 0), (4, 2)]), np.array([(-2, 1), (1, 6)])]
IDS = np.arange(-3, 20) * 10**10
WIND = np.add.outer(IDS / 10**10, [0, 0.25, 0.5])


def labels(lower, upper, zone=0):
    indices = np.ix_(*(np.arange(lo, hi + 1) for lo, hi in zip(lower, upper)))
    return 1e6 * zone + sum(100.0**axis * index for axis, index in enumerate(indices))


def same(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(found, expected)


@pytest.fixture(scope="module", params=[1, 3])
def client(request, tmp_path_factory):
    with paused_job(tmp_path_factory.mktemp("fields"), ranks=request.param) as (_, run):
        yield run


@pytest.fixture
def writer(client):
    """The client, for a test after which every field is put back."""
    names = [name for name, field in client.fields().items() if name[0] == "a"]
    names.remove("a.fixed")
    before = client.read(*names).values
    yield client
    client.apply(writes=dict(zip(names, before)))


def test_fields_are_listed(client):
    fields = client.fields()
    cells, tensor = fields["a.cells"], fields["b.tensor"]
    assert (cells.units, cells.centring, cells.parts, cells.read_only) == ("Pa", "cells", 1, False)
    assert cells.zones == (Box((-3, -2, -1), (4, 3, 2)),) and fields["a.fixed"].read_only
    assert (tensor.data_type, tensor.shape) == (np.int32, (2, 3))
    assert [fields[f"a.{name}"].centring for name in ("wind", "level")] == ["points", "global"]


def test_whole_fields(client):
    cells = client.get("a.cells")
    same(cells, labels(LOWER, UPPER))
    assert cells.flags.writeable and cells.flags.owndata
    same(client.get("a.nodes"), labels(LOWER, UPPER + 1).astype(np.float32))
    factors = np.arange(1, 7).reshape(2, 3)
    same(client.get("a.tensor"), np.multiply.outer(cells, factors).astype(np.int32))
    same(client.get("a.level"), np.array(7))
    big = client.get("a.big")
    same(big, labels((0, 0, 0), (96, 89, 63)))
    assert big.nbytes > 4 << 20


def test_zones_and_parts_come_as_lists(client):
    for found, axis in zip(client.get("a.faces"), np.eye(3, dtype=int), strict=True):
        same(found, labels(LOWER, UPPER + axis))
    zoned, faces = client.read("a.zoned", "a.zoned_faces").values
    assert len(zoned) == len(faces) == 2
    for zone, (lower, upper) in enumerate(ZONES):
        same(zoned[zone], labels(lower, upper, zone))
        for part, axis in enumerate(np.eye(2, dtype=int)):
            same(faces[zone][part], labels(lower, upper + axis, zone))
            same(client.get("a.zoned_faces", zone=zone, part=part), faces[zone][part])


@pytest.mark.parametrize("name", ["a.cells", "a.nodes", "a.tensor"])
def test_regions_and_strides(client, name):
    whole, chance = client.get(name), np.random.default_rng(2)
    same(client.get(name, stride=2), whole[::2, ::2, ::2])
    for _ in range(8):
        first, last = np.sort(chance.integers(whole.shape[:3], size=(2, 3)), axis=0)
        stride = chance.integers(1, 4, 3)
        found = client.get(name, lower=LOWER + first, upper=LOWER + last, stride=stride)
        same(found, whole[tuple(map(slice, first, last + 1, stride))])


def test_points_come_by_ascending_id(client):
    same(client.ids("a.wind"), IDS)
    same(client.get("a.wind"), WIND)
    some = {"lower": -(10**10) - 1, "upper": 9 * 10**10, "stride": 3}
    same(client.ids("a.wind", **some), IDS[2:13:3])
    same(client.get("a.wind", **some), WIND[2:13:3])
    same(client.get("a.wind", lower=1, upper=2), WIND[:0])


def test_several_fields_come_from_one_window(client):
    client.resume()
    try:
        readings = [client.read("a.heat", Selection("b.copy", lower=[3])) for _ in range(3)]
    finally:
        client.pause()
    for reading in readings:
        heat, copy = reading.values
        assert heat == pytest.approx([reading.window] * 12) and reading.time == reading.window / 2
        same(copy, heat[3:])


def test_what_is_put_comes_back(writer):
    chance = np.random.default_rng(3)
    for name in ("cells", "nodes", "tensor", "wind", "level", "big"):
        before = writer.get(f"a.{name}")
        values = chance.integers(-1000, 1000, before.shape)
        assert writer.put(f"a.{name}", values).state == "paused"
        same(writer.get(f"a.{name}"), np.asarray(values, before.dtype))
    doubled = [[2 * part for part in zone] for zone in writer.get("a.zoned_faces")]
    writer.put("a.zoned_faces", doubled)
    same(writer.get("a.zoned_faces", zone=1, part=0), doubled[1][0])
    writer.put("a.zoned", np.float32(2.5))
    assert all((zone == 2.5).all() for zone in writer.get("a.zoned"))


def test_a_region_is_put_and_the_rest_stays(writer):
    nodes = writer.get("a.nodes")
    writer.put("a.nodes", 0.1, lower=(-2, 0, 0), upper=(5, 2, 0), stride=(3, 1, 1))
    nodes[1::3, 2:5, 1] = 0.1
    same(writer.get("a.nodes"), nodes)
    writer.put("a.wind", -WIND[3:5], lower=0, upper=10**10)
    same(writer.get("a.wind"), np.concatenate([WIND[:3], -WIND[3:5], WIND[5:]]))


@pytest.mark.parametrize(
    ("name", "value"),
    [("tensor", 0.5), ("tensor", 2**31), ("level", np.nan), ("nodes", 1e39), ("cells", 2**53 + 1)],
)
def test_values_that_would_be_lost_are_refused(client, name, value):
    with pytest.raises(ValueError, match=f"a.{name} is of .*, which cannot hold"):
        client.put(f"a.{name}", value)


def test_mistakes_are_refused_and_change_nothing(client):
    for code, words, call in [
        ("NOT_FOUND", "cels", lambda: client.get("a.cels")),
        ("NOT_FOUND", "cels", lambda: client.put("a.cels", np.zeros(10**6))),
        ("INVALID_ARGUMENT", "no index 5", lambda: client.get("a.cells", upper=(5, 0, 0))),
        ("INVALID_ARGUMENT", "no ids", lambda: client.ids("a.cells")),
        ("INVALID_ARGUMENT", "shape", lambda: client.put("a.cells", np.zeros((6, 8, 4)))),
        ("INVALID_ARGUMENT", "a.fixed", lambda: client.apply(writes={"a.cells": 0, "a.fixed": 1})),
    ]:
        with pytest.raises(seamline.Refused, match=words) as refusal:
            call()
        assert refusal.value.code == code
    with pytest.raises(ValueError, match="has 2 zones or parts"):
        client.put("a.zoned", np.zeros((5, 3)))
    with pytest.raises(TypeError, match="takes numbers"):
        client.put("a.cells", 1j)
    same(client.get("a.cells"), labels(LOWER, UPPER))
