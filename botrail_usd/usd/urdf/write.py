"""A parsed URDF as a UsdPhysics articulation."""

import math
from collections.abc import Collection

import numpy as np
from pxr import Gf, Sdf

from botrail_usd.geometry.mass import principal_axes
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import IDENTITY, Pose, about_axis, compose, make_pose, turning_z_to
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.names import to_identifier
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.core.units import pose_matrix
from botrail_usd.usd.urdf.model import UrdfJoint, UrdfRobot
from botrail_usd.usd.urdf.resolve import Meshes
from botrail_usd.usd.urdf.write_geometry import write_geometry

_JOINT_TYPES = {"fixed": "PhysicsFixedJoint", "revolute": "PhysicsRevoluteJoint", "prismatic": "PhysicsPrismaticJoint"}
_USD_UNITS = {"revolute": math.degrees(1.0), "prismatic": 1.0}
# For other simulators, a drive gives its whole effort this far from its target: half a degree, or 2 mm.
_FULL_EFFORT_AT = {"revolute": 0.5, "prismatic": 0.002}
_NOMINAL_EFFORT = 100.0
_DAMPING_TIME = 0.05


def write_robot(robot: UrdfRobot, meshes: Meshes, concave: Collection[str] = ()) -> Sdf.Layer:
    """`concave` names the links whose collision meshes are not replaced by their hulls."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    path = Sdf.Path.absoluteRootPath.AppendChild(to_identifier(robot.name))
    links = {link.name: path.AppendChild(to_identifier(link.name)) for link in robot.links}
    scope = path.AppendChild(_unused("joints", links))
    joints = {joint.name: scope.AppendChild(to_identifier(joint.name)) for joint in robot.joints}
    kinds = {joint.name: joint.kind for joint in robot.joints}
    values = _start_values(robot)
    poses = _link_poses(robot, values)
    with Sdf.ChangeBlock():
        layer.defaultPrim = path.name
        for key, value in (("metersPerUnit", 1.0), ("kilogramsPerUnit", 1.0), ("upAxis", "Z")):
            layer.pseudoRoot.SetInfo(key, value)
        root = specs.define(layer, path, "Xform", "BotrailRobotAPI", "PhysicsArticulationRootAPI")
        for link in robot.links:
            spec = specs.define(layer, links[link.name], "Xform", "PhysicsRigidBodyAPI", "PhysicsMassAPI")
            specs.set_transform(spec, pose_matrix(poses[link.name]))
            if link.inertial is not None:
                _write_mass(spec, link.inertial)
            write_geometry(spec, link, meshes, concave=link.name in concave)
        specs.define(layer, scope, "Scope")
        if robot.floating:
            specs.set_ours(root, "robot", floatingBase=True)
        else:
            # The root is no body, so it stands for the world, and the anchor goes wherever the robot is put.
            anchor = specs.define(layer, scope.AppendChild(_unused("root_joint", joints)), "PhysicsFixedJoint")
            _write_ends(anchor, (path, IDENTITY), (links[robot.links[0].name], IDENTITY))
        for joint in robot.joints:
            spec = specs.define(layer, joints[joint.name], _JOINT_TYPES[joint.kind])
            axis, turn = _axis_frame(joint)
            _write_ends(spec, (links[joint.parent], compose(joint.parent_from_child, turn)), (links[joint.child], turn))
            if joint.kind != "fixed":
                specs.set_attribute(spec, "physics:axis", Types.Token, axis, uniform=True)
                _write_drive(spec, joint, values[joint.name])
                _write_extras(spec, joint)
            if joint.mimic is not None:
                # PhysX holds `value + gearing * source + offset` at zero.
                unit, source = _USD_UNITS[joint.kind], joint.mimic.source
                gearing = -joint.mimic.multiplier * unit / _USD_UNITS[kinds[source]]
                specs.apply_schemas(spec, "PhysxMimicJointAPI:rotX")
                specs.set_targets(spec, "physxMimicJoint:rotX:referenceJoint", [joints[source]])
                _set_floats(spec, "physxMimicJoint:rotX", gearing=gearing, offset=0.0 - joint.mimic.offset * unit)
    return layer


def _unused(name: str, taken: dict[str, Sdf.Path]) -> str:
    while name in taken:
        name += "_"
    return name


def _start_values(robot: UrdfRobot) -> dict[str, float]:
    """Each joint as near to zero as its limits let it be."""
    values = {joint.name: min(max(0.0, joint.lower), joint.upper) for joint in robot.joints}
    for joint in robot.joints:
        if joint.mimic is not None:
            values[joint.name] = joint.mimic.multiplier * values[joint.mimic.source] + joint.mimic.offset
    return values


def _link_poses(robot: UrdfRobot, values: dict[str, float]) -> dict[str, Pose]:
    poses = {robot.links[0].name: robot.base_pose}
    for joint in robot.joints:
        value = values[joint.name]
        motion = about_axis(joint.axis, value) if joint.kind == "revolute" else make_pose(joint.axis * value)
        poses[joint.child] = compose(poses[joint.parent], compose(joint.parent_from_child, motion))
    return poses


def _write_mass(spec: Sdf.PrimSpec, inertial: Inertial) -> None:
    moments, frame = principal_axes(inertial)
    _set_floats(spec, "physics", mass=inertial.mass)
    specs.set_attribute(spec, "physics:centerOfMass", Types.Point3f, Gf.Vec3f(*frame[:3].tolist()))
    # No body has such an inertia: it is a placeholder, and the link's geometry gives a better one.
    if moments.min() > 0:
        specs.set_attribute(spec, "physics:diagonalInertia", Types.Float3, Gf.Vec3f(*moments.tolist()))
        specs.set_attribute(spec, "physics:principalAxes", Types.Quatf, _quaternion(frame))


def _axis_frame(joint: UrdfJoint) -> tuple[str, Pose]:
    """A UsdPhysics axis is X, Y or Z, so any other needs the joint's frame turned."""
    for name, direction in zip("XYZ", np.eye(3), strict=True):
        if (joint.axis == direction).all():
            return name, IDENTITY
    if joint.axis[2] >= 0:
        return "Z", turning_z_to(joint.axis)
    # The shortest turn is ill conditioned near -Z.
    return "Z", compose(turning_z_to(-joint.axis), make_pose(quaternion=(1.0, 0.0, 0.0, 0.0)))


