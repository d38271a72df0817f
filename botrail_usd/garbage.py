"""Python's cycle collector, kept out of work that builds many lasting objects and few cycles.

A full pass takes a tenth of a second once numba is loaded, and reading a large stage would set off several.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_PASSES = 500_000
_WORTH_A_PASS = 25_000


@contextmanager
def seldom_collected() -> Iterator[None]:
    usual = gc.get_threshold()
    # Zero means that the collector is off.
    if not 0 < usual[0] < _OBJECTS_BETWEEN_PASSES:
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_PASSES)
    try:
        yield
    finally:
        if gc.get_count()[0] > _WORTH_A_PASS:
            # Left to itself, the collector would go over them all twice: now, and at some time in the next bake.
            gc.collect(1)
        gc.set_threshold(usual[0])


def collect_seldom() -> None:
    """For a process of our own, whose imports and exit would otherwise spend half a second in collections."""
    gc.set_threshold(_OBJECTS_BETWEEN_PASSES)
    atexit.register(gc.freeze)
