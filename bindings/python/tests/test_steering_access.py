"""The ways into a hub: the owner's socket and TLS, from the package and from other clients."""

import json
import os
import shutil
import subprocess
import sys
import traceback
import zipfile
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT, call
from steered_job import paused_job

import seamline


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The run directory of a job that listens on loopback, its addresses, and its secrets."""
    folder = tmp_path_factory.mktemp("access")
    with paused_job(folder, "--listen", "127.0.0.1:0") as (_, run):
        out = folder / "out"
        yield out, run.status().addresses, json.loads((out / "secrets.json").read_text())


def window(out):
    with seamline.connect(out) as run:
        return run.status().window


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def test_tls_by_port_and_by_socket_and_past_any_proxy(job, tmp_path, monkeypatch):
    out, addresses, secrets = job
    # The hub itself, which is no proxy.
    monkeypatch.setenv("grpc_proxy", f"http://{addresses.tcp}")
    for name in ("no_grpc_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    copy = write(tmp_path / "copy.json", secrets)
    for address in (addresses.tcp, f"unix:{addresses.tunnel_socket}"):
        with seamline.connect(copy, address=address) as run:
            assert run.step().window == window(out) and repr(run) == f"<Run at {address}>"


def test_a_run_directory_of_another_machine(job, tmp_path):
    out, addresses, secrets = job
    hub = json.loads((out / ".seamline/hub.json").read_text()) | {"host": "elsewhere"}
    write(tmp_path / "secrets.json", secrets)
    write(tmp_path / ".seamline/hub.json", hub | {"tcp": addresses.tcp})
    assert window(tmp_path) == window(out)
    write(tmp_path / ".seamline/hub.json", hub | {"tcp": None})
    with pytest.raises(seamline.Error, match="only on elsewhere.*without --listen"):
        seamline.connect(tmp_path)


def test_the_watch_token_only_watches(job, tmp_path):
    _, addresses, secrets = job
    copy = write(tmp_path / "watch", {key: secrets[key] for key in ("certificate", "watch_token")})
    with seamline.connect(copy, address=addresses.tcp) as run:
        assert run.get("a.level") == 7
        with pytest.raises(seamline.Refused) as refusal:
            run.put("a.level", 8)
    assert refusal.value.code == "PERMISSION_DENIED"


def test_wrong_secrets_are_refused_and_never_shown(job, tmp_path):
    _, addresses, secrets = job
    token = secrets["token"]
    with paused_job(tmp_path, "--listen", "127.0.0.1:0"):
        others = json.loads((tmp_path / "out/secrets.json").read_text())
    for content, words in [
        (secrets | {"token": token + "0"}, "token"),
        (secrets | {"token": token + "\n"}, "not as Seamline wrote it"),
        (json.dumps(secrets)[:-1], "not as Seamline wrote it"),
        (secrets | {"certificate": others["certificate"]}, "cannot reach the hub"),
    ]:
        with pytest.raises(seamline.Error, match=words) as error:
            seamline.connect(write(tmp_path / "copy", content), address=addresses.tcp, timeout=0)
        assert token not in "".join(traceback.format_exception(error.value))


def test_a_socket_of_another_user_is_refused(job, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(seamline.Error, match="belongs to another user"):
        seamline.connect(job[0])


def test_wrong_paths_are_explained(tmp_path):
    for path, words in [
        (tmp_path / "nowhere", "there is no run directory"),
        (tmp_path, "no hub is live"),
        (write(tmp_path / "case.toml", ""), "is a file: give a run directory"),
    ]:
        with pytest.raises(seamline.Error, match=words):
            seamline.connect(path, timeout=0.1)
    with pytest.raises(ValueError, match="host:port"):
        seamline.connect(tmp_path, address="5000")


def test_a_wheel_built_without_mpi_steers_and_cannot_join(job, tmp_path):
    bare = {"PATH": str(tmp_path), "PYTHONPATH": str(ROOT / "bindings/python/backend")}
    settings = {"built": str(Path(sys.prefix).parent / "debug")}
    build = f"import seamline_wheel; seamline_wheel.build_wheel('.', {settings})"
    assert "no MPI was found" in call(sys.executable, "-Bc", build, cwd=tmp_path, env=bare)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(tmp_path, [name for name in wheel.namelist() if "seamline/" in name])
    code = f"""
