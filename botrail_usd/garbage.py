"""Python's cycle collector, kept out of work that builds many lasting objects."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """A full pass takes a tenth of a second once numba is loaded, and reading a large stage sets off several."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_seldom() -> None:
    """For a process of our own, whose imports and exit would otherwise spend half a second in collections."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
