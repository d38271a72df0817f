"""Points and rays against one part, in the part's own frame."""

import math

from botrail_usd.geometry.bvh import Aabb, box_gap, node_box, ray_meets_box, skip
from botrail_usd.geometry.compiling import inner_kernel
from botrail_usd.geometry.gjk import BOX, Piece, separation
from botrail_usd.geometry.packing import CLOSED, COUNT, FIRST, LEAVES, RADIUS, TREE, TRIANGLE
from botrail_usd.geometry.pose_kernels import Triple
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.geometry.vector_kernels import along, cross, dot, minus, row

# Things this close, in metres, touch.
TOUCH = 1e-9
# In line with nothing that a person would model, so that a ray along it meets no edge.
_ASKEW = (0.2113248654051871, 0.1370963781254439, 0.9677532114963027)
_POINT = Piece(0, BOX, (0.0, 0.0, 0.0))


@inner_kernel
def leaf_piece(rows: Floats, parts: Ints, part: int, leaf: int) -> Piece:
    x, y, z = row(rows, parts[part, TREE] + 3)
    radius = rows[parts[part, RADIUS], 0]
    count = parts[part, COUNT]
    first = parts[part, FIRST] + (leaf - parts[part, LEAVES]) * count
    return Piece(first, count, (x - radius, y - radius, z - radius))


@inner_kernel
def _cast(rows: Floats, parts: Ints, mesh: int, origin: Triple, direction: Triple, reach: float) -> tuple[float, int]:
    """Where a ray first meets a triangle, and how many more times it leaves the mesh than enters it."""
    first, exits, node = math.inf, 0, 1
    while node:
        if ray_meets_box(node_box(rows, parts[mesh, TREE], node), origin, direction, reach):
            if node < parts[mesh, LEAVES]:
                node *= 2
                continue
            corner = leaf_piece(rows, parts, mesh, node).first
            a = row(rows, corner)
            ab, ac, offset = minus(row(rows, corner + 1), a), minus(row(rows, corner + 2), a), minus(origin, a)
            normal, moment = cross(ab, ac), cross(direction, offset)
            facing = dot(normal, direction)
            if facing * facing > 1e-24 * dot(normal, normal) * dot(direction, direction):
                u, v, at = dot(ac, moment) / facing, -dot(ab, moment) / facing, -dot(offset, normal) / facing
                if u >= -1e-12 and v >= -1e-12 and u + v <= 1.0 + 1e-12 and 0.0 <= at <= reach:
                    first = min(first, at)
                    exits += 1 if facing > 0.0 else -1
        node = skip(node)
    return first, exits


@inner_kernel
def holds_point(rows: Floats, parts: Ints, mesh: int, point: Triple) -> bool:
    if not parts[mesh, CLOSED] or box_gap(node_box(rows, parts[mesh, TREE], 1), Aabb(point, point)) > 0.0:
        return False
    return _cast(rows, parts, mesh, point, _ASKEW, 1e9)[1] != 0


@inner_kernel
def surface_distance(rows: Floats, parts: Ints, mesh: int, point: Triple, limit: float) -> float:
    """From a point to the nearest triangle, or `limit` if that is less."""
    pose, node = (point[0], point[1], point[2], 0.0, 0.0, 0.0, 1.0), 1
    while node:
        if box_gap(node_box(rows, parts[mesh, TREE], node), Aabb(point, point)) < limit:
            if node < parts[mesh, LEAVES]:
                node *= 2
                continue
            limit = min(limit, separation(rows, _POINT, leaf_piece(rows, parts, mesh, node), pose, limit, math.inf)[0])
        node = skip(node)
    return limit


@inner_kernel
def ray_fraction(rows: Floats, parts: Ints, part: int, origin: Triple, direction: Triple, reach: float) -> float:
    """How many times `direction` a ray goes before it meets the part; infinite if that is more than `reach`."""
    if parts[part, COUNT] == TRIANGLE:
        return 0.0 if holds_point(rows, parts, part, origin) else _cast(rows, parts, part, origin, direction, reach)[0]
    piece, radius = leaf_piece(rows, parts, part, parts[part, LEAVES]), rows[parts[part, RADIUS], 0]
    fraction = 0.0
    # Each step goes up to the plane that parts the point from the piece.
    for _ in range(64):
        x, y, z = along(origin, direction, fraction)
        distance, away = separation(rows, _POINT, piece, (x, y, z, 0.0, 0.0, 0.0, 1.0), math.inf, math.inf)
        if distance - radius <= TOUCH:
            break
        closing = -dot(away, direction) / distance
        if distance - radius - TOUCH > closing * (reach - fraction):
            return math.inf
        fraction = min(fraction + (distance - radius) / closing, reach)
    return fraction
