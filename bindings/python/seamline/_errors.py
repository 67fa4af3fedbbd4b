"""The library's exceptions, and an exception as the text that a failed run shows."""

import traceback

# The launcher shows the first 8192 bytes of a message, and a traceback ends with what matters.
_LONGEST = 7000


class Error(RuntimeError):
    """Something that Seamline refuses, or a run that has failed. The message names the cause."""

    __module__ = "seamline"


class Refused(Error):
    """A hub has refused a call, and its job goes on as it was."""

    __module__ = "seamline"

    code: str
    """The name of the gRPC status, such as "NOT_FOUND"."""

    def __init__(self, message: str, code: str = "UNKNOWN") -> None:
        super().__init__(message)
        self.code = code


class Unreachable(Error):
    """No hub answers: its run has not begun or is over, or the way to it is broken."""

    __module__ = "seamline"


def describe(error: BaseException) -> str:
    """The exception in one line, and then its traceback."""
    summary = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(": ")[:200]
    text = "".join(traceback.format_exception(error)).encode(errors="replace")
    cut = "...\n" if len(text) > _LONGEST else ""
    summary = summary.encode(errors="replace").decode()
    return f"{summary}\n{cut}{text[-_LONGEST:].decode(errors='ignore')}"
