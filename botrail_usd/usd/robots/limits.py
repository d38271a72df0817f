"""The limits that `BotrailRobotAPI` states, over those of the joints' own prims."""

import math
from collections.abc import Iterable
from dataclasses import replace

from pxr import Usd

from botrail_usd.cell import values
from botrail_usd.cell.robot import Joint, RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.usd.core.schema import value
from botrail_usd.usd.robots.accelerations import with_urdf_accelerations
from botrail_usd.usd.robots.joints import SECONDS_TO_FULL_SPEED

# In an array of limits, this leaves a joint's as it is.
UNSTATED_LIMIT = -1.0


def with_limits(prim: Usd.Prim, model: RobotModel) -> RobotModel:
    velocities, accelerations, jerks, efforts = (
        _stated(prim, f"botrail:robot:max{kind}", model) for kind in ("Velocities", "Accelerations", "Jerks", "Efforts")
    )
    joints = tuple(_with_velocity(joint, _geared(joint, velocities)) for joint in model.joints)
    name = "botrail:robot:unmeasuredJoints"
    unmeasured = [
        model.actuated[model.joint_index(each, f"{prim.GetPath()}: {name}")].name for each in value(prim, name)
    ]
    limited = []
    for joint in with_urdf_accelerations(prim.GetStage(), joints):
        changed = joint
        # A default on a joint that mimics another must not undercut what that one states.
        if (limit := _geared(joint, accelerations)) and not (joint.mimic and joint.acceleration_is_stated):
            changed = replace(changed, max_acceleration=limit, acceleration_is_stated=True)
        if joint.name in unmeasured:
            changed = replace(changed, is_unmeasured=True)
        if joint.name in jerks:
            changed = replace(changed, max_jerk=jerks[joint.name])
        if joint.name in efforts:
            changed = replace(changed, max_effort=efforts[joint.name], timed_effort=efforts[joint.name])
        limited.append(changed)
    name = "botrail:robot:maxToolSpeed"
    return replace(
        model, joints=tuple(limited), tool_speed=values.limit(f"{prim.GetPath()}: {name}", value(prim, name))
    )


def restated_limits(joints: Iterable[Joint]) -> dict[str, list[float]]:
    """The arrays that state what these joints have as stated, by property. A default stays a default."""
    rows = [
        (
            joint.max_velocity if joint.velocity_is_stated else math.inf,
            joint.max_acceleration if joint.acceleration_is_stated else math.inf,
            joint.max_jerk,
            joint.timed_effort,
        )
        for joint in joints
    ]
    arrays = {}
    for column, name in enumerate(("maxVelocities", "maxAccelerations", "maxJerks", "maxEfforts")):
        limits = [row[column] if math.isfinite(row[column]) else UNSTATED_LIMIT for row in rows]
        arrays[name] = limits if any(limit > 0 for limit in limits) else []
    return arrays


def stated_joint_values(prim: Usd.Prim, name: str, model: RobotModel) -> list[float]:
    """Empty where it is not stated."""
    entries = list(value(prim, name))
    is_finite = all(isinstance(entry, int | float) and math.isfinite(entry) for entry in entries)
    if entries and not (is_finite and len(entries) == model.dof):
        raise BotrailError(
            f"{prim.GetPath()}: {name} is {entries}; it needs {model.dof} finite numbers, "
            f"for {', '.join(model.joint_names)}"
        )
    return [float(entry) for entry in entries]


def _with_velocity(joint: Joint, limit: float | None) -> Joint:
    if not limit:
        return joint
    return replace(joint, max_velocity=limit, velocity_is_stated=True, max_acceleration=limit / SECONDS_TO_FULL_SPEED)


def _geared(joint: Joint, limits: dict[str, float]) -> float | None:
    """The joint's own limit, or what that of the joint that it mimics comes to."""
    if joint.kind == "fixed" or joint.leader not in limits:
        return None
    return limits[joint.leader] * (abs(joint.mimic.multiplier) if joint.mimic else 1.0)


def _stated(prim: Usd.Prim, name: str, model: RobotModel) -> dict[str, float]:
    limits = stated_joint_values(prim, name, model)
    stated = {joint: limit for joint, limit in zip(model.joint_names, limits, strict=False) if limit != UNSTATED_LIMIT}
    for joint, limit in stated.items():
        if limit <= 0:
            raise BotrailError(f"{prim.GetPath()}: {name} is {limit} for {joint!r}; it must be above zero")
    return stated
