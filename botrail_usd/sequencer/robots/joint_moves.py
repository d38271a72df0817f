"""Joint moves in progress: ramps and planned motions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.motion.planner import Trajectory


@dataclass(eq=False)
class Move(ABC):
    """It drives `joints`, from the tick `start` until the tick `end`. `label` is for messages."""

    label: str
    joints: Bools
    start: int
    end: int

    @abstractmethod
    def sample(self, seconds: Floats) -> Floats:
        """A row for each of these times after the start: the whole joint vector, of which only `joints` count."""


@dataclass(eq=False)
class RampMove(Move):
    origin: Floats
    goal: Floats
    duration: float

    def sample(self, seconds: Floats) -> Floats:
        return self.goal - (self.goal - self.origin) * self._remaining(seconds)[:, None]

    def bend_through(self, seconds: float, positions: Floats) -> None:
        """Makes the rest of the ramp run from `positions`, where the joints are now, to the same goal."""
        if (remaining := self._remaining(np.array(seconds))) > 0:
            self.origin = self.goal - (self.goal - positions) / remaining

    def _remaining(self, seconds: Floats) -> Floats:
        x = np.minimum(seconds / self.duration, 1.0)
        return 1.0 - x * x * (3.0 - 2.0 * x)


@dataclass(eq=False)
class PlannedMove(Move):
    trajectory: Trajectory

    def sample(self, seconds: Floats) -> Floats:
        return self.trajectory.sample(seconds)


@dataclass(eq=False)
class JogMove(Move):
    """Each joint runs at its own rate until it is at its goal."""

    origin: Floats
    goal: Floats
    speeds: Floats

    def sample(self, seconds: Floats) -> Floats:
        travel = self.speeds * seconds[:, None]
        return np.clip(self.goal, self.origin - travel, self.origin + travel)
