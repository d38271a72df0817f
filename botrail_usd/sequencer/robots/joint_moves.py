"""Joint moves in progress: ramps, planned motions and joint commands."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.motion.pace import STEP, Pace, PaceLimits
from botrail_usd.motion.planner import Trajectory
from botrail_usd.sequencer.clock import NEVER, Clock

# A move's limits are looked up at about this many points at most, when its rate changes.
_MOST_POINTS = 5000
# A change of acceleration takes no more than this many steps.
_STEPS_A_JERK = 200


@dataclass(eq=False)
class Move(ABC):
    """A move of some of a robot's joints. It has a clock of its own, which a halt or an override slows.

    Attributes:
        label: What messages call it.
        joints: (dof,): which joints it drives.
        start: The tick in which it was started.
        end: The tick in which it ends; `NEVER` while it is halted.
        duration: The seconds that it takes by its own clock.
        paces: How that clock has run, each from its tick on. There are none while it has always run at the full rate.
        is_abandoned: Whether it ends where its braking does.
    """

    label: str
    joints: Bools
    start: int
    end: int
    duration: float
    paces: tuple[tuple[int, Pace], ...] = field(default=(), kw_only=True)
    is_abandoned: bool = field(default=False, kw_only=True)

    @abstractmethod
    def sample(self, seconds: Floats) -> Floats:
        """(times, dof): the joint vector at each of these times of its own clock. Only `joints` count."""

    @abstractmethod
    def limits_from(self, seconds: float) -> PaceLimits | None:
        """The limits on a change of its rate, from this time of its own clock on. None if it stops at once."""

    def time_at(self, ticks: Floats | float, dt: float) -> Floats:
        """What its own clock shows at some ticks, none of them before its last change of rate."""
        if not self.paces:
            return np.asarray((ticks - self.start) * dt, dtype=np.float64)
        first, pace = self.paces[-1]
        return pace.time_at(np.asarray(ticks - first) * dt)

    @property
    def rate(self) -> float:
        """The rate that its clock has, or is changing to."""
        return self.paces[-1][1].rate if self.paces else 1.0

    def set_rate(self, rate: float, clock: Clock) -> None:
        """Changes the rate of its clock as quickly as its limits allow."""
        if self.is_abandoned or rate == self.rate:
            return
        first, pace = self._pace_towards(rate, clock)
        earlier = (each for each in self.paces if each[0] != first)
        self.paces = (*earlier, (first, pace))
        self.end = max(first + clock.ticks_in(pace.seconds_until(self.duration)), clock.tick + 1) if rate else NEVER

    def _pace_towards(self, rate: float, clock: Clock) -> tuple[int, Pace]:
        now = float(self.time_at(clock.tick, clock.dt))
        limits = self.limits_from(now) if 0.0 < now < self.duration else None
        if limits is None:
            return clock.tick, Pace.steady(now, rate)
        if self.paces:
            first, pace = self.paces[-1]
            if (seconds := (clock.tick - first) * clock.dt) < pace.steady_from:
                return first, pace.changed(seconds, rate, limits)
        return clock.tick, Pace.steady(now, self.rate, limits.step).changed(0.0, rate, limits)

    def abandon(self, clock: Clock) -> None:
        self.set_rate(0.0, clock)
        self.is_abandoned = True
        self.end = max(self.at_rest_from(clock), clock.tick + 1)

    def at_rest_from(self, clock: Clock) -> int:
        """The tick from which a halt has it stand still; `NEVER` if it is not halted."""
        if self.rate:
            return NEVER
        first, pace = self.paces[-1]
        return first + clock.ticks_in(pace.steady_from)


@dataclass(eq=False)
class RampMove(Move):
    """A smooth move from rest to rest, from `origin` to `goal`. It may brake at the robot's `accelerations`."""

    origin: Floats
    goal: Floats
    accelerations: Floats

    def sample(self, seconds: Floats) -> Floats:
        return self.goal - (self.goal - self.origin) * self._remaining(seconds)[:, None]

    def limits_from(self, seconds: float) -> PaceLimits:
        times = np.linspace(seconds, self.duration, min(math.ceil(self.duration / STEP) + 1, _MOST_POINTS))
        x = times[:, None] / self.duration
        travel = (self.goal - self.origin) * self.joints
        # A ramp that is harder than the robot's limit may brake as hard as it accelerates.
        scale = 6 * travel / self.duration / np.maximum(self.accelerations, 6 * np.abs(travel) / self.duration**2)
        pushes = np.stack([scale * x * (1 - x), scale * (1 - 2 * x) / self.duration, 0.0 * scale * x], axis=2)
        return PaceLimits(times, pushes, pushes[:, :0])

    def bend_through(self, seconds: float, positions: Floats) -> None:
        """Makes the rest of the ramp run from `positions`, where the joints are now, to the same goal."""
        if (remaining := self._remaining(np.array(seconds))) > 0:
            self.origin = self.goal - (self.goal - positions) / remaining

    def peak_speeds(self, start: float, end: float) -> Floats:
        """(dof,): the greatest speed of each joint at the full rate, between two times of its own clock."""
        x = min(max(0.5, start / self.duration), end / self.duration, 1.0)
        speeds: Floats = np.abs(self.goal - self.origin) * (6.0 * x * (1.0 - x) / self.duration) * self.joints
        return speeds

    def _remaining(self, seconds: Floats) -> Floats:
        x: Floats = np.minimum(seconds / self.duration, 1.0)
        return 1.0 - x * x * (3.0 - 2.0 * x)


@dataclass(eq=False)
class PlannedMove(Move):
    """A run of the `motion` of this name, which was planned around the obstacles."""

    trajectory: Trajectory
    motion: str

    def sample(self, seconds: Floats) -> Floats:
        return self.trajectory.sample(seconds)

    def limits_from(self, seconds: float) -> PaceLimits:
        limits = self.trajectory.limits
        kinematics = limits.kinematics
        samples = self.trajectory.in_detail(seconds, max(STEP, (self.duration - seconds) / _MOST_POINTS))
        rows = limits.rows(samples.segments, samples.q, samples.velocity, samples.acceleration)
        jerks = np.stack([samples.velocity, samples.acceleration, samples.jerk], axis=2) / kinematics.max_jerk[:, None]
        step = max(STEP, float((kinematics.max_acceleration / kinematics.max_jerk).max()) / _STEPS_A_JERK)
        times = np.maximum.accumulate(samples.times)
        return PaceLimits(times, np.stack([rows.on_u, rows.on_x, rows.offset], axis=2), jerks, step)


@dataclass(eq=False)
class JogMove(Move):
    """A caller's joint command: each joint runs at its own speed until it is at its goal."""

    origin: Floats
    goal: Floats
    speeds: Floats

    def sample(self, seconds: Floats) -> Floats:
        travel = self.speeds * seconds[:, None]
        return np.clip(self.goal, self.origin - travel, self.origin + travel)

    def limits_from(self, seconds: float) -> None:
        return None
