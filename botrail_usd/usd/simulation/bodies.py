"""Rigid bodies: their pose, their mass and how PhysX steps them."""

import numpy as np
from pxr import Gf, Sdf

from botrail_usd.folding.world import Body
from botrail_usd.geometry.mass import principal_axes
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.usd.core.specs import Types, apply_schemas, set_attribute
from botrail_usd.usd.simulation.specs import define_child, free_name, put_transform, quaternion

# Kinetic energy a kilogram, that of 1 cm/s. The default of PhysX would stop a part that rolls at 0.1 m/s, and
# much less is below the solver's noise in a stack.
_SLEEP_THRESHOLD = 5e-5
_DEPENETRATION_SPEED = 1.0

_SCHEMAS = ("PhysicsRigidBodyAPI", "PhysicsMassAPI", "PhysxRigidBodyAPI", "PhysxContactReportAPI")
# PhysX wants a mass for every body, and would give a bare frame a kilogram.
_BARE_FRAME = Inertial(1e-5, np.zeros(3), 1e-9 * np.eye(3))
_UNIT_MASS = Inertial(1.0, np.zeros(3), np.eye(3))


def write_body(parent: Sdf.PrimSpec, name: str, body: Body) -> Sdf.PrimSpec:
    """The body's prim, as yet without colliders."""
    prim = define_child(parent, free_name(parent, name), "Xform", () if body.kind == "static" else _SCHEMAS)
    put_transform(prim, body.pose)
    if body.kind == "static":
        return prim
    driven = body.kind in ("kinematic", "belt")
    set_attribute(prim, "physics:kinematicEnabled", Types.Bool, driven)
    set_attribute(prim, "physxContactReport:threshold", Types.Float, 0.0)
    _put_mass(prim, body.inertial or (_UNIT_MASS if driven else _BARE_FRAME))
    if not driven:
        set_attribute(prim, "physxRigidBody:linearDamping", Types.Float, float(body.linear_damping))
        set_attribute(prim, "physxRigidBody:angularDamping", Types.Float, float(body.angular_damping))
        if body.weightless:
            set_attribute(prim, "physxRigidBody:disableGravity", Types.Bool, True)
    if body.kind == "dynamic":
        set_attribute(prim, "physxRigidBody:sleepThreshold", Types.Float, _SLEEP_THRESHOLD)
        set_attribute(prim, "physxRigidBody:maxDepenetrationVelocity", Types.Float, _DEPENETRATION_SPEED)
        # A falling part covers more than a shelf's thickness in one tick.
        set_attribute(prim, "physxRigidBody:enableCCD", Types.Bool, True)
    if body.kind == "belt":
        apply_schemas(prim, "PhysxSurfaceVelocityAPI")
        set_attribute(prim, "physxSurfaceVelocity:surfaceVelocityEnabled", Types.Bool, True)
        set_attribute(prim, "physxSurfaceVelocity:surfaceVelocityLocalSpace", Types.Bool, True)
        set_attribute(prim, "physxSurfaceVelocity:surfaceVelocity", Types.Vector3f, Gf.Vec3f())
        set_attribute(prim, "physxSurfaceVelocity:surfaceAngularVelocity", Types.Vector3f, Gf.Vec3f())
    return prim


def copy_body(like: Sdf.PrimSpec, parent: Sdf.PrimSpec, body: Body) -> Sdf.PrimSpec:
    """For a body with the same `likeness` as one that is written, colliders and all."""
    layer, path = parent.layer, parent.path.AppendChild(free_name(parent, body.name))
    Sdf.CopySpec(layer, like.path, layer, path)
    prim, (x, y, z, *imaginary, real) = layer.GetPrimAtPath(path), body.pose.tolist()
    prim.attributes["xformOp:translate"].default = Gf.Vec3d(x, y, z)
    prim.attributes["xformOp:orient"].default = Gf.Quatd(real, *imaginary)
    return prim


def principal_moments(inertial: Inertial) -> tuple[Floats, Pose]:
    """The moments as the stage has them, and the frame of their axes."""
    moments, frame = principal_axes(inertial)
    # PhysX reads a zero moment as an infinite one.
    return np.maximum(moments, 1e-9 * inertial.mass), frame


def _put_mass(prim: Sdf.PrimSpec, inertial: Inertial) -> None:
    moments, frame = principal_moments(inertial)
    set_attribute(prim, "physics:mass", Types.Float, float(inertial.mass))
    set_attribute(prim, "physics:centerOfMass", Types.Point3f, Gf.Vec3f(*map(float, inertial.centre)))
    set_attribute(prim, "physics:diagonalInertia", Types.Float3, Gf.Vec3f(*moments.tolist()))
    set_attribute(prim, "physics:principalAxes", Types.Quatf, quaternion(frame[3:]))
