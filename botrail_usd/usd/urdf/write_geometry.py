"""A link's visuals and colliders as gprims."""

import math
from functools import lru_cache

import numpy as np
from pxr import Gf, Sdf, Vt

from botrail_usd.geometry.shapes import Box, Capsule, Cylinder, Sphere
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.core.units import pose_matrix
from botrail_usd.usd.reading.mesh_files import MeshPart
from botrail_usd.usd.urdf.model import MeshFile, UrdfGeometry, UrdfLink
from botrail_usd.usd.urdf.resolve import Meshes

_CREASE = math.radians(30)
_GREY = (0.7, 0.7, 0.7)


def write_geometry(owner: Sdf.PrimSpec, link: UrdfLink, meshes: Meshes, *, concave: bool) -> None:
    for index, visual in enumerate(link.visuals):
        if isinstance(visual.shape, MeshFile):
            parts = meshes[visual.shape.filename]
            if not parts:
                _empty_mesh(owner, f"visual_{index}", visual.shape)
            for number, part in enumerate(parts):
                name = f"visual_{index}_{number}" if len(parts) > 1 else f"visual_{index}"
                spec = _mesh(owner, name, visual, visual.shape, *_shaded(part))
                # As in RViz, the mesh's own colour comes before the URDF's.
                specs.set_color(spec, part.color or visual.color or _GREY)
        elif spec := _primitive(owner, f"visual_{index}", visual):
            specs.set_color(spec, visual.color or _GREY)
    for index, collision in enumerate(link.collisions):
        name = f"collision_{index}"
        if isinstance(collision.shape, MeshFile):
            spec = _mesh(owner, name, collision, collision.shape, *_joined(meshes[collision.shape.filename]))
            specs.apply_schemas(spec, "PhysicsMeshCollisionAPI")
            approximation = "convexDecomposition" if concave else "convexHull"
            specs.set_attribute(spec, "physics:approximation", Types.Token, approximation, uniform=True)
        elif not (spec := _primitive(owner, name, collision)):
            continue
        specs.apply_schemas(spec, "PhysicsCollisionAPI")
        specs.make_guide(spec)


def _empty_mesh(owner: Sdf.PrimSpec, name: str, file: MeshFile) -> None:
    """Stands for a file that could not be read, so that a check of the saved cell still finds the gap."""
    spec = specs.define(owner.layer, owner.path.AppendChild(name), "Mesh")
    spec.documentation = f"{file.filename} could not be read."


def _primitive(owner: Sdf.PrimSpec, name: str, geometry: UrdfGeometry) -> Sdf.PrimSpec | None:
    """None for a shape of no size."""
    if not geometry.has_size:
        return None
    matrix = pose_matrix(geometry.link_from_shape)
    match geometry.shape:
        case Box(size):
            kind, sizes, half = "Cube", {"size": 1.0}, (0.5, 0.5, 0.5)
            matrix = Gf.Matrix4d().SetScale(Gf.Vec3d(*size)) * matrix
        case Sphere(radius):
            kind, sizes, half = "Sphere", {"radius": radius}, (radius, radius, radius)
        case Cylinder(radius, length):
            kind, sizes, half = "Cylinder", {"radius": radius, "height": length}, (radius, radius, length / 2)
        case Capsule(radius, length):
            kind, sizes, half = "Capsule", {"radius": radius, "height": length}, (radius, radius, length / 2 + radius)
        case _:
            return None
    spec = specs.define(owner.layer, owner.path.AppendChild(name), kind)
    for attribute, length in sizes.items():
        specs.set_attribute(spec, attribute, Types.Double, length)
    specs.set_extent(spec, -np.array(half), half)
    specs.set_transform(spec, matrix)
    return spec


def _mesh(
    owner: Sdf.PrimSpec,
    name: str,
    geometry: UrdfGeometry,
    file: MeshFile,
    vertices: Floats,
    faces: Ints,
    normals: Floats | None = None,
) -> Sdf.PrimSpec:
    """The scale goes into the points, since not every engine takes a mirrored or stretched collider."""
    spec = specs.define(owner.layer, owner.path.AppendChild(name), "Mesh")
    specs.set_mesh(spec, vertices * file.scale, faces[:, ::-1] if math.prod(file.scale) < 0 else faces)
    specs.set_transform(spec, pose_matrix(geometry.link_from_shape))
    if normals is not None:
        normals = normals / file.scale
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        values = Vt.Vec3fArray.FromNumpy(normals.astype(np.float32))
        specs.set_attribute(spec, "normals", Types.Normal3fArray, values).SetInfo("interpolation", "vertex")
    return spec


def _joined(parts: list[MeshPart]) -> tuple[Floats, Ints]:
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    faces = np.vstack([part.faces + start for part, start in zip(parts, starts, strict=True)])
    used, faces = np.unique(faces.ravel(), return_inverse=True)
    return np.vstack([part.vertices for part in parts])[used], faces.reshape(-1, 3)


@lru_cache(maxsize=256)
def _shaded(part: MeshPart) -> tuple[Floats, Ints, Floats]:
    """Vertices, faces and normals that shade smoothly but for creases, where the vertices are split."""
    import trimesh
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    mesh = trimesh.Trimesh(part.vertices, part.faces)
    corners = np.asarray(mesh.faces).ravel()
    smooth = mesh.face_adjacency_angles < _CREASE
    sides, ends = mesh.face_adjacency[smooth], mesh.face_adjacency_edges[smooth]
    # At each end of a smooth edge, the corners of its two faces share a normal.
    left, right = (
        (3 * side[:, None] + (mesh.faces[side][:, None, :] == ends[:, :, None]).argmax(axis=2)).ravel()
        for side in sides.T
    )
    shared = coo_matrix((np.ones(len(left)), (left, right)), shape=(len(corners), len(corners)))
    count, group = connected_components(shared, directed=False)
    vertices, normals = np.zeros((count, 3)), np.zeros((count, 3))
    vertices[group] = mesh.vertices[corners]
    np.add.at(normals, group, np.repeat(mesh.triangles_cross, 3, axis=0))
    return vertices, group.reshape(-1, 3), normals
