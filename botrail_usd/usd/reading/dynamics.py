"""Reads gravity, and what UsdPhysics and PhysX say of a body's damping, weight and velocities."""

import math
from collections.abc import Iterable

import numpy as np
from pxr import Gf, Sdf, Usd

from botrail_usd.cell import values
from botrail_usd.cell.dynamics import EARTH_GRAVITY, PLAIN_BODY, STILL, BodyDynamics, Surface, Triple, Twist
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, rotate
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.units import Placement, StageSpace, as_written
from botrail_usd.usd.reading.physics import amount
from botrail_usd.usd.reading.prim_scan import PrimScan, Traits

SURFACE_SCHEMA = "PhysxSurfaceVelocityAPI"
# A stage that was saved after a simulation has velocities below this left over, in m/s and rad/s.
LEFTOVER_SPEED = 1e-3

VELOCITIES = ("physics:velocity", "physics:angularVelocity")
SURFACE_VELOCITIES = ("physxSurfaceVelocity:surfaceVelocity", "physxSurfaceVelocity:surfaceAngularVelocity")


def may_imply_things(traits: Traits) -> bool:
    """Whether a prim may be a conveyor or a sensor by PhysX's schemas alone."""
    if SURFACE_SCHEMA in traits.schemas or "PhysxTriggerAPI" in traits.schemas:
        return True
    return "physics:kinematicEnabled" in traits.properties and any(name in traits.properties for name in VELOCITIES)


def physics_scenes(prim_scan: PrimScan) -> list[Usd.Prim]:
    return [prim for prim, _ in prim_scan.where(lambda _, traits: traits.kind == "PhysicsScene")]


def governing_scene(scenes: Iterable[Usd.Prim], root: Sdf.Path, space: StageSpace) -> Usd.Prim | None:
    """The scene nearest to the top. One in an asset that is scaled or tilted has that asset's units and axes."""
    usable = [scene for scene in scenes if _is_in_stage_units(scene, root, space)]
    return min(usable, key=lambda scene: scene.GetPath().pathElementCount, default=None)


def read_gravity(scene: Usd.Prim, space: StageSpace) -> Triple:
    """As in UsdPhysics, a zero direction means down, and a negative magnitude the Earth's."""
    if schema.authored(scene, "newton:gravityEnabled") is False:
        return STILL
    stated = schema.authored(scene, "physics:gravityMagnitude")
    if stated is None or (isinstance(stated, int | float) and stated < 0):
        magnitude = math.hypot(*EARTH_GRAVITY)
    else:
        magnitude = (amount(scene, "physics:gravityMagnitude") or 0.0) * space.metres
    direction = _in_world_axes(_vector(scene, "physics:gravityDirection"), space)
    if not direction.any():
        direction = np.array([0.0, 0.0, -1.0])
    return _triple(direction / np.linalg.norm(direction) * magnitude)


def read_dynamics(prim: Usd.Prim, traits: Traits, placement: Placement, space: StageSpace) -> BodyDynamics:
    """The damping of `BotrailBodyAPI` outranks that of PhysX."""
    is_body = "PhysicsRigidBodyAPI" in traits.schemas
    is_physx_body = is_body and "PhysxRigidBodyAPI" in traits.schemas
    dampings = []
    for key in ("linearDamping", "angularDamping"):
        ours = f"botrail:body:{key}"
        if ours in traits.properties and "BotrailBodyAPI" in traits.schemas:
            dampings.append(values.not_negative(f"{prim.GetPath()}: {ours}", schema.value(prim, ours)))
        elif is_physx_body:
            dampings.append(amount(prim, f"physxRigidBody:{key}") or 0.0)
        else:
            dampings.append(0.0)
    weightless = is_physx_body and bool(schema.authored(prim, "physxRigidBody:disableGravity"))
    start = body_velocity(prim, traits, placement, space) if is_body else Twist()
    dynamics = BodyDynamics(dampings[0], dampings[1], weightless, start)
    return PLAIN_BODY if dynamics == PLAIN_BODY else dynamics


def read_surface(prim: Usd.Prim, traits: Traits, placement: Placement, space: StageSpace) -> Surface | None:
    """For a rigid body. As in PhysX, the velocity of a kinematic body is that of its surface."""
    if SURFACE_SCHEMA in traits.schemas:
        is_local = schema.authored(prim, "physxSurfaceVelocity:surfaceVelocityLocalSpace") is not False
        twist = _twist(prim, SURFACE_VELOCITIES, placement if is_local else None, space)
        return Surface(twist, schema.authored(prim, "physxSurfaceVelocity:surfaceVelocityEnabled") is not False)
    twist = body_velocity(prim, traits, placement, space)
    if twist.moves and schema.authored(prim, "physics:kinematicEnabled"):
        return Surface(twist, running=True)
    return None


def body_velocity(prim: Usd.Prim, traits: Traits, placement: Placement, space: StageSpace) -> Twist:
    if not any(name in traits.properties for name in VELOCITIES):
        return Twist()
    twist = _twist(prim, VELOCITIES, placement if has_local_velocities(prim) else None, space)
    return twist if max(map(abs, (*twist.linear, *twist.angular))) >= LEFTOVER_SPEED else Twist()


def has_local_velocities(prim: Usd.Prim) -> bool:
    return bool(prim.GetCustomDataByKey("physics:localSpaceVelocities"))


def _twist(prim: Usd.Prim, names: tuple[str, str], own_axes: Placement | None, space: StageSpace) -> Twist:
    """In its own axes a velocity takes the body's scale, and a spin is mirrored with the body."""
    linear = _vector(prim, names[0])
    angular = np.radians(_vector(prim, names[1]))
    if own_axes is None:
        return Twist(_triple(_in_world_axes(linear, space) * space.metres), _triple(_in_world_axes(angular, space)))
    if own_axes.is_mirrored:
        angular *= (1.0, -1.0, -1.0)
    return Twist(_triple(rotate(own_axes.pose, own_axes.stretch @ linear)), _triple(rotate(own_axes.pose, angular)))


def _vector(prim: Usd.Prim, name: str) -> Floats:
    stated = schema.authored(prim, name)
    if stated is None:
        return np.zeros(3)
    if not (isinstance(stated, Gf.Vec3f | Gf.Vec3d | Gf.Vec3h) and math.isfinite(stated.GetLength())):
        raise BotrailError(f"{prim.GetPath()}: {name} is {stated}; it must be three finite numbers")
    return np.array([as_written(part) for part in schema.plain(stated)])


def _in_world_axes(vector: Floats, space: StageSpace) -> Floats:
    axes = np.sign(np.array(space.world_from_stage)[:3, :3])
    turned: Floats = vector @ axes
    return turned


def _is_in_stage_units(scene: Usd.Prim, root: Sdf.Path, space: StageSpace) -> bool:
    placed = space.stage_matrix(scene.GetParent())
    if scene.GetPath().HasPrefix(root):
        placed *= space.stage_matrix(scene.GetStage().GetPrimAtPath(root)).GetInverse()
    up = space.world_from_stage.GetInverse().TransformDir(Gf.Vec3d.ZAxis()).GetNormalized()
    return bool(Gf.IsClose(placed.TransformDir(up), up, 1e-5))


def _triple(vector: Floats) -> Triple:
    x, y, z = (vector + 0.0).tolist()
    return x, y, z
