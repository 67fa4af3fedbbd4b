"""The package's calls, in real jobs."""

import os
import re
import sys
import time
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT, block, call, link, wheel


@pytest.mark.parametrize(("a", "b", "route"), [(1, 1, ""), (3, 2, ""), (2, 3, "mpi")])
def test_every_kind_of_link(run, a, b, route):
    params = {"list": [1, 2.5, "x"], "flag": True}
    keys = {
        "length": [],
        "rate": [],
        "sliced": [],
        "scalar": [],
        "column": ["map = 'id'"],
        "folded": ["map.custom = 'fold'"],
        "wind": ["map.custom = 'fold'"],
        "listed": ["map.custom = 'table'"],
        "force": ["transfer.custom = 'to-force'"],
        "staged": ["timing = 'manual'", "name = 'stage'"],
    }
    output = run(
        block("a", "links.py", a, **params),
        block("b", "links.py", b, **params),
        *(link(f"a.{name}", f"b.{name}", *more) for name, more in keys.items()),
        env=os.environ | {"SEAMLINE_ROUTE": route},
    )
    assert output.count("checked") == a + b


def test_arrays_their_lifetimes_and_refusals(run):
    output = run(block("a", "arrays.py"), link("a.source", "a.target", "transfer.custom = 'keep'"))
    assert "checked" in output


def test_mpi4py_first_or_later_and_until_exit(run):
    output = run(*(block(name, "communicators.py", 2) for name in ("first", "later", "split")))
    assert [output.count(f"{name} ends with 2 of 6") for name in ("first", "later", "split")] == [
        2
    ] * 3


@pytest.mark.parametrize("first", ["seamline", "mpi4py"])
def test_mpi4py_on_another_mpi_is_refused(first, tmp_path):
    mpich = re.search(r"/\S*/libmpich\.so\.12", call("/sbin/ldconfig", "-p"))
    module = next(Path(sys.prefix).glob("lib/*/site-packages/seamline/_native*.so"))
    if not mpich or "libmpich" in call("ldd", module):
        pytest.skip("it needs MPICH beside the MPI that Seamline was built on")
    # mpi4py's wheel has a module for each MPI, and knows MPICH's library by this name.
    (tmp_path / "libmpi.so.12").symlink_to(mpich[0])
    environment = os.environ | {"MPI4PY_MPIABI": "mpich", "LD_LIBRARY_PATH": str(tmp_path)}
    before = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI"
    code = f"{before if first == 'mpi4py' else ''}\nimport seamline\nseamline.join().comm"
    output = call(sys.executable, "-c", code, fails=True, env=environment)
    assert "both must be built on one MPI" in output


def fail(run, way, ranks=2, **environment):
    started = time.monotonic()
    output = run(
        block("a", "failing.py", way=way),
        block("b", "failing.py", ranks, way=way),
        link("a.u", "b.u", "map.custom = 'm'", "transfer.custom = 't'"),
        fails=True,
        env=os.environ | environment,
    )
    assert time.monotonic() - started < 20
    return output


@pytest.mark.parametrize("way", ["with", "bare", "map", "transfer"])
def test_an_exception_ends_the_job_and_is_shown_once(run, way):
    output = fail(run, way, WITH_MPI4PY="1" if way == "bare" else "")
    assert output.count("Traceback") == output.count("in go_wrong") == 1, output
    assert "ValueError: pressure is negative" in output


def test_a_wait_releases_the_gil_and_answers_ctrl_c(run):
    output = fail(run, "interrupt", ranks=1)
    assert "block `b`, rank 0, failed in window 1" in output and "KeyboardInterrupt" in output


def test_leaving_the_loop_early_fails_the_run(run):
    assert "block b left the job after 0 of 3 windows" in fail(run, "break")


def test_pyamrex_multifabs_in_place(run, tmp_path):
    python = Path(sys.prefix).parent / "pyamrex/bin/python"
    if not python.exists():
        pytest.skip("pyAMReX is not installed: `make test` installs it where micromamba is")
    zipfile.ZipFile(wheel()).extractall(tmp_path / "site")
    tables = []
    for dim, more in ((2, []), (3, ["j-edges"])):
        tables += [block(f"{name}{dim}", "multifab.py", python=python, dim=dim) for name in "ab"]
        tables.append(
            link(f"a{dim}", f"b{dim}", f"fields = {['cells', 'j-faces', 'nodes', *more]}")
        )
    environment = {"PYTHONPATH": str(tmp_path / "site"), "OMP_NUM_THREADS": "1"}
    assert run(*tables, env=os.environ | environment).count("checked") == 4


def test_the_ring_block_passes_values_on(run):
    ring = ROOT / "examples/five-languages/ring.py"
    seam = "map.index = { from = [[7], [7]], to = [[-1], [-1]] }"
    output = run(
        block("a", ring, 2, first=1, units="km"),
        block("b", ring, first=500, units="m"),
        link("a.u", "b.u", seam),
        link("b.u", "a.u", seam),
        end=2,
    )
    assert "u = 7000 8000 500 501 502 503 504 505" in output


def test_the_benchmark_checks_and_reports(run):
    params = {"shape": [9, 8, 7], "patches": [4, 8], "owned": [False, True], "c_order": True}
    script = ROOT / "benches/languages/exchange.py"
    output = run(*(block(name, script, **params) for name in "ab"), link("a.source", "b.target"))
    assert 0 < float(output.split("result seamline")[1].split()[0]) < 1
