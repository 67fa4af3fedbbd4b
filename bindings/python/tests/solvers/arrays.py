"""What can be lent as a field, how long views live, and what is refused. It needs one rank."""

import array
import gc
import threading
import weakref

import numpy as np
from checks import raises

import seamline
from seamline import Error


class OnlyDLPack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class OnlyInterface:
    def __init__(self, values):
        self.values, self.__array_interface__ = values, values.__array_interface__


class OnlyCopies:
    def __array__(self, dtype=None, copy=None):
        return np.zeros(4)


block = seamline.join()
line = block.grid(shape=4)

for wrap in (np.asarray, memoryview, OnlyDLPack, OnlyInterface):
    values = np.arange(8.0)[::2]
    field = block.field(wrap.__name__, line, data=wrap(values))
    field.array += 1
    np.from_dlpack(field.array)[0] = 9
    assert list(values) == [9, 3, 5, 7] and field.sum() == 24
assert block.field("stdlib", line, data=array.array("i", [1, 2, 3, 4])).header.dtype == np.int32
assert block.field("bytes", line, dtype="u8").array.dtype == np.uint8

# Read-only memory, fields and handles.
frozen = block.field("frozen", line, data=b"abcd")
read_only = frozen, block.field("fixed", line, read_only=True), field.read_only()
for field in read_only:
    assert field.header.read_only and not field.patches()[0].valid.flags.writeable
    with raises(ValueError, "WRITEABLE"):
        field.array.flags.writeable = True
with raises(ValueError, "is read-only, unlike the field"):
    field.rebind(np.broadcast_to(np.zeros(8)[::2], 4))

# Ghosts, centrings and the solver's own patches in zones with any bounds.
zones = [seamline.Zone((-2, 0), (1, 2), periodic=(True, False)), seamline.Zone((0, 0), (0, 0))]
plane = block.grid(zones=zones, patches=[((-2, 0), (-1, 2)), seamline.Box((0, 0), (1, 2), 0)])
ring = block.field("ring", plane, ghosts=(1, 0), pad_rows=8)
left, right = ring.patches()
left.valid, right.valid = 1, 2
assert (left.lo, left.hi, left.array.strides) == ((-2, 0), (-1, 2), (8, 64))
assert np.isnan(left.array[0]).all() and ring.header.ghosts == (1, 0)
faces = block.field("faces", plane, centring="faces")
assert [(p.part, p.array.shape) for p in faces.patches()] == [(0, (3, 3)), (1, (2, 4))] * 2
assert faces.part(1).header.centring == "j-faces"
weighed = []
block.grid(shape=(4,), max_patch=2, weights=lambda box: weighed.append(box) or 1)
assert weighed == [((0,), (1,), 0), ((2,), (3,), 0)]

for kind, words, options in [
    (TypeError, "float cannot be used in place", {"data": [1.0, 2.0, 3.0, 4.0]}),
    (TypeError, "OnlyCopies cannot be used in place", {"data": OnlyCopies()}),
    (TypeError, "float64 cannot be used in place", {"data": np.float64(1)}),
    (TypeError, "cannot hold complex128", {"data": np.zeros(4, complex)}),
    (TypeError, "cannot hold >f8", {"data": np.zeros(4, ">f8")}),
    (Error, "holds f32, not f64", {"data": np.zeros(4, np.float32), "dtype": float}),
    (Error, "has shape [4], but needs [6]", {"data": np.zeros(4), "ghosts": 1}),
    (Error, "needs 1 arrays", {"data": []}),
    (Error, "overlaps itself", {"data": np.broadcast_to(np.zeros(1), 4)}),
    (Error, "where no f64 can be", {"data": np.zeros(33, np.uint8)[1:].view(float)}),
    (ValueError, "not whole values", {"data": np.zeros(4, "f8,i4")["f0"]}),
    (ValueError, "ghosts cannot be negative", {"ghosts": -1}),
    (TypeError, "components takes whole numbers", {"components": 1.5}),
    (ValueError, "must be one of", {"centring": "corner"}),
    (ValueError, '"up" or "down"', {"positive": "left"}),
    (Error, "furlong", {"units": "furlong"}),
]:
    with raises(kind, words):
        block.field("bad", line, **options)
for kind, words, call in [
    (TypeError, "either shape or zones", block.grid),
    (TypeError, "come together", lambda: block.grid(4, lower=[0])),
    (Error, "periodic has 2 entries", lambda: block.grid(4, periodic=(True, True))),
    (ValueError, "coordinates last", lambda: block.grid(zones=[np.zeros((3, 5, 5))])),
    (Error, "", lambda: block.grid(4, patches=[((-(2**31),), (2**31 - 1,))])),
    (Error, "", lambda: block.grid(4, patches=[((0,), (3,), 7)])),
    (Error, "", lambda: block.grid(zones=[seamline.Zone((-(2**31),), (2**31 - 1,))])),
    (Error, "", lambda: block.grid((2, 2, 2, 2))),
    (ZeroDivisionError, "", lambda: block.grid(4, weights=lambda box: 1 / 0)),
    (TypeError, "ids must be integers", lambda: block.points([0.5])),
    (Error, "repeat", lambda: block.points([1, 1])),
    (Error, "2 points were given 1 positions", lambda: block.points([1, 2], [[0, 0, 0]])),
    (TypeError, "not a str", lambda: block.field("bad", "line")),
    (TypeError, "needs a function", lambda: block.map("bad", 1)),
    (Error, "go through its patches", lambda: ring.array),
    (Error, "allocated by Seamline", lambda: ring.rebind([p.array for p in ring.patches()])),
    (KeyError, "no param rate", lambda: block.params["rate"]),
    (Error, "after `start`", lambda: block.advance(1)),
    (Error, "joins only once", seamline.join),
]:
    with raises(kind, words):
        call()

refusals = []


def from_another_thread():
    with raises(Error, "only the thread that joined"):
        ring.sum()
    refusals.append(left.valid.sum())


thread = threading.Thread(target=from_another_thread)
thread.start()
thread.join()
assert refusals == [6]

# A transfer keeps its views, and the solver then rebinds the target.
block.field("source", line).array = [1, 2, 3, 4]
first = np.zeros(4)
target, first = block.field("target", line, data=first), weakref.ref(first)
follower, kept = target.read_only(), []


def keep(source, target):
    target.array = source.array
    kept.append((source.array, target.array))
    with raises(Error, "cannot call back"):
        ring.sum()
    with raises(Error, "from inside"):
        block.finish()


block.transfer("keep", keep)
for step in block.steps():
    assert np.shares_memory(follower.array, kept[-1][1])
    target.rebind(np.zeros(4))
    assert not follower.array.any()
assert list(target.array) == [1, 2, 3, 4]
ring.fill_ghosts()
assert list(left.array[:, 0]) == [2, 1, 1, 2]
late = block.field("late", block.grid(100_000, max_patch=100_000)).array
block.finish()

with raises(Error, "has finished"):
    block.advance(1)
with raises(Error, "has finished"):
    ring.sum()
ring = target = follower = None
gc.collect()
late += 1
assert late.sum() == 100_000 and left.valid.sum() == 6
assert first() is not None and all(list(view) == [1, 2, 3, 4] for view in kept[0])
kept.clear()
assert first() is None
print("checked")
