"""Findings about the values from a URDF that a robot's joints state and that no bake uses."""

import math
from collections.abc import Iterator

from pxr import Usd

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.robot import LIMIT_TOLERANCE, Joint, PlacedRobot
from botrail_usd.checks.findings import Finding, finding_of
from botrail_usd.usd.core.schema import authored

_JERK = (
    "states a jerk limit for {}, which the timing of motions does not obey, so the real robot may be slower; "
    "to obey it, give it to set_robot_limits as jerks"
)
_SOFT_LIMITS = (
    "starts or has a goal past the soft limits of {}, which motions do not keep to; "
    "to keep to them, make them the joints' limits"
)
_DYNAMICS = (
    "states URDF damping or friction for {}, which physics does not apply; "
    "allow for it in the servo efforts, and in how the robot falls without power"
)


def unused_joint_values(stage: Usd.Stage, cell: Cell) -> Iterator[Finding]:
    for robot in cell.robots.values():
        moving = [(joint, stage.GetPrimAtPath(joint.path)) for joint in robot.model.joints if joint.kind != "fixed"]
        names_by_text = {
            _JERK: [joint.name for joint, prim in moving if _has_unused_jerk(joint, prim)],
            _SOFT_LIMITS: [joint.name for joint, prim in moving if _passes_soft_limits(cell, robot, joint, prim)],
            _DYNAMICS: [joint.name for joint, prim in moving if _has_dynamics(prim) and not robot.kinematic],
        }
        for text, names in names_by_text.items():
            if names:
                yield finding_of("robot-model", robot.path, f"{robot.name} {text.format(', '.join(names))}")


def _passes_soft_limits(cell: Cell, robot: PlacedRobot, joint: Joint, prim: Usd.Prim) -> bool:
    """At the start or at a joint goal. Most models only repeat the joint's own limits there."""
    if joint not in robot.model.actuated:
        return False
    waypoints = (each for motion in cell.motions.values() if motion.robot == robot.name for each in motion.waypoints)
    vectors = [robot.positions, *(each.joints for each in waypoints if each.joints is not None)]
    values = [vector[robot.model.joint_index(joint.name)] for vector in vectors]
    lower = authored(prim, "urdf:safety_controller:soft_lower_limit")
    upper = authored(prim, "urdf:safety_controller:soft_upper_limit")
    if isinstance(lower, float) and min(values) < lower - LIMIT_TOLERANCE:
        return True
    return isinstance(upper, float) and max(values) > upper + LIMIT_TOLERANCE


def _has_unused_jerk(joint: Joint, prim: Usd.Prim) -> bool:
    return bool(authored(prim, "urdf:limit:jerk")) and math.isinf(joint.max_jerk) and joint.mimic is None


def _has_dynamics(prim: Usd.Prim) -> bool:
    return bool(authored(prim, "urdf:dynamics:damping") or authored(prim, "urdf:dynamics:friction"))
