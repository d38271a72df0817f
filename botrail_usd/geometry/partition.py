"""Cuts a solid of flat walls along its own faces. That is exact, where CoACD leaves wedges in a bin's corners."""

import math

import numpy as np

from botrail_usd.geometry.hulls import convex_hull
from botrail_usd.geometry.shapes import Mesh
from botrail_usd.geometry.topology import cone_volumes, face_normals
from botrail_usd.geometry.transforms import Floats

_MOST_FACES, _MOST_PIECES = 2000, 48
# A point this near a plane, as a share of the mesh's size, is on it.
_FLATNESS = 2e-6


def exact_pieces(mesh: Mesh) -> list[Floats] | None:
    """The corners of each piece of a closed mesh that is wound outwards; None if it is too intricate."""
    if len(mesh.faces) > _MOST_FACES:
        return None
    slack = _FLATNESS * np.ptp(mesh.vertices, axis=0).max()
    normals = face_normals(mesh.vertices, mesh.faces)
    areas = np.linalg.norm(normals, axis=1)
    largest_first = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas > slack**2)]
    walls = [(mesh.vertices[mesh.faces[i]], normals[i] / areas[i]) for i in largest_first]
    # A cell is convex, and holds the parts of walls that cross it. One behind a wall and crossed by none is solid.
    cells, pieces = [(mesh.vertices, walls)], []
    while cells:
        corners, walls = cells.pop()
        if not walls:
            pieces.append(corners)
            continue
        point, normal = walls[0][0][0], walls[0][1]
        hull = convex_hull(corners)
        for side in (normal, -normal):
            kept = [(part, facing) for wall, facing in walls[1:] if len(part := _behind(wall, point, side, slack))]
            if kept or side is normal:
                skin = [part for face in hull.vertices[hull.faces] if len(part := _behind(face, point, side, slack))]
                cells += [(np.vstack(skin), kept)] if skin else []
        if len(pieces) + len(cells) > _MOST_PIECES:
            return None
    # A surface that crosses itself has no clear inside.
    return pieces if math.isclose(sum(_volume(piece) for piece in pieces), _volume(mesh), rel_tol=0.01) else None


def _behind(polygon: Floats, point: Floats, normal: Floats, slack: float) -> Floats:
    """The part of a convex polygon behind a plane; none of one that lies in it."""
    heights = (polygon - point) @ normal
    if heights.min() >= -slack:
        return polygon[:0]
    if heights.max() <= slack:
        return polygon
    kept = []
    for i in range(len(polygon)):
        before, here = heights[i - 1], heights[i]
        if min(before, here) < -slack and max(before, here) > slack:
            kept.append(polygon[i - 1] + before / (before - here) * (polygon[i] - polygon[i - 1]))
        if here <= slack:
            kept.append(polygon[i])
    return np.array(kept)


def _volume(solid: Mesh | Floats) -> float:
    shape = solid if isinstance(solid, Mesh) else convex_hull(solid)
    return float(cone_volumes(shape.vertices - shape.vertices[0], shape.faces).sum())
