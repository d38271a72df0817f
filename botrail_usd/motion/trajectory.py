"""Joint values as a function of time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.transforms import Floats


class Spans(NamedTuple):
    """A run of joint motion, as one polynomial for each span of time.

    `durations` (spans,): the length of each span, in s.
    `polynomials` (spans, 5, joints): the coefficients of the powers 0 to 4 of the time since the span began.
    """

    durations: Floats
    polynomials: Floats


class Trajectory:
    def __init__(self, runs: Sequence[Spans], goal: Floats) -> None:
        self._times = np.concatenate([[0.0], *(run.durations for run in runs)]).cumsum()
        # The last span stands at the goal for ever.
        at_rest = np.zeros((1, 5, len(goal)))
        at_rest[0, 0] = goal
        self._polynomials = np.concatenate([*(run.polynomials for run in runs), at_rest])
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
