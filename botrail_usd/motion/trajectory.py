"""Joint values as a function of time."""

from collections.abc import Sequence

import numpy as np

from botrail_usd.geometry.transforms import Floats

# (the duration of each span, and its polynomial in the time since it began: spans x 5 powers x joints)
Spans = tuple[Floats, Floats]


class Trajectory:
    def __init__(self, runs: Sequence[Spans], goal: Floats) -> None:
        self._times = np.concatenate([[0.0], *(durations for durations, _ in runs)]).cumsum()
        # The last span stands at the goal for ever.
        at_rest = np.zeros((1, 5, len(goal)))
        at_rest[0, 0] = goal
        self._polynomials = np.concatenate([*(polynomials for _, polynomials in runs), at_rest])
        self.duration = float(self._times[-1])

    def sample(self, t: float | Floats) -> Floats:
        """A joint vector, or one for each time. Exactly the start up to zero, and the goal from `duration` on."""
        times = np.clip(t, 0.0, self.duration)
        spans = np.searchsorted(self._times, times, side="right") - 1
        since, polynomials = (times - self._times[spans])[..., None], self._polynomials[spans]
        values: Floats = polynomials[..., 4, :]
        for power in (3, 2, 1, 0):
            values = values * since + polynomials[..., power, :]
        return values
