"""Collision shapes and their materials."""

from dataclasses import replace

import numpy as np
from pxr import Sdf

from botrail_usd.folding.world import Body
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Hull, Material, Mesh, Sphere
from botrail_usd.geometry.transforms import Floats, Ints, Pose, compose, make_pose, rotation_matrix
from botrail_usd.usd.core.specs import Types, apply_schemas, make_guide, set_attribute, set_mesh, set_targets
from botrail_usd.usd.reading.physics import set_compliance, set_friction_mode
from botrail_usd.usd.simulation.specs import define_child, put_transform, scope

_SCHEMAS = ("PhysicsCollisionAPI", "PhysxCollisionAPI", "MaterialBindingAPI")
# PhysX makes contacts this far ahead of each shape. With its default of millimetres, a sliding part trips over
# the edge of the next belt, or of the bed that lies just below it.
CONTACT_OFFSET = 5e-5
# A belt's edges are rounded by this radius, or a crawling part would stop at the next belt for good.
_BELT_NOSE = 5e-3
# PhysX drops a hull that is over about 2,000 times as long as it is thick.
_SLENDER = 1500
_DEFAULT_HULL_VERTICES = 64
_MOST_HULL_VERTICES = 255


class ColliderWriter:
    """Writes colliders, and one material prim under `root` for each distinct surface."""

    def __init__(self, root: Sdf.PrimSpec) -> None:
        self._root = root
        self._materials: dict[Material, str] = {}

    def write(self, prim: Sdf.PrimSpec, body: Body) -> None:
        for index, collider in enumerate(body.colliders):
            has_nose = body.kind == "belt" and isinstance(collider.shape, Box | Hull)
            core = _lowered_hull(collider, body.pose) if has_nose else collider
            self._finish(write_shape(prim, f"collider_{index}", core), core.material, _BELT_NOSE if has_nose else 0.0)

    def write_ground(self, height: float) -> str:
        prim = define_child(self._root, "Ground", "Plane", _SCHEMAS)
        set_attribute(prim, "axis", Types.Token, "Z", uniform=True)
        put_transform(prim, make_pose((0.0, 0.0, height)))
        return self._finish(prim, Material())

    def _finish(self, prim: Sdf.PrimSpec, material: Material, skin: float = 0.0) -> str:
        set_attribute(prim, "physxCollision:contactOffset", Types.Float, skin + CONTACT_OFFSET)
        set_attribute(prim, "physxCollision:restOffset", Types.Float, skin)
        make_guide(prim)
        set_targets(prim, "material:binding:physics", [self._material(material)])
        return str(prim.path)

    def _material(self, material: Material) -> str:
        surface = replace(material, density=0.0)
        if surface not in self._materials:
            name = f"material_{len(self._materials)}"
            self._materials[surface] = write_material(scope(self._root, "Materials"), name, surface)
        return self._materials[surface]


def write_material(parent: Sdf.PrimSpec, name: str, material: Material) -> str:
    """Returns its path."""
    prim = define_child(parent, name, "Material", ["PhysicsMaterialAPI"])
    set_attribute(prim, "physics:staticFriction", Types.Float, float(material.friction))
    set_attribute(prim, "physics:dynamicFriction", Types.Float, float(material.friction))
    set_attribute(prim, "physics:restitution", Types.Float, float(material.restitution))
    set_friction_mode(prim, material.friction_mode)
    if material.stiffness:
        set_compliance(prim, float(material.stiffness), float(material.damping or 0.0))
    return str(prim.path)


def collider_paths(path: str, body: Body) -> list[str]:
    return [f"{path}/collider_{index}" for index in range(len(body.colliders))]


def write_shape(body: Sdf.PrimSpec, name: str, collider: Collider) -> Sdf.PrimSpec:
    shape, scale = collider.shape, (1.0, 1.0, 1.0)
    match shape:
        case Box():
            prim, scale = define_child(body, name, "Cube", _SCHEMAS), shape.size
            set_attribute(prim, "size", Types.Double, 1.0)
        case Sphere():
            prim = define_child(body, name, "Sphere", _SCHEMAS)
            set_attribute(prim, "radius", Types.Double, float(shape.radius))
        case Cylinder() | Capsule():
            prim = define_child(body, name, "Cylinder" if isinstance(shape, Cylinder) else "Capsule", _SCHEMAS)
            set_attribute(prim, "axis", Types.Token, "Z", uniform=True)
            set_attribute(prim, "radius", Types.Double, float(shape.radius))
            set_attribute(prim, "height", Types.Double, float(shape.length))
        case Hull():
            scale = _hull_scale(shape)
            prim = _mesh(body, name, shape.vertices / scale, shape.faces, "convexHull")
            if len(shape.vertices) > _DEFAULT_HULL_VERTICES:
                apply_schemas(prim, "PhysxConvexHullCollisionAPI")
                set_attribute(prim, "physxConvexHullCollision:hullVertexLimit", Types.Int, _MOST_HULL_VERTICES)
        case Mesh():
            prim = _mesh(body, name, *_solid_from_outside(shape), "none")
    put_transform(prim, collider.pose, scale)
    return prim


def _hull_scale(hull: Hull) -> tuple[float, float, float]:
    """A slender hull is written stout, with a scale. PhysX cannot cook one as it is, and leaves it out in silence."""
    x, y, z = np.ptp(hull.vertices, axis=0).tolist()
    return (x, y, z) if 0.0 < min(x, y, z) * _SLENDER < max(x, y, z) else (1.0, 1.0, 1.0)


def _lowered_hull(collider: Collider, world_from_body: Pose) -> Collider:
    """The core of a belt, whose top is back in place once it has its skin. PhysX rounds a hull's skin, not a box's."""
    vertices, faces = triangulate(collider.shape)
    # The slab's own axis that is nearest to up, since a belt may climb.
    heights = rotation_matrix(compose(world_from_body, collider.pose))[2]
    axis = int(np.abs(heights).argmax())
    return replace(collider, shape=Hull(vertices - np.eye(3)[axis] * np.sign(heights[axis]) * _BELT_NOSE, faces))


def _mesh(body: Sdf.PrimSpec, name: str, vertices: Floats, faces: Ints, approximation: str) -> Sdf.PrimSpec:
    prim = define_child(body, name, "Mesh", (*_SCHEMAS, "PhysicsMeshCollisionAPI"))
    set_mesh(prim, vertices, faces)
    set_attribute(prim, "physics:approximation", Types.Token, approximation, uniform=True)
    return prim


def _solid_from_outside(mesh: Mesh) -> tuple[Floats, Ints]:
    """PhysX lets things through the back of a triangle, so all but a closed, outward mesh gets both windings."""
    vertices, faces = mesh.vertices, mesh.faces.astype(np.int64)
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    closed = np.array_equal(np.sort(starts * len(vertices) + ends), np.sort(ends * len(vertices) + starts))
    if closed and np.linalg.det(vertices[faces] - vertices.mean(axis=0)).sum() > 0.0:
        return vertices, faces
    return np.vstack([vertices, vertices]), np.vstack([faces, faces[:, ::-1] + len(vertices)])
