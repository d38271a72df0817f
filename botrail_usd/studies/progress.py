"""How far a sweep is: a bar in a terminal, and a line now and then in a log or a notebook."""

import sys
import time
from collections.abc import Callable
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

ProgressChoice = bool | Callable[[int, int], object] | None

_SECONDS_BETWEEN_LINES = 2.0


class Tally:
    def __init__(self, choice: ProgressChoice, total: int) -> None:
        self._callback = choice if callable(choice) else None
        self._shown = bool(choice) and not self._callback
        self._total, self._done, self._failed, self._last_line = total, 0, 0, -_SECONDS_BETWEEN_LINES
        console = Console(stderr=True, force_jupyter=False)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("Baking", total=total)
        self._has_bar = self._shown and console.is_terminal

    def __enter__(self) -> Self:
        if self._has_bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_bar:
            self._bar.stop()

    def add(self, done: int, failed: int) -> None:
        self._done, self._failed = self._done + done, self._failed + failed
        text = f"{self._done}/{self._total} points" + (f", {self._failed} failed" if self._failed else "")
        if self._callback:
            self._callback(self._done, self._total)
        elif self._has_bar:
            self._bar.update(self._task, completed=self._done, description=text)
        elif self._done == self._total or time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.say(text)

    def say(self, line: str) -> None:
        if self._shown:
            print(line, file=sys.stderr, flush=True)
