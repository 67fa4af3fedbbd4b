"""Fields on a GPU, in real jobs. `scripts/test-gpu` runs those that need one."""

import os
import shutil
from importlib.util import find_spec

import pytest
from conftest import COMMAND, PROGRAMS, ROOT, block, call, link

import seamline
from seamline._loading import _nvrtc_folders


def needs(*modules):
    if not seamline.has_gpu():
        pytest.skip("it needs a GPU: run `make test-gpu` where there is one")
    if missing := [name for name in modules if not find_spec(name)]:
        pytest.skip(f"it needs {' and '.join(missing)}")


def test_asking_for_a_gpu_where_there_is_none(run):
    assert "checked" in run(block("a", "no_gpu.py"), env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})


def test_kernels_compile_with_pips_nvrtc_and_errors_name_the_line(run, tmp_path):
    if not _nvrtc_folders():
        pytest.skip("it needs NVRTC from pip: install the `cuda` extra")
    environment = {"SEAMLINE_NVRTC": "given", "SEAMLINE_CACHE": str(tmp_path / "cache")}
    assert "checked" in run(block("a", "compiling.py"), env=os.environ | environment)


@pytest.mark.parametrize("library", ["cupy", "torch", "jax", "numba"])
def test_a_library_sees_a_fields_memory_and_lends_its_own(run, library):
    needs(library)
    output = run(block("a", "gpu_libraries.py", library=library), link("a.source", "a.target"))
    print(output)
    assert "checked" in output


@pytest.mark.parametrize("named", [False, True])
def test_slow_kernels_on_side_streams_are_in_order(run, named):
    needs("cupy")
    output = run(
        block("a", "gpu_streams.py", named=named),
        block("b", "gpu_streams.py", named=named),
        link("a.sent", "b.received"),
        link("b.sent", "a.received"),
    )
    assert output.count("checked") == 2


@pytest.mark.parametrize("ranks", [1, 2])
def test_coherence_kernels_and_transfers(run, ranks):
    needs("cupy")
    doubled = link("a.source", "a.target", "transfer.custom = 'double'")
    assert run(block("a", "gpu_fields.py", ranks), doubled).count("checked") == ranks


@pytest.mark.parametrize(("device", "ranks"), [("cpu", 1), ("cpu", 2), ("cuda", 1), ("cuda", 2)])
def test_the_example_shifts_exactly_on_either_side(device, ranks, tmp_path):
    if device == "cuda":
        needs("cupy")
    example = shutil.copytree(ROOT / "examples/cupy-advection", tmp_path / "example")
    path = os.pathsep.join([str(COMMAND.parent), str(PROGRAMS), os.environ["PATH"]])
    settings = [f"--set=blocks.turned.{key}" for key in (f"ranks={ranks}", f"params.{device=}")]
    output = call(COMMAND, "run", example / "case.toml", *settings, env=os.environ | {"PATH": path})
    assert f"exact shift on {device}: 128" in output and "exact shift: 128" in output
    assert device == "cpu" or "0 to the GPU, 4 to the host" in output
    assert (example / "out/turned.svg").read_text() == (example / "turned.svg").read_text()


@pytest.mark.parametrize("way", ["unviewed", "viewed", "named"])
def test_timing_of_an_exchange_and_a_launch(run, way):
    needs("cupy", "mpi4py")
    tables = [block(name, "gpu_timing.py", way=way) for name in "ab"]
    (line,) = (
        line for line in run(*tables, link("a.u", "b.u"), end=60).splitlines() if "µs" in line
    )
    print(line)
    assert f"timed {way}: exchange" in line
