"""Reads motions, and the frames and patterns that their goals are stated in."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pxr import Usd, UsdGeom

from botrail_usd.cell import values
from botrail_usd.cell.programs import Anchor, MotionPlan, MoveSettings, Waypoint
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import UnknownName
from botrail_usd.geometry.transforms import Bools, Floats, invert
from botrail_usd.usd.reading.programs import children_with, only_robot
from botrail_usd.usd.reading.source import PrimSource
from botrail_usd.usd.reading.tree import node_at


def read_pattern(source: PrimSource) -> Anchor:
    children = [source.at(child.GetPath()) for child in source.prim.GetFilteredChildren(Usd.TraverseInstanceProxies())]
    if not children:
        raise source.error("the pattern has no place; give it a child with a transform for each")
    for child in children:
        if not child.prim.IsA(UsdGeom.Xformable):
            raise source.error(f"its child {child.name!r} has no transform, so it is no place; make it an Xform")
    carriers = source.nodes("pattern:rides")
    if len(carriers) > 1:
        raise source.error("botrail:pattern:rides names more than one obstacle")
    carrier = source.tree.nodes[carriers[0]].path if carriers else source.path
    places = np.array([child.placement.pose for child in children])
    return Anchor(source.name, source.path, places, carrier, is_pattern=True)


def read_motion(source: PrimSource, robots: Mapping[str, PlacedRobot], patterns: Mapping[str, Anchor]) -> MotionPlan:
    named = source.things("motion:robot", "robot")
    if len(named) > 1:
        raise source.error("botrail:motion:robot names more than one robot")
    cell = source.name_index.cell_of(source.prim.GetPath())
    robot = robots[named[0] if named else only_robot(source.name_index, cell, source.path)]
    waypoints = tuple(
        _anchored(_waypoint(child, robot), child, source, patterns) for child in children_with(source, "Waypoint")
    )
    if not waypoints:
        raise source.error("the motion has no waypoint")
    return MotionPlan(source.name, source.path, robot.name, waypoints)


def _anchored(waypoint: Waypoint, source: PrimSource, motion: PrimSource, patterns: Mapping[str, Anchor]) -> Waypoint:
    """A goal that names a frame stands in that frame as its prim stands in the motion's."""
    targets = source.targets("waypoint:frame")
    if not targets:
        return waypoint
    if len(targets) > 1 or waypoint.target is None:
        raise source.error("botrail:waypoint:frame must name one prim, and is for a goal with no joint values")
    prim = source.prim.GetStage().GetPrimAtPath(targets[0])
    if not (prim and prim.IsActive()) or str(targets[0]) in source.name_index.left_out:
        raise UnknownName(f"{source.path}: botrail:waypoint:frame names {targets[0]}, which is not in the cell")
    frame = source.at(targets[0])
    anchor = next((pattern for pattern in patterns.values() if pattern.path == frame.path), None)
    return replace(waypoint.in_world(invert(motion.placement.pose)), anchor=anchor or _frame(frame, source))


def _frame(frame: PrimSource, waypoint: PrimSource) -> Anchor:
    node = node_at(frame.tree, frame.prim.GetPath())
    if node is None and not frame.prim.IsA(UsdGeom.Xformable):
        raise waypoint.error(f"botrail:waypoint:frame names {frame.path}, which has no pose")
    pose = frame.placement.pose if node is None else frame.tree.pose_of(node)
    return Anchor(frame.name_index.obstacle_name(frame.prim.GetPath()), frame.path, pose[None], frame.path)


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
