"""The example whose five blocks are in five languages, built against a scratch installation."""

import os
import shutil

import numpy as np
from conftest import COMMAND, PROGRAMS, ROOT, call

METRES = {"rust": 1, "c": 1e3, "cpp": 1e-2, "fortran": 1e-3, "python": 1e-1}


def test_lengths_go_round_the_ring(tmp_path):
    prefix = tmp_path / "prefix"
    call(ROOT / "scripts/install", "debug", env={**os.environ, "PREFIX": str(prefix)}, timeout=300)
    example = shutil.copytree(ROOT / "examples/five-languages", tmp_path / "example")
    env = {
        **os.environ,
        "PATH": os.pathsep.join([str(COMMAND.parent), str(PROGRAMS), os.environ["PATH"]]),
        "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
    }
    start = [(10 * n + np.arange(8)) * metres for n, metres in enumerate(METRES.values())]
    expected = np.roll(np.concatenate(start), 11)
    for ranks in [1, 2]:
        sizes = [f"--set=blocks.{name}.ranks={ranks}" for name in METRES]
        output = call(COMMAND, "run", example / "case.toml", *sizes, env=env, timeout=120)
        lines = [line.split("] u = ") for line in output.splitlines() if "] u = " in line]
        held = {label[1:].split(":")[0]: np.array(text.split(), float) for label, text in lines}
        found = np.concatenate([held[name] * metres for name, metres in METRES.items()])
        np.testing.assert_allclose(found, expected, rtol=1e-15)
