"""Keeps the scans to the wall clock, and measures how well that goes."""

import time
from collections import Counter
from dataclasses import dataclass, field

from botrail_usd.server.notices import Notices

# Time that is lost beyond this is not made up for.
_MAX_LAG_SECONDS = 0.25


@dataclass
class ServedTiming:
    """How well a served cell has kept time. In lock step no scan is late.

    Attributes:
        scans: How many scans have run.
        late_scans: How many began more than one scan period after they were due.
        worst_lag: The most that one began late by, in seconds.
        lost_time: The seconds by which the cell has fallen behind the wall clock for good. A lag of up to 0.25 s is
            made up for.
        lost_pulses: For each input, how many of its pulses a client has missed, as they came faster than it read.
    """

    scans: int = 0
    late_scans: int = 0
    worst_lag: float = 0.0
    lost_time: float = 0.0
    lost_pulses: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        late = f"{self.late_scans} of {self.scans} scans were late, by {self.worst_lag * 1000:.0f} ms at most"
        return f"{late}; {self.lost_time:.2f} s and {self.lost_pulses.total()} pulses were lost"


class RealTime:
    def __init__(self, dt: float, timing: ServedTiming, notices: Notices) -> None:
        self._dt = dt
        self._timing = timing
        self._notices = notices
        self._due = time.monotonic()

    @property
    def wait(self) -> float:
        """The seconds until the next scan is due; zero if it is."""
        return max(self._due - time.monotonic(), 0.0)

    def begin_scan(self, t: float) -> None:
        timing = self._timing
        lag = time.monotonic() - self._due
        timing.worst_lag = max(timing.worst_lag, lag)
        timing.late_scans += lag > self._dt
        lost = max(lag - _MAX_LAG_SECONDS, 0.0)
        self._due += self._dt + lost
        if lost:
            timing.lost_time += lost
            self._notices.say(
                "late",
                f"The cell runs late: at t = {t:.2f} s it is {timing.lost_time + _MAX_LAG_SECONDS:.2f} s behind the "
                "clock, so a PLC's timers are ahead of it; use lock step (--stepped), or a longer --dt",
            )
