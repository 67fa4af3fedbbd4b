"""Calls to one hub. gRPC's failures become Seamline's errors here, and a call that its caller
leaves, as by Ctrl-C, is cancelled, so that the hub drops it."""

from __future__ import annotations

import sys
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from .._errors import Error, Refused, Unreachable
from ._contract import SERVICE, Message, message_class
from ._door import find
from ._records import Status, record

_PATIENCE_SECONDS = 10
_FIRST_NOTE_SECONDS = 3
_RETRY_SECONDS = 0.05
_LOST = {"UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "UNKNOWN"}


class Hub:
    """A connection to the hub of a run, which has answered once."""

    def __init__(self, run: Path, address: str | None) -> None:
        self.door = find(run, address)
        self._run = run
        self._channel = self.door.open()
        self._is_closed = False
        self._started_at: float | None = None
        try:
            self._started_at = self.ask("GetStatus", timeout=_PATIENCE_SECONDS).started_at
        except BaseException:
            self.close()
            raise

    def ending(self) -> Status | None:
        """The last status that this hub left in the run directory, if its run is over."""
        status = _ending(self._run)
        return status if status and status.started_at == self._started_at else None

    def close(self) -> None:
        self._is_closed = True
        self._channel.close()

    def ask(self, method: str, *, timeout: float | None = None, **fields: Any) -> Message:
        """The answer to a request with these fields."""
        request = _request(method, fields)
        with self._answering(self._stub("unary_unary", method).future, request, timeout) as call:
            return call.result() if method == "GetStatus" else self._awaited(call)

    def send(self, method: str, requests: Iterator[Message]) -> Message:
        """The answer to a stream of requests."""
        with self._answering(self._stub("stream_unary", method).future, requests) as call:
            return self._awaited(call)

    def listen(self, method: str, **fields: Any) -> Generator[Message, None, None]:
        """The stream of answers to a request, which the hub has taken by the time this returns."""

        def answers() -> Generator[Message, None, None]:
            request = _request(method, fields)
            with self._answering(self._stub("unary_stream", method), request) as call:
                yield call.initial_metadata()
                yield from call

        stream = answers()
        next(stream)
        return stream

    def _awaited(self, call: Any) -> Message:
        """A call's result. A long wait says what holds the job up, ever more rarely."""
        patience = _FIRST_NOTE_SECONDS
        while True:
            with suppress(grpc.FutureTimeoutError):
                return call.result(patience)
            with suppress(Error):
                if diagnosis := self.ask("GetStatus", timeout=_PATIENCE_SECONDS).diagnosis:
                    print(f"seamline: still waiting: {diagnosis}", file=sys.stderr)
            patience *= 4

    def _stub(self, shape: str, method: str) -> Any:
        if self._is_closed:
            raise Error("this connection has been closed")
        answer = message_class(SERVICE.methods_by_name[method].output_type.name)
        return getattr(self._channel, shape)(
            f"/{SERVICE.full_name}/{method}",
            request_serializer=lambda request: request.SerializeToString(),
            response_deserializer=answer.FromString,
        )

    @contextmanager
    def _answering(self, start: Any, request: Any, timeout: float | None = None) -> Iterator[Any]:
        try:
            # Before every call, since a channel connects again by itself.
            self.door.check_owner()
        except OSError as cause:
            raise self._lost(cause.strerror) from None
        call = start(request, timeout=timeout, metadata=self.door.metadata)
        try:
            yield call
        except (grpc.RpcError, grpc.FutureCancelledError):
            code = call.code().name
            if self._is_closed:
                raise Error("this connection has been closed") from None
            if code in _LOST:
                raise self._lost(call.details()) from None
            if code in ("ABORTED", "INTERNAL"):
                raise Error(call.details()) from None
            raise Refused(call.details(), code) from None
        finally:
            call.cancel()

    def _lost(self, cause: str | None) -> Unreachable:
        if ending := self.ending():
            return Unreachable(f"the run is over: {_summary(ending)}")
        return Unreachable(f"cannot reach the hub at {self.door.address}: {cause}")


def reach(run: Path, address: str | None, seconds: float) -> Hub:
    """Keeps trying to connect, for about this many seconds."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return Hub(run, address)
        except Unreachable:
            if time.monotonic() >= deadline:
                if ending := _ending(run):
                    raise Unreachable(f"the run in {run} is over: {_summary(ending)}") from None
                raise
        time.sleep(_RETRY_SECONDS)


def _ending(run: Path) -> Status | None:
    try:
        saved = message_class("Status").FromString((run / "history/status.pb").read_bytes())
    except (OSError, DecodeError):
        return None
    status = record(Status, saved)
    return status if status.is_over else None


def _summary(ending: Status) -> str:
    return ending.diagnosis or f"it {ending.state} after window {ending.window}"


def _request(method: str, fields: dict[str, Any]) -> Message:
    return message_class(SERVICE.methods_by_name[method].input_type.name)(**fields)
