"""Programs and motions as the stage states them. Names in their terms are relative to the root cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from botrail_usd.cell.terms import Action, Condition
from botrail_usd.geometry.transforms import Floats, Pose


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    path: str
    actions: tuple[Action, ...]
    transition: Condition


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    path: str
    steps: tuple[Step, ...]

    def every_step(self) -> Iterator[Step]:
        yield from self.steps


@dataclass(frozen=True, eq=False)
class Waypoint:
    """A joint vector, or else the world pose of the tool link."""

    path: str
    kind: Literal["joint", "cartesian_line"]
    joints: Floats | None
    target: Pose | None


@dataclass(frozen=True, eq=False)
class MotionPlan:
    name: str
    path: str
    robot: str
    waypoints: tuple[Waypoint, ...]
