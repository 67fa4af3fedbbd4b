"""Loads the compiled module, and with it MPI, when it is first needed.
It also tells the library of an NVRTC that pip has installed."""

import functools
import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_NVRTC_VAR = "SEAMLINE_NVRTC"


@functools.cache
def compiled() -> Any:
    """The module `seamline._native`."""
    if find_spec("seamline._native") is None:
        raise ImportError(
            "this Seamline was built where there was no MPI, so it can steer a job but not join "
            "one: install it again from source, with an MPI's mpicc on PATH (or MPICC)"
        )
    try:
        module = import_module("seamline._native")
    except ImportError as cause:
        raise ImportError(
            f"cannot load the MPI that Seamline was built on ({cause}): make that MPI "
            "available, or install Seamline again from source"
        ) from cause
    if folders := _nvrtc_folders():
        os.environ[_NVRTC_VAR] = os.pathsep.join(filter(None, [os.getenv(_NVRTC_VAR), *folders]))
    return module


def _nvrtc_folders() -> list[str]:
    """The newest first: `nvidia/cu13/lib` and so on, and then CUDA 12's `nvidia/cuda_nvrtc/lib`."""
    spec = find_spec("nvidia")
    roots = list(spec.submodule_search_locations or ()) if spec else []
    found = [
        file.parent
        for folder in ("cu[0-9]*", "cuda_nvrtc")
        for root in roots
        for file in sorted(Path(root).glob(f"{folder}/lib/libnvrtc.so.*"), reverse=True)
    ]
    return list(dict.fromkeys(map(str, found)))


def has_gpu() -> bool:
    """Whether this process can use a GPU. It loads MPI's library, but needs no `join`."""
    return bool(compiled().has_gpu())
