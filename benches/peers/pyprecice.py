"""The Python twin of precice.cpp. Usage: pyprecice.py a|b POINTS."""

import statistics
import sys
import time

import numpy as np
import precice  # type: ignore[import-not-found]

name, count = sys.argv[1], int(sys.argv[2])
mine, theirs = f"from-{name}", "from-b" if name == "a" else "from-a"
participant = precice.Participant(name, "config.xml", 0, 1)
numbers, sent = np.arange(count), np.zeros(count)
ids = participant.set_mesh_vertices(name, np.stack([numbers % 1000, numbers // 1000], axis=1))
participant.initialize()
samples: list[float] = []
while participant.is_coupling_ongoing():
    np.add(numbers, len(samples), out=sent)
    start = time.perf_counter()
    participant.write_data(name, mine, ids, sent)
    participant.advance(participant.get_max_time_step_size())
    received = participant.read_data(name, theirs, ids, 0)
    samples.append(time.perf_counter() - start)
    # Nothing is exchanged after the last window.
    assert np.array_equal(received, sent) or not participant.is_coupling_ongoing()
participant.finalize()
print("result", name, statistics.median(samples))
