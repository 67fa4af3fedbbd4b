"""The way to a hub, from the two files that it leaves in its run directory: the owner's socket,
or TLS with a pinned certificate and a token. The rules are those of the `proto` crate."""

from __future__ import annotations

import contextlib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import grpc

from .._errors import Error, Unreachable

_SERVER_NAME = "seamline"
_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    # Also for the owner's socket, whose path would be no valid authority.
    ("grpc.default_authority", _SERVER_NAME),
    ("grpc.ssl_target_name_override", _SERVER_NAME),
    # Otherwise a new channel inherits the back-off of an earlier one to this address.
    ("grpc.use_local_subchannel_pool", 1),
    # Retries would keep a copy of all that a write has sent.
    ("grpc.enable_retries", 0),
    ("grpc.keepalive_time_ms", 60_000),
)


@dataclass(frozen=True)
class Door:
    """`host:port` or `unix:PATH`. Without a certificate it is the owner's socket."""

    address: str
    certificate: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)

    @property
    def socket(self) -> Path | None:
        path = self.address.removeprefix("unix:")
        return None if path == self.address else Path(path)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.token}"),) if self.token else ()

    def open(self) -> grpc.Channel:
        """A channel, which connects at its first call."""
        target = f"unix:{quote(bytes(self.socket))}" if self.socket else f"dns:///{self.address}"
        if self.certificate is None:
            return grpc.insecure_channel(target, _OPTIONS)
        pinned = grpc.ssl_channel_credentials(self.certificate.encode())
        return grpc.secure_channel(target, pinned, _OPTIONS)

    def check_owner(self) -> None:
        """An address may outlive its hub, and another user could then take its place."""
        if self.socket is None:
            return
        # A tunnel may end in a folder that all users share, and there the certificate vouches.
        for path in [self.socket] if self.certificate else [self.socket.parent, self.socket]:
            if path.lstat().st_uid != os.geteuid():
                raise Error(f"cannot reach the hub: {path} belongs to another user")


def find(run: Path, address: str | None) -> Door:
    """The door to the hub of a run directory, or to the hub at `address` with these secrets."""
    if address is not None:
        if not re.fullmatch(r"unix:.+|[^/\s]+:\d+", address):
            raise ValueError(f'an address is "host:port" or "unix:PATH", not {address!r}')
        return _with_tls(address, run / "secrets.json" if run.is_dir() else run)
    if run.is_file():
        raise Error(f'{run} is a file: give a run directory, or secrets with address="host:port"')
    if not run.is_dir():
        raise Unreachable(f"there is no run directory {run}")
    path = run / ".seamline/hub.json"
    try:
        hub = _read(path, "host", "socket")
    except Unreachable:
        raise Unreachable(
            f"no hub is live in {run}: no run has begun there, or it has no hub"
        ) from None
    if hub["host"] == os.uname().nodename:
        return Door(f"unix:{hub['socket']}")
    if hub.get("tcp"):
        return _with_tls(hub["tcp"], run / "secrets.json")
    raise Error(
        f"the hub can be reached only on {hub['host']}, since it was started without --listen"
    )


def _with_tls(address: str, path: Path) -> Door:
    secrets = _read(path, "certificate", "watch_token")
    token = secrets.get("token") or secrets["watch_token"]
    # gRPC would quote a token that it cannot send.
    if not (isinstance(token, str) and token.isascii() and token.isprintable()):
        raise Error(f"{path}: not as Seamline wrote it")
    return Door(address, secrets["certificate"], token)


def _read(path: Path, *texts: str) -> dict[str, Any]:
    """The JSON object in a file, which must have text under each of these keys."""
    try:
        raw, content = path.read_bytes(), None
    except OSError as cause:
        kind = Unreachable if isinstance(cause, FileNotFoundError) else Error
        raise kind(f"{path}: {cause.strerror}") from None
    # The parser's own exception holds the file, and so its secrets.
    with contextlib.suppress(ValueError):
        content = json.loads(raw)
    if isinstance(content, dict) and all(isinstance(content.get(key), str) for key in texts):
        return content
    raise Error(f"{path}: not as Seamline wrote it")
