"""Concave meshes cut into convex pieces, which is slow and so done once for each mesh."""

import contextlib
import json

import numpy as np

from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError
from botrail_usd.files import cache_folder
from botrail_usd.geometry.cutting_notice import CuttingNotice
from botrail_usd.geometry.hulls import convex_hull, solid_of
from botrail_usd.geometry.memo import Memo
from botrail_usd.geometry.partition import exact_pieces
from botrail_usd.geometry.shapes import Hull, Mesh
from botrail_usd.geometry.topology import content_hash, is_closed, shells, welded, wound_outwards
from botrail_usd.geometry.transforms import Floats

# Part of the cache key: raise it when a change here gives other pieces.
_METHOD = 2
_COACD = {"threshold": 0.03, "mcts_iterations": 60, "mcts_max_depth": 2, "resolution": 1000, "seed": 0}
# A mesh of more shells than this is a soup of patches, not an assembly of solids.
_MOST_SHELLS = 64

_pieces: Memo[tuple[Hull, ...]] = Memo(1024)
_notice = CuttingNotice()


def convex_pieces(mesh: Mesh) -> tuple[Hull, ...]:
    """Hulls that together fill the mesh and stay within its bounds. The same mesh always gives the same pieces."""
    key = f"{_METHOD}-{content_hash(mesh.vertices, mesh.faces)}"
    return _pieces.get(key, lambda: _stored_or_made(mesh, key))


def _stored_or_made(mesh: Mesh, key: str) -> tuple[Hull, ...]:
    file = cache_folder("convex_pieces") / f"{key}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        if stored := tuple(convex_hull(points) for points in json.loads(file.read_bytes())):
            return stored
    with _notice.cutting(len(mesh.faces)):
        clouds = _decomposed(welded(mesh.vertices, mesh.faces))
    with contextlib.suppress(BotrailError), replacing(file) as draft:
        draft.write_text(json.dumps([points.tolist() for points in clouds]))
    return tuple(convex_hull(points) for points in clouds)


def _decomposed(mesh: Mesh) -> list[Floats]:
    parts = shells(mesh)
    if len(parts) > _MOST_SHELLS or not all(is_closed(part.faces) for part in parts):
        parts = [mesh]
    return [points for part in parts for points in _cut(part)]


def _cut(mesh: Mesh) -> list[Floats]:
    centred = mesh.vertices - mesh.vertices.mean(axis=0)
    flat = np.linalg.matrix_rank(centred, tol=1e-6 * np.linalg.norm(centred)) < 3
    if flat or isinstance(solid_of(mesh.vertices, mesh.faces), Hull):
        return [mesh.vertices]
    if is_closed(mesh.faces):
        mesh = wound_outwards(mesh)
        if exact := exact_pieces(mesh):
            return exact
    import coacd

    coacd.set_log_level("off")
    try:
        pieces = coacd.run_coacd(coacd.Mesh(mesh.vertices, mesh.faces), **_COACD)
    finally:
        # CoACD cannot tell what its level was, so it goes back to its default.
        coacd.set_log_level("info")
    # CoACD mends an open surface by inflating it, which would leave the body hovering.
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    clouds = [np.clip(points, low, high) for points, _ in pieces]
    # Its threads finish in any order.
    return sorted(clouds, key=lambda points: sorted(points.tolist())) or [mesh.vertices]
