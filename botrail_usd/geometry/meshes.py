"""Hulls, triangles and bounds of shapes."""

from collections.abc import Iterable

import numpy as np

from botrail_usd.geometry.decomposition import convex_pieces
from botrail_usd.geometry.hulls import convex_hull, solid_of
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Hull, Mesh, Shape, Sphere
from botrail_usd.geometry.transforms import IDENTITY, Floats, Ints, Pose, compose, rotation_matrix

__all__ = ["bounds", "convex_hull", "convex_pieces", "solid_of", "triangulate"]

_SEGMENTS = 32
_BOX_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_BOX_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])


def triangulate(shape: Shape) -> tuple[Floats, Ints]:
    """Vertices and triangles; those of a primitive are closed and wound outwards."""
    match shape:
        case Hull() | Mesh():
            return shape.vertices, shape.faces
        case Box():
            return _BOX_CORNERS * shape.size, np.vstack([_BOX_SIDES[:, :3], _BOX_SIDES[:, [0, 2, 3]]])
        case Cylinder():
            half = shape.length / 2
            return _revolved([(shape.radius, -half), (shape.radius, half)], half)
        case Sphere() | Capsule():
            half = shape.length / 2 if isinstance(shape, Capsule) else 0.0
            angles = np.linspace(0.0, np.pi / 2, _SEGMENTS // 4, endpoint=False)
            upper = [(shape.radius * np.cos(angle), half + shape.radius * np.sin(angle)) for angle in angles]
            lower = [(radius, -z) for radius, z in reversed(upper) if z > 0.0]
            return _revolved(lower + upper, half + shape.radius)


def _revolved(rings: list[tuple[float, float]], pole: float) -> tuple[Floats, Ints]:
    """Rings of (radius, height) from the bottom up, closed by a vertex at each of ±`pole`."""
    angles = np.arange(_SEGMENTS) * (2 * np.pi / _SEGMENTS)
    circles = [np.column_stack([r * np.cos(angles), r * np.sin(angles), np.full(_SEGMENTS, z)]) for r, z in rings]
    bottom = _SEGMENTS * len(rings)
    here = np.arange(bottom).reshape(-1, _SEGMENTS)
    ahead = np.roll(here, -1, axis=1)
    strips = [
        (here[:-1], ahead[:-1], ahead[1:]),
        (here[:-1], ahead[1:], here[1:]),
        (ahead[0], here[0], np.full(_SEGMENTS, bottom)),
        (here[-1], ahead[-1], np.full(_SEGMENTS, bottom + 1)),
    ]
    faces = np.vstack([np.stack(strip, axis=-1).reshape(-1, 3) for strip in strips])
    return np.vstack([*circles, [(0.0, 0.0, -pole), (0.0, 0.0, pole)]]), faces


def bounds(colliders: Iterable[Collider], pose: Pose = IDENTITY) -> tuple[Floats, Floats]:
    """The tight axis-aligned box around colliders whose owner is at `pose`; with none, the owner's position."""
    corners: list[Floats] = []
    for collider in colliders:
        placed = compose(pose, collider.pose)
        corners += (placed[:3] + corner for corner in _turned_bounds(collider.shape, rotation_matrix(placed)))
    points = np.array(corners or [pose[:3]])
    return points.min(axis=0), points.max(axis=0)


def _turned_bounds(shape: Shape, rotation: Floats) -> tuple[Floats, Floats]:
    match shape:
        case Hull() | Mesh():
            points = shape.vertices @ rotation.T
            return points.min(axis=0), points.max(axis=0)
        case Box():
            half = np.abs(rotation) @ shape.size / 2
        case Sphere():
            half = np.full(3, shape.radius)
        case Capsule():
            half = np.abs(rotation[:, 2]) * shape.length / 2 + shape.radius
        case Cylinder():
            half = np.abs(rotation[:, 2]) * shape.length / 2 + shape.radius * np.hypot(rotation[:, 0], rotation[:, 1])
    return -half, half
