"""Joints: those of a robot, with drives, limits and mimics, and the welds that hold a part or a base."""

import math
from collections.abc import Sequence

from pxr import Gf, Sdf

from botrail_usd.cell.dynamics import JointFriction
from botrail_usd.cell.joints import Freedom
from botrail_usd.cell.robot import Joint, Loop
from botrail_usd.folding.world import GROUND, Articulation, BodyJoint, World
from botrail_usd.geometry.transforms import IDENTITY, Pose, about_axis, compose, invert, relative, turning_z_to
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute, set_targets
from botrail_usd.usd.simulation.gains import Gains, drive_gains
from botrail_usd.usd.simulation.specs import define_child, free_name, quaternion

_TYPES = {
    "spherical": "PhysicsSphericalJoint",
    "fixed": "PhysicsFixedJoint",
    "revolute": "PhysicsRevoluteJoint",
    "prismatic": "PhysicsPrismaticJoint",
}
_INSTANCES = {"revolute": "angular", "prismatic": "linear"}
# USD's units in one of ours: it measures angles in degrees.
_UNITS = {"revolute": math.degrees(1.0), "prismatic": 1.0}
# PhysX wraps the angle of a joint that has no limits, and refuses it a mimic.
_FAR_LIMIT = 1e6
_ALMOST_A_TURN = 6.28
# The most that PhysX takes. Outside an articulation, a joint's error falls only in proportion to them.
_JOINTED_ITERATIONS = 255
_Z_FROM_X = about_axis((0.0, 1.0, 0.0), -math.pi / 2)


def write_joints(parent: Sdf.PrimSpec, world: World, articulation: Articulation, links: list[str]) -> list[str]:
    """The prim path of each of the model's joints; `links` are those of its links."""
    model = articulation.model
    matrix, offset = model.full_coupling
    values = (matrix @ articulation.coordinates + offset).tolist()
    gains = drive_gains(world, articulation, articulation.powered)
    prims = []
    for index, joint in enumerate(model.joints):
        prim = define_child(parent, free_name(parent, joint.name), _TYPES[joint.kind])
        _put_ends(prim, joint, links[joint.parent], links[index + 1])
        if joint.kind != "fixed":
            _put_axis(prim, joint, values[index])
        if index in gains:
            _put_drive(prim, joint, gains[index], values[index])
        if joint in model.actuated:
            _put_friction(prim, joint, articulation.drives[model.joint_index(joint.name)].friction)
        if joint.passive:
            _put_passive(prim, joint)
        prims.append(prim)
    for loop in model.loops:
        _write_closing_joint(parent, loop, links)
    actuated = {j.name: (j, prim) for j, prim in zip(model.joints, prims, strict=True) if j in model.coordinates}
    for joint, prim in zip(model.joints, prims, strict=True):
        if joint.mimic is not None and joint.kind != "fixed":
            source, source_prim = actuated[joint.mimic.source]
            unit = _UNITS[joint.kind]
            # PhysX holds `value + gearing * source + offset` at zero.
            apply_schemas(prim, "PhysxMimicJointAPI:rotX")
            set_attribute(
                prim, "physxMimicJoint:rotX:gearing", Types.Float, -joint.mimic.multiplier * unit / _UNITS[source.kind]
            )
            set_attribute(prim, "physxMimicJoint:rotX:offset", Types.Float, -joint.mimic.offset * unit)
            set_targets(prim, "physxMimicJoint:rotX:referenceJoint", [str(source_prim.path)])
    return [str(prim.path) for prim in prims]


