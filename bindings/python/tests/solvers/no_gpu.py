"""The calls for a GPU in a process that has none: sides, intents, and what is refused."""

from types import SimpleNamespace

import numpy as np
from checks import raises

import seamline
from seamline import Error

assert not seamline.has_gpu()
with seamline.join() as block:
    block.allocate_on("cpu")
    line = block.grid(4)
    u = block.field("u", line, device="cpu", data=np.zeros(4))
    foreign = SimpleNamespace(__cuda_array_interface__=np.zeros(4).__array_interface__)
    none = "a GPU was asked for, but there is none to use"
    for kind, words, call in [
        (Error, f"field v: {none}", lambda: block.field("v", line, device="cuda")),
        (Error, none, lambda: block.field("v", line, data=foreign)),
        (Error, none, lambda: block.allocate_on("cuda")),
        (Error, none, lambda: block.set_stream(0)),
        (Error, none, block.gpu_counts),
        (ValueError, 'not "cpu" or "cuda"', lambda: block.field("v", line, device="gpu")),
        (ValueError, "lives on the host", lambda: u.rebind(foreign)),
        (Error, "has no values on a GPU", lambda: u.patches(device="cuda")),
        (ValueError, 'intent is "update"', lambda: u.view(intent="update")),
        (Error, "is read-only", lambda: u.read_only().view(intent="write")),
        (Error, "lives on the host", lambda: block.parallel_for("u(i) = 1;", write=u)),
        (TypeError, "not a ndarray", lambda: block.parallel_for("", write=u.array)),
        (TypeError, "must be a number", lambda: block.parallel_for("", write=u, values={"x": "1"})),
        (ValueError, "64 bits", lambda: block.parallel_for("", write=u, options={"x": 2**63})),
        (TypeError, "dict of numbers", lambda: block.parallel_for("", write=u, values=[1])),
        (TypeError, "a string of CUDA C", lambda: block.parallel_for(b"", write=u)),
    ]:
        with raises(kind, words):
            call()

    for step in block.steps():
        (patch,) = u.patches(device="cpu", intent="read")
        assert u.device == "cpu" and u.time_stamp is not None and not patch.valid.flags.writeable
        u.rebind(np.zeros(4))
        u.view(intent="overwrite")[:] = step.window
        assert u.time_stamp is None and list(u.view(intent="read")) == [step.window] * 4
print("checked")
