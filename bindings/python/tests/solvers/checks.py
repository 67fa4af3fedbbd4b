"""What the test solvers share. Importing pytest on every rank would be slow."""

import traceback
from contextlib import contextmanager

# CUDA C that keeps a GPU busy for some 100 ms.
SPIN = "for (const long long start = clock64(); clock64() - start < 200000000;) {}"


@contextmanager
def raises(kind, words):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__} about {words!r}")


def label(patch, zone=0):
    """A different number for each valid item."""
    return 1e6 * zone + sum(100.0**axis * index for axis, index in enumerate(patch.indices()))


def each(*checks):
    """Runs all the checks, so that one run on a GPU shows every one that fails."""
    failed = []
    for check in checks:
        try:
            check()
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            failed.append(check.__name__)
    assert not failed, failed
    print("checked")