def write_body_joint(parent: Sdf.PrimSpec, world: World, joint: BodyJoint, paths: Sequence[str]) -> Sdf.PrimSpec:
    """A joint between props. `paths` are those of the world's bodies."""
    freedom = joint.freedom
    prim = define_child(parent, free_name(parent, joint.name.rpartition("/")[2]), _TYPES[freedom.kind])
    for end, body in enumerate(joint.ends):
        if body == GROUND:
            _put_end(prim, end, str(parent.path.GetParentPath()), freedom.pose)
            continue
        _put_end(prim, end, paths[body], relative(world.bodies[body].pose, freedom.pose))
        spec = parent.layer.GetPrimAtPath(paths[body])
        set_attribute(spec, "physxRigidBody:solverPositionIterationCount", Types.Int, _JOINTED_ITERATIONS)
        # A slow drive, or a pendulum near its rest, would be stopped for good.
        set_attribute(spec, "physxRigidBody:sleepThreshold", Types.Float, 0.0)
    if freedom.strength:
        set_attribute(prim, "physics:breakForce", Types.Float, freedom.strength.force)
        set_attribute(prim, "physics:breakTorque", Types.Float, freedom.strength.torque)
        return prim
    # The world's filters alone say what collides.
    set_attribute(prim, "physics:collisionEnabled", Types.Bool, True)
    set_attribute(prim, "physics:axis", Types.Token, "X", uniform=True)
    if freedom.kind == "spherical":
        return prim
    _put_limits(prim, freedom, _FAR_LIMIT)
    _put_spring(prim, freedom)
    return prim


def write_fixed_joint(
    parent: Sdf.PrimSpec, name: str, carrier: str, body: str, carrier_from_body: Pose = IDENTITY
) -> Sdf.PrimSpec:
    prim = define_child(parent, free_name(parent, name), _TYPES["fixed"])
    _put_end(prim, 0, carrier, carrier_from_body)
    _put_end(prim, 1, body, IDENTITY)
    return prim


def write_weld(parent: Sdf.PrimSpec, name: str, carrier: str, body: str, *, enabled: bool) -> str:
    """A fixed joint outside any articulation, which can be switched while the world runs."""
    prim = write_fixed_joint(parent, name, carrier, body)
    set_attribute(prim, "physics:excludeFromArticulation", Types.Bool, True, uniform=True)
    set_attribute(prim, "physics:jointEnabled", Types.Bool, enabled)
    return str(prim.path)


def _write_closing_joint(parent: Sdf.PrimSpec, loop: Loop, links: list[str]) -> None:
    joint = loop.joint
    name = free_name(parent, from_identifier(joint.path.rpartition("/")[2]))
    prim = define_child(parent, name, _TYPES["spherical" if loop.is_ball else joint.kind])
    _put_ends(prim, joint, links[joint.parent], links[loop.held])
    set_attribute(prim, "physics:excludeFromArticulation", Types.Bool, True, uniform=True)
    if joint.kind == "fixed":
        return
    set_attribute(prim, "physics:axis", Types.Token, "X", uniform=True)
    # Outside an articulation, PhysX takes no angle of a whole turn or more.
    _put_limits(prim, joint, _ALMOST_A_TURN if joint.kind == "revolute" else _FAR_LIMIT)
    _put_spring(prim, joint)


def _put_passive(prim: Sdf.PrimSpec, joint: Joint) -> None:
    _put_spring(prim, joint)
    if math.isfinite(joint.max_velocity):
        instance, speed = _INSTANCES[joint.kind], joint.max_velocity * _UNITS[joint.kind]
        apply_schemas(prim, f"PhysxJointAxisAPI:{instance}")
        set_attribute(prim, f"physxJointAxis:{instance}:maxJointVelocity", Types.Float, speed)


def _put_limits(prim: Sdf.PrimSpec, joint: Joint | Freedom, farthest: float) -> None:
    if math.isfinite(joint.lower) or math.isfinite(joint.upper):
        set_attribute(prim, "physics:lowerLimit", Types.Float, max(joint.lower, -farthest) * _UNITS[joint.kind])
        set_attribute(prim, "physics:upperLimit", Types.Float, min(joint.upper, farthest) * _UNITS[joint.kind])