import sys, seamline
assert "grpc" not in sys.modules and "google.protobuf" not in sys.modules
print("window", seamline.connect({str(job[0])!r}).step().window)
assert "libmpi" not in open("/proc/self/maps").read()
seamline.join()
"""
    output = call(sys.executable, "-c", code, cwd=tmp_path, fails=True)
    assert f"window {window(job[0])}" in output and "can steer a job but not join" in output


def test_a_client_generated_from_the_contract(job, tmp_path):
    out, addresses, _ = job
    write(tmp_path / "steering.proto", call(COMMAND, "proto"))
    protoc = ["grpc_tools.protoc", "-I.", "--python_out=.", "--grpc_python_out=.", "steering.proto"]
    call(sys.executable, "-m", *protoc, cwd=tmp_path)
    code = f"""
import json, grpc, steering_pb2 as pb, steering_pb2_grpc as rpc
local = grpc.insecure_channel("unix:{addresses.socket}", [("grpc.default_authority", "seamline")])
rpc.SteeringStub(local).Set(pb.SetRequest(params={{"a.rate": pb.Value(real=6.5)}}))

secrets = json.load(open("{out}/secrets.json"))
pinned = grpc.ssl_channel_credentials(secrets["certificate"].encode())
token = grpc.access_token_call_credentials(secrets["token"])
options = [("grpc.ssl_target_name_override", "seamline"), ("grpc.enable_http_proxy", 0)]
tls = grpc.secure_channel("{addresses.tcp}", grpc.composite_channel_credentials(pinned, token), options)
print("window", rpc.SteeringStub(tls).Step(pb.StepRequest(windows=2)).window)
"""
    before = window(out)
    assert f"window {before + 2}\n" in call(sys.executable, "-c", code, cwd=tmp_path)
    with seamline.connect(out) as run:
        assert run.status().blocks["a"].reported["rate"].value == 6.5


@pytest.mark.parametrize("way", ["socket", "tls"])
def test_grpcurl_steers_through_reflection(job, way, tmp_path):
    places = [str(Path(sys.prefix).parent / "grpcurl/bin"), os.environ["PATH"]]
    program = shutil.which("grpcurl", path=os.pathsep.join(places))
    if not program:
        pytest.skip("grpcurl is not installed: `make test` installs it where micromamba is")
    out, addresses, secrets = job
    options, address = ["-plaintext", "-authority", "seamline"], f"unix://{addresses.socket}"
    if way == "tls":
        options = ["-cacert", write(tmp_path / "hub.pem", secrets["certificate"])]
        options += ["-authority", "seamline", "-expand-headers"]
        options, address = [*options, "-H", "authorization: Bearer ${TOKEN}"], addresses.tcp
    environment = {"TOKEN": secrets["token"]}

    def grpcurl(method, request=None):
        data = [] if request is None else ["-d", json.dumps(request)]
        command = [program, *options, *data, address, method]
        return subprocess.check_output(command, env=environment, text=True, timeout=60)

    assert "seamline.v1.Steering" in grpcurl("list").split()
    assert json.loads(grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}
    before = window(out)
    grpcurl("seamline.v1.Steering/Set", {"params": {"a.rate": {"real": before + 0.5}}})
    assert (
        json.loads(grpcurl("seamline.v1.Steering/Step", {"windows": 2}))["window"]
        == f"{before + 2}"
    )
    status = json.loads(grpcurl("seamline.v1.Steering/GetStatus"))
    reported = {item["name"]: item["value"] for item in status["blocks"][0]["reported"]}
    assert (status["state"], reported["rate"]) == ("STATE_PAUSED", before + 0.5)
