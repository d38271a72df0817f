"""Programs and motions as the stage states them. Names in their terms are relative to the root cell."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from botrail_usd.cell.terms import Action, Condition
from botrail_usd.geometry.transforms import Bools, Floats, Pose
from botrail_usd.sharing import Shared


@dataclass(frozen=True, eq=False)
class Step(Shared):
    """One step of a program: it fires its actions on entry, and ends when its transition holds.

    A step with `branches` is a selection. Its transition holds when the condition of any branch does.
    """

    name: str
    path: str
    actions: tuple[Action, ...]
    transition: Condition
    branches: tuple["Branch", ...] = ()


@dataclass(frozen=True, eq=False)
class Branch:
    """One way out of a selection: the steps that run if `condition` is the first that holds."""

    condition: Condition
    steps: "Run"


@dataclass(frozen=True, eq=False)
class Repeat(Shared):
    """A loop that runs its steps a fixed number of times."""

    path: str
    times: int
    steps: "Run"


# Steps and loops, one after the other.
Run = tuple[Step | Repeat, ...]


@dataclass(frozen=True, eq=False)
class Program:
    """A named sequence of steps and loops."""

    name: str
    path: str
    steps: Run

    def every_step(self) -> Iterator[Step]:
        return _steps_in(self.steps)


def _steps_in(run: Run) -> Iterator[Step]:
    for item in run:
        if isinstance(item, Repeat):
            yield from _steps_in(item.steps)
        else:
            yield item
            for branch in item.branches:
                yield from _steps_in(branch.steps)


SegmentKind = Literal["joint", "cartesian_line", "arc"]


@dataclass(frozen=True)
class MoveSettings:
    """How a robot goes to one goal, within its own limits.

    Attributes:
        speed: The most for the tool link's origin, in m/s.
        acceleration: The most for that point, along its way and across it together, in m/s².
        turn_speed: The most for the tool link, in rad/s.
        speed_fraction: The share of each joint's velocity limit that may be used.
        acceleration_fraction: The same for the acceleration limits.
        blend: The radius within which the tool may leave its way to go on to the next goal without stopping, in m.
    """

    speed: float = math.inf
    acceleration: float = math.inf
    turn_speed: float = math.inf
    speed_fraction: float = 1.0
    acceleration_fraction: float = 1.0
    blend: float = 0.0


NO_SETTINGS = MoveSettings()


@dataclass(frozen=True, eq=False)
class Waypoint:
    """One goal of a motion. It has either `joints` or `target`.

    Attributes:
        kind: How the robot gets there: freely in joint space, or with its tool on a straight line or an arc.
        joints: (dof,): the joint vector, in radians and metres.
        target: (7,): the world pose of the tool link.
        kept: (dof,): the joints that stay where they are, if any do. `joints` has their positions at the start.
        via: (3,): the world point that an arc passes.
        configuration: (dof,): joint values near those with which the robot is to reach `target`, if they are pinned.
    """

    path: str
    kind: SegmentKind
    joints: Floats | None
    target: Pose | None
    kept: Bools | None = None
    settings: MoveSettings = NO_SETTINGS
    via: Floats | None = None
    configuration: Floats | None = None

    def joints_after(self, before: Floats) -> Floats | None:
        """The goal's joint vector, for a robot that comes from `before`."""
        if self.joints is None or self.kept is None:
            return self.joints
        return np.where(self.kept, before, self.joints)


@dataclass(frozen=True, eq=False)
class MotionPlan:
    """A motion as it is taught: the goals that one robot goes through, in order. It is planned when it starts."""

    name: str
    path: str
    robot: str
    waypoints: tuple[Waypoint, ...]
