"""Slows, halts and resumes a move along its own path, by running the move's clock at a rate from 0 to 1.

At any steady rate a move keeps to its limits. So a change of rate is safe for as long as the rate could still be made
steady again, and the quickest change takes the hardest step that leaves that possible.
"""

import math
from typing import NamedTuple

import numpy as np

from botrail_usd.errors import PlanningError
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.path import polynomial
from botrail_usd.sharing import Shared

# The shortest step of a change of rate, in seconds.
STEP = 1e-3
_MOST_STEPS = 200_000
_BISECTIONS = 28
# Rounding in a move that is at its limit must not rule out every step.
_LIMIT = 1.001
# A rate that is this near to its target has reached it.
_ARRIVED = 1e-8


class PaceLimits(NamedTuple):
    """A move's limits at some `times` of its own, in ascending order, scaled so that each limit is 1.

    `pushes` (times, rows, 3): `|a * slope + b * rate**2 + c| <= 1`, where `slope` is the rate's derivative.
    `jerks` (times, rows, 3): the joints' velocity, acceleration and jerk at the full rate, over their jerk limits.
    `step`: the step of a change of rate, in seconds.
    """

    times: Floats
    pushes: Floats
    jerks: Floats
    step: float = STEP


class Pace(Shared):
    """A move's own time, from the moment at which its rate began to change.

    Attributes:
        rate: The rate once the change is over.
        steady_from: The seconds that the change takes.
    """

    def __init__(self, rows: Floats, step: float) -> None:
        """A row for each step has the move's own time, its rate, the slope of that, and the slope's derivative."""
        self._rows = rows
        self._step = step
        self.rate = float(rows[-1, 1])
        self.steady_from = (len(rows) - 1) * step

    @classmethod
    def steady(cls, time: float, rate: float, step: float = STEP) -> "Pace":
        return cls(np.array([[time, rate, 0.0, 0.0]]), step)

    def changed(self, seconds: float, rate: float, limits: PaceLimits) -> "Pace":
        """The same up to `seconds`, which is no later than `steady_from`, and then changing to `rate`."""
        rows = np.vstack([self._rows, np.zeros((_MOST_STEPS, 4))])
        first = min(math.ceil(seconds / self._step - 1e-9), len(self._rows) - 1)
        last = _change(limits.times, *_within_limits(limits), self._step, rate, rows, first, len(self._rows) - 1)
        if last == len(rows) - 1:
            raise PlanningError(f"the limits leave no way to change the speed to {rate:.0%}")
        rows[last, 1:] = (rate, 0.0, 0.0)
        return Pace(rows[: last + 1].copy(), self._step)

    def time_at(self, seconds: Floats, order: int = 0) -> Floats:
        """The move's own time, or its derivative of this `order`, so many `seconds` after the change began."""
        steps = np.clip(seconds / self._step + 1e-9, 0, len(self._rows) - 1).astype(np.int64)
        coefficients = self._rows[steps] / (1, 1, 2, 6)
        return polynomial(coefficients[..., None], np.asarray(seconds - steps * self._step), order)[..., 0]

    def seconds_until(self, time: float) -> float:
        """When the move's own clock shows `time`; infinite if it never does."""
        last = float(self._rows[-1, 0])
        if time <= last:
            return float(np.interp(time, self._rows[:, 0], np.arange(len(self._rows)) * self._step))
        return self.steady_from + (time - last) / self.rate if self.rate else math.inf


def _within_limits(limits: PaceLimits) -> tuple[Floats, Floats]:
    """The rows, eased where the move at its full rate is a little past one between the points that it was timed at."""
    pushes = limits.pushes / np.abs(limits.pushes[..., 1:].sum(axis=2, keepdims=True)).clip(1.0)
    jerks = limits.jerks / np.abs(limits.jerks[..., 2:]).clip(1.0)
    return np.ascontiguousarray(pushes), np.ascontiguousarray(jerks if jerks.any() else jerks[:, :0])


@inner_kernel
def _narrowed(low: float, high: float, factor: float, rest: float) -> tuple[float, float]:
    """The part of a range in which `|factor * value + rest| <= 1`."""
    if abs(factor) < 1e-12:
        return (low, high) if abs(rest) <= _LIMIT else (math.inf, -math.inf)
    first = (-_LIMIT - rest) / factor
    second = (_LIMIT - rest) / factor
    return max(low, min(first, second)), min(high, max(first, second))


@inner_kernel
def _points(times: Floats, start: float, end: float) -> tuple[int, int]:
    """The range of the points that enclose a span of the move's own time."""
    first = max(int(np.searchsorted(times, start, side="right")) - 1, 0)
    last = min(int(np.searchsorted(times, end, side="left")), len(times) - 1)
    return first, max(first, last) + 1


@inner_kernel
def _slope_fits(times: Floats, pushes: Floats, step: float, time: float, rate: float, slope: float) -> bool:
    after = rate + slope * step
    first, end = _points(times, time, time + step * (rate + after) / 2)
    for point in range(first, end):
        for row in range(pushes.shape[1]):
            rest = pushes[point, row, 0] * slope + pushes[point, row, 2]
            on_square = pushes[point, row, 1]
            if max(abs(rest + on_square * rate**2), abs(rest + on_square * after**2)) > _LIMIT:
                return False
    return True


