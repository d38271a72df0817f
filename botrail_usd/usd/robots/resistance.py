"""The armature and the friction that a robot's joint states."""

import math
from dataclasses import replace

from pxr import Usd

from botrail_usd.cell.dynamics import JointFriction
from botrail_usd.cell.robot import Joint
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.reading.physics import amount
from botrail_usd.usd.robots.freedom import JointFreedom
from botrail_usd.usd.robots.units import RobotUnits


def with_resistance(joint: Joint, prim: Usd.Prim, freedom: JointFreedom, units: RobotUnits) -> Joint:
    armature = _armature(prim, freedom, units)
    friction = _friction(prim, freedom, units)
    has_drive = f"PhysicsDriveAPI:{freedom.instance}" in applied_schemas(prim)
    runs_free = not has_drive and (armature is not None or any(friction))
    return replace(joint, armature=armature, friction=friction, runs_free=runs_free)


def _armature(prim: Usd.Prim, freedom: JointFreedom, units: RobotUnits) -> float | None:
    """A zero gives way to a figure that an older or a more general schema states."""
    stated = [_of_axis(prim, freedom, "armature"), amount(prim, "newton:armature"), amount(prim, "physxJoint:armature")]
    if all(figure is None for figure in stated):
        return None
    armature = next(filter(None, stated), 0.0)
    return armature * units.kilograms * (units.metres**2 if freedom.kind == "revolute" else 1.0)


def _friction(prim: Usd.Prim, freedom: JointFreedom, units: RobotUnits) -> JointFriction:
    static = _of_axis(prim, freedom, "staticFrictionEffort") or 0.0
    dynamic = _of_axis(prim, freedom, "dynamicFrictionEffort") or 0.0
    if dynamic > static:
        # PhysX refuses such a pair.
        static = dynamic = 0.0
    elif not static:
        static = dynamic = amount(prim, "newton:friction") or 0.0
    viscous = _of_axis(prim, freedom, "viscousFrictionCoefficient") or amount(prim, "newton:damping") or 0.0
    speed_unit = math.radians(1.0) if freedom.kind == "revolute" else units.metres
    return JointFriction(
        static=units.effort(freedom.kind, static),
        dynamic=units.effort(freedom.kind, dynamic),
        viscous=units.effort(freedom.kind, viscous) / speed_unit,
    )


def _of_axis(prim: Usd.Prim, freedom: JointFreedom, key: str) -> float | None:
    if f"PhysxJointAxisAPI:{freedom.instance}" not in applied_schemas(prim):
        return None
    return amount(prim, f"physxJointAxis:{freedom.instance}:{key}")
