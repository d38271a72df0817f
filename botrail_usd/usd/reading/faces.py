"""The triangles of a Mesh or a TetMesh."""

import numpy as np
from pxr import Usd

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.limits import MAX_TRIANGLES
from botrail_usd.usd.core.schema import authored

_TETRAHEDRON_SIDES = np.array([(1, 2, 3), (0, 3, 2), (0, 1, 3), (0, 2, 1)])


def mesh_triangles(prim: Usd.Prim) -> tuple[Floats, Ints]:
    """The points in the prim's own coordinates, and right-handed triangles. Holes are left open."""
    points = _array(prim, "points").astype(np.float64).reshape(-1, 3)
    triangles = _surface(prim, points) if prim.GetTypeName() == "TetMesh" else _polygons(prim, points)
    return points, triangles[:, ::-1].copy() if authored(prim, "orientation") == "leftHanded" else triangles


def _polygons(prim: Usd.Prim, points: Floats) -> Ints:
    counts = _array(prim, "faceVertexCounts").astype(np.int64)
    fans = np.maximum(counts - 2, 0)
    _check_size(prim, int(fans.sum()))
    indices = _array(prim, "faceVertexIndices").astype(np.int64)
    _check_agreement(prim, points, indices, counts.sum() == len(indices) and not (counts < 0).any())
    holes = _array(prim, "holeIndices")
    if not len(holes) and (counts == 3).all():
        return indices.reshape(-1, 3)
    starts, fan_starts = np.cumsum(counts) - counts, np.cumsum(fans) - fans
    face = np.repeat(np.arange(len(counts)), fans)
    second = starts[face] + 1 + np.arange(len(face)) - fan_starts[face]
    triangles = np.stack((indices[starts[face]], indices[second], indices[second + 1]), axis=1)
    if len(face) and counts.max() > 3:
        # A fan covers its face exactly unless one of its triangles faces the other way.
        a, b, c = points[triangles.T]
        areas, normals = np.cross(b - a, c - a), np.zeros((len(counts), 3))
        np.add.at(normals, face, areas)
        folded = (areas * normals[face]).sum(axis=1) < -1e-9 * (normals[face] ** 2).sum(axis=1)
        for each in np.unique(face[folded]):
            corners = indices[starts[each] : starts[each] + counts[each]]
            triangles[fan_starts[each] : fan_starts[each] + fans[each]] = corners[_ears(points[corners], normals[each])]
    return triangles[~np.isin(face, holes)]


def _ears(corners: Floats, normal: Floats) -> Ints:
    """Triangulates a concave polygon by cutting off corners that hold no other corner."""
    axis = int(np.argmax(np.abs(normal)))
    flat = corners[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * corners[:, (axis + 2) % 3]
    left, triangles, at, misses = list(range(len(corners))), [], 0, 0
    while len(left) > 3:
        at %= len(left)
        ear = left[at - 1], left[at], left[(at + 1) % len(left)]
        a, b, c = flat[list(ear)]
        others = flat[left]
        inside = (others != a) & (others != b) & (others != c)
        for start, end in ((a, b), (b, c), (c, a)):
            inside &= ((end - start).conjugate() * (others - start)).imag >= 0
        # A polygon that crosses itself may have no ear at all.
        if (((b - a).conjugate() * (c - a)).imag >= 0 and not inside.any()) or misses > len(left):
            triangles.append(ear)
            del left[at]
            misses = 0
        else:
            at, misses = at + 1, misses + 1
    return np.array([*triangles, left])


def _surface(prim: Usd.Prim, points: Floats) -> Ints:
    """The sides that belong to one tetrahedron only."""
    tetrahedra = _array(prim, "tetVertexIndices").astype(np.int64).reshape(-1, 4)
    _check_size(prim, 4 * len(tetrahedra))
    _check_agreement(prim, points, tetrahedra, True)
    sides = tetrahedra[:, _TETRAHEDRON_SIDES].reshape(-1, 3)
    _, first, uses = np.unique(np.sort(sides, axis=1), axis=0, return_index=True, return_counts=True)
    surface: Ints = sides[first[uses == 1]]
    return surface


def _array(prim: Usd.Prim, name: str) -> Floats:
    found = authored(prim, name)
    return np.asarray([] if found is None else found)


def _check_size(prim: Usd.Prim, triangles: int) -> None:
    if triangles > MAX_TRIANGLES:
        raise BotrailError(
            f"{prim.GetPath()}: the mesh has {triangles:,} triangles, and the limit is {MAX_TRIANGLES:,}; decimate it"
        )


def _check_agreement(prim: Usd.Prim, points: Floats, indices: Ints, counts_agree: bool) -> None:
    in_range = not len(indices) or (indices.min() >= 0 and indices.max() < len(points))
    if not (counts_agree and in_range and np.isfinite(points).all()):
        raise BotrailError(f"{prim.GetPath()}: the mesh's points, face counts and indices do not agree")
