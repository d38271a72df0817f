"""Programs and motions as the stage states them. Names in their terms are relative to the root cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from botrail_usd.cell.terms import Action, Condition
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.sharing import Shared


@dataclass(frozen=True, eq=False)
class Step(Shared):
    """With `branches` it is a selection, whose transition holds when any of theirs does."""

    name: str
    path: str
    actions: tuple[Action, ...]
    transition: Condition
    branches: tuple["Branch", ...] = ()


@dataclass(frozen=True, eq=False)
class Branch:
    condition: Condition
    steps: "Run"


@dataclass(frozen=True, eq=False)
class Repeat(Shared):
    path: str
    times: int
    steps: "Run"


Run = tuple[Step | Repeat, ...]


@dataclass(frozen=True, eq=False)
class Program:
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
