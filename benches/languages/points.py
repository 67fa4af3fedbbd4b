"""The Python twin of benches/src/points.rs: matching points, both ways, in the solver's own arrays."""

import statistics
import time

import numpy as np

import seamline

with seamline.join() as block:
    count = block.params["points"]
    assert isinstance(count, int)
    ids = np.arange(count)
    sent, received = np.zeros(count), np.zeros(count)
    points = block.points(ids=ids)
    block.field("sent", points, data=sent)
    block.field("received", points, data=received)
    samples: list[float] = []
    block.start()
    while block.running():
        np.add(ids, len(samples), out=sent)
        start = time.perf_counter()
        block.advance(block.max_dt())
        samples.append(time.perf_counter() - start)
        assert np.array_equal(received, sent)
    print("result", block.name, statistics.median(samples))
