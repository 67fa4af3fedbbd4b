"""Jobs of `solvers/steered.py` that run beside a test, and start paused."""

import subprocess
from contextlib import contextmanager

from conftest import COMMAND, block, link

import seamline

PARAMS = {"rate": 1.0, "word": "ab", "list": [1, 2], "fails": False, "nap": 0.001, "unread": 1}


def write_case(folder, ranks=1, end=100_000):
    """Block `a` on these ranks sends its heat to block `b`, on one."""
    tables = [block("a", "steered.py", ranks, **PARAMS), block("b", "steered.py", **PARAMS)]
    case = folder / "case.toml"
    case.write_text(f"run = {{ end = {end / 2}, window = 0.5 }}\n{''.join(tables)}")
    case.write_text(case.read_text() + link("a.heat", "b.copy"))
    return case


@contextmanager
def paused_job(folder, *options, **case):
    """The launcher and a client, once the job stands before its first window."""
    command = [COMMAND, "run", "--paused", write_case(folder, **case), *options]
    with (folder / "log").open("w") as log:
        launcher = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        with seamline.connect(folder / "out", timeout=30) as run:
            assert run.pause().window == 0
            yield launcher, run
    finally:
        launcher.terminate()
        launcher.wait(30)
        print((folder / "log").read_text())
