"""Bounding volume hierarchies as complete binary trees of axis-aligned boxes.

Node 1 is the root and node `n` has the children `2n` and `2n + 1`, so a tree needs no pointers and a walk no stack.
Node `n` is the rows `2n` (its low corner) and `2n + 1` (its high one) of a table, counted from the tree's own start.
"""

import math
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.compiling import inner_kernel
from botrail_usd.geometry.pose_kernels import Septuple, Triple, moved, turn
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.geometry.vector_kernels import along, minus, row, scaled

ROOT = 1
# An unused leaf is a box turned inside out, which is farther than FAR from everything.
EMPTY, FAR = 1e30, 1e20


class Aabb(NamedTuple):
    """An axis-aligned box, given by its `low` and `high` corners in metres."""

    low: Triple
    high: Triple


def leaf_count(items: int) -> int:
    return 1 << max(items - 1, 0).bit_length()


def build_tree(boxes: Floats) -> tuple[Floats, Ints]:
    """The table of a tree over `boxes` (n, 2, 3), split at medians, and the box in each of its first n leaves."""
    count, size = len(boxes), leaf_count(len(boxes))
    # Unused leaves are NaN, which sorts last.
    centres = np.full((3, size), np.nan)
    centres[:, :count] = boxes.sum(axis=1).T
    order = np.arange(size)
    for level in range(size.bit_length() - 2):
        groups = centres.reshape(3, 1 << level, -1)
        widest = (np.fmax.reduce(groups, axis=2) - np.fmin.reduce(groups, axis=2)).argmax(axis=0)
        nodes = np.arange(1 << level)
        shuffle = (groups[widest, nodes].argsort(axis=1, kind="stable") + nodes[:, None] * (size >> level)).ravel()
        centres, order = centres.take(shuffle, axis=1), order[shuffle]
    tree = empty_tree(size)
    tree[size : size + count] = boxes[order[:count]]
    while size > 1:
        left, right = tree[size : 2 * size : 2], tree[size + 1 : 2 * size : 2]
        tree[size // 2 : size, 0] = np.minimum(left[:, 0], right[:, 0])
        tree[size // 2 : size, 1] = np.maximum(left[:, 1], right[:, 1])
        size //= 2
    return tree.reshape(-1, 3), order[:count]


def empty_tree(leaves: int) -> Floats:
    tree = np.full((2 * leaves, 2, 3), EMPTY)
    tree[:, 1] = -EMPTY
    return tree


@inner_kernel
def node_box(table: Floats, start: int, node: int) -> Aabb:
    return Aabb(row(table, start + 2 * node), row(table, start + 2 * node + 1))


@inner_kernel
def skip(node: int) -> int:
    """The node that follows the subtree of `node` in a depth-first walk; zero at the end."""
    while node & 1:
        node >>= 1
    return node + 1 if node else 0


@inner_kernel
def moved_box(pose: Septuple, box: Aabb) -> Aabb:
    half = scaled(minus(box.high, box.low), 0.5)
    centre = moved(pose, along(box.low, half, 1.0))
    x, y, z = turn(pose, 1.0, 0.0, 0.0), turn(pose, 0.0, 1.0, 0.0), turn(pose, 0.0, 0.0, 1.0)
    reach = (
        abs(x[0]) * half[0] + abs(y[0]) * half[1] + abs(z[0]) * half[2],
        abs(x[1]) * half[0] + abs(y[1]) * half[1] + abs(z[1]) * half[2],
        abs(x[2]) * half[0] + abs(y[2]) * half[1] + abs(z[2]) * half[2],
    )
    return Aabb(minus(centre, reach), along(centre, reach, 1.0))


@inner_kernel
def box_around(a: Aabb, b: Aabb) -> Aabb:
    low = min(a.low[0], b.low[0]), min(a.low[1], b.low[1]), min(a.low[2], b.low[2])
    high = max(a.high[0], b.high[0]), max(a.high[1], b.high[1]), max(a.high[2], b.high[2])
    return Aabb(low, high)


@inner_kernel
def box_gap(a: Aabb, b: Aabb) -> float:
    x = max(max(a.low[0] - b.high[0], b.low[0] - a.high[0]), 0.0)
    y = max(max(a.low[1] - b.high[1], b.low[1] - a.high[1]), 0.0)
    z = max(max(a.low[2] - b.high[2], b.low[2] - a.high[2]), 0.0)
    return math.sqrt(x * x + y * y + z * z)


@inner_kernel
def within(a: Aabb, b: Aabb, limit: float) -> bool:
    """`box_gap(a, b) <= limit`, which one axis mostly settles."""
    if a.low[0] - b.high[0] > limit or b.low[0] - a.high[0] > limit:
        return False
    if a.low[1] - b.high[1] > limit or b.low[1] - a.high[1] > limit:
        return False
    return box_gap(a, b) <= limit


@inner_kernel
def ray_meets_box(box: Aabb, origin: Triple, direction: Triple, reach: float) -> bool:
    enter = 0.0
    for k in range(3):
        low, high = box.low[k] - origin[k] - 1e-9, box.high[k] - origin[k] + 1e-9
        if direction[k] > 0.0:
            enter, reach = max(enter, low / direction[k]), min(reach, high / direction[k])
        elif direction[k] < 0.0:
            enter, reach = max(enter, high / direction[k]), min(reach, low / direction[k])
        elif low > 0.0 or high < 0.0:
            return False
    return enter <= reach