def _write_ends(spec: Sdf.PrimSpec, *ends: tuple[Sdf.Path, Pose]) -> None:
    for index, (body, frame) in enumerate(ends):
        specs.set_targets(spec, f"physics:body{index}", [body])
        specs.set_attribute(spec, f"physics:localPos{index}", Types.Point3f, Gf.Vec3f(*frame[:3].tolist()))
        specs.set_attribute(spec, f"physics:localRot{index}", Types.Quatf, _quaternion(frame))


def _write_drive(spec: Sdf.PrimSpec, joint: UrdfJoint, value: float) -> None:
    unit, drive = _USD_UNITS[joint.kind], "angular" if joint.kind == "revolute" else "linear"
    _set_floats(spec, "physics", lowerLimit=joint.lower * unit, upperLimit=joint.upper * unit)
    stiffness = 0.0 if joint.mimic else (joint.effort or _NOMINAL_EFFORT) / _FULL_EFFORT_AT[joint.kind]
    specs.apply_schemas(spec, f"PhysicsDriveAPI:{drive}")
    _set_floats(
        spec,
        f"drive:{drive}:physics",
        maxForce=joint.effort or math.inf,
        stiffness=stiffness,
        damping=stiffness * _DAMPING_TIME,
        targetPosition=value * unit,
    )
    if joint.velocity is not None:
        specs.apply_schemas(spec, "PhysxJointAPI")
        _set_floats(spec, "physxJoint", maxJointVelocity=joint.velocity * unit)


def _write_extras(spec: Sdf.PrimSpec, joint: UrdfJoint) -> None:
    """As other converters keep them: custom attributes, in the URDF's own radians and metres."""
    for name, value in joint.extras.items():
        if math.isfinite(value):
            specs.set_attribute(spec, f"urdf:{name}", Types.Double, value).custom = True


def _set_floats(spec: Sdf.PrimSpec, prefix: str, **values: float) -> None:
    """An infinite limit is the schema's fallback, so it is left out."""
    for name, value in values.items():
        if math.isfinite(value):
            specs.set_attribute(spec, f"{prefix}:{name}", Types.Float, value)


def _quaternion(pose: Pose) -> Gf.Quatf:
    x, y, z, w = pose[3:].tolist()
    return Gf.Quatf(w, x, y, z)
