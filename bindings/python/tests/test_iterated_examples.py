"""The Python examples that repeat their windows: the elastic tube, and elements beside volumes."""

import re
import sys

import numpy as np
import pytest
from conftest import COMMAND, ROOT, call


def run_example(name, output, *settings, **ranks):
    settings = [f"run.output={output}", *settings]
    settings += [f"blocks.{block}.ranks={count}" for block, count in ranks.items()]
    case = ROOT / "examples" / name / "case.toml"
    return call(COMMAND, "run", case, *(f"--set={setting}" for setting in settings), timeout=120)


def draw(name, output):
    return call(sys.executable, ROOT / "examples" / name / "draw.py", output)


@pytest.mark.parametrize(("fluid", "wall"), [(1, 1), (2, 4), (4, 3)])
def test_the_tube_gives_its_answer_in_six_iterations_a_window(fluid, wall, tmp_path):
    text = run_example("elastic-tube", tmp_path, fluid=fluid, wall=wall)
    area, pressure = map(float, re.search(r"area (\S+), pressure (\S+)", text).groups())
    assert area == pytest.approx(0.9753203, abs=1e-6)
    assert pressure == pytest.approx(-222.852, abs=1e-2)
    assert float(re.search(r"iterations a window: (\S+)", text)[1]) <= 6.0
    assert draw("elastic-tube", tmp_path).count("<polygon") == 5


def porous_error(output, refined=1, **ranks):
    """The largest error of either temperature, relative to its amplitude."""
    settings = f"run.window={0.05 / refined}", f"blocks.solid.params.divisions={12 * refined}"
    cells = f"blocks.fluid.params.cells={16 * refined}"
    run_example("fem-meets-volumes", output, *settings, cells, **ranks)

    # The mode keeps its shape, and its two amplitudes follow a linear system.
    rates, modes = np.linalg.eigh(-5 * np.pi**2 * np.diag([0.01, 0.05]) + [[-4, 4], [4, -4]])
    errors = []
    for name, amplitude in zip(["solid", "fluid"], modes @ (np.exp(0.5 * rates) * modes[0])):
        for result in map(np.load, output.glob(f"{name}*.npz")):
            x, y = result["xy"].T
            shape = np.cos(np.pi * x) * np.cos(2 * np.pi * y)
            errors.append(np.abs(result["temperature"] / amplitude - shape).max())
    assert len(errors) == 1 + refined**2
    return np.max(errors)


def test_elements_and_volumes_converge_to_the_exact_decay(tmp_path):
    coarse = porous_error(tmp_path / "coarse", solid=4, fluid=2)
    fine = porous_error(tmp_path / "fine", 2)
    assert fine < 0.02 and coarse / fine > 3
    split = porous_error(tmp_path / "split", 2, solid=2, fluid=4)
    assert split == pytest.approx(fine, abs=1e-5)
    assert draw("fem-meets-volumes", tmp_path / "split").count("<polygon") == 2 * 24**2 + 32**2