@inner_kernel
def _bends(
    times: Floats, pushes: Floats, jerks: Floats, step: float, time: float, rate: float, slope: float
) -> tuple[float, float]:
    """The least and the most that the slope's derivative may be over the next step."""
    # Any more would change the rate within the step by more than is allowed for below.
    high = 2e-3 / step**2
    low = -high
    after = rate + slope * step
    first, end = _points(times, time, time + step * max(rate, after))
    for point in range(first, end):
        for row in range(pushes.shape[1]):
            on_slope = pushes[point, row, 0]
            on_square = pushes[point, row, 1]
            rest = on_slope * slope + on_square * after**2 + pushes[point, row, 2]
            low, high = _narrowed(low, high, (on_slope + on_square * after * step) * step, rest)
        for row in range(jerks.shape[1]):
            velocity = jerks[point, row, 0]
            acceleration = jerks[point, row, 1]
            jerk = jerks[point, row, 2]
            low, high = _narrowed(low, high, velocity, (3 * acceleration * slope + jerk * rate**2) * rate)
            rest = (3 * acceleration * slope + jerk * after**2) * after
            low, high = _narrowed(low, high, velocity + 3 * acceleration * after * step, rest)
    return low, high


@inner_kernel
def _stepped(step: float, time: float, rate: float, slope: float, bend: float) -> tuple[float, float, float]:
    time += step * (rate + step * (slope / 2 + step * bend / 6))
    return time, rate + step * (slope + step * bend / 2), slope + step * bend


@inner_kernel
def _can_steady(
    times: Floats, pushes: Floats, jerks: Floats, step: float, now: tuple[float, float, float], low: float, high: float
) -> bool:
    """Whether the rate can be made steady within the limits, and between `low` and `high`."""
    time, rate, slope = now
    for _ in range(_MOST_STEPS):
        if not low <= rate <= high:
            return False
        if abs(slope) < 1e-10 or time >= times[-1]:
            return True
        least, most = _bends(times, pushes, jerks, step, time, rate, slope)
        if least > most:
            return False
        time, rate, slope = _stepped(step, time, rate, slope, min(max(-slope / step, least), most))
    return False


@inner_kernel
def _hardest_bend(
    times: Floats, pushes: Floats, jerks: Floats, step: float, now: tuple[float, float, float], target: float
) -> float:
    """The one that heads for `target` hardest, of those after which the rate can be made steady short of it."""
    time, rate, slope = now
    least, most = _bends(times, pushes, jerks, step, time, rate, slope)
    safe = min(max(-slope / step, least), most)
    unsafe = least if target < rate else most
    low, high = (target, 1.0 + _ARRIVED) if target < rate else (-_ARRIVED, target)
    bend = unsafe
    for _ in range(_BISECTIONS):
        if _can_steady(times, pushes, jerks, step, _stepped(step, time, rate, slope, bend), low, high):
            safe = bend
        else:
            unsafe = bend
        if safe == unsafe:
            break
        bend = (safe + unsafe) / 2
    return safe


@inner_kernel
def _steepest_slope(times: Floats, pushes: Floats, step: float, time: float, rate: float, target: float) -> float:
    safe = 0.0
    unsafe = (target - rate) / step
    slope = unsafe
    for _ in range(_BISECTIONS):
        if _slope_fits(times, pushes, step, time, rate, slope):
            safe = slope
        else:
            unsafe = slope
        if safe == unsafe:
            break
        slope = (safe + unsafe) / 2
    return safe


@kernel
def _change(
    times: Floats, pushes: Floats, jerks: Floats, step: float, target: float, rows: Floats, first: int, steady: int
) -> int:
    """Fills `rows` from `first` on, until the rate is steady at `target`. Returns the index of the last.

    The rows up to `steady` have an earlier change, which goes on for as long as nothing else is safe.
    """
    has_jerks = jerks.shape[1] > 0
    while has_jerks and first < steady:
        now = (rows[first, 0], rows[first, 1], rows[first, 2])
        if _can_steady(times, pushes, jerks, step, now, -_ARRIVED, 1.0 + _ARRIVED):
            break
        first += 1
    for index in range(first, len(rows) - 1):
        time = rows[index, 0]
        rate = rows[index, 1]
        slope = rows[index, 2]
        if time >= times[-1] or (abs(rate - target) < _ARRIVED and (abs(slope) < 1e-6 or not has_jerks)):
            return index
        bend = 0.0
        if has_jerks:
            bend = _hardest_bend(times, pushes, jerks, step, (time, rate, slope), target)
        else:
            slope = _steepest_slope(times, pushes, step, time, rate, target)
        rows[index, 2] = slope
        rows[index, 3] = bend
        rows[index + 1, 0], rows[index + 1, 1], rows[index + 1, 2] = _stepped(step, time, rate, slope, bend)
    return len(rows) - 1
