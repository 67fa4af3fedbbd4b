"""What the test solvers share. Importing pytest on every rank would be slow."""

from contextlib import contextmanager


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
