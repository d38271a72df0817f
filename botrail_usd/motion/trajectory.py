"""Joint values as a function of time."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from botrail_usd.geometry.transforms import Floats

# (the duration of each span, and its polynomial in the time since it began: spans x 5 powers x joints)
Spans = tuple[Floats, Floats]


class Trajectory:
    def __init__(self, runs: Sequence[Spans], goal: Floats) -> None:
        self._goal = goal
        self._times = np.concatenate([[0.0], *(durations for durations, _ in runs)]).cumsum().tolist()
        self._polynomials = [polynomial for _, polynomials in runs for polynomial in polynomials]
        self.duration: float = self._times[-1]

    def sample(self, t: float) -> Floats:
        """Exactly the start up to time zero, and exactly the goal from `duration` on."""
        t = max(t, 0.0)
        if t >= self.duration:
            return self._goal.copy()
        span = bisect_right(self._times, t) - 1
        t -= self._times[span]
        return np.dot((1.0, t, t * t, t**3, t**4), self._polynomials[span])
