"""Hierarchies, particles and containers, in real jobs."""

import pytest
from conftest import block, link

# The second iteration of each window repeats the first exactly.
TWICE = """[[iterate]]
blocks = ["refined", "plain"]
acceleration = "constant"
relaxation = 1
predictor = 0
"""


@pytest.mark.parametrize("ranks", [1, 3])
def test_fields_follow_the_levels_of_a_hierarchy(run, ranks):
    blocks = block("refined", "refining.py", ranks), block("plain", "refining.py")
    assert run(*blocks, link("refined.u", "plain.u"), TWICE).count("checked") == ranks + 1


@pytest.mark.parametrize("ranks", [1, 3])
def test_particles_as_numpy_columns(run, ranks):
    blocks = block("plasma", "drifting.py", ranks), block("fluid", "drifting.py")
    deposit = link("plasma.tracers", "fluid.number", "transfer = 'deposit'", "shape = 'nearest'")
    assert run(*blocks, deposit).count("checked") == ranks + 1


@pytest.mark.parametrize("ranks", [1, 2])
def test_containers_pack_ghosts_regrids_and_links(run, ranks):
    turn = "map.index = { from = [[0, 0], [7, 7]], to = [[0, 0], [7, 7]], axes = ['j', '-i'] }"
    blocks = block("a", "packing.py", ranks), block("b", "packing.py", ranks)
    assert run(*blocks, link("a.notes", "b.notes", turn), end=1).count("checked") == 2 * ranks


def test_an_exception_in_a_containers_size_ends_the_job(run):
    output = run(block("a", "packing.py", error=0.5), fails=True)
    assert "fixed_size takes whole numbers, not 8.5" in output
