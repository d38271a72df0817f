"""What a click in the 3D view means."""

import numpy as np

from botrail_usd.geometry.transforms import Floats, Vector, invert, rotate, transform_points
from botrail_usd.usd.baked.render_meshes import RenderMesh
from botrail_usd.viewer.content.shown_cell import ShownCell
from botrail_usd.viewer.playback.moment import Moment


def picked(shown: ShownCell, moment: Moment, origin: Vector, direction: Vector, *, with_aids: bool) -> list[str]:
    """The paths that clicks along one ray select in turn: a whole body before its piece, and the nearer first.

    An aid counts from its far side, so that a part inside a zone comes before the zone.
    """
    found: list[tuple[float, list[str]]] = []
    hits = (
        (_hits(mesh, moment, origin, direction), mesh) for mesh in shown.every_mesh if mesh.frame not in moment.hidden
    )
    for distance, mesh in sorted(((float(at.min()), mesh) for at, mesh in hits if len(at)), key=lambda hit: hit[0]):
        found.append((distance, _paths_of(shown, mesh)))
        if mesh.opacity >= 1.0:
            break
    behind = found[-1][0] if found else np.inf
    for thing, mesh in shown.aids.items() if with_aids else ():
        at = _hits(mesh, moment, origin, direction)
        if len(at) and at.min() < behind:
            found.append((float(at.max()), [thing.path]))
    return list(dict.fromkeys(path for _, paths in sorted(found) for path in paths if path in shown.things_at))


def _paths_of(shown: ShownCell, mesh: RenderMesh) -> list[str]:
    fold = shown.fold
    tree = shown.cell.tree
    if mesh.frame < len(fold.units):
        piece = tree.index[mesh.name]
        whole = [root for root in fold.units[mesh.frame].roots if piece in tree.subtree(root)]
        return [tree.nodes[node].path for node in (*whole, piece)]
    link = next(thing for thing in shown.sections["Robots"] if thing.kind == "link" and thing.frame == mesh.frame)
    return [shown.cell.robots[link.owner].path, link.path]


def _hits(mesh: RenderMesh, moment: Moment, origin: Vector, direction: Vector) -> Floats:
    """How far along the ray each triangle is that it passes through."""
    to_mesh = invert(moment.pose(mesh.frame))
    ray = rotate(to_mesh, direction)
    points = mesh.vertices - transform_points(to_mesh, origin)
    low = points.min(axis=0)
    high = points.max(axis=0)
    if np.linalg.norm(np.cross(low + high, ray)) > np.linalg.norm(high - low) * np.linalg.norm(ray):
        return np.empty(0)
    corners = points[mesh.faces]
    # The ray passes each edge of a triangle that it hits on the same side.
    sides = np.cross(corners, np.roll(corners, -1, axis=1)) @ ray
    is_hit = ((sides >= 0).all(axis=1) | (sides <= 0).all(axis=1)) & (sides.sum(axis=1) != 0)
    distances: Floats = np.linalg.det(corners[is_hit]) / sides[is_hit].sum(axis=1)
    return distances[distances > 0]
