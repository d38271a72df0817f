"""Joint moves in progress: ramps and planned motions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.motion.planner import Trajectory


@dataclass(eq=False)
class Move(ABC):
    """A move of some of a robot's joints.

    Attributes:
        label: What messages call it.
        joints: (dof,): which joints it drives.
        start: The tick in which it was started.
        end: The tick in which it ends.
    """

    label: str
    joints: Bools
    start: int
    end: int

    @abstractmethod
    def sample(self, seconds: Floats) -> Floats:
        """(times, dof): the joint vector at each of these times after the start. Only `joints` count."""


@dataclass(eq=False)
class RampMove(Move):
    """A smooth move from rest to rest, which takes `duration` seconds from `origin` to `goal`."""

    origin: Floats
    goal: Floats
    duration: float

    def sample(self, seconds: Floats) -> Floats:
        return self.goal - (self.goal - self.origin) * self._remaining(seconds)[:, None]

    def bend_through(self, seconds: float, positions: Floats) -> None:
        """Makes the rest of the ramp run from `positions`, where the joints are now, to the same goal."""
        if (remaining := self._remaining(np.array(seconds))) > 0:
            self.origin = self.goal - (self.goal - positions) / remaining

    def peak_speeds(self, start: float, end: float) -> Floats:
        """(dof,): the greatest speed of each joint between two times after the start."""
        x = min(max(0.5, start / self.duration), end / self.duration, 1.0)
        speeds: Floats = np.abs(self.goal - self.origin) * (6.0 * x * (1.0 - x) / self.duration) * self.joints
        return speeds

    def _remaining(self, seconds: Floats) -> Floats:
        x: Floats = np.minimum(seconds / self.duration, 1.0)
        return 1.0 - x * x * (3.0 - 2.0 * x)


@dataclass(eq=False)
class PlannedMove(Move):
    """A motion that was planned around the obstacles."""

    trajectory: Trajectory

    def sample(self, seconds: Floats) -> Floats:
        return self.trajectory.sample(seconds)


@dataclass(eq=False)
class JogMove(Move):
    """A caller's joint command: each joint runs at its own speed until it is at its goal."""

    origin: Floats
    goal: Floats
    speeds: Floats

    def sample(self, seconds: Floats) -> Floats:
        travel = self.speeds * seconds[:, None]
        return np.clip(self.goal, self.origin - travel, self.origin + travel)
