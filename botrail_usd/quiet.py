"""Keeps native libraries from printing."""

import ctypes
import os
import sys
import threading
from contextlib import AbstractContextManager, suppress


class _Silence:
    """Threads share the streams, so the first to enter mutes them and the last to leave restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entered = 0
        self._saved: dict[int, int] = {}

    def __enter__(self) -> None:
        with self._lock:
            if self._entered == 0:
                self._mute()
            self._entered += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entered -= 1
            if self._entered == 0:
                self._restore()

    def _mute(self) -> None:
        _flush()
        self._saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        null = os.open(os.devnull, os.O_WRONLY)
        for descriptor in self._saved:
            os.dup2(null, descriptor)
        os.close(null)

    def _restore(self) -> None:
        _flush()
        for descriptor, copy in self._saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


_SILENCE = _Silence()


def silenced() -> AbstractContextManager[None]:
    """Mutes file descriptors 1 and 2, which C code writes to behind Python's back."""
    return _SILENCE


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, ValueError):
            stream.flush()
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
