"""Colliders laid out in the flat tables that the collision kernels read. A part is one collider."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.bvh import build_tree, leaf_count
from botrail_usd.geometry.gjk import BOX, CYLINDER
from botrail_usd.geometry.memo import Memo
from botrail_usd.geometry.penetration import SCRATCH_ROWS
from botrail_usd.geometry.shapes import Box, Capsule, Collider, Cylinder, Hull, Mesh, Shape, Sphere
from botrail_usd.geometry.topology import content_hash, is_closed, shell_labels, welded, wound_outwards
from botrail_usd.geometry.transforms import Floats, Ints

# The columns of a part:
# - TREE and LEAVES: where its tree starts in `rows`, and its size. A convex part is a tree of one leaf.
# - FIRST and COUNT: its first point in `rows` and how many each leaf has, or else BOX or CYLINDER for a count.
# - WITNESS and WITNESSES: a point of each of its connected solids, which tells whether that lies inside a mesh.
# - CLOSED: whether it is a mesh with an inside.
# - RADIUS: the row whose first value is how far the part reaches beyond its piece, as a sphere does beyond a point.
TREE, LEAVES, FIRST, COUNT, WITNESS, WITNESSES, CLOSED, RADIUS, OWNER = range(9)
TRIANGLE = 3
# `rows` starts with scratch space: for the penetration test, and then for the stack of a walk down two trees.
STACK = SCRATCH_ROWS
_ZEROS = STACK + 128


class NamedSolids(NamedTuple):
    """The shapes of all objects of a collision world. Lengths are in metres.

    `rows` (n, 3): scratch space, and then the trees and points of each distinct shape.
    `parts` (parts, 9): the columns TREE to OWNER of each part.
    `starts` (objects + 1,): object `i` has the parts from `starts[i]` up to `starts[i + 1]`.
    `offsets` (parts, 7): each part's pose in its object.
    """

    rows: Floats
    parts: Ints
    starts: Ints
    offsets: Floats


# `NamedSolids` as a plain tuple, which is quicker to pass from Python to a kernel.
PackedSolids = tuple[Floats, Ints, Ints, Floats]


@dataclass(frozen=True)
class _Block:
    """The rows of a hull or a mesh."""

    tree: Floats
    points: Floats
    witnesses: Floats
    count: int
    closed: bool = False


_mesh_blocks: Memo[_Block] = Memo(256)


def pack(objects: Sequence[Sequence[Collider]]) -> NamedSolids:
    colliders = [collider for colliders in objects for collider in colliders]
    table = _Table()
    # Like obstacles share one collider, which is quicker to look up than its shape.
    number_of = {collider: table.number(collider.shape) for collider in dict.fromkeys(colliders)}
    numbers = [number_of[collider] for collider in colliders]
    rows, shapes = table.finish()
    counts = np.array([len(colliders) for colliders in objects], dtype=np.int64)
    parts = np.column_stack([shapes[numbers], np.repeat(np.arange(len(objects)), counts)])
    poses = np.array([collider.pose for collider in colliders], dtype=np.float64).reshape(-1, 7)
    starts = np.concatenate([[0], counts.cumsum()])
    return NamedSolids(rows, parts, starts, poses)


class _Table:
    """Gathers the rows of each distinct shape once."""

    def __init__(self) -> None:
        self._numbers: dict[Shape, int] = {}
        self._shapes: list[tuple[int, ...]] = []
        self._chunks = [np.zeros(3 * (_ZEROS + 1))]
        self._loose: list[float] = []
        self._end = _ZEROS + 1

    def number(self, shape: Shape) -> int:
        number = self._numbers.setdefault(shape, len(self._shapes))
        if number == len(self._shapes):
            self._shapes.append(self._add(shape))
        return number

    def finish(self) -> tuple[Floats, Ints]:
        rows = np.concatenate([*self._chunks, self._loose]).reshape(-1, 3)
        return rows, np.array(self._shapes, dtype=np.int64).reshape(-1, OWNER)

    def _add(self, shape: Shape) -> tuple[int, ...]:
        match shape:
            case Box():
                return self._primitive(BOX, shape.size[0] / 2, shape.size[1] / 2, shape.size[2] / 2)
            case Sphere():
                return self._primitive(BOX, shape.radius, shape.radius, shape.radius, shape.radius)
            case Capsule():
                return self._primitive(BOX, shape.radius, shape.radius, shape.length / 2 + shape.radius, shape.radius)
            case Cylinder():
                return self._primitive(CYLINDER, shape.radius, shape.radius, shape.length / 2)
            case Hull():
                points = shape.vertices
                tree = np.tile([points.min(axis=0), points.max(axis=0)], (2, 1))
                return self._block(_Block(tree, points, points.mean(axis=0, keepdims=True), len(points)))
            case Mesh():
                return self._block(_mesh_blocks.get(content_hash(shape.vertices, shape.faces), lambda: _mesh(shape)))

    def _primitive(self, kind: int, x: float, y: float, z: float, radius: float = 0.0) -> tuple[int, ...]:
        self._loose += (radius, 0.0, 0.0, -x, -y, -z, x, y, z)
        start, self._end = self._end, self._end + 3
        return start - 1, 1, 0, kind, _ZEROS, 1, False, start

    def _block(self, block: _Block) -> tuple[int, ...]:
        self._chunks += [np.array(self._loose), block.tree.ravel(), block.points.ravel(), block.witnesses.ravel()]
        self._loose = []
        tree, first = self._end, self._end + len(block.tree)
        witness = first + len(block.points)
        self._end = witness + len(block.witnesses)
        leaves = leaf_count(len(block.points) // block.count)
        return tree, leaves, first, block.count, witness, len(block.witnesses), block.closed, _ZEROS


def _mesh(mesh: Mesh) -> _Block:
    mesh = welded(mesh.vertices, mesh.faces)
    if closed := is_closed(mesh.faces):
        mesh = wound_outwards(mesh)
    triangles = mesh.vertices[mesh.faces]
    tree, order = build_tree(np.stack([triangles.min(axis=1), triangles.max(axis=1)], axis=1))
    witnesses = triangles[np.unique(shell_labels(mesh), return_index=True)[1]].mean(axis=1)
    return _Block(tree, triangles[order].reshape(-1, 3), witnesses, TRIANGLE, closed)