def _put_spring(prim: Sdf.PrimSpec, joint: Joint | Freedom) -> None:
    if spring := joint.spring:
        instance, unit = _INSTANCES[joint.kind], _UNITS[joint.kind]
        apply_schemas(prim, f"PhysicsDriveAPI:{instance}")
        gains = {"stiffness": spring.stiffness / unit, "damping": spring.damping / unit, "maxForce": spring.max_force}
        aims = {"targetPosition": spring.position * unit, "targetVelocity": spring.velocity * unit}
        for name, value in (gains | aims).items():
            set_attribute(prim, f"drive:{instance}:physics:{name}", Types.Float, value)


def _put_ends(prim: Sdf.PrimSpec, joint: Joint, parent: str, child: str) -> None:
    turn = IDENTITY if joint.kind == "fixed" else compose(turning_z_to(joint.axis), _Z_FROM_X)
    _put_end(prim, 0, parent, compose(joint.parent_from_joint, turn))
    _put_end(prim, 1, child, compose(invert(joint.joint_from_child), turn))


def _put_end(prim: Sdf.PrimSpec, end: int, body: str, body_from_joint: Pose) -> None:
    set_targets(prim, f"physics:body{end}", [body])
    set_attribute(prim, f"physics:localPos{end}", Types.Point3f, Gf.Vec3f(*body_from_joint[:3].tolist()))
    set_attribute(prim, f"physics:localRot{end}", Types.Quatf, quaternion(body_from_joint[3:]))


def _put_axis(prim: Sdf.PrimSpec, joint: Joint, value: float) -> None:
    instance, unit = _INSTANCES[joint.kind], _UNITS[joint.kind]
    # A mimic joint is held by its source's limits; its own could only fight those.
    lower, upper = (-math.inf, math.inf) if joint.mimic else (joint.lower, joint.upper)
    apply_schemas(prim, f"PhysicsJointStateAPI:{instance}")
    set_attribute(prim, "physics:axis", Types.Token, "X", uniform=True)
    set_attribute(prim, "physics:lowerLimit", Types.Float, max(lower, -_FAR_LIMIT) * unit)
    set_attribute(prim, "physics:upperLimit", Types.Float, min(upper, _FAR_LIMIT) * unit)
    set_attribute(prim, f"state:{instance}:physics:position", Types.Float, value * unit)


def _put_friction(prim: Sdf.PrimSpec, joint: Joint, friction: JointFriction) -> None:
    if any(friction):
        prefix = f"physxJointAxis:{_INSTANCES[joint.kind]}"
        set_attribute(prim, f"{prefix}:staticFrictionEffort", Types.Float, friction.static)
        set_attribute(prim, f"{prefix}:dynamicFrictionEffort", Types.Float, friction.dynamic)
        set_attribute(prim, f"{prefix}:viscousFrictionCoefficient", Types.Float, friction.viscous / _UNITS[joint.kind])


def _put_drive(prim: Sdf.PrimSpec, joint: Joint, gains: Gains, value: float) -> None:
    instance, unit = _INSTANCES[joint.kind], _UNITS[joint.kind]
    apply_schemas(prim, f"PhysicsDriveAPI:{instance}", f"PhysxJointAxisAPI:{instance}")
    set_attribute(prim, f"drive:{instance}:physics:type", Types.Token, "force", uniform=True)
    set_attribute(prim, f"drive:{instance}:physics:stiffness", Types.Float, gains.stiffness / unit)
    set_attribute(prim, f"drive:{instance}:physics:damping", Types.Float, gains.damping / unit)
    set_attribute(prim, f"drive:{instance}:physics:maxForce", Types.Float, float(gains.max_force))
    set_attribute(prim, f"drive:{instance}:physics:targetPosition", Types.Float, value * unit)
    set_attribute(prim, f"physxJointAxis:{instance}:armature", Types.Float, float(gains.armature))
    set_attribute(prim, f"physxJointAxis:{instance}:maxJointVelocity", Types.Float, gains.max_velocity * unit)
