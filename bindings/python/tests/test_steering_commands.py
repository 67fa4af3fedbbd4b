"""The steering client's commands, its subscriptions, and the ways in which a run ends."""

import dataclasses
import itertools
import signal
import threading
import time

import numpy as np
import pytest
from conftest import COMMAND, call
from steered_job import PARAMS, paused_job, write_case

import seamline
from seamline import steering
from seamline.steering import Applied, Event, Report, Selection
from seamline.steering._contract import message_class


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with paused_job(tmp_path_factory.mktemp("commands"), ranks=2) as (_, run):
        yield run


@pytest.fixture
def client(shared):
    """A paused job with the parameters of its case."""
    yield shared
    shared.apply(
        params={f"a.{name}": PARAMS[name] for name in ("rate", "word", "list")}, then="pause"
    )


def test_the_records_have_the_fields_of_the_contract():
    for name in set(steering.__all__) - {"Reading", "Report", "Run"}:
        ours = {field.name for field in dataclasses.fields(getattr(steering, name))}
        assert ours == set(message_class(name).DESCRIPTOR.fields_by_name) - {"warnings"}


def test_steps_are_exact_and_status_shows_them(client):
    window = client.status().window + 4
    client.step()
    assert client.step(3) == Applied(window, window / 2, "paused")
    status = client.status()
    assert (status.state, status.window, status.windows) == ("paused", window, 100_000)
    assert list(status.blocks) == ["a", "b"] and status.pause_seconds_left is None
    a = status.blocks["a"]
    assert (a.ranks, a.params) == (2, PARAMS) and type(a.params["unread"]) is int
    assert (a.reported["rate"].value, a.reported["rate"].window) == (1, window)
    assert (status.links[0].to_field, sum(status.links[0].bytes.values())) == ("copy", 96)
    assert f"paused at window {window} of 100000" in repr(status)


def test_a_pause_can_end_by_itself(client):
    updates = client.subscribe("a.rate")
    window = client.pause(seconds=0.1).window
    assert next(item for item in updates if isinstance(item, Report)).window == window + 1
    assert client.status().state == "running"


def test_a_parameter_holds_from_the_window_named(client):
    start = client.status().window
    updates = client.subscribe(["a.rate"])
    assert client.resume().state == "running"
    window = client.set("a.rate", np.float32(2.5)).window
    reports = (item for item in updates if isinstance(item, Report))
    expected = [
        Report("a.rate", 2.5 if n > window else 1, n, (n - 1) / 2)
        for n in range(start + 1, window + 4)
    ]
    assert list(itertools.islice(reports, len(expected))) == expected


def test_parameters_of_every_type_change_together_or_not_at_all(client):
    client.set({"a.word": "héllo", "a.list": np.array([10, 20]), "a.fails": np.False_})
    for code, params in [
        ("NOT_FOUND", {"a.rat": 2}),
        ("INVALID_ARGUMENT", {"a.rate": "fast"}),
        ("INVALID_ARGUMENT", {"a.rate": np.nan}),
        ("INVALID_ARGUMENT", {"a.list": [1]}),
    ]:
        with pytest.raises(seamline.Refused, match=next(iter(params))[2:]) as refusal:
            client.set({"a.word": ""} | params)
        assert refusal.value.code == code
    with pytest.raises(TypeError, match="a.rate takes a flag, a number"):
        client.set("a.rate", None)
    client.step()
    assert client.status().blocks["a"].reported["others"].value == 35


def test_a_parameter_that_the_solver_does_not_read_gives_a_warning(client):
    client.step()
    with pytest.warns(UserWarning, match="unread") as caught:
        client.set("a.unread", 1)
    assert caught[0].filename == __file__


def test_changes_and_a_step_are_one_command(client):
    window = client.status().window
    writes = {"a.heat": 0, Selection("a.heat", lower=[4], upper=[4]): [10]}
    applied = client.apply(params={"a.rate": 3}, writes=writes, then="step")
    assert (applied.window, applied.state) == (window, "paused")
    reading = client.read("a.heat")
    assert reading.window == window + 1
    assert reading.values[0].tolist() == [3] * 4 + [10, 6] + [3] * 6
    with pytest.raises(ValueError, match="windows goes with"):
        client.apply(then="resume", windows=5)


@pytest.mark.parametrize("name", ["wait", "step", "subscribe"])
def test_ctrl_c_ends_a_call_and_leaves_the_client_usable(client, name):
    calls = {
        "wait": client.wait,
        "step": lambda: client.step(90_000),
        "subscribe": lambda: list(client.subscribe()),
    }
    started, main = time.monotonic(), threading.main_thread().ident
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.pthread_kill, [main, signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        calls[name]()
    assert client.pause().state == "paused" and time.monotonic() - started < 10


def test_a_steered_run_is_replayed_bit_for_bit(tmp_path):
    with paused_job(tmp_path, ranks=3) as (launcher, run):
        updates = run.subscribe("b", from_start=True)
        run.put("a.heat", np.random.default_rng(4).random(12))
        run.resume()
        run.set("a.rate", 0.1 + 0.2)
        run.step(3)
        run.apply(params={"b.rate": np.pi}, writes={"b.heat": np.arange(12) / 7}, then="step")
        stopped = run.stop()
        items = list(updates)
        status = run.wait()
        assert (status.state, status.window, launcher.wait(30)) == ("stopped", stopped.window, 0)
        assert run.status() == run.wait()
        for too_late in (run.resume, lambda: seamline.connect(tmp_path / "out", timeout=0)):
            with pytest.raises(seamline.Unreachable, match="is over"):
                too_late()
    kinds = [item.kind for item in items if isinstance(item, Event)]
    assert (kinds[0], kinds.count("changed"), kinds[-1]) == ("started", 3, "ended")
    rates = [item.value for item in items if isinstance(item, Report) and item.name == "b.rate"]
    assert rates == [1] * (stopped.window - 1) + [np.pi]

    def ends(output):
        return sorted(line.split("] ")[1] for line in output.splitlines() if " ends at " in line)

    steered = (tmp_path / "log").read_text()
    assert steered.count(f"last rate {0.1 + 0.2}") == 3 and len(ends(steered)) == 12
    assert ends(call(COMMAND, "run", write_case(tmp_path, ranks=3), "--replay")) == ends(steered)


def test_wait_needs_no_run_directory(tmp_path):
    with paused_job(tmp_path, end=5) as (_, run):
        tunnel = f"unix:{run.status().addresses.tunnel_socket}"
        with seamline.connect(tmp_path / "out/secrets.json", address=tunnel) as remote:
            run.pause(seconds=0.5)
            status = remote.wait()
        local = run.wait()
    assert (local.state, local.window) == ("finished", 5) and status.state == "finished"
    assert (status.window, status.time, status.diagnosis) == (5, 2.5, local.diagnosis)


def test_wait_tells_of_a_failure(tmp_path):
    with paused_job(tmp_path) as (_, run):
        run.apply(params={"b.fails": True}, then="resume")
        status = run.wait()
    assert status.state == "failed" and "told to fail" in status.diagnosis


def test_a_dead_hub_is_an_error(tmp_path):
    with paused_job(tmp_path) as (launcher, run):
        threading.Timer(0.2, launcher.kill).start()
        for doomed in (run.wait, run.status, lambda: seamline.connect(tmp_path / "out", timeout=0)):
            with pytest.raises(seamline.Unreachable, match="cannot reach the hub"):
                doomed()
    with pytest.raises(seamline.Error, match="has been closed"):
        run.status()
