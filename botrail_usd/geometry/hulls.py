"""Convex hulls, and the test of whether a mesh is one."""

import numpy as np

from botrail_usd.geometry.memo import Memo
from botrail_usd.geometry.shapes import Hull, Mesh
from botrail_usd.geometry.topology import checked_points, cone_volumes, content_hash, face_normals, is_closed, welded
from botrail_usd.geometry.transforms import Floats, Ints

# What a flat set of points is thickened to, in metres.
_HAIR = 1e-5
# Mesh files hold single-precision or rounded coordinates, so a convex mesh only nearly fills its hull.
_CONVEX_TOLERANCE = 1e-4

_hulls: Memo[Hull] = Memo(4096)
_solids: Memo[Hull | Mesh] = Memo(4096)


def convex_hull(points: Floats) -> Hull:
    """Points in a plane, on a line or all in one place give a hull a hair thick."""
    points = checked_points(points)
    return _hulls.get(content_hash(points), lambda: _hull(points))


def solid_of(vertices: Floats, faces: Ints) -> Hull | Mesh:
    """A hull if the triangles are closed and convex, however they are wound; otherwise a welded mesh."""
    vertices, faces = np.asarray(vertices), np.asarray(faces)
    return _solids.get(content_hash(vertices, faces), lambda: _solid(welded(vertices, faces)))


def _hull(points: Floats) -> Hull:
    from scipy.spatial import ConvexHull, QhullError

    centre = points.mean(axis=0)
    for axis in np.linalg.eigh((points - centre).T @ (points - centre))[1].T:
        if np.ptp(points @ axis) < _HAIR / 2:
            points = np.vstack([points - axis * _HAIR / 2, points + axis * _HAIR / 2])
    try:
        hull = ConvexHull(points - centre)
    except QhullError:
        hull = ConvexHull(points - centre, qhull_options="QJ")
    faces = hull.simplices.astype(np.int64)
    inward = (face_normals(points, faces) * hull.equations[:, :3]).sum(axis=1) < 0.0
    faces[inward] = faces[inward, ::-1]
    used, faces = np.unique(faces.ravel(), return_inverse=True)
    return Hull(points[used], faces.reshape(-1, 3))


def _solid(mesh: Mesh) -> Hull | Mesh:
    if not is_closed(mesh.faces):
        return mesh
    hull = convex_hull(mesh.vertices)
    centre = hull.vertices.mean(axis=0)
    same = np.allclose(_measures(mesh, centre), _measures(hull, centre), rtol=_CONVEX_TOLERANCE, atol=0.0)
    return hull if same else mesh


def _measures(shape: Hull | Mesh, centre: Floats) -> tuple[float, float]:
    """Area, and the volume seen from `centre`; neither depends on the winding."""
    area = np.linalg.norm(face_normals(shape.vertices, shape.faces), axis=1).sum()
    return area, np.abs(cone_volumes(shape.vertices - centre, shape.faces)).sum()
