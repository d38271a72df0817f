"""What a list of triangles says about the surface that it covers."""

import hashlib

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Mesh
from botrail_usd.geometry.transforms import Floats, Ints

# Vertices this close, as a share of the mesh's size, are one vertex.
_WELD_GRID = 1e-7


def content_hash(*arrays: Floats | Ints) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def checked_points(points: Floats) -> Floats:
    points = np.asarray(points, dtype=np.float64).reshape(-1, 3)
    if len(points) == 0 or not np.isfinite(points).all():
        raise BotrailError("a mesh needs at least one vertex, and every coordinate must be finite")
    return points


def welded(vertices: Floats, faces: Ints) -> Mesh:
    """The same surface with repeated vertices merged, and unused ones and collapsed triangles dropped."""
    vertices, faces = checked_points(vertices), np.asarray(faces, dtype=np.int64).reshape(-1, 3)
    if len(faces) == 0 or faces.min() < 0 or faces.max() >= len(vertices):
        raise BotrailError(f"a mesh needs at least one face, and faces may name only its {len(vertices)} vertices")
    is_used = np.zeros(len(vertices), dtype=np.bool_)
    is_used[faces] = True
    vertices = vertices[is_used]
    faces = (is_used.cumsum() - 1)[faces]
    cells = np.rint(vertices / (_WELD_GRID * (np.ptp(vertices, axis=0).max() or 1.0)))
    first, merged = _distinct_rows(cells)
    faces = merged[faces]
    proper = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Mesh(vertices[first], faces[proper] if proper.any() else faces)


def _distinct_rows(rows: Floats) -> tuple[Ints, Ints]:
    """The index and the inverse that `np.unique(rows, axis=0)` gives, in a fifth of its time."""
    order = np.lexsort(rows.T[::-1])
    ordered = rows[order]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    inverse = np.empty(len(rows), dtype=np.int64)
    inverse[order] = is_new.cumsum() - 1
    return order[is_new], inverse


def is_closed(faces: Ints) -> bool:
    """Whether welded triangles leave no rim."""
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    _, counts = np.unique(np.minimum(start, end) << 32 | np.maximum(start, end), return_counts=True)
    return not (counts % 2).any()


def wound_outwards(mesh: Mesh) -> Mesh:
    """A welded, closed mesh with every triangle facing out of the solid."""
    faces = mesh.faces
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    if not np.array_equal(np.sort(start << 32 | end), np.sort(end << 32 | start)):
        import trimesh

        repaired = trimesh.Trimesh(mesh.vertices, faces.copy(), process=False)
        repaired.fix_normals(multibody=True)
        faces = np.array(repaired.faces, dtype=np.int64)
    inside_out = cone_volumes(mesh.vertices - mesh.vertices.mean(axis=0), faces).sum() < 0.0
    return Mesh(mesh.vertices, np.ascontiguousarray(faces[:, ::-1]) if inside_out else faces)


def cone_volumes(vertices: Floats, faces: Ints) -> Floats:
    """The signed volume of the tetrahedron between each triangle and the origin."""
    a, b, c = vertices[faces.T]
    volumes: Floats = (a * np.cross(b, c)).sum(axis=1) / 6.0
    return volumes


def face_normals(vertices: Floats, faces: Ints) -> Floats:
    """Each as long as its triangle's area."""
    a, b, c = vertices[faces.T]
    return np.cross(b - a, c - a) / 2.0


def shell_labels(mesh: Mesh) -> Ints:
    """For each triangle of a welded mesh, the number of the connected surface that it is part of."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    start, end = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
    edges = coo_matrix((np.ones(len(start)), (start, end)), shape=(len(mesh.vertices),) * 2)
    vertex_labels: Ints = connected_components(edges, directed=False)[1]
    return vertex_labels[mesh.faces[:, 0]].astype(np.int64)


def shells(mesh: Mesh) -> list[Mesh]:
    """The connected surfaces of a welded mesh."""
    labels = shell_labels(mesh)
    order = np.argsort(labels, kind="stable")
    found = []
    for faces in np.split(mesh.faces[order], np.flatnonzero(np.diff(labels[order])) + 1):
        used, renumbered = np.unique(faces.ravel(), return_inverse=True)
        found.append(Mesh(mesh.vertices[used], renumbered.reshape(-1, 3)))
    return found
