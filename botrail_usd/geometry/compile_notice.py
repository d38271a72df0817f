"""Says once why a first run is slow. It is a logged warning, so it reaches the error stream unless it is silenced."""

import logging
from typing import Any

from numba.core import event


class _Notice(event.Listener):  # type: ignore[misc]  # numba is untyped.
    def __init__(self) -> None:
        self._said = False

    def on_start(self, compiling: Any) -> None:
        # numba tells of every compilation in the process, and a function made by `exec` may have no module.
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if not self._said and module.startswith("botrail_usd."):
            self._said = True
            logging.getLogger("botrail_usd").warning("Compiling kernels; later runs start faster.")

    def on_end(self, _compiling: Any) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _Notice())
