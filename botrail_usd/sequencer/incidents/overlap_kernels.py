"""Finds every pair of solids that overlapped at any time in the last tick.

Each part that moved looks into the collision world's tree, as far as it moved. A pair that is near is followed back
through the tick, in steps as long as its gap allows.
"""

import math
from typing import NamedTuple

from botrail_usd.geometry.bvh import Aabb, node_box, skip
from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.compiling import inlined_kernel, inner_kernel, kernel
from botrail_usd.geometry.gjk import Piece, farthest
from botrail_usd.geometry.packing import (
    COUNT,
    FIRST,
    LEAVES,
    OWNER,
    RADIUS,
    TREE,
    TRIANGLE,
    WITNESS,
    NamedSolids,
    PackedSolids,
)
from botrail_usd.geometry.pair_kernels import COLLIDING, part_gap
from botrail_usd.geometry.part_kernels import leaf_piece
from botrail_usd.geometry.pose_kernels import Septuple, as_tuple, composed, inverted, load, store, turn_back
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import dot, minus
from botrail_usd.geometry.world_kernels import NamedPlacement, PlacedParts
from botrail_usd.sequencer.world.path_kernels import (
    FRAME_OF_PART,
    LARGEST,
    MOVED,
    NamedPaths,
    PackedPaths,
    relative_pose,
    relative_way,
    turn_between,
)

# In place of an object or a part.
GROUND = -1
# The columns of a remembered gap, after the seven of the one part's pose in the other.
_PAIR, _GAP, _DEPTH, MEMORY_COLUMNS = 7, 8, 9, 10
# A gap is measured this many metres beyond what the tick needs, so that it serves later ticks too.
_LOOK_AHEAD = 0.03
_UNCHANGED = 1e-9
_BISECTIONS = 12


class NamedRules(NamedTuple):
    """What counts as an overlap.

    `depths` (objects,): how deep each object may be in another, in metres. Of two, the greater counts. It is infinite
        for an object that is not watched.
    `present` (objects,): False for the objects that are out of play.
    `pairs` (n, 2): the `pair_key` of each pair with a depth of its own, in ascending order, and that depth.
    `memory` (n, 10): gaps that were measured, by a hash of their pairs. It only saves work, and changes no result.
    """

    depths: Floats
    present: Bools
    pairs: Floats
    memory: Floats


PackedRules = tuple[Floats, Bools, Floats, Floats]


@kernel
def pair_key(a: int, b: int) -> float:
    return (min(a, b) + 1) * 2.0**26 + max(a, b)


@inlined_kernel
def allowed_depth(rules: NamedRules, a: int, b: int) -> float:
    key = pair_key(a, b)
    low = 0
    high = len(rules.pairs)
    while low < high:
        middle = (low + high) // 2
        if rules.pairs[middle, 0] < key:
            low = middle + 1
        else:
            high = middle
    if low < len(rules.pairs) and rules.pairs[low, 0] == key:
        return float(rules.pairs[low, 1])
    return float(rules.depths[a] if b == GROUND else max(rules.depths[a], rules.depths[b]))


@inner_kernel
def _lowest(solids: NamedSolids, part: int, pose: Septuple) -> float:
    """The height of the part's lowest point."""
    down = turn_back(pose, 0.0, 0.0, -1.0)
    piece = leaf_piece(solids.rows, solids.parts, part, solids.parts[part, LEAVES])
    if solids.parts[part, COUNT] == TRIANGLE:
        # A mesh's corners lie in the rows between its first and its first witness.
        first = solids.parts[part, FIRST]
        piece = Piece(first, solids.parts[part, WITNESS] - first, piece.half)
    reach = dot(farthest(solids.rows, piece, down), down)
    return float(pose[2] - reach - solids.rows[solids.parts[part, RADIUS], 0])


@kernel
def lowest_point(packed: PackedSolids, owner: int, pose: Floats) -> float:
    """The height of an object's lowest point, were it at `pose`."""
    solids = NamedSolids(*packed)
    lowest = math.inf
    for part in range(solids.starts[owner], solids.starts[owner + 1]):
        lowest = min(lowest, _lowest(solids, part, composed(as_tuple(pose), load(solids.offsets, part))))
    return lowest


@inner_kernel
def _gap(solids: NamedSolids, a: int, b: int, pose: Septuple, limit: float, depth: float, ground: float) -> float:
    """No more than the gap between two parts, and no more than `limit`; or COLLIDING."""
    if b == GROUND:
        gap = _lowest(solids, a, pose) - ground
        return COLLIDING if gap < -depth else min(max(gap, 0.0), limit)
    return min(part_gap(solids.rows, solids.parts, a, b, pose, limit, depth, 0.0), limit)


@inlined_kernel
def _is_known_clear(solids: NamedSolids, known: Floats, slot: int, a: int, pose: Septuple, way: float) -> bool:
    """Whether the pair has moved too little, since its gap was measured, to have met in this tick."""
    then = load(known, slot)
    box = node_box(solids.rows, solids.parts[a, TREE], 1)
    corner = (max(-box.low[0], box.high[0]), max(-box.low[1], box.high[1]), max(-box.low[2], box.high[2]))
    shift = minus((pose[0], pose[1], pose[2]), (then[0], then[1], then[2]))
    drift = math.sqrt(dot(shift, shift)) + turn_between(then, pose)[0] * math.sqrt(dot(corner, corner))
    return bool(drift + way < known[slot, _GAP] + _UNCHANGED)


