"""Programs and motions as the stage states them. Names in their terms are relative to the root cell."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import networkx as nx
import numpy as np

from botrail_usd.cell.faults import Failures
from botrail_usd.cell.terms import Action, Amount, Condition, Expr, Leaf, leaves
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats, Pose, compose, transform_points
from botrail_usd.records import record
from botrail_usd.sharing import Shared


@record
class Step(Shared):
    """One step of a program: it fires its actions on entry, and ends when its transition holds.

    A step with `branches` is a selection. Its transition holds when the condition of any branch does.

    Attributes:
        state: What the time in this step counts as, such as `working`. It is empty if the step does not say.
        timeout: The seconds after which the program leaves it for the step `on_timeout`, if it has not ended by then.
        on_timeout: The path of that step or loop.
        then: The path of the step or loop that comes after it, if that is not the next one.
    """

    name: str
    path: str
    actions: tuple[Action, ...]
    transition: Condition
    branches: tuple["Branch", ...] = ()
    state: str = ""
    timeout: Amount | None = None
    on_timeout: str | None = None
    then: str | None = None

    def terms(self) -> Iterator[Action | Leaf]:
        yield from self.actions
        yield from leaves(self.transition)
        if isinstance(self.timeout, Expr):
            yield self.timeout


@dataclass(frozen=True, eq=False)
class Branch:
    """One way out of a selection: the steps that run if `condition` is the first that holds."""

    condition: Condition
    steps: "Run"


@dataclass(frozen=True, eq=False)
class Repeat(Shared):
    """A loop. It ends after `times` passes, or after a pass at whose end `until` holds. With neither, it is endless."""

    name: str
    path: str
    times: int | None
    steps: "Run"
    until: Condition | None = None

    def terms(self) -> Iterator[Leaf]:
        if self.until:
            yield from leaves(self.until)


# Steps and loops, one after the other.
Run = tuple[Step | Repeat, ...]


@dataclass(frozen=True, eq=False)
class Program:
    """A named sequence of steps and loops. It has `failures` if it stands for a station that breaks down.

    `max_duration` is the seconds that it may take, if it states more than a bake's default.
    """

    name: str
    path: str
    steps: Run
    failures: Failures | None = None
    max_duration: float = 0.0

    @cached_property
    def items(self) -> list[Step | Repeat]:
        """Every step and loop, in the stage's order."""
        return list(items_in(self.steps))

    @cached_property
    def distinct_terms(self) -> list[Action | Leaf]:
        """Its actions and conditions. A program has one object for each text, however many steps say it."""
        found = {id(term): term for item in self.items for term in item.terms()}
        return [
            *found.values(),
            *([self.failures.time_to_failure, self.failures.time_to_repair] if self.failures else []),
        ]

    @cached_property
    def actions(self) -> list[Action]:
        """Those of its `distinct_terms` that are actions."""
        return list({id(action): action for step in self.every_step() for action in step.actions}.values())

    @cached_property
    def is_endless(self) -> bool:
        """Whether no way leads to its end, unless a step times out."""
        return not _can_end(self)

    @cached_property
    def is_station(self) -> bool:
        """Whether it has failures, or a step with a state. Any other program may be only a helper."""
        return bool(self.failures) or any(step.state for step in self.every_step())

    def every_step(self) -> Iterator[Step]:
        return (item for item in self.items if isinstance(item, Step))


def inner_runs(item: Step | Repeat) -> list[Run]:
    return [item.steps] if isinstance(item, Repeat) else [branch.steps for branch in item.branches]


def items_in(run: Run) -> Iterator[Step | Repeat]:
    for item in run:
        yield item
        for inner in inner_runs(item):
            yield from items_in(inner)


def _can_end(program: Program) -> bool:
    if not any(item.then if isinstance(item, Step) else not (item.times or item.until) for item in program.items):
        return True
    flow = nx.DiGraph()
    _add_flow(flow, program.steps, "start", "end")
    return bool(nx.has_path(flow, "start", "end"))


def _add_flow(flow: "nx.DiGraph[str]", run: Run, before: str, after: str) -> None:
    """Adds the ways from the node `before` through a run to the node `after`."""
    flow.add_node(after)
    entries = [*(item.path for item in run), after]
    flow.add_edge(before, entries[0])
    for item, following in zip(run, entries[1:], strict=True):
        if isinstance(item, Repeat):
            _add_flow(flow, item.steps, item.path, following if item.times or item.until else item.path)
        elif item.branches:
            for branch in item.branches:
                _add_flow(flow, branch.steps, item.path, following)
        else:
            flow.add_edge(item.path, item.then or following)


@dataclass(frozen=True, eq=False)
class Anchor:
    """What the pose of a goal is stated in: a frame, an obstacle, or the places of a pattern.

    Attributes:
        places: (n, 7): the world poses at the start. Only a pattern has more than one.
        carrier: The path of a prim. The places move with whatever that prim moves with.
    """

    name: str
    path: str
    places: Floats
    carrier: str
    is_pattern: bool = False

    def place(self, index: int | None) -> Pose:
        if not self.is_pattern or (index is None and len(self.places) == 1):
            index = 0
        if index is None:
            raise BotrailError(f"pattern {self.name!r} has {len(self.places)} places; say which with index=")
        if index >= len(self.places):
            last = len(self.places) - 1
            raise BotrailError(f"pattern {self.name!r} has the places 0 to {last}, and the index is {index}")
        pose: Pose = self.places[index]
        return pose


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
        anchor: What `target` and `via` are stated in, if that is not the world.
    """

    path: str
    kind: SegmentKind
    joints: Floats | None
    target: Pose | None
    kept: Bools | None = None
    settings: MoveSettings = NO_SETTINGS
    via: Floats | None = None
    configuration: Floats | None = None
    anchor: Anchor | None = None

    def in_world(self, frame: Pose) -> "Waypoint":
        """The goal with its anchor standing at the world pose `frame`."""
        assert self.target is not None
        via = None if self.via is None else transform_points(frame, self.via)
        return replace(self, target=compose(frame, self.target), via=via, anchor=None)

    def joints_after(self, before: Floats) -> Floats | None:
        """The goal's joint vector, for a robot that comes from `before`."""
        if self.joints is None or self.kept is None:
            return self.joints
        return np.where(self.kept, before, self.joints)


@dataclass(frozen=True, eq=False)
class MotionPlan:
    """A motion as it is taught: the goals that one robot goes through, in order. It is planned when it starts.

    `place` is the index in its patterns for which its goals have been put into the world, if they have.
    """

    name: str
    path: str
    robot: str
    waypoints: tuple[Waypoint, ...]
    place: int | None = None

    @cached_property
    def patterns(self) -> list[Anchor]:
        return [point.anchor for point in self.waypoints if point.anchor and point.anchor.is_pattern]

    def check_index(self, index: int | Expr | None) -> None:
        if index is not None and not self.patterns:
            raise BotrailError(f"motion {self.name!r} has no goal in a pattern, so it takes no index")
        if not isinstance(index, Expr):
            for pattern in self.patterns:
                pattern.place(index)
