"""The planned motions that ran, and what limited each."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np

from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.link_rates import link_rates
from botrail_usd.motion.pace import Pace
from botrail_usd.motion.trajectory import Trajectory

# A motion is looked at this often, in seconds, but no more than the most times.
_STEP = 1e-3
_MOST_SAMPLES = 20_000
_SLOWED = "a halt or an override"


class MotionRun(NamedTuple):
    """One run of a motion, from the tick `start` to the tick `end`. Each of the `paces` holds from its tick on."""

    robot: str
    motion: str
    start: int
    end: int
    trajectory: Trajectory
    paces: tuple[tuple[int, Pace], ...]

    def own_times(self, ticks: Floats, dt: float, order: int = 0) -> Floats:
        """What the motion's own clock shows at some ticks, or the derivative of that of this `order`."""
        times = Pace.steady(0.0, 1.0).time_at((ticks - self.start) * dt, order)
        for first, pace in self.paces:
            times = np.where(ticks >= first, pace.time_at((ticks - first) * dt, order), times)
        return times


class MoveRow(TypedDict):
    """The move to one goal of a motion. A blend counts half to each of the two moves that it joins.

    Attributes:
        robot: The robot's name.
        motion: The motion's name.
        goal: The goal's place in the motion, from 0.
        start_s: When the move began, in seconds.
        duration_s: How long it took, in seconds.
        peak_speed_mps: The tool link's greatest speed against the robot's base, in m/s.
        peak_acceleration_mps2: Its greatest acceleration, in m/s².
        bound_by: The limit that held the move back for longest, such as `j2 acceleration` or `tool speed`.
        bound_share: The share of the move's time for which it did, from 0 to 1.
    """

    robot: str
    motion: str
    goal: int
    start_s: float
    duration_s: float
    peak_speed_mps: float
    peak_acceleration_mps2: float
    bound_by: str
    bound_share: float


def move_rows(run: MotionRun, dt: float) -> Iterator[MoveRow]:
    """A row for each goal that the robot moved towards."""
    trajectory = run.trajectory
    kinematics = trajectory.limits.kinematics
    ticks = _sample_ticks(run, dt)
    own = run.own_times(ticks, dt)
    seconds = ticks * dt
    middle, rate, slope = (run.own_times((ticks[:-1] + ticks[1:]) / 2, dt, order) for order in range(3))
    samples = trajectory.at(middle)
    tool = link_rates(kinematics, np.array([kinematics.model.tool_link]), *samples[2:5])
    speeds = np.linalg.norm(tool.velocity[:, 0], axis=1) * rate
    pushes = np.linalg.norm(tool.acceleration[:, 0] * rate[:, None] ** 2 + tool.velocity[:, 0] * slope[:, None], axis=1)
    limits = trajectory.binding_limits(samples)
    for goal in np.unique(samples.segments).tolist():
        points = np.flatnonzero((samples.segments == goal) & (own[:-1] < trajectory.duration))
        times: Counter[str] = Counter()
        for point in points.tolist():
            times[trajectory.limit_name(limits[point]) if rate[point] > 0.999 else _SLOWED] += 1
        if times:
            bound_by, count = times.most_common(1)[0]
            start, end = np.interp(trajectory.segment_span(goal), own, seconds).tolist()
            start = run.start * dt if points[0] == 0 else start
            peaks = (float(speeds[points].max()), float(pushes[points].max()))
            yield MoveRow(
                robot=run.robot,
                motion=run.motion,
                goal=goal,
                start_s=round(start, 6),
                duration_s=round(end - start, 6),
                peak_speed_mps=round(peaks[0], 4),
                peak_acceleration_mps2=round(peaks[1], 4),
                bound_by=bound_by,
                bound_share=round(count / len(points), 2),
            )


def _sample_ticks(run: MotionRun, dt: float) -> Floats:
    ticks = run.end - run.start
    count = int(np.clip(ticks * dt / _STEP, 50, _MOST_SAMPLES))
    return np.linspace(run.start, run.end, count + 1)
