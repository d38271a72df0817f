"""The distance between two convex pieces, by the Gilbert-Johnson-Keerthi method."""

import math
from typing import NamedTuple

from botrail_usd.geometry.compiling import inner_kernel
from botrail_usd.geometry.pose_kernels import Septuple, Triple, moved, turn_back
from botrail_usd.geometry.transforms import Floats
from botrail_usd.geometry.vector_kernels import along, cross, dot, minus, row, scaled

BOX, CYLINDER = 0, -1

_BLOCK = 4
_MAX_STEPS = 100
_TOLERANCE = 1e-11
_ROUGH_SHARE = 0.75


class Piece(NamedTuple):
    """A convex shape: the hull of some rows of a table of points, or a box or cylinder about the origin.

    `first`: the hull's first row.
    `size`: how many rows the hull has, or else BOX or CYLINDER.
    `half`: half the extent of the box or cylinder along each axis, in m.
    """

    first: int
    size: int
    half: Triple


@inner_kernel
def _highest_block(points: Floats, first: int, end: int, direction: Triple) -> int:
    """Where the first block of rows starts that has the farthest point. The last block may overlap the one before.

    This takes half the time of going point by point, where each comparison waits for the last.
    """
    best = first
    reach = -math.inf
    for start in range(first, end, _BLOCK):
        block = max(min(start, end - _BLOCK), 0)
        low = max(dot(row(points, block), direction), dot(row(points, block + 1), direction))
        high = max(dot(row(points, block + 2), direction), dot(row(points, block + 3), direction))
        if max(low, high) > reach:
            best = block
            reach = max(low, high)
    return best


@inner_kernel
def farthest(points: Floats, piece: Piece, direction: Triple) -> Triple:
    half = piece.half
    x, y, z = direction
    if piece.size == BOX:
        return math.copysign(half[0], x), math.copysign(half[1], y), math.copysign(half[2], z)
    if piece.size == CYLINDER:
        across = math.sqrt(x * x + y * y)
        factor = half[0] / across if across > 0.0 else 0.0
        return x * factor, y * factor, math.copysign(half[2], z)
    # An index that cannot be negative needs no test for that.
    first = max(piece.first, 0)
    end = first + piece.size
    if piece.size >= 2 * _BLOCK:
        first = _highest_block(points, first, end, direction)
        end = first + _BLOCK
    best = first
    reach = -math.inf
    for index in range(first, end):
        height = dot(row(points, index), direction)
        if height > reach:
            best = index
            reach = height
    return row(points, best)


@inner_kernel
def support(points: Floats, a: Piece, b: Piece, b_from_a: Septuple, direction: Triple) -> Triple:
    """The point of the Minkowski difference `a - b` that is farthest along `direction`, in the frame of `b`."""
    on_a = farthest(points, a, turn_back(b_from_a, direction[0], direction[1], direction[2]))
    return minus(moved(b_from_a, on_a), farthest(points, b, scaled(direction, -1.0)))


@inner_kernel
def _on_edge(a: Triple, b: Triple) -> Triple:
    """The origin's projection on the edge if it falls between the ends; otherwise `a`."""
    edge = minus(b, a)
    reach, length = -dot(a, edge), dot(edge, edge)
    return along(a, edge, reach / length) if 0.0 < reach <= length else a


@inner_kernel
def _on_face(a: Triple, b: Triple, c: Triple) -> Triple:
    """The origin's projection on the triangle if it falls inside; otherwise `a`."""
    ab, ac, bc = minus(b, a), minus(c, a), minus(c, b)
    normal = cross(ab, ac)
    area = dot(normal, normal)
    if area <= 1e-24 * dot(ab, ab) * dot(ac, ac):
        return a
    if dot(cross(a, ab), normal) < 0.0 or dot(cross(b, bc), normal) < 0.0 or dot(cross(ac, a), normal) < 0.0:
        return a
    return scaled(normal, dot(normal, a) / area)


@inner_kernel
def _encloses_origin(a: Triple, b: Triple, c: Triple, d: Triple) -> bool:
    ab, ac, ad = minus(b, a), minus(c, a), minus(d, a)
    volume = dot(ab, cross(ac, ad))
    if volume * volume <= 1e-26 * dot(ab, ab) * dot(ac, ac) * dot(ad, ad):
        return False
    u, v, w = -dot(a, cross(ac, ad)) / volume, -dot(a, cross(ad, ab)) / volume, -dot(a, cross(ab, ac)) / volume
    return u >= 0.0 and v >= 0.0 and w >= 0.0 and u + v + w <= 1.0


@inner_kernel
def separation(
    points: Floats, a: Piece, b: Piece, b_from_a: Septuple, limit: float, rough: float
) -> tuple[float, Triple]:
    """The distance and the shortest vector from `b` to `a`. Zero if they meet; infinite once seen to pass `limit`.

    What a distance has beyond `rough` may come out a quarter short, which saves most of the steps.
    """
    nearest = support(points, a, b, b_from_a, (1e-9 - b_from_a[0], -b_from_a[1], -b_from_a[2]))
    simplex, size = (nearest, nearest, nearest), 1
    distance = math.sqrt(dot(nearest, nearest))
    for _ in range(_MAX_STEPS):
        if distance <= _TOLERANCE:
            return 0.0, nearest
        new = support(points, a, b, b_from_a, scaled(nearest, -1.0))
        at_least = dot(new, nearest) / distance
        if at_least > limit:
            return math.inf, nearest
        if at_least > rough and at_least - rough > _ROUGH_SHARE * (distance - rough):
            return at_least, nearest
        if distance - at_least <= _TOLERANCE + 1e-9 * distance:
            break
        if size == 3 and _encloses_origin(new, simplex[0], simplex[1], simplex[2]):
            return 0.0, nearest
        # The nearest feature of the grown simplex has the new point in it.
        best, kept, count = new, (new, new, new), 1
        for i in range(size):
            for j in range(i, size):
                point = _on_edge(new, simplex[i]) if i == j else _on_face(new, simplex[i], simplex[j])
                if dot(point, point) < dot(best, best):
                    best, kept, count = point, (new, simplex[i], simplex[j]), 2 if i == j else 3
        closer = math.sqrt(dot(best, best))
        # Rounding can hide one step's gain, so only a clear loss ends the search.
        if closer > distance + _TOLERANCE or best == nearest:
            break
        nearest, simplex, size, distance = best, kept, count, closer
    return distance, nearest
