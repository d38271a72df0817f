"""Reads programs and motions."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from pxr import Sdf, Usd

from botrail_usd.cell import terms, values
from botrail_usd.cell.program_text import expect_action, expect_condition, from_text
from botrail_usd.cell.programs import Branch, MotionPlan, MoveSettings, Program, Repeat, Run, Step, Waypoint
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.limits import MAX_NESTING
from botrail_usd.usd.core.name_index import NameIndex
from botrail_usd.usd.reading.source import PrimSource

T = TypeVar("T", bound=terms.Term)
_CHILDREN = Usd.TraverseInstanceProxies()


class _Terms:
    """Reads the texts of one program, each only once."""

    def __init__(self, program: PrimSource) -> None:
        self._name_index = program.name_index
        self._cell = program.name_index.cell_of(program.prim.GetPath())
        self._read: dict[tuple[str, object], Any] = {}

    def term(self, source: PrimSource, text: str, expect: Callable[[object], T]) -> T:
        if (text, expect) not in self._read:
            self._read[text, expect] = self._with_full_names(from_text(text, expect, source.path))
        term: T = self._read[text, expect]
        return term

    def _with_full_names(self, term: T) -> T:
        term = terms.renamed(term, lambda _, name: self._name_index.from_cell(self._cell, name))
        if terms.lacks_robot(term):
            # Where no single robot is meant, the bake says so; other programs of the stage still run.
            return terms.with_robot(term, only_robot_or_none(self._name_index, self._cell))
        return term


def read_program(source: PrimSource) -> Program:
    return Program(source.name, source.path, _run(source, _Terms(source), 0))


def read_motion(source: PrimSource, robots: Mapping[str, PlacedRobot]) -> MotionPlan:
    named = source.things("motion:robot", "robot")
    if len(named) > 1:
        raise source.error("botrail:motion:robot names more than one robot")
    cell = source.name_index.cell_of(source.prim.GetPath())
    robot = robots[named[0] if named else only_robot(source.name_index, cell, source.path)]
    waypoints = tuple(_waypoint(waypoint, robot) for waypoint in _children(source, "Waypoint"))
    if not waypoints:
        raise source.error("the motion has no waypoint")
    return MotionPlan(source.name, source.path, robot.name, waypoints)


def only_robot(name_index: NameIndex, cell: Sdf.Path, where: str) -> str:
    """The robot meant where none is named: the one in `cell`, or else the one in the cells around it."""
    robots = name_index.paths["robot"]
    while True:
        own = [name for name, path in robots.items() if name_index.cell_of(path) == cell]
        found = own or [name for name, path in robots.items() if path.HasPrefix(cell)]
        if len(found) == 1:
            return found[0]
        if found:
            raise BotrailError(f"{where}: say which robot is meant: {', '.join(map(repr, found))}")
        if cell == name_index.root:
            raise BotrailError(f"{where}: the cell has no robot")
        cell = name_index.cell_of(cell)


def only_robot_or_none(name_index: NameIndex, cell: Sdf.Path) -> str | None:
    try:
        return only_robot(name_index, cell, "")
    except BotrailError:
        return None


def _children(source: PrimSource, *apis: str) -> list[PrimSource]:
    children = map(source.of, Usd.Prim.GetFilteredChildren(source.prim, _CHILDREN))
    kept = [child for child in children if child.path not in source.name_index.left_out]
    for child in kept:
        if not any(map(child.has, apis)):
            raise child.error(f"it would be skipped, since it lacks Botrail{apis[0]}API; apply that, or move the prim")
    return kept


def _run(source: PrimSource, read: _Terms, depth: int) -> Run:
    if depth > MAX_NESTING:
        raise source.error(f"repeats and selections nest more than {MAX_NESTING} deep")
    return tuple(
        Repeat(
            child.path,
            values.whole(f"{child.path}: botrail:repeat:times", child.get("repeat:times"), 1),
            _run(child, read, depth + 1),
        )
        if child.has("Repeat")
        else _step(child, read, depth)
        for child in _children(source, "Step", "Repeat")
    )


def _step(source: PrimSource, read: _Terms, depth: int) -> Step:
    actions = tuple(read.term(source, text, expect_action) for text in source.get("step:actions"))
    text = source.get("step:transition").strip()
    branches = tuple(
        Branch(read.term(child, child.get("branch:condition"), expect_condition), _run(child, read, depth + 1))
        for child in _children(source, "Branch")
    )
    transition: terms.Condition
    if branches:
        if text:
            raise source.error("a step with branches ends by their conditions, so it may not have a transition")
        if any(isinstance(branch.condition, terms.Otherwise) for branch in branches[:-1]):
            raise source.error("a branch after otherwise() could never be taken")
        transition = terms.AnyOf(tuple(branch.condition for branch in branches))
    elif text:
        transition = read.term(source, text, expect_condition)
    else:
        moves = any(map(terms.starts_a_move, actions))
        transition = terms.Done() if moves else terms.Immediately()
    return Step(source.name, source.path, actions, transition, branches)


def _waypoint(source: PrimSource, robot: PlacedRobot) -> Waypoint:
    joints, kept = _goal_joints(source, robot)
    return Waypoint(
        source.path,
        source.get("waypoint:kind"),
        joints,
        source.placement.pose if joints is None else None,
        kept,
        _move_settings(source),
        _via(source),
        _configuration(source, robot, has_joints=joints is not None),
    )


def _goal_joints(source: PrimSource, robot: PlacedRobot) -> tuple[Floats | None, Bools | None]:
    """The goal's joint vector if it has one, and the joints that it leaves where they are if it names only some."""
    if not source.get("waypoint:jointNames"):
        return _joint_vector(source, "waypoint:joints", robot), None
    joints = robot.positions.copy()
    kept = np.ones(robot.model.dof, dtype=np.bool_)
    for name, value in source.table("waypoint:jointNames", "waypoint:joints").items():
        index = robot.model.joint_index(name, source.path)
        joints[index] = values.number(f"{source.path}: botrail:waypoint:joints", value)
        kept[index] = False
    return joints, kept


def _joint_vector(source: PrimSource, name: str, robot: PlacedRobot) -> Floats | None:
    stated = list(source.get(name))
    what = f"{source.path}: botrail:{name}, for robot {robot.name!r},"
    return values.vector(what, stated, robot.model.dof) if stated else None


def _move_settings(source: PrimSource) -> MoveSettings:
    return MoveSettings(
        speed=source.checked(values.limit, "waypoint:speed"),
        acceleration=source.checked(values.limit, "waypoint:acceleration"),
        turn_speed=source.checked(values.limit, "waypoint:turnSpeed"),
        speed_fraction=source.checked(values.fraction, "waypoint:speedFraction"),
        acceleration_fraction=source.checked(values.fraction, "waypoint:accelerationFraction"),
        blend=source.checked(values.not_negative, "waypoint:blend"),
    )


def _via(source: PrimSource) -> Floats | None:
    is_arc = source.get("waypoint:kind") == "arc"
    if is_arc != any(source.get("waypoint:via")):
        raise source.error("an arc needs botrail:waypoint:via, away from its goal, and no other kind takes it")
    return source.placement.pose[:3] + source.world_vector("waypoint:via") if is_arc else None


def _configuration(source: PrimSource, robot: PlacedRobot, *, has_joints: bool) -> Floats | None:
    configuration = _joint_vector(source, "waypoint:configuration", robot)
    if has_joints and configuration is not None:
        raise source.error("botrail:waypoint:configuration is for a goal with no joint values; remove one of the two")
    return configuration
