"""A gprim as a collider."""

import math
from functools import lru_cache

import numpy as np
from pxr import Usd

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.meshes import convex_hull, solid_of, triangulate
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Material, Shape, Sphere
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose, make_pose, rotation_matrix
from botrail_usd.usd.core.schema import applied_schemas, authored, resolved
from botrail_usd.usd.core.units import Placement
from botrail_usd.usd.reading.faces import mesh_triangles

_ROUND_TYPES = ("Sphere", "Cylinder", "Cylinder_1", "Capsule", "Capsule_1", "Cone")
SOLID_TYPES = frozenset({"Cube", "Plane", "Mesh", "TetMesh", "NurbsPatch", *_ROUND_TYPES})

_Z_TO_AXIS = {"X": make_pose(quaternion=(0, 1, 0, 1)), "Y": make_pose(quaternion=(-1, 0, 0, 1)), "Z": IDENTITY}
_RING = np.array([(math.cos(a), math.sin(a), 0.0) for a in np.linspace(0, 2 * math.pi, 32, endpoint=False)])
# UsdPhysics takes a plane as a half-space; a slab of this size stands in for it.
_PLANE = Box((2000.0, 2000.0, 1.0))


def read_collider(prim: Usd.Prim, kind: str, placement: Placement, material: Material) -> Collider | None:
    """The shape of a prim whose `kind` is one of `SOLID_TYPES`, in the frame `placement.pose`; None if it is empty."""
    if kind == "NurbsPatch":
        raise BotrailError(
            f"{prim.GetPath()}: a NurbsPatch cannot collide; export it as a Mesh, or switch it off with "
            "set_obstacle_enabled"
        )
    if kind in ("Mesh", "TetMesh"):
        return _mesh(prim, placement, material)
    if kind == "Cube":
        side = _length(prim, "size")
        if placement.scale is None:
            return Collider(_stretched(Box((side, side, side)), placement.stretch), IDENTITY, material)
        return _box(side, placement.scale, material)
    turn = IDENTITY if kind == "Sphere" else _axis_turn(prim)
    if kind == "Plane":
        below = rotation_matrix(turn)[:, 2] * -_PLANE.size[2] / 2
        return Collider(_PLANE, make_pose(below, turn[3:]), material)
    rotation = rotation_matrix(turn)
    return Collider(_round_shape(prim, kind, rotation.T @ placement.stretch @ rotation), turn, material)


@lru_cache(maxsize=1024)
def _box(side: float, scale: tuple[float, float, float], material: Material) -> Collider:
    """Like boxes share one collider."""
    x, y, z = scale
    return Collider(Box((side * abs(x), side * y, side * z)), IDENTITY, material)


def _mesh(prim: Usd.Prim, placement: Placement, material: Material) -> Collider | None:
    points, faces = mesh_triangles(prim)
    if not len(faces):
        return None
    points, approximation = points @ placement.stretch.T, _approximation(prim)
    if approximation not in ("convexHull", "boundingCube", "boundingSphere"):
        is_mirrored = placement.is_mirrored
        return Collider(solid_of(points, faces[:, ::-1].copy() if is_mirrored else faces), IDENTITY, material)
    used = np.zeros(len(points), dtype=np.bool_)
    used[faces] = True
    points = points if used.all() else points[used]
    if approximation == "convexHull":
        return Collider(convex_hull(points), IDENTITY, material)
    low, high = points.min(axis=0), points.max(axis=0)
    if approximation == "boundingSphere":
        centre = (low + high) / 2
        return Collider(Sphere(float(np.linalg.norm(points - centre, axis=1).max())), make_pose(centre), material)
    corners = np.array(np.meshgrid(*zip(low, high, strict=True))).reshape(3, -1).T
    return Collider(convex_hull(corners), IDENTITY, material)


def _approximation(prim: Usd.Prim) -> str | None:
    """Its own, or that of the prim above whose `CollisionAPI` covers it."""
    while prim:
        if found := authored(prim, "physics:approximation"):
            return str(found)
        if not {"PhysicsCollisionAPI", "PhysicsRigidBodyAPI"}.isdisjoint(applied_schemas(prim)):
            break
        prim = prim.GetParent()
    return None


def _round_shape(prim: Usd.Prim, kind: str, stretch: Floats) -> Shape:
    """`stretch` is in axes whose Z is the shape's own; one that breaks the shape's symmetry gives its hull."""
    x, y, z = np.abs(np.diag(stretch)).tolist()
    is_round = math.isclose(x, y, rel_tol=1e-5) and math.isclose(np.abs(stretch).sum(), x + y + z, rel_tol=1e-5)
    is_uniform = is_round and math.isclose(x, z, rel_tol=1e-5)
    if kind == "Sphere":
        radius = _length(prim, "radius")
        return Sphere(radius * x) if is_uniform else _stretched(Sphere(radius), stretch)
    height = _length(prim, "height", zero_allowed=kind.startswith("Capsule"))
    if kind.endswith("_1"):
        bottom, top = (_length(prim, name, zero_allowed=True) for name in ("radiusBottom", "radiusTop"))
    else:
        bottom = _length(prim, "radius")
        top = 0.0 if kind == "Cone" else bottom
    if kind.startswith("Capsule"):
        if top == bottom and is_uniform:
            return Capsule(top * x, height * z)
        outline = triangulate(Sphere(1.0))[0]
    elif top == bottom and is_round:
        return Cylinder(top * x, height * z)
    else:
        outline = _RING
    half = np.array([0.0, 0.0, height / 2])
    return convex_hull(np.vstack((outline * bottom - half, outline * top + half)) @ stretch.T)


def _stretched(shape: Shape, stretch: Floats) -> Shape:
    return convex_hull(triangulate(shape)[0] @ stretch.T)


def _axis_turn(prim: Usd.Prim) -> Pose:
    axis = prim.GetAttribute("axis").Get()
    if axis not in _Z_TO_AXIS:
        raise BotrailError(f"{prim.GetPath()}: axis is {axis!r}; use X, Y or Z")
    return _Z_TO_AXIS[axis]


def _length(prim: Usd.Prim, name: str, *, zero_allowed: bool = False) -> float:
    length = resolved(prim, name)
    if not (isinstance(length, int | float) and 0 <= length < math.inf and (length or zero_allowed)):
        raise BotrailError(f"{prim.GetPath()}: {name} is {length!r}; it must be a number above zero")
    return float(length)
