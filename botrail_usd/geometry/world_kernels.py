"""Queries over the tree of all placed parts."""

import math
from typing import NamedTuple

from botrail_usd.geometry.bvh import ROOT, box_around, box_gap, moved_box, node_box, ray_meets_box, skip, within
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.packing import OWNER, TREE, NamedSolids, PackedSolids
from botrail_usd.geometry.pair_kernels import COLLIDING, part_gap
from botrail_usd.geometry.part_kernels import TOUCH, ray_fraction
from botrail_usd.geometry.pose_kernels import Septuple, Triple, composed, inverted, load, moved, store, turn
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import set_row


class NamedPlacement(NamedTuple):
    """Where the parts of a collision world stand.

    `tree` (4 * leaves, 3): the boxes of a `bvh` tree over all parts, in the world, in metres.
    `leaf_parts` (parts,): the part in each leaf that is in use.
    `part_poses` (parts, 7): each part's pose in the world.
    """

    tree: Floats
    leaf_parts: Ints
    part_poses: Floats


# `NamedPlacement` as a plain tuple, which is quicker to pass from Python to a kernel.
PlacedParts = tuple[Floats, Ints, Floats]


@inner_kernel
def place(packed: PackedSolids, placed: PlacedParts, leaves: Ints, poses: Floats, owner: int, pose: Septuple) -> None:
    """Moves the object `owner` and refits the boxes above its leaves. `leaves` has each part's node in the tree."""
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    tree = placement.tree
    store(poses, owner, pose)
    for part in range(solids.starts[owner], solids.starts[owner + 1]):
        world_from_part = composed(pose, load(solids.offsets, part))
        store(placement.part_poses, part, world_from_part)
        node = leaves[part]
        box = moved_box(world_from_part, node_box(solids.rows, solids.parts[part, TREE], 1))
        while node and box != node_box(tree, 0, node):
            set_row(tree, 2 * node, box.low)
            set_row(tree, 2 * node + 1, box.high)
            box = box_around(box, node_box(tree, 0, node ^ 1))
            node >>= 1


@kernel
def place_all(
    packed: PackedSolids, placed: PlacedParts, leaves: Ints, poses: Floats, objects: Ints, new: Floats
) -> None:
    for index in range(len(objects)):
        place(packed, placed, leaves, poses, objects[index], load(new, index))


@inner_kernel
def search(
    solids: NamedSolids,
    placement: NamedPlacement,
    top: int,
    mover: int,
    pose: Septuple,
    mask: Bools,
    enabled: Bools,
    limit: float,
    depth: float,
    rough: float,
    found: Bools,
) -> tuple[float, int]:
    """The least `part_gap` from `mover`, were it at `pose`, to another object, and that object.

    Only objects below the node `top` that are in both `mask` and `enabled` count. The first collision ends the
    search, unless `found` has room to mark all objects that collide.
    """
    tree = placement.tree
    size = len(tree) // 4
    best = math.inf
    nearest = -1
    for part in range(solids.starts[mover], solids.starts[mover + 1]):
        world_from_part = composed(pose, load(solids.offsets, part))
        box = moved_box(world_from_part, node_box(solids.rows, solids.parts[part, TREE], 1))
        node = top
        # The walk's place in a tree whose nearer child always comes first.
        turns = 1
        while turns:
            if within(node_box(tree, 0, node), box, limit):
                if node < size:
                    node *= 2
                    turns *= 2
                    if limit > TOUCH:
                        left_gap = box_gap(node_box(tree, 0, node), box)
                        if box_gap(node_box(tree, 0, node + 1), box) < left_gap:
                            node += 1
                    continue
                other = placement.leaf_parts[node - size]
                owner = solids.parts[other, OWNER]
                if owner != mover and mask[owner] and enabled[owner]:
                    other_from_part = composed(inverted(load(placement.part_poses, other)), world_from_part)
                    gap = part_gap(solids.rows, solids.parts, part, other, other_from_part, limit, depth, rough)
                    if gap < best:
                        best = gap
                        nearest = owner
                        limit = max(gap, TOUCH)
                    if gap == COLLIDING:
                        if len(found) == 0:
                            return best, nearest
                        found[owner] = True
            while turns & 1:
                node >>= 1
                turns >>= 1
            if turns:
                node ^= 1
                turns += 1
    return best, nearest


@kernel
def least_gap(
    packed: PackedSolids,
    placed: PlacedParts,
    poses: Floats,
    movers: Ints,
    mask: Bools,
    limit: float,
    depth: float,
    found: Bools,
) -> tuple[float, int, int]:
    """The least gap from one of the `movers` to an object of the mask, that mover, and that object."""
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    best = math.inf
    best_mover = -1
    best_other = -1
    for mover in movers:
        pose = load(poses, mover)
        gap, other = search(solids, placement, ROOT, mover, pose, mask, mask, limit, depth, math.inf, found)
        if gap < best:
            best = gap
            best_mover = mover
            best_other = other
            limit = max(gap, TOUCH)
            if gap == COLLIDING:
                break
    return best, best_mover, best_other


@kernel
def sense(
    packed: PackedSolids,
    placed: PlacedParts,
    poses: Floats,
    probes: Ints,
    masks: Bools,
    shortlists: Ints,
    enabled: Bools,
    out: Bools,
    none: Bools,
) -> bool:
    """Sets in `out` whether each probe touches an enabled object of its mask, and returns whether `out` changed.

    A row of `shortlists` is the probe's node, and then the nodes to search below, up to a zero. `none` is empty.
    """
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    changed = False
    for index in range(len(probes)):
        probe = probes[index]
        box = node_box(placement.tree, 0, shortlists[index, 0])
        gap = math.inf
        column = 1
        while shortlists[index, column] and gap != COLLIDING:
            top = shortlists[index, column]
            column += 1
            if within(node_box(placement.tree, 0, top), box, TOUCH):
                pose = load(poses, probe)
                gap, _ = search(solids, placement, top, probe, pose, masks[index], enabled, TOUCH, 0.0, math.inf, none)
        changed |= out[index] != (gap == COLLIDING)
        out[index] = gap == COLLIDING
    return changed


@kernel
def first_hit(
    packed: PackedSolids, placed: PlacedParts, origin: Triple, direction: Triple, mask: Bools
) -> tuple[int, float]:
    """The first object of the mask on a ray, or -1, and the share of `direction` that the ray goes to reach it."""
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    size = len(placement.tree) // 4
    hit = -1
    reach = 1.0
    node = 1
    while node:
        if ray_meets_box(node_box(placement.tree, 0, node), origin, direction, reach):
            if node < size:
                node *= 2
                continue
            part = placement.leaf_parts[node - size]
            owner = solids.parts[part, OWNER]
            if mask[owner]:
                back = inverted(load(placement.part_poses, part))
                heading = turn(back, direction[0], direction[1], direction[2])
                fraction = ray_fraction(solids.rows, solids.parts, part, moved(back, origin), heading, reach)
                if fraction <= reach:
                    hit = owner
                    reach = fraction
        node = skip(node)
    return hit, reach
