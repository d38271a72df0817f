"""How long things can glide before anything could happen.

To glide is to move by the same shift in every tick, without turning. Each answer is a number of ticks, and may be
too small but never too large.
"""

import math

from botrail_usd.geometry.bvh import Aabb, box_around, moved_box, node_box, skip, within
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.packing import COUNT, OWNER, TREE, TRIANGLE, NamedSolids, PackedSolids
from botrail_usd.geometry.pair_kernels import COLLIDING, part_gap
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.pose_kernels import Triple, composed, inverted, load, turn_back
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import along, dot, minus, row, scaled
from botrail_usd.geometry.world_kernels import NamedPlacement, PlacedParts
from botrail_usd.sequencer.devices.queue_kernels import BLOCKING_DEPTH
from botrail_usd.sequencer.incidents.overlap_kernels import NamedRules, PackedRules, allowed_depth
from botrail_usd.sequencer.world.sensor_kernels import PART

# Far more than the roundings of a long glide add up to, in metres.
_MARGIN = 1e-6
_STILL = (0.0, 0.0, 0.0)


@inner_kernel
def boxes_apart_for(a: Aabb, b: Aabb, shift: Triple, gap: float) -> float:
    """How long two boxes keep this gap along some axis, as `a` glides by `shift`. A negative gap is a depth."""
    ticks = 0.0
    for k in range(3):
        for room, closing in ((b.low[k] - a.high[k] - gap, shift[k]), (a.low[k] - b.high[k] - gap, -shift[k])):
            if room >= 0.0:
                ticks = max(ticks, room / closing if closing > 0.0 else math.inf)
    return ticks


@inner_kernel
def _apart_for(
    solids: NamedSolids, placement: NamedPlacement, leaves: Ints, a: int, b: int, shift: Triple, gap: float, most: float
) -> float:
    """The same for two parts, by their boxes in the world's axes and in the axes of each."""
    ticks = boxes_apart_for(node_box(placement.tree, 0, leaves[a]), node_box(placement.tree, 0, leaves[b]), shift, gap)
    for own, other, sense in ((a, b, 1.0), (b, a, -1.0)):
        if ticks < most:
            frame = load(placement.part_poses, other)
            pose = composed(inverted(frame), load(placement.part_poses, own))
            box = moved_box(pose, node_box(solids.rows, solids.parts[own, TREE], 1))
            seen = turn_back(frame, sense * shift[0], sense * shift[1], sense * shift[2])
            ticks = max(ticks, boxes_apart_for(box, node_box(solids.rows, solids.parts[other, TREE], 1), seen, gap))
    return min(ticks, most)


@inner_kernel
def _touching_for(solids: NamedSolids, placement: NamedPlacement, a: int, b: int, shift: Triple, most: float) -> float:
    """How long two parts that overlap go on doing so. Convex parts that do at two times also do in between."""
    if shift != _STILL and solids.parts[a, COUNT] == TRIANGLE:
        return 0.0
    back = inverted(load(placement.part_poses, b))
    pose = load(placement.part_poses, a)
    low = -1.0
    high = math.floor(most) + 1.0
    trial = 0.0
    while high - low > 1.0:
        x, y, z = along((pose[0], pose[1], pose[2]), shift, trial)
        there = composed(back, (x, y, z, pose[3], pose[4], pose[5], pose[6]))
        if part_gap(solids.rows, solids.parts, a, b, there, TOUCH, _MARGIN, math.inf) == COLLIDING:
            low = trial
        else:
            high = trial
        trial = high - 1.0 if trial == 0.0 else (low + high) // 2
    return max(low, 0.0)


