"""What `BotrailRobotAPI` and `BotrailGripperDriveAPI` say, checked against the model."""

import math
from dataclasses import replace

import numpy as np
from pxr import Sdf, Usd

from botrail_usd.cell.robot import LIMIT_TOLERANCE, GripperDrive, Joint, Link, RobotModel, ServoSettings
from botrail_usd.errors import BotrailError, suggestion
from botrail_usd.geometry.transforms import IDENTITY, Floats, relative
from botrail_usd.usd.core.schema import applied_schemas, authored, targets, value
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.robots.graph import owning_body
from botrail_usd.usd.robots.limits import stated_joint_values, with_limits
from botrail_usd.usd.robots.naming import distinct_names

_UNSET = -1


def with_tool_frame(prim: Usd.Prim, model: RobotModel, space: StageSpace) -> RobotModel:
    """A stated tool link that is a plain frame inside a link becomes a link, bolted to that one."""
    paths, stage = [Sdf.Path(link.path) for link in model.links], prim.GetStage()
    for path in targets(prim, "botrail:robot:toolLink")[:1]:
        frame = stage.GetPrimAtPath(path)
        if path not in paths and (body := owning_body(frame)) in paths:
            offset = relative(space.pose(stage.GetPrimAtPath(body)), space.pose(frame))
            link = Link(distinct_names([*paths, path])[-1], str(path), ())
            weld = Joint(link.path, link.path, "fixed", paths.index(body), offset, IDENTITY)
            return replace(model, links=(*model.links, link), joints=(*model.joints, weld))
    return model


def with_settings(prim: Usd.Prim, model: RobotModel) -> RobotModel:
    """The model with the stated tool link and limits."""
    tools = _indices(prim, "botrail:robot:toolLink", [link.path for link in model.links], "a link")
    if len(tools) > 1:
        raise BotrailError(f"{prim.GetPath()}: botrail:robot:toolLink has {len(tools)} targets; keep one")
    flanges = _indices(prim, "botrail:robot:flangeLink", [link.path for link in model.links], "a link")
    if len(flanges) > 1:
        raise BotrailError(f"{prim.GetPath()}: botrail:robot:flangeLink has {len(flanges)} targets; keep one")
    tool = tools[0] if tools else model.tool_link
    return replace(with_limits(prim, model), tool_link=tool, flange_link=next(iter(flanges), None))


def stated_positions(prim: Usd.Prim, model: RobotModel) -> Floats | None:
    positions = stated_joint_values(prim, "botrail:robot:jointPositions", model)
    for joint, position in zip(model.actuated, positions, strict=False):
        if not joint.lower - LIMIT_TOLERANCE <= position <= joint.upper + LIMIT_TOLERANCE:
            raise BotrailError(
                f"{prim.GetPath()}: botrail:robot:jointPositions puts {joint.name!r} at {position:g}, "
                f"outside its limits of {joint.lower:g} to {joint.upper:g}"
            )
    return np.array(positions) if positions else None


def read_servo(prim: Usd.Prim) -> ServoSettings | None:
    servo = ServoSettings(
        max_force=_optional(prim, "botrail:robot:maxForce", zero_allowed=False),
        armature=_optional(prim, "botrail:robot:armature", zero_allowed=True),
        mass_floor=_optional(prim, "botrail:robot:massFloor", zero_allowed=True),
    )
    declared = value(prim, "botrail:robot:dynamic") or servo != ServoSettings()
    return servo if declared and not is_kinematic(prim) else None


def is_kinematic(prim: Usd.Prim) -> bool:
    """Only an authored false says so; the fallback leaves it to the scope."""
    return authored(prim, "botrail:robot:dynamic") is False


def read_gripper(prim: Usd.Prim, model: RobotModel) -> GripperDrive | None:
    if "BotrailGripperDriveAPI" not in applied_schemas(prim):
        return None
    paths = [joint.path for joint in model.actuated]
    fingers = _indices(prim, "botrail:gripper:joints", paths, "a joint that moves and mimics no other")
    if not fingers:
        raise BotrailError(f"{prim.GetPath()}: botrail:gripper:joints is empty; name the driven finger joints")
    force = _optional(prim, "botrail:gripper:maxForce", zero_allowed=False)
    return GripperDrive(tuple(model.joint_names[finger] for finger in fingers), force)


def _indices(prim: Usd.Prim, name: str, paths: list[str], wanted: str) -> list[int]:
    found = [str(path) for path in targets(prim, name)]
    for path in found:
        if path not in paths:
            raise BotrailError(
                f"{prim.GetPath()}: {name} is {path}, but must be {wanted} in this robot; {suggestion(path, paths)}"
            )
    return [paths.index(path) for path in found]


def _optional(prim: Usd.Prim, name: str, *, zero_allowed: bool) -> float | None:
    amount = value(prim, name)
    if amount == _UNSET:
        return None
    if not (0 <= amount < math.inf and (amount or zero_allowed)):
        wanted = "zero or more" if zero_allowed else "above zero"
        raise BotrailError(f"{prim.GetPath()}: {name} is {amount}; it must be {wanted}, or {_UNSET} for the default")
    return float(amount)
