"""Reads sensors over a whole tick, so that nothing passes one unseen."""

import math

from botrail_usd.geometry.bvh import node_box, within
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.packing import COUNT, OWNER, TRIANGLE, NamedSolids, PackedSolids
from botrail_usd.geometry.pair_kernels import COLLIDING, part_gap
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.pose_kernels import composed, inverted, load
from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.geometry.world_kernels import NamedPlacement, PlacedParts
from botrail_usd.sequencer.world.path_kernels import NamedPaths, PackedPaths, relative_pose, relative_way

# A gap between two parts, or a graze, that is shorter than this many metres may go unseen.
_RESOLUTION = 2e-4
# The columns of a sensor's row: its one part, whether it sees between ticks, and how often it switched there and back.
# After those come the nodes of the collision world's tree below which it looks, up to a zero.
PART, IS_CONTINUOUS, EXTRA_EDGES, NODES = range(4)


@inner_kernel
def _gap_at(solids: NamedSolids, paths: NamedPaths, probe: int, part: int, share: float, limit: float) -> float:
    pose = relative_pose(paths, probe, part, share)
    return part_gap(solids.rows, solids.parts, probe, part, pose, limit + TOUCH, 0.0, math.inf)


@inner_kernel
def _edges(
    solids: NamedSolids, paths: NamedPaths, probe: int, near: Ints, count: int, was_on: bool, is_on: bool
) -> int:
    """How often the probe switches over the tick, with the first `count` parts of `near` to look at."""
    edges = 0
    level = was_on
    share = 0.0
    while share < 1.0:
        on_for = 0.0
        off_for = math.inf
        for index in range(count):
            part = near[index]
            way = relative_way(paths, probe, part) + TOUCH
            gap = _gap_at(solids, paths, probe, part, share, way * (1.0 - share))
            if gap != COLLIDING:
                off_for = min(off_for, max(gap, _RESOLUTION) / way)
            elif solids.parts[part, COUNT] != TRIANGLE and _gap_at(solids, paths, probe, part, 1.0, 0.0) == COLLIDING:
                # A convex part that touches now and at the end does so all the while.
                on_for = 1.0
                break
            else:
                on_for = max(on_for, _RESOLUTION / way)
        edges += level != (on_for > 0.0)
        level = on_for > 0.0
        share += on_for if level else off_for
    return edges + (level != is_on)


@kernel
def sense_over_tick(
    packed: PackedSolids,
    placed: PlacedParts,
    packed_paths: PackedPaths,
    sensors: Ints,
    masks: Bools,
    present: Bools,
    margin: float,
    near: Ints,
    levels: Bools,
) -> bool:
    """Sets the `levels` and the EXTRA_EDGES. Returns whether a sensor switched at all. `near` is room to work in."""
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    paths = NamedPaths(*packed_paths)
    tree = placement.tree
    size = len(tree) // 4
    reach = 4.0 * margin + TOUCH
    switched = False
    for index in range(len(sensors)):
        probe = sensors[index, PART]
        box = node_box(tree, 0, sensors[index, NODES])
        count = 0
        column = NODES + 1
        while sensors[index, column]:
            top = sensors[index, column]
            column += 1
            node = top
            while True:
                if within(node_box(tree, 0, node), box, reach):
                    if node < size:
                        node *= 2
                        continue
                    part = placement.leaf_parts[node - size]
                    if masks[index, solids.parts[part, OWNER]] and present[solids.parts[part, OWNER]]:
                        near[count] = part
                        count += 1
                while node & 1 and node != top:
                    node >>= 1
                if node == top:
                    break
                node += 1
        is_on = False
        may_have_switched = False
        for slot in range(count):
            part = near[slot]
            way = relative_way(paths, probe, part)
            pose = composed(inverted(load(placement.part_poses, part)), load(placement.part_poses, probe))
            gap = part_gap(solids.rows, solids.parts, probe, part, pose, way + TOUCH, 0.0, math.inf)
            if gap < math.inf:
                may_have_switched |= way > 0.0
            if gap == COLLIDING:
                is_on = True
                break
        changed = is_on != levels[index]
        extra = 0
        if (may_have_switched or changed) and sensors[index, IS_CONTINUOUS]:
            extra = _edges(solids, paths, probe, near, count, levels[index], is_on) - changed
        sensors[index, EXTRA_EDGES] = extra
        levels[index] = is_on
        switched |= changed or extra > 0
    return switched
