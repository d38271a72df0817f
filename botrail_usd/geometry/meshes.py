"""Hulls, triangles and bounds of shapes."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from botrail_usd.geometry.decomposition import convex_pieces
from botrail_usd.geometry.hulls import convex_hull, solid_of
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Hull, Mesh, Shape, Sphere
from botrail_usd.geometry.transforms import IDENTITY, Floats, Ints, Pose, Rows, compose, rotation_rows

__all__ = ["bounds", "convex_hull", "convex_pieces", "joint_bounds", "solid_of", "triangulate"]

_SEGMENTS = 32
_POINT = Collider(Sphere(0.0))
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
    return joint_bounds([(collider, pose) for collider in colliders] or [(_POINT, pose)])


def joint_bounds(placed: Iterable[tuple[Collider, Pose]]) -> tuple[Floats, Floats]:
    """The box around colliders, at least one, each with its owner's pose."""
    corners: list[Sequence[float]] = []
    last_shape = None
    last_turn = None
    for collider, pose in placed:
        if collider.pose is not IDENTITY:
            pose = compose(pose, collider.pose)
        x, y, z, *turn = pose.tolist()
        # The boards of a pallet, or the bars of a fence, are alike.
        if collider.shape is not last_shape or turn != last_turn:
            last_shape = collider.shape
            last_turn = turn
            low, high = _turned_bounds(last_shape, rotation_rows(*turn))
        corners.append((x + low[0], y + low[1], z + low[2]))
        corners.append((x + high[0], y + high[1], z + high[2]))
    columns = list(zip(*corners, strict=True))
    return np.array(list(map(min, columns))), np.array(list(map(max, columns)))


def _turned_bounds(shape: Shape, rotation: Rows) -> tuple[Sequence[float], Sequence[float]]:
    """In plain floats, which for a primitive is several times faster than arrays."""
    match shape:
        case Box():
            x, y, z = shape.size
            half = [(abs(a) * x + abs(b) * y + abs(c) * z) / 2 for a, b, c in rotation]
        case Hull() | Mesh():
            points = np.array(rotation) @ shape.vertices.T
            return points.min(axis=1).tolist(), points.max(axis=1).tolist()
        case Sphere():
            half = [shape.radius] * 3
        case Capsule():
            half = [abs(c) * shape.length / 2 + shape.radius for _, _, c in rotation]
        case Cylinder():
            half = [abs(c) * shape.length / 2 + shape.radius * math.hypot(a, b) for a, b, c in rotation]
    return (-half[0], -half[1], -half[2]), half
