"""The acceleration limits that joint prims have from a URDF."""

from dataclasses import replace

from pxr import Usd

from botrail_usd.cell.robot import Joint
from botrail_usd.errors import BotrailError
from botrail_usd.usd.core.units import as_written
from botrail_usd.usd.robots.units import NO_LIMIT, first_number


def with_urdf_accelerations(stage: Usd.Stage, joints: tuple[Joint, ...]) -> tuple[Joint, ...]:
    """Timing has one limit for speeding up and for slowing down, so each joint gets the smaller of the two."""
    moving = [joint for joint in joints if joint.kind != "fixed"]
    stated = {joint.name: _limit(stage, joint, "urdf:limit:acceleration") for joint in moving}
    limited = {}
    for joint in moving:
        speeding_up = stated[joint.name]
        if not speeding_up and joint.mimic is not None:
            # A default on the follower must not undercut what its leader states.
            speeding_up = stated[joint.mimic.source] * abs(joint.mimic.multiplier)
        is_stated = bool(speeding_up)
        speeding_up = speeding_up or joint.max_acceleration
        slowing_down = _limit(stage, joint, "urdf:limit:deceleration") or speeding_up
        is_stated = is_stated or slowing_down < speeding_up
        limited[joint] = replace(
            joint, max_acceleration=min(speeding_up, slowing_down), acceleration_is_stated=is_stated
        )
    return tuple(limited.get(joint, joint) for joint in joints)


def _limit(stage: Usd.Stage, joint: Joint, name: str) -> float:
    """In rad/s² or m/s² on every stage, as in the URDF. Zero where there is no limit."""
    limit = first_number(stage.GetPrimAtPath(joint.path), name) or 0.0
    if limit < 0:
        raise BotrailError(f"{joint.path}: {name} is {limit:g}; it must be above zero, or zero for no limit")
    return as_written(limit) if limit < NO_LIMIT else 0.0
