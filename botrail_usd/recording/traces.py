"""A number over time: a variable, or the length of a queue."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.recording.lanes import TIME_TOLERANCE


@dataclass(frozen=True)
class Trace:
    """The record of a number during a bake. Get it from `timeline.variable` or `timeline.queue`.

    Attributes:
        name: The name of the variable or of the conveyor.
        changes: `(time in seconds, value)`: first the value at the start, and then each change. Several changes can
            have one time.
        duration: The length of the bake, in seconds.
    """

    name: str
    changes: list[tuple[float, float]]
    duration: float

    def value_at(self, t: float) -> float:
        """Returns the value at a time. At the very time of a change, this is the new value.

        Args:
            t: The time in seconds. A time outside the bake is taken as its start or its end.
        """
        when = t if t in (float("inf"), float("-inf")) else values.number("t", t)
        later = bisect_right(self.changes, when + TIME_TOLERANCE, key=lambda change: change[0])
        return self.changes[max(later - 1, 0)][1]

    def mean(self, warm_up: float = 0.0) -> float:
        """Returns the mean over time.

        Args:
            warm_up: The seconds at the start that are left out.
        """
        start = checked_warm_up(warm_up, self.duration)
        return sum(seconds * value for seconds, value in self._held(start)) / (self.duration - start)

    def peak(self, warm_up: float = 0.0) -> float:
        """Returns the greatest value that lasted for any time.

        Args:
            warm_up: The seconds at the start that are left out.
        """
        return max(value for _, value in self._held(checked_warm_up(warm_up, self.duration)))

    def _held(self, start: float) -> Iterator[tuple[float, float]]:
        """How long each value lasted after `start`, and that value."""
        for (t, value), (end, _) in pairwise([*self.changes, (self.duration, 0.0)]):
            if end > max(t, start):
                yield end - max(t, start), value


def checked_warm_up(warm_up: float, duration: float) -> float:
    if values.not_negative("warm_up", warm_up) >= duration:
        raise BotrailError(f"a warm-up of {warm_up:g} s leaves nothing of a run of {duration:g} s to measure")
    return float(warm_up)
