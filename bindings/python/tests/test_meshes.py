"""Meshes that differ and move, windows that repeat, and a window that is steered."""

import subprocess

import pytest
from conftest import COMMAND, block, link

import seamline

ITERATED = [
    block("a", "iterating.py", 2),
    block("b", "iterating.py"),
    link("a", "b", "fields = ['x', 'clock']", "timing = 'fresh'"),
    link("b.y", "a.y"),
    "[[iterate]]\nblocks = ['a', 'b']\ntolerance = 1e-9\n",
]


def test_maps_by_position_and_by_rows_follow_a_move(run):
    output = run(
        block("a", "meshes.py", 2),
        block("b", "meshes.py", 2),
        link("a.height", "b.height", "map = 'linear'", "name = 'probe'"),
        link("a.along", "b.along", "map = 'linear'"),
        link("a", "b", "fields = ['force', 'heat']", "map = 'nearest'"),
        link("a.label", "b.label", "map = 'nearest'", "name = 'labels'"),
        link("a.cells", "b.picked", "map.custom = 'rows'", "name = 'picks'"),
        end=2,
    )
    assert output.count("checked") == 4


def test_windows_repeat_and_take_a_new_length(tmp_path):
    case = tmp_path / "case.toml"
    case.write_text("[run]\nend = 3\nwindow = 1\n" + "".join(ITERATED))
    command = ["timeout", "60", COMMAND, "run", case, "--paused"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        with seamline.connect(tmp_path / "out", timeout=30) as run:
            run.step(1)
            with pytest.raises(seamline.Refused, match=r"0\.666666666667 \(3 left\) and 1\.0"):
                run.set("run.window", 0.75)
            assert run.set("run.window", 0.5).time == 1
            assert run.step(3).time == 2.5
            run.resume()
            status = run.wait()
        assert job.communicate()[0].count("checked 5 windows") == 3
    assert (status.state, status.windows, status.window_length) == ("finished", 5, 0.5)
    (group,) = status.groups
    assert group.blocks == ("a", "b") and [status.blocks[name].turn for name in "ab"] == [1, 2]
    assert 1 < group.mean_iterations <= group.most_iterations < group.max_iterations
