"""Queries over the tree of all placed parts."""

import math

from botrail_usd.geometry.bvh import box_gap, moved_box, node_box, ray_meets_box, skip, within
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.packing import OWNER, TREE, PackedSolids
from botrail_usd.geometry.pair_kernels import COLLIDING, part_gap
from botrail_usd.geometry.part_kernels import TOUCH, ray_fraction
from botrail_usd.geometry.pose_kernels import Septuple, Triple, composed, inverted, load, moved, store, turn
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import set_row

# (the tree, the part in each of its leaves, each part's pose in the world)
PlacedParts = tuple[Floats, Ints, Floats]


@inner_kernel
def place(
    solids: PackedSolids, placement: PlacedParts, leaves: Ints, poses: Floats, owner: int, pose: Septuple
) -> None:
    """Moves an object and refits the boxes above its leaves."""
    rows, parts, starts, offsets = solids
    tree, _, part_poses = placement
    store(poses, owner, pose)
    for part in range(starts[owner], starts[owner + 1]):
        world_from_part = composed(pose, load(offsets, part))
        store(part_poses, part, world_from_part)
        node = leaves[part]
        low, high = moved_box(world_from_part, node_box(rows, parts[part, TREE], 1))
        while node and (low, high) != node_box(tree, 0, node):
            set_row(tree, 2 * node, low)
            set_row(tree, 2 * node + 1, high)
            least, most = node_box(tree, 0, node ^ 1)
            low = min(low[0], least[0]), min(low[1], least[1]), min(low[2], least[2])
            high = max(high[0], most[0]), max(high[1], most[1]), max(high[2], most[2])
            node >>= 1


@kernel
def place_all(
    solids: PackedSolids, placement: PlacedParts, leaves: Ints, poses: Floats, objects: Ints, new: Floats
) -> None:
    for index in range(len(objects)):
        place(solids, placement, leaves, poses, objects[index], load(new, index))


@inner_kernel
def root() -> int:
    """The tree's top. Given a literal 1, numba would compile `search` once more for it."""
    return int(1.0)


@inner_kernel
def search(
    solids: PackedSolids,
    placement: PlacedParts,
    top: int,
    mover: int,
    pose: Septuple,
    masks: tuple[Bools, Bools],
    limit: float,
    depth: float,
    rough: float,
    found: Bools,
) -> tuple[float, int]:
    """The least `part_gap` from `mover`, were it at `pose`, to another object that is in both masks, and that object.

    It looks below the node `top`. The first collision ends it, unless `found` has room to mark all that collide.
    """
    rows, parts, starts, offsets = solids
    tree, leaf_parts, part_poses = placement
    size = len(tree) // 4
    best, nearest = math.inf, -1
    for part in range(starts[mover], starts[mover + 1]):
        world_from_part = composed(pose, load(offsets, part))
        box = moved_box(world_from_part, node_box(rows, parts[part, TREE], 1))
        # `turns` is the walk's place in a tree whose nearer child always comes first.
        node, turns = top, 1
        while turns:
            if within(node_box(tree, 0, node), box, limit):
                if node < size:
                    node, turns = 2 * node, 2 * turns
                    if limit > TOUCH and box_gap(node_box(tree, 0, node + 1), box) < box_gap(
                        node_box(tree, 0, node), box
                    ):
                        node += 1
                    continue
                other = leaf_parts[node - size]
                owner = parts[other, OWNER]
                if owner != mover and masks[0][owner] and masks[1][owner]:
                    other_from_part = composed(inverted(load(part_poses, other)), world_from_part)
                    gap = part_gap(rows, parts, part, other, other_from_part, limit, depth, rough)
                    if gap < best:
                        best, nearest, limit = gap, owner, max(gap, TOUCH)
                    if gap == COLLIDING:
                        if len(found) == 0:
                            return best, nearest
                        found[owner] = True
            while turns & 1:
                node, turns = node >> 1, turns >> 1
            if turns:
                node, turns = node ^ 1, turns + 1
    return best, nearest


@kernel
def least_gap(
    solids: PackedSolids,
    placement: PlacedParts,
    poses: Floats,
    movers: Ints,
    mask: Bools,
    limit: float,
    depth: float,
    found: Bools,
) -> tuple[float, int, int]:
    best = (math.inf, -1, -1)
    for mover in movers:
        pose = load(poses, mover)
        gap, other = search(solids, placement, root(), mover, pose, (mask, mask), limit, depth, math.inf, found)
        if gap < best[0]:
            best, limit = (gap, mover, other), max(gap, TOUCH)
            if gap == COLLIDING:
                break
    return best


@kernel
def sense(
    solids: PackedSolids,
    placement: PlacedParts,
    poses: Floats,
    probes: Ints,
    masks: Bools,
    shortlists: Ints,
    enabled: Bools,
    out: Bools,
    none: Bools,
) -> bool:
    """A row of `shortlists` is the probe's node, and then the nodes to search below, up to a zero."""
    tree, changed = placement[0], False
    for index in range(len(probes)):
        probe, box, gap, column = probes[index], node_box(tree, 0, shortlists[index, 0]), math.inf, 1
        while shortlists[index, column] and gap != COLLIDING:
            top, column = shortlists[index, column], column + 1
            if within(node_box(tree, 0, top), box, TOUCH):
                pose, both = load(poses, probe), (masks[index], enabled)
                gap, _ = search(solids, placement, top, probe, pose, both, TOUCH, 0.0, math.inf, none)
        changed |= out[index] != (gap == COLLIDING)
        out[index] = gap == COLLIDING
    return changed


@kernel
def first_hit(
    solids: PackedSolids, placement: PlacedParts, origin: Triple, direction: Triple, mask: Bools
) -> tuple[int, float]:
    rows, parts, _, _ = solids
    tree, leaf_parts, part_poses = placement
    size = len(tree) // 4
    hit, reach, node = -1, 1.0, 1
    while node:
        if ray_meets_box(node_box(tree, 0, node), origin, direction, reach):
            if node < size:
                node *= 2
                continue
            part = leaf_parts[node - size]
            if mask[parts[part, OWNER]]:
                back = inverted(load(part_poses, part))
                heading = turn(back, direction[0], direction[1], direction[2])
                fraction = ray_fraction(rows, parts, part, moved(back, origin), heading, reach)
                if fraction <= reach:
                    hit, reach = parts[part, OWNER], fraction
        node = skip(node)
    return hit, reach
