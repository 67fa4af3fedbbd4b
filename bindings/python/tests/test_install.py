"""The wheel as a user gets it, away from the checkout."""

import os
import sys
import zipfile

import pytest
from conftest import COMMAND, ROOT, call, wheel


def run_the_template(command, folder):
    """By the command's full path, in an environment that is not activated."""
    bare = {"cwd": folder, "env": os.environ | {"PATH": os.defpath + os.pathsep + mpi_folder()}}
    call(command, "new", "rod", "--lang", "python", **bare)
    output = call(command, "run", "rod/case.toml", **bare)
    assert "mean temperature 25.000" in output and "mean temperature 75.000" in output


def mpi_folder():
    return os.path.dirname(call("sh", "-c", "command -v mpiexec").strip())


def test_the_template_runs_from_the_wheel(tmp_path):
    run_the_template(COMMAND, tmp_path)


def test_the_template_runs_from_git(tmp_path):
    if not os.environ.get("SEAMLINE_TEST_PIP"):
        pytest.skip("it makes a release build from nothing: run `make test-install`")
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    environment = {key: value for key, value in os.environ.items() if key != "CARGO_TARGET_DIR"}
    call(
        tmp_path / "venv/bin/pip", "install", f"git+{ROOT.as_uri()}", timeout=3000, env=environment
    )
    run_the_template(tmp_path / "venv/bin/seamline", tmp_path)


def test_nothing_before_join_loads_mpi(tmp_path):
    code = "import seamline, seamline.amrex; print(open('/proc/self/maps').read())"
    maps = call(sys.executable, "-c", code, cwd=tmp_path)
    assert "numpy" in maps and "libmpi" not in maps and "_native" not in maps
    assert "libmpi" not in call("ldd", COMMAND)


def test_the_wheel_is_typed_and_holds_no_mpi():
    names = zipfile.ZipFile(wheel()).namelist()
    assert "-abi3-" in wheel().name and "seamline/py.typed" in names
    assert [name for name in names if ".so" in name] == ["seamline/_native.abi3.so"]


def test_a_solver_runs_alone_and_needs_no_mpi4py(tmp_path):
    code = """
import sys
sys.modules["mpi4py"] = None
import seamline
with seamline.join() as block:
    print("steps:", len(list(block.steps())) > 0)
block.comm
"""
    output = call(sys.executable, "-c", code, cwd=tmp_path, fails=True)
    assert "steps: True" in output and "block.comm needs mpi4py" in output
