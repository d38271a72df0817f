"""Says why a run stands still while meshes are cut into convex pieces. Like the notice of compiling, it is logged."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# In seconds of cutting.
FIRST_NOTICE = 2.0
NEXT_NOTICE = 10.0
# After so long without any cutting, the next mesh starts a new count.
_PAUSE = 5.0


class CuttingNotice:
    """Counts the time over all meshes, since many short cuts are as long a wait as one long cut."""

    def __init__(self) -> None:
        self._start = 0.0
        self._due = 0.0
        self._last_end: float | None = None
        self._done = 0

    @contextmanager
    def cutting(self, faces: int) -> Iterator[None]:
        """CoACD tells nothing of its progress, but lets other threads run, so one of those keeps the time."""
        now = time.monotonic()
        if self._last_end is None or now - self._last_end > _PAUSE:
            self._start = now
            self._due = now + FIRST_NOTICE
            self._done = 0
        ended = threading.Event()
        reporter = threading.Thread(target=self._report, args=(faces, ended), daemon=True)
        reporter.start()
        try:
            yield
        finally:
            ended.set()
            reporter.join()
            self._done += 1
            self._last_end = time.monotonic()

    def _report(self, faces: int, ended: threading.Event) -> None:
        while not ended.wait(max(self._due - time.monotonic(), 0.0)):
            self._due = time.monotonic() + NEXT_NOTICE
            logging.getLogger("botrail_usd").warning(
                "Cutting concave mesh %d (%s faces) into convex pieces, %.0f s so far; later runs reuse the pieces.",
                self._done + 1,
                f"{faces:,}",
                time.monotonic() - self._start,
            )
