"""Says once why a first run is slow. It is a logged warning, so it reaches the error stream unless it is silenced.

It also lets a caller do without a kernel that would have to be compiled first.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from numba.core import event

_may_compile = ContextVar("may_compile", default=True)


class NotCompiled(Exception):
    """A kernel is not in the cache, and was not to be compiled."""


class _Notice(event.Listener):  # type: ignore[misc]  # numba is untyped.
    def __init__(self) -> None:
        self._said = False

    def on_start(self, compiling: Any) -> None:
        # numba tells of every compilation in the process, and a function made by `exec` may have no module.
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if not module.startswith("botrail_usd."):
            return
        if not _may_compile.get():
            raise NotCompiled(module)
        if not self._said:
            self._said = True
            logging.getLogger("botrail_usd").warning("Compiling kernels; later runs start faster.")

    def on_end(self, _compiling: Any) -> None:
        pass


@contextmanager
def without_compiling() -> Iterator[None]:
    """In the block, a call of a kernel that is not in the cache raises `NotCompiled`."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


def announce_compiling() -> None:
    event.register("numba:compile", _Notice())
