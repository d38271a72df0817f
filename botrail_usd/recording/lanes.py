"""A boolean lane of a timeline."""

from bisect import bisect_right
from dataclasses import dataclass

from botrail_usd.cell import values

# Times are tick counts times dt, so the time that a user types may be a rounding short of the edge.
TIME_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Lane:
    """The record of when a sensor, a signal or a device was on during a bake. Get it from `timeline.signal`.

    Attributes:
        name: The lane's name.
        kind: `sensor`, `signal` or `device`.
        edges: `(time in seconds, value)`: first the value at the start, and then each change.
        duration: The length of the bake, in seconds.
    """

    name: str
    kind: str
    edges: list[tuple[float, bool]]
    duration: float

    def value_at(self, t: float) -> bool:
        """Returns whether the lane was on at a time. At the very time of a change, this is the new value.

        Args:
            t: The time in seconds. A time outside the bake is taken as its start or its end.
        """
        later = bisect_right(self.edges, values.number("t", t) + TIME_TOLERANCE, key=lambda edge: edge[0])
        return self.edges[max(later - 1, 0)][1]

    def rising_edges(self) -> list[float]:
        """Returns the times, in seconds, at which the lane went on. Being on from the start does not count."""
        return [t for t, value in self.edges[1:] if value]

    def falling_edges(self) -> list[float]:
        """Returns the times, in seconds, at which the lane went off."""
        return [t for t, value in self.edges[1:] if not value]

    def high_spans(self) -> list[tuple[float, float]]:
        """Returns `(start, end)`, in seconds, of each period in which the lane was on.

        The last may end with the bake.
        """
        ends = [*(t for t, _ in self.edges[1:]), self.duration]
        spans = [(t, end) for (t, value), end in zip(self.edges, ends, strict=True) if value]
        switched_off_at_once = self.edges[0][1] and len(self.edges) > 1 and self.edges[1][0] == 0.0
        return spans[1:] if switched_off_at_once else spans

    def high_total(self) -> float:
        """Returns how many seconds the lane was on in all."""
        return sum((end - start for start, end in self.high_spans()), 0.0)
