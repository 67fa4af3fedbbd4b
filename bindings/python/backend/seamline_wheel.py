"""The build backend: one wheel with the package, its compiled module and the `seamline` command.

Cargo builds both against the MPI that it finds, and no library is copied in. Without an MPI the
module is left out, and the rest still steers jobs. The setting `built=FOLDER` packs what Cargo has
already left in that folder instead.
"""

import base64
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parents[3]
PACKAGE = ROOT / "bindings/python/seamline"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
WORKSPACE = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
STEM = f"seamline-{WORKSPACE['version']}"
TAG = "cp310-abi3-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
MODULE, COMMAND = "libseamline_python.so", "seamline"
NO_MPI = (
    "warning: no MPI was found, so this wheel has only the steering client and the `seamline` "
    "command. For solvers, build it again with an MPI's mpicc on PATH (or MPICC)"
)


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """Builds the wheel, and gives its name."""
    folder = (config_settings or {}).get("built")
    has_mpi = _has_mpi()
    if not has_mpi:
        print(NO_MPI, file=sys.stderr)
    built = (
        {name: Path(folder, name) for name in (MODULE, COMMAND)} if folder else _compile(has_mpi)
    )
    sources = sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi"), PACKAGE / "py.typed"])
    files = {f"seamline/{path.relative_to(PACKAGE)}": path.read_bytes() for path in sources}
    contract = subprocess.check_output([built[COMMAND], "proto", "--descriptors"])
    files["seamline/steering/steering.binpb"] = contract
    if has_mpi:
        files["seamline/_native.abi3.so"] = built[MODULE].read_bytes()
    files[f"{STEM}.data/scripts/seamline"] = built[COMMAND].read_bytes()
    files |= {f"{STEM}.dist-info/{name}": content for name, content in _dist_info().items()}
    record = f"{STEM}.dist-info/RECORD"
    rows = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[record] = _lines(*rows, f"{record},,")

    path = Path(wheel_directory, f"{STEM}-{TAG}.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1 if folder else 6)
    return path.name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: dict[str, Any] | None = None
) -> str:
    """Writes the metadata alone, so that an installer resolves dependencies before compiling."""
    folder = Path(metadata_directory, f"{STEM}.dist-info")
    for name, content in _dist_info().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder.name


def build_sdist(sdist_directory: str, config_settings: dict[str, Any] | None = None) -> str:
    """Packs the files that git tracks, since Cargo needs the whole workspace."""
    path = Path(sdist_directory, f"{STEM}.tar.gz")
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    with tarfile.open(path, "w:gz") as archive:
        for name in filter(None, tracked.split("\0")):
            archive.add(ROOT / name, f"{STEM}/{name}")
        entry, metadata = tarfile.TarInfo(f"{STEM}/PKG-INFO"), _dist_info()["METADATA"]
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return path.name


def _has_mpi() -> bool:
    """Looks where the mpi crate does. A variable that is set asks for MPI, even if it is wrong."""
    if any(map(os.environ.get, ("MPI_PKG_CONFIG", "CRAY_MPICH_DIR", "MPICC"))):
        return True
    if shutil.which("mpicc"):
        return True
    probes = (["pkg-config", "--exists", name] for name in ("mpich", "ompi"))
    return bool(shutil.which("pkg-config")) and 0 in map(subprocess.call, probes)


def _compile(has_mpi: bool) -> dict[str, Path]:
    if not shutil.which("cargo"):
        sys.exit("Seamline is built from source, with your MPI: install Rust, with cargo on PATH")
    command = ["cargo", "build", "--release", "--locked", "-p", "seamline-launcher"]
    command += ["-p", "seamline-python"] if has_mpi else []
    command += ["--message-format=json-render-diagnostics"]
    cargo = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if cargo.returncode:
        for_mpi = ", libclang and an MPI's mpicc (or MPICC)" if has_mpi else ""
        sys.exit(f"cargo failed. Seamline needs a C compiler{for_mpi}")
    messages = map(json.loads, cargo.stdout.splitlines())
    paths = (Path(name) for message in messages for name in message.get("filenames", []))
    return {path.name: path for path in paths}


def _dist_info() -> dict[str, bytes]:
    licences = sorted(ROOT.glob("LICENSE-*"))
    extras = PROJECT["optional-dependencies"]
    metadata = _lines(
        "Metadata-Version: 2.4",
        "Name: seamline",
        f"Version: {WORKSPACE['version']}",
        f"Summary: {PROJECT['description']}",
        f"License-Expression: {WORKSPACE['license']}",
        *(f"License-File: {path.name}" for path in licences),
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {need}" for need in PROJECT["dependencies"]),
        *(f"Provides-Extra: {extra}" for extra in extras),
        *(
            f'Requires-Dist: {need}; extra == "{extra}"'
            for extra in extras
            for need in extras[extra]
        ),
    )
    wheel = _lines(
        "Wheel-Version: 1.0", "Generator: seamline_wheel", "Root-Is-Purelib: false", f"Tag: {TAG}"
    )
    texts = {f"licenses/{path.name}": path.read_bytes() for path in licences}
    return {"METADATA": metadata, "WHEEL": wheel, **texts}


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
