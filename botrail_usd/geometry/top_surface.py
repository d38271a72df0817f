"""The surface of a body on which things stand."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Floats, Pose, compose, transform_points

# Faces this close in height are one surface, in metres.
_LEVEL = 0.005
# A face is a wall if the upward part of its normal is less than this.
_STEEPEST = 0.5
# A body is round on top, as rollers are, if no plane has this share of its upward faces.
_LEAST_FLAT_SHARE = 0.25
_PLANES_TRIED = 64


class TopSurface(NamedTuple):
    """In world axes.

    Attributes:
        normal: (3,): its upward unit normal.
        height: How far along `normal` it is.
        triangles: (n, 3, 3): its faces.
        share: The part of the body's upward faces that lie in it, or level over it. It is 1 for a round top.
        rise: How far over it the highest of those is, as a belt is over its frame.
    """

    normal: Floats
    height: float
    triangles: Floats
    share: float
    rise: float


def top_surface(placed: Iterable[tuple[Collider, Pose]]) -> TopSurface | None:
    """The plane that has most of the upward faces, or touches the crowns of rollers. None if no face looks upward."""
    parts = []
    for collider, pose in placed:
        vertices, faces = triangulate(collider.shape)
        parts.append(transform_points(compose(pose, collider.pose), vertices)[faces])
    triangles = np.concatenate(parts)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    sizes = np.linalg.norm(normals, axis=1)
    if not (normals[:, 2] > _STEEPEST * sizes).any():
        # A sheet may be wound either way.
        normals = -normals
    upward = normals[:, 2] > _STEEPEST * sizes
    if not upward.any():
        return None
    triangles = triangles[upward]
    areas = normals[upward, 2]
    normals = normals[upward] / sizes[upward, None]

    def in_plane_of(face: int) -> Floats:
        """The area of each face that lies in the plane of this one, and zero for the others."""
        heights = (triangles - triangles[face, 0]) @ normals[face]
        return np.where((np.abs(heights).max(axis=1) <= _LEVEL) & (normals @ normals[face] > 0.999), areas, 0.0)

    # Faces are tried evenly by area, so that a finely cut plane is found as surely as a coarse one.
    tried = np.searchsorted(areas.cumsum(), (np.arange(_PLANES_TRIED) + 0.5) / _PLANES_TRIED * areas.sum())
    best = max(np.unique(tried).tolist(), key=lambda face: (in_plane_of(face).sum().round(9), triangles[face, 0, 2]))
    flat = in_plane_of(best)
    if flat.sum() < _LEAST_FLAT_SHARE * areas.sum():
        crown = float(triangles[:, :, 2].max())
        return TopSurface(np.array([0.0, 0.0, 1.0]), crown, triangles, share=1.0, rise=0.0)
    faces = triangles[flat > 0]
    normal = normals[best]
    height = float((faces @ normal).max())
    centres = triangles.mean(axis=1)
    is_over = (normals @ normal > 0.999) & (centres @ normal > height + _LEVEL)
    is_over &= ((faces.min(axis=(0, 1)) <= centres) & (centres <= faces.max(axis=(0, 1))))[:, :2].all(axis=1)
    share = float((flat.sum() + areas[is_over].sum()) / areas.sum())
    rise = float((centres[is_over] @ normal).max(initial=height)) - height
    return TopSurface(normal, height, faces, share, rise)
