"""Where a robot's programs take its tool and what it holds there, read from their steps in order."""

import math
from collections.abc import Iterator
from typing import NamedTuple, assert_never

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.indices import NodeIndex, UnitIndex, as_unit, numbered
from botrail_usd.cell.mounts import OnLink
from botrail_usd.cell.programs import Program, Run, Step, Waypoint
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.equipment.carriers import StandingCarriers
from botrail_usd.equipment.stacks import Stacks
from botrail_usd.errors import look_up
from botrail_usd.folding.goals import fixed_goals, goals_at_start
from botrail_usd.folding.riding import Riding
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats, Pose, compose, relative
from botrail_usd.motion.ik import solve_ik
from botrail_usd.motion.kinematics import Kinematics


class WorkPoint(NamedTuple):
    """`tool` is in the base's frame. Of `loose`, which a suction cup may have taken, it holds at most one a cup.

    `is_known` is False from the first goal on that only a bake can work out. `places` are the poses that the tool
    may have in the world, with every frame where it starts. `passed` are the carriers that the hand is not at.
    """

    where: str
    tool: Floats
    joints: Floats
    held: frozenset[UnitIndex]
    loose: tuple[frozenset[UnitIndex], ...] = ()
    released: frozenset[UnitIndex] = frozenset()
    is_known: bool = True
    places: tuple[Pose, ...] = ()
    passed: frozenset[UnitIndex] = frozenset()


class RobotWork:
    def __init__(self, fold: Fold, robot: PlacedRobot, stacks: Stacks) -> None:
        self._fold, self._robot, self._kinematics = fold, robot, Kinematics(robot.model)
        riding = Riding(fold)
        self._cups = {c.name: c for c in fold.cell.devices_of(SuctionCup) if riding.cup_link(c).robot == robot.name}
        self._carriers = StandingCarriers(fold, robot, list(self._cups.values()), stacks)

    def moments(self) -> list[WorkPoint]:
        """The start, and each program from the start. Every branch of a selection is followed."""
        robot = self._robot
        held = (
            i
            for i, u in numbered(as_unit, self._fold.units)
            if isinstance(u.mount, OnLink) and u.mount.robot == robot.name
        )
        start = WorkPoint("the start", np.zeros(3), robot.positions, frozenset(held))
        found = [self._at_joints(start, robot.positions)]
        for program in self._fold.cell.programs.values():
            found += self._follow(program, program.steps, found[0])
        return found

    def _follow(self, program: Program, run: Run, now: WorkPoint) -> list[WorkPoint]:
        found = [now]
        for item in run:
            if not isinstance(item, Step):
                found += self._follow(program, item.steps, found[-1])
                continue
            for action in item.actions:
                before = found[-1]._replace(where=f"step {program.name}/{item.name}", released=frozenset())
                found += self._after(action, before, item.path)
            fork = found[-1]
            for branch in item.branches:
                found += self._follow(program, branch.steps, fork)
        return found[1:]

    def _after(self, action: terms.Action, now: WorkPoint, where: str) -> Iterator[WorkPoint]:
        fold, robot = self._fold, self._robot
        match action:
            case terms.Motion() if look_up(fold.cell.motions, "motion", action.name, where).robot == robot.name:
                for waypoint in fold.cell.motions[action.name].waypoints:
                    if (goal := waypoint.joints_after(now.joints)) is not None:
                        now = self._at_joints(now, goal)
                    elif not (robot.floating or robot.path in fold.cell.mounts):
                        goals = [goal.target for _, goal in fixed_goals(fold, waypoint) if goal.target is not None]
                        targets = [relative(robot.base_pose, target) for target in goals]
                        farthest = max(targets, key=lambda target: math.hypot(*target[:2]), default=None)
                        now = now._replace(is_known=False) if farthest is None else self._at_target(now, farthest)
                        now = now._replace(places=_places(waypoint))
                    yield now
            case terms.Ramp() if action.robot == robot.name:
                joints = now.joints.copy()
                for name, value in action.targets.items():
                    if not isinstance(value, terms.Expr):
                        joints[robot.model.joint_index(name, where)] = value
                is_known = now.is_known and not any(isinstance(each, terms.Expr) for each in action.targets.values())
                moved = self._at_joints(now, joints)._replace(is_known=is_known)
                # Fingers that close leave the tool where it is.
                yield moved if self._moves_tool(action) else now._replace(joints=joints, is_known=is_known)
            case terms.Attach(obj=None) if action.robot == robot.name:
                yield self._taking(now, None, 1 + len(self._cups))
            case terms.Detach(obj=None) if action.robot == robot.name:
                yield now._replace(loose=now.loose[:-1], released=now.loose[-1] if now.loose else frozenset())
            case terms.Attach() if action.obj and action.robot == robot.name:
                yield now._replace(held=now.held.union(fold.units_named(fold.cell.tree.find(action.obj, where))))
            case terms.Detach() if action.obj:
                released = now.held.intersection(fold.units_named(fold.cell.tree.find(action.obj, where)))
                yield now._replace(held=now.held - released, released=released)
            case terms.Start() if action.device in self._cups:
                yield self._taking(now, self._cups[action.device].watch.nodes, len(self._cups))
            case terms.Stop() if action.device in self._cups:
                yield now._replace(loose=now.loose[1:], released=now.loose[0] if now.loose else frozenset())
            case terms.Motion() | terms.Ramp() | terms.Attach() | terms.Detach() | terms.Start() | terms.Stop():
                pass  # It is for another robot or device.
            case terms.Track() | terms.Untrack() | terms.SetSignal() | terms.Assign():
                pass
            case terms.SetSpeed() | terms.Advance() | terms.MoveTo() | terms.Goto():
                pass
            case terms.Halt() | terms.Resume() | terms.SetOverride() | terms.Abandon():
                pass
            case _:
                assert_never(action)

    def _at_target(self, now: WorkPoint, target: Floats) -> WorkPoint:
        """A later ramp starts from the joints that reach the target."""
        reached = solve_ik(self._kinematics, self._robot.model.tool_link, target[:3], target[3:], now.joints)
        return now._replace(tool=target[:3], joints=np.array(reached.q))

    def _at_joints(self, now: WorkPoint, joints: Floats) -> WorkPoint:
        pose = self._kinematics.link_pose(joints, self._robot.model.tool_link)
        return now._replace(tool=pose[:3], joints=joints, places=(compose(self._robot.base_pose, pose),))

    def _moves_tool(self, ramp: terms.Ramp) -> bool:
        model = self._robot.model
        return any(model.joints[index].leader in ramp.targets for index in model.joints_above(model.tool_link))

    def _taking(self, now: WorkPoint, nodes: tuple[NodeIndex, ...] | None, most: int) -> WorkPoint:
        takeable = self._takeable(nodes)
        passed = frozenset(unit for unit in takeable if now.places and self._carriers.is_passed(unit, now.places))
        if passed == takeable:
            passed = frozenset()
        return now._replace(loose=(*now.loose, takeable - passed)[-most:], passed=passed)

    def _takeable(self, nodes: tuple[NodeIndex, ...] | None) -> frozenset[UnitIndex]:
        """What a cup or fingers take shows only in a bake, so this is all that they could, of the `nodes` if given."""
        fold = self._fold
        units = (
            map(as_unit, range(len(fold.units)))
            if nodes is None
            else (u for node in nodes for u in fold.units_named(node))
        )
        return frozenset(unit for unit in units if fold.units[unit].can_ride)


def _places(waypoint: Waypoint) -> tuple[Pose, ...]:
    return tuple(goal.target for _, goal in goals_at_start(waypoint) if goal.target is not None)