@inner_kernel
def _sensor_steady_for(
    solids: NamedSolids,
    placement: NamedPlacement,
    leaves: Ints,
    shifts: Floats,
    probe: int,
    watched: Bools,
    present: Bools,
    is_on: bool,
    looks_past: bool,
    most: float,
) -> float:
    """If the sensor `looks_past` other things, any of those may hide what is in its view."""
    own = row(shifts, solids.parts[probe, OWNER])
    if is_on and looks_past:
        return 0.0
    on_for = 0.0
    off_for = most
    is_any_moving = False
    for owner in range(len(watched)):
        if not (watched[owner] and present[owner]):
            continue
        shift = minus(row(shifts, owner), own)
        if shift == _STILL and not (is_on or looks_past):
            continue
        for part in range(solids.starts[owner], solids.starts[owner + 1]):
            apart = _apart_for(solids, placement, leaves, part, probe, shift, _MARGIN, most)
            off_for = min(off_for, apart)
            is_any_moving |= shift != _STILL and apart < most
            if is_on and apart == 0.0 and on_for < most:
                on_for = max(on_for, _touching_for(solids, placement, part, probe, shift, most))
    if not is_on:
        return off_for
    return on_for if is_any_moving else most


@inner_kernel
def _pair_clear_for(
    solids: NamedSolids,
    placement: NamedPlacement,
    leaves: Ints,
    rules: NamedRules,
    shifts: Floats,
    queued: Bools,
    a: int,
    b: int,
    most: float,
) -> float:
    own = solids.parts[a, OWNER]
    other = solids.parts[b, OWNER]
    shift = minus(row(shifts, own), row(shifts, other))
    if shift == _STILL or rules.depths[other] == math.inf or not rules.present[other]:
        return most
    gap = _MARGIN - allowed_depth(rules, own, other)
    if queued[own] or queued[other]:
        gap = _MARGIN - BLOCKING_DEPTH
    if queued[own] and queued[other]:
        # In a tick, one of the two is tested against where the other was before.
        gap = math.sqrt(dot(row(shifts, own), row(shifts, own))) + math.sqrt(
            dot(row(shifts, other), row(shifts, other))
        )
    return most if gap == -math.inf else _apart_for(solids, placement, leaves, a, b, shift, gap, most)


@kernel
def clear_ticks(
    packed: PackedSolids,
    placed: PlacedParts,
    leaves: Ints,
    packed_rules: PackedRules,
    shifts: Floats,
    queued: Bools,
    sensors: Ints,
    masks: Bools,
    levels: Bools,
    looks_past: Bools,
    most: int,
) -> int:
    """Up to `most`, the ticks in which no sensor can switch, no overlap can begin, and nothing can block a part.

    `shifts` (objects, 3) has how far each object moves in a tick, and `queued` (objects,) those that a queue moves.
    """
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    rules = NamedRules(*packed_rules)
    ticks = float(most)
    for index in range(len(sensors)):
        probe = sensors[index, PART]
        ticks = _sensor_steady_for(
            solids,
            placement,
            leaves,
            shifts,
            probe,
            masks[index],
            rules.present,
            levels[index],
            looks_past[index],
            ticks,
        )
        if ticks < 1.0:
            return 0
    fastest = 0.0
    for owner in range(len(shifts)):
        fastest = max(fastest, dot(row(shifts, owner), row(shifts, owner)))
    size = len(placement.tree) // 4
    for owner in range(len(shifts)):
        shift = row(shifts, owner)
        if shift == _STILL or rules.depths[owner] == math.inf or not rules.present[owner]:
            continue
        for part in range(solids.starts[owner], solids.starts[owner + 1]):
            box = node_box(placement.tree, 0, leaves[part])
            node = 1
            while node:
                way = scaled(shift, ticks)
                swept = box_around(box, Aabb(along(box.low, way, 1.0), along(box.high, way, 1.0)))
                if within(node_box(placement.tree, 0, node), swept, math.sqrt(fastest) * (ticks + 2.0)):
                    if node < size:
                        node *= 2
                        continue
                    other = placement.leaf_parts[node - size]
                    ticks = _pair_clear_for(solids, placement, leaves, rules, shifts, queued, part, other, ticks)
                    if ticks < 1.0:
                        return 0
                node = skip(node)
    return int(ticks)
