"""Whether two convex pieces overlap by more than a given depth.

They do if their Minkowski difference holds a ball of that radius about the origin. A polytope is grown inside the
difference until it holds the ball, or until one of its normals shows a shorter way out.
"""

import math

from botrail_usd.geometry.compiling import inner_kernel
from botrail_usd.geometry.gjk import Piece, support
from botrail_usd.geometry.pose_kernels import Septuple, Triple
from botrail_usd.geometry.transforms import Floats
from botrail_usd.geometry.vector_kernels import cross, dot, minus, row, scaled, set_row, unit

_MAX_FACES = 256
# A face is four rows of the scratch table, its corners and its normal. Edges, two rows each, come after the faces.
_EDGES = 4 * _MAX_FACES
SCRATCH_ROWS = _EDGES + 6 * _MAX_FACES


@inner_kernel
def _set_face(scratch: Floats, face: int, corners: tuple[Triple, Triple, Triple]) -> None:
    for k in range(3):
        set_row(scratch, 4 * face + k, corners[k])
    set_row(scratch, 4 * face + 3, unit(cross(minus(corners[1], corners[0]), minus(corners[2], corners[0]))))


@inner_kernel
def _grow(scratch: Floats, faces: int, point: Triple) -> int:
    """Replaces the faces that `point` sees by a cone on their rim. Returns the new count; zero if there is no room."""
    kept, end = 0, _EDGES
    for face in range(faces):
        if dot(row(scratch, 4 * face + 3), minus(point, row(scratch, 4 * face))) <= 1e-11:
            for k in range(4):
                set_row(scratch, 4 * kept + k, row(scratch, 4 * face + k))
            kept += 1
            continue
        for k in range(3):
            tail, head = row(scratch, 4 * face + k), row(scratch, 4 * face + (k + 1) % 3)
            edge = _EDGES
            while edge < end and not (row(scratch, edge) == head and row(scratch, edge + 1) == tail):
                edge += 2
            if edge < end:
                end -= 2
                tail, head = row(scratch, end), row(scratch, end + 1)
            else:
                end += 2
            set_row(scratch, edge, tail)
            set_row(scratch, edge + 1, head)
    if kept + (end - _EDGES) // 2 > _MAX_FACES:
        return 0
    for edge in range(_EDGES, end, 2):
        _set_face(scratch, kept, (row(scratch, edge), row(scratch, edge + 1), point))
        kept += 1
    return kept


@inner_kernel
def deeper_than(rows: Floats, a: Piece, b: Piece, b_from_a: Septuple, depth: float) -> bool:
    """`depth` is positive. The first SCRATCH_ROWS of the table of points are overwritten."""
    top = support(rows, a, b, b_from_a, (0.0, 0.0, 1.0))
    bottom = support(rows, a, b, b_from_a, (0.0, 0.0, -1.0))
    if top[2] <= depth or -bottom[2] <= depth:
        return False
    aside = unit(cross(minus(top, bottom), (1.0, 0.0, 0.0)))
    if dot(aside, top) > 0.0:
        aside = scaled(aside, -1.0)
    third = support(rows, a, b, b_from_a, aside)
    if dot(aside, third) <= depth:
        return False
    for face in range(2):
        _set_face(rows, face, (top, bottom, third) if face else (bottom, top, third))
    faces = 2
    for _ in range(_MAX_FACES):
        normal, least = aside, math.inf
        for face in range(faces):
            candidate = row(rows, 4 * face + 3)
            offset = dot(candidate, row(rows, 4 * face))
            if offset < least and dot(candidate, candidate) > 0.0:
                normal, least = candidate, offset
        if least > depth:
            break
        point = support(rows, a, b, b_from_a, normal)
        if dot(normal, point) <= depth + 1e-9:
            return False
        faces = _grow(rows, faces, point)
    return True
