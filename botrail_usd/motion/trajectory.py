"""Joint values as a function of time."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.motion.limit_rows import Limit, MotionLimits
from botrail_usd.motion.path import JointPath, polynomial
from botrail_usd.sharing import Shared

_STILL = 1e-9
# In seconds.
_A_MOMENT = 0.01


class TimedPath(NamedTuple):
    """A run from rest to rest along a path, in short spans of time.

    `pieces` (spans,): the piece of the path that each span is in.
    `durations` (spans,): the length of each span, in s.
    `progress` (spans, powers): the piece's `t`, as a polynomial in the time since the span began.
    """

    path: JointPath
    pieces: Ints
    durations: Floats
    progress: Floats

    @property
    def duration(self) -> float:
        return float(self.durations.sum())


class MotionSamples(NamedTuple):
    """A motion at some `times`. `segments` has the segment at each, and the others are (times, dof)."""

    times: Floats
    segments: Ints
    q: Floats
    velocity: Floats
    acceleration: Floats
    jerk: Floats


class Trajectory(Shared):
    """A planned motion, with the `limits` that it was timed under."""

    def __init__(self, runs: Sequence[TimedPath], goal: Floats, limits: MotionLimits) -> None:
        self.runs = runs
        self.goal = goal
        self.limits = limits
        self._times = np.concatenate([[0.0], *(run.durations for run in runs)]).cumsum()
        self.duration = float(self._times[-1])
        # The last span stands at the goal for ever.
        self._progress = np.zeros((len(self._times), max((run.progress.shape[1] for run in runs), default=1), 1))
        self._pieces = np.empty(len(self._times), dtype=np.int64)
        span = 0
        piece = 0
        for run in runs:
            count, powers = run.progress.shape
            self._progress[span : span + count, :powers, 0] = run.progress
            self._pieces[span : span + count] = run.pieces + piece
            span += count
            piece += len(run.path.lengths)
        self._pieces[-1] = piece
        powers = max((run.path.powers for run in runs), default=1)
        at_rest = np.zeros((1, powers, len(goal)))
        at_rest[0, 0] = goal
        self._coefficients = np.concatenate([*(run.path.coefficients[:, :powers] for run in runs), at_rest])

    def sample(self, t: float | Floats) -> Floats:
        """A joint vector, or one for each time. Exactly the start up to zero, and the goal from `duration` on."""
        times = np.clip(t, 0.0, self.duration)
        spans = np.searchsorted(self._times, times, side="right") - 1
        along = polynomial(self._progress[spans], times - self._times[spans])[..., 0]
        return polynomial(self._coefficients[self._pieces[spans]], along)

    def moved_joints(self) -> Bools:
        """(dof,): the joints that move at all."""
        moved: Bools = np.abs(self._coefficients[:, 1:]).sum(axis=(0, 1)) > _STILL
        return moved

    def segment_span(self, segment: int) -> tuple[float, float]:
        """When the way to one goal begins and ends. The robot must move for it."""
        spans = np.flatnonzero(self._segments[self._pieces[:-1]] == segment)
        return float(self._times[spans[0]]), float(self._times[spans[-1] + 1])

    def at(self, times: Floats) -> MotionSamples:
        """The motion at some times. The robot must move."""
        times = np.clip(times, 0.0, self.duration)
        spans = np.searchsorted(self._times[:-1], times, side="right") - 1
        return self._samples(spans, times - self._times[spans])

    def binding_limits(self, samples: MotionSamples) -> list[Limit]:
        """At each sample, the limit that the motion is nearest to."""
        kinematics = self.limits.kinematics
        rows = self.limits.rows(samples.segments, samples.q, samples.velocity, samples.acceleration)
        used = np.hstack([rows.on_speed, np.abs(rows.on_x + rows.offset), np.abs(samples.jerk) / kinematics.max_jerk])
        limits = [*rows.speed_limits, *rows.push_limits, *(Limit("jerk", joint) for joint in range(len(self.goal)))]
        return [limits[column] for column in used.argmax(axis=1).tolist()]

    def limits_reached(self) -> set[Limit]:
        """Those that bind the motion for more than a moment."""
        durations = np.diff(self._times)
        times: dict[Limit, float] = defaultdict(float)
        limits = self.binding_limits(self._samples(np.arange(len(durations)), durations / 2))
        for limit, duration in zip(limits, durations.tolist(), strict=True):
            times[limit] += duration
        return {limit for limit, time in times.items() if time > min(_A_MOMENT, 0.02 * self.duration)}

    def limit_name(self, limit: Limit) -> str:
        names = self.limits.kinematics.model.joint_names
        return limit.kind if limit.joint is None else f"{names[limit.joint]} {limit.kind}"

    def in_detail(self, start: float, step: float) -> MotionSamples:
        """The motion from the time `start` on, in pairs: at the start and the end of parts no longer than `step`.

        No derivative jumps within a pair.
        """
        durations = np.diff(self._times)
        counts = np.ceil(durations / step).astype(np.int64) * (self._times[1:] > start)
        spans = np.repeat(np.arange(len(counts)), counts)
        parts = np.arange(len(spans)) - (counts.cumsum() - counts)[spans]
        since = (np.stack([parts, parts + 1], axis=1) * (durations / counts.clip(1))[spans, None]).ravel()
        return self._samples(spans.repeat(2), since)

    def _samples(self, spans: Ints, since: Floats) -> MotionSamples:
        along, speed, push, jolt = (polynomial(self._progress[spans], since, order) for order in range(4))
        coefficients = self._coefficients[self._pieces[spans]]
        q, tangent, bend, twist = (polynomial(coefficients, along[:, 0], order) for order in range(4))
        return MotionSamples(
            times=self._times[spans] + since,
            segments=self._segments[self._pieces[spans]],
            q=q,
            velocity=tangent * speed,
            acceleration=tangent * push + bend * speed**2,
            jerk=tangent * jolt + 3 * bend * speed * push + twist * speed**3,
        )

    @cached_property
    def _segments(self) -> Ints:
        return np.concatenate([np.zeros(0, dtype=np.int64), *(run.path.segments for run in self.runs)])
