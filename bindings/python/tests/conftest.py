"""Runs cases through the `seamline` command of the environment that pytest runs in.
The programs in `solvers` make their own checks, and a failed one fails its job."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
SOLVERS = Path(__file__).parent / "solvers"
# The variables are for prebuilt binaries.
COMMAND = Path(os.getenv("TEST_COMMAND") or Path(sys.prefix, "bin/seamline"))
PROGRAMS = Path(os.getenv("TEST_PROGRAMS") or Path(sys.prefix).parent / "debug")


def call(*command, fails=False, timeout=60, **options):
    """What a command prints on both streams."""
    done = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )
    assert (done.returncode != 0) == fails, done.stdout
    return done.stdout


def block(name, solver, ranks=1, python=sys.executable, **params):
    """The table of a block that runs one of `solvers`, or any other script."""
    text = ", ".join(f"{key} = {toml(value)}" for key, value in params.items())
    command = toml([python, SOLVERS / solver])
    return f"[blocks.{name}]\ncommand = {command}\nranks = {ranks}\nparams = {{ {text} }}\n"


def link(source, target, *keys):
    return "\n".join(["[[links]]", f"from = '{source}'", f"to = '{target}'", *keys, ""])


def toml(value):
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return str(value).lower() if isinstance(value, (int, float)) else f"'{value}'"


def wheel():
    """The wheel that this environment was installed from."""
    (path,) = Path(sys.prefix, "wheel").glob("*.whl")
    return path


@pytest.fixture(autouse=True, scope="session")
def _environment():
    # Eight ranks on two cores have no use for threads, and source folders none for caches.
    os.environ.update(OPENBLAS_NUM_THREADS="1", PYTHONDONTWRITEBYTECODE="1")


@pytest.fixture
def run(tmp_path):
    """Runs a case of these tables, and gives its output."""

    def run(*tables, end=3, **options):
        case = tmp_path / "case.toml"
        case.write_text(f"[run]\nend = {end}\nwindow = 1\n" + "".join(tables))
        return call(COMMAND, "run", case, **options)

    return run