@inner_kernel
def _overlap_in_tick(
    solids: NamedSolids, paths: NamedPaths, memory: Floats, a: int, b: int, pose: Septuple, depth: float, ground: float
) -> tuple[float, float]:
    """The shares of the tick at which two parts first and last overlap; negative if they never do.

    `pose` is that of `a` in `b` at the tick's end.
    """
    way = relative_way(paths, a, b)
    slot = (a * 73_856_093 + (b + 1) * 19_349_663) % len(memory)
    key = (a + 1) * 2.0**26 + b
    is_remembered = memory[slot, _PAIR] == key and memory[slot, _DEPTH] == depth
    if is_remembered and _is_known_clear(solids, memory, slot, a, pose, way):
        return -1.0, -1.0
    gap = _gap(solids, a, b, pose, way + _LOOK_AHEAD, depth, ground)
    if gap != COLLIDING:
        store(memory, slot, pose)
        memory[slot, _PAIR] = key
        memory[slot, _GAP] = gap
        memory[slot, _DEPTH] = depth
    last = 1.0
    while gap != COLLIDING:
        # In contact there is no gap to go by, so the step is the depth that counts as resting.
        last -= (gap + CONTACT_DEPTH) / way
        if last <= 0.0:
            return -1.0, -1.0
        gap = _gap(solids, a, b, relative_pose(paths, a, b, last), way * last + CONTACT_DEPTH, depth, ground)
    clear = 0.0
    first = last
    share = 0.0
    for _ in range(_BISECTIONS):
        if _gap(solids, a, b, relative_pose(paths, a, b, share), CONTACT_DEPTH, depth, ground) == COLLIDING:
            first = share
        else:
            clear = share
        if first == 0.0:
            break
        share = (clear + first) / 2
    return first, last


@inlined_kernel
def _may_overlap(a: Aabb, b: Aabb, x: float, y: float, z: float) -> bool:
    """Whether two boxes overlap, if one is grown by these lengths. A negative length asks for that much overlap."""
    if a.low[0] - b.high[0] >= x or b.low[0] - a.high[0] >= x:
        return False
    if a.low[1] - b.high[1] >= y or b.low[1] - a.high[1] >= y:
        return False
    return a.low[2] - b.high[2] < z and b.low[2] - a.high[2] < z


@kernel
def find_overlaps(
    packed: PackedSolids,
    placed: PlacedParts,
    leaves: Ints,
    packed_paths: PackedPaths,
    packed_rules: PackedRules,
    ground: float,
    found: Floats,
) -> int:
    """Fills a row of `found` for each pair of parts: their objects, and the first and the last share of the overlap.

    Returns how many there are, which may be more than `found` holds. `ground` is the plane's height, or -infinity.
    """
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    paths = NamedPaths(*packed_paths)
    rules = NamedRules(*packed_rules)
    tree = placement.tree
    size = len(tree) // 4
    margins = paths.parts
    count = 0
    index = 0
    while paths.slots[index, MOVED] >= 0:
        a = paths.slots[index, MOVED]
        index += 1
        own = solids.parts[a, OWNER]
        largest = margins[a, LARGEST]
        if largest == 0.0 or rules.depths[own] == math.inf or not rules.present[own]:
            continue
        box = node_box(tree, 0, leaves[a])
        # Of two parts, the one that moved further finds the other.
        reach = 2.0 * largest - CONTACT_DEPTH
        # Node zero, which the tree lacks, stands for the ground.
        node = 0 if box.low[2] - margins[a, 2] < ground - CONTACT_DEPTH else 1
        while True:
            b = GROUND
            other = GROUND
            is_near = node == 0
            if node and _may_overlap(node_box(tree, 0, node), box, reach, reach, reach):
                if node < size:
                    node *= 2
                    continue
                b = placement.leaf_parts[node - size]
                other = solids.parts[b, OWNER]
                is_near = _is_for(paths, a, b) and rules.depths[other] < math.inf and rules.present[other]
                is_near = is_near and _may_overlap(
                    node_box(tree, 0, node),
                    box,
                    margins[a, 0] + margins[b, 0] - CONTACT_DEPTH,
                    margins[a, 1] + margins[b, 1] - CONTACT_DEPTH,
                    margins[a, 2] + margins[b, 2] - CONTACT_DEPTH,
                )
            depth = allowed_depth(rules, own, other) if is_near else math.inf
            if depth < math.inf:
                # The same pair in the same order in every tick, whichever of the two moved further.
                p, q = (a, b) if b == GROUND or a < b else (b, a)
                pose = load(placement.part_poses, p)
                if q != GROUND:
                    pose = composed(inverted(load(placement.part_poses, q)), pose)
                first, last = _overlap_in_tick(solids, paths, rules.memory, p, q, pose, depth, ground)
                if last >= 0.0 and count < len(found):
                    found[count, 0] = own
                    found[count, 1] = other
                    found[count, 2] = first
                    found[count, 3] = last
                count += last >= 0.0
            node = skip(node) if node else 1
            if node == 0:
                break
    return count


@inlined_kernel
def _is_for(paths: NamedPaths, a: int, b: int) -> bool:
    """Whether it is for `a` to look at the pair. Parts of one rigid body are no pair."""
    if paths.slots[a, FRAME_OF_PART] == paths.slots[b, FRAME_OF_PART]:
        return False
    own = paths.parts[a, LARGEST]
    other = paths.parts[b, LARGEST]
    return bool(other < own or (other == own and a < b))
