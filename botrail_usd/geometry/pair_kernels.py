"""The gap between two parts: their distance, infinite if that is over a limit, or COLLIDING."""

import math
from typing import Any

from numba import carray
from numba.types import CPointer, float64, int64

from botrail_usd.geometry.bvh import box_gap, moved_box, node_box
from botrail_usd.geometry.compiling import inner_kernel, shared_kernel
from botrail_usd.geometry.gjk import separation
from botrail_usd.geometry.packing import CLOSED, COUNT, LEAVES, OWNER, RADIUS, STACK, TREE, TRIANGLE, WITNESS, WITNESSES
from botrail_usd.geometry.part_kernels import TOUCH, holds_point, leaf_piece, surface_distance
from botrail_usd.geometry.penetration import deeper_than
from botrail_usd.geometry.pose_kernels import Septuple, Triple, inverted, moved
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.geometry.vector_kernels import along, cross, dot, minus, row, scaled, set_row, unit

COLLIDING = -1.0
# Boxes that are this share of the smaller one's diagonal apart give a rough gap by themselves.
_FAR_APART = 0.2


@inner_kernel
def _centre_and_normal(rows: Floats, corner: int, pose: Septuple) -> tuple[Triple, Triple]:
    a, b, c = moved(pose, row(rows, corner)), moved(pose, row(rows, corner + 1)), moved(pose, row(rows, corner + 2))
    return scaled(along(along(a, b, 1.0), c, 1.0), 1.0 / 3.0), cross(minus(b, a), minus(c, a))


@inner_kernel
def _deep_behind(
    rows: Floats, parts: Ints, meshes: tuple[int, int], corners: tuple[int, int], b_from_a: Septuple, depth: float
) -> bool:
    """Tries a point behind two touching triangles: small or flush ones never overlap deeply, though their solids do."""
    centre_a, normal_a = _centre_and_normal(rows, corners[0], b_from_a)
    centre_b, normal_b = _centre_and_normal(rows, corners[1], (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0))
    point = centre_a if dot(normal_a, normal_a) < dot(normal_b, normal_b) else centre_b
    point = along(point, unit(normal_a), -2.0 * depth * parts[meshes[0], CLOSED])
    point = along(point, unit(normal_b), -2.0 * depth * parts[meshes[1], CLOSED])
    points, total = (moved(inverted(b_from_a), point), point), 0.0
    for k in range(2):
        distance = surface_distance(rows, parts, meshes[k], points[k], 4.0 * depth)
        total += distance if holds_point(rows, parts, meshes[k], points[k]) else -distance
    return total > depth + TOUCH


@inner_kernel
def _swallows(rows: Floats, parts: Ints, mesh: int, part: int, mesh_from_part: Septuple, depth: float) -> bool:
    for witness in range(parts[part, WITNESS], parts[part, WITNESS] + parts[part, WITNESSES]):
        point = moved(mesh_from_part, row(rows, witness))
        if holds_point(rows, parts, mesh, point) and surface_distance(rows, parts, mesh, point, 2.0 * depth) >= depth:
            return True
    return False


@shared_kernel(float64(CPointer(float64), CPointer(int64), int64, int64, *[float64] * 10))
def shared_part_gap(
    rows_start: Any,
    parts_start: Any,
    a: int,
    b: int,
    x: float,
    y: float,
    z: float,
    qx: float,
    qy: float,
    qz: float,
    qw: float,
    limit: float,
    depth: float,
    rough: float,
) -> float:
    """The work of `part_gap`."""
    # No kernel that is called here asks for the length of a table.
    rows = carray(rows_start, (0, 3))
    parts = carray(parts_start, (0, OWNER + 1))
    b_from_a = (x, y, z, qx, qy, qz, qw)
    a_from_b = inverted(b_from_a)
    if parts[b, CLOSED] and _swallows(rows, parts, b, a, b_from_a, depth):
        return COLLIDING
    if parts[a, CLOSED] and _swallows(rows, parts, a, b, a_from_b, depth):
        return COLLIDING
    radius = rows[parts[a, RADIUS], 0] + rows[parts[b, RADIUS], 0]
    meshes = parts[a, COUNT] == TRIANGLE and parts[b, COUNT] == TRIANGLE and parts[a, CLOSED] + parts[b, CLOSED] > 0
    best, top = math.inf, STACK
    rows[top, 0], rows[top, 1] = 1.0, 1.0
    while top >= STACK:
        i, j = int(rows[top, 0]), int(rows[top, 1])
        top -= 1
        box_a, box_b = node_box(rows, parts[a, TREE], i), node_box(rows, parts[b, TREE], j)
        a_in_b = moved_box(b_from_a, box_a)
        apart = box_gap(a_in_b, box_b)
        if apart > limit:
            continue
        b_in_a = moved_box(a_from_b, box_b)
        apart = max(apart, box_gap(b_in_a, box_a))
        if apart > limit:
            continue
        size_a, size_b = minus(box_a.high, box_a.low), minus(box_b.high, box_b.low)
        if apart > rough and (apart - rough) ** 2 > _FAR_APART**2 * min(dot(size_a, size_a), dot(size_b, size_b)):
            best, limit = apart, apart
            continue
        split_a, split_b = i < parts[a, LEAVES], j < parts[b, LEAVES]
        if split_a or split_b:
            split_a = split_a and not (split_b and dot(size_b, size_b) > dot(size_a, size_a))
            tree, near, other = (parts[a, TREE], 2 * i, b_in_a) if split_a else (parts[b, TREE], 2 * j, a_in_b)
            if box_gap(node_box(rows, tree, near + 1), other) < box_gap(node_box(rows, tree, near), other):
                near += 1
            for child in (near ^ 1, near):
                top += 1
                set_row(rows, top, (float(child), float(j), 0.0) if split_a else (float(i), float(child), 0.0))
            continue
        piece_a, piece_b = leaf_piece(rows, parts, a, i), leaf_piece(rows, parts, b, j)
        cores = separation(rows, piece_a, piece_b, b_from_a, limit + radius, rough + radius)[0]
        gap = cores - radius
        if gap <= TOUCH:
            if depth == 0.0 or -gap > depth + TOUCH:
                return COLLIDING
            if cores <= TOUCH and deeper_than(rows, piece_a, piece_b, b_from_a, max(depth - radius, TOUCH)):
                return COLLIDING
            if meshes and _deep_behind(rows, parts, (a, b), (piece_a.first, piece_b.first), b_from_a, depth):
                return COLLIDING
            best, limit = 0.0, TOUCH
        elif gap <= limit:
            best, limit = gap, gap
    return best


_shared_entry = shared_part_gap.entry


@inner_kernel
def part_gap(
    rows: Floats, parts: Ints, a: int, b: int, b_from_a: Septuple, limit: float, depth: float, rough: float
) -> float:
    """COLLIDING if they overlap by more than `depth`, or touch when that is zero. `limit` is TOUCH to FAR.

    A gap over `rough` may come out smaller than it is, though still over that.
    """
    x, y, z, qx, qy, qz, qw = b_from_a
    gap: float = _shared_entry(rows.ctypes, parts.ctypes, a, b, x, y, z, qx, qy, qz, qw, limit, depth, rough)
    return gap
