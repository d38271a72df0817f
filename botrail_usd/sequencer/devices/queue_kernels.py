"""Moves the parts on accumulating belts, each as far as it can go in this tick.

A part and what stands on it move together, as a stack. The lowest part of a stack is its base. A way is given as a
share of the belt's step, from 0 to 1.
"""

import math
from typing import NamedTuple

from botrail_usd.cell.devices.conveyor import SINKAGE
from botrail_usd.geometry.bvh import Aabb, box_around, moved_box, node_box, ray_meets_box, skip, within
from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.packing import OWNER, TREE, NamedSolids, PackedSolids
from botrail_usd.geometry.pair_kernels import COLLIDING, part_gap
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.pose_kernels import Septuple, composed, inverted, load, moved, store, turn
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import along, minus
from botrail_usd.geometry.world_kernels import NamedPlacement, PlacedParts, place
from botrail_usd.sequencer.devices.zone_kernels import FLUSH, JOINS, ORIGIN, QUEUE_COLUMNS, carried_pose

# A part is blocked by what it would go into by this many metres, and it stops half as deep.
BLOCKING_DEPTH = 2e-5
NOTHING = -1
# The further columns of a unit's row in `work`. BASE is NOTHING for a unit that is not in a queue now, ON_TOP links the
# members of a stack, and HOLDS_UP is the stack that waits until this one has moved.
BASE, ON_TOP, HOLDS_UP, PROGRESS, WORK_COLUMNS = range(QUEUE_COLUMNS, QUEUE_COLUMNS + 5)
_TO_DO, _BEGUN, _DONE = range(3)
_LEAST_WAY = 1e-6


class NamedQueues(NamedTuple):
    """The belts, and the units on them.

    `zones`, `directions` and `steps`: as for `carry`.
    `belt_of` (units,): the belt that each unit is on.
    `work` (units, 6): the columns ORIGIN to PROGRESS. `carry` has filled in the first two.
    `blockers` (units,): the object that held each unit up in this tick, or NOTHING.
    `starts` (bodies + 1,), `bodies` (objects but the probes,): as in `Solids`.
    `offsets` (objects, 7): each object's pose in its body.
    `collides` and `present` (objects,): an object is in the way if it has both.
    `origins` (objects, 7): the world poses of the objects.
    `local` (frames, 7), `dirty` (frames,): as in `Frames`.
    """

    zones: Floats
    directions: Floats
    steps: Floats
    belt_of: Ints
    work: Ints
    blockers: Ints
    starts: Ints
    bodies: Ints
    offsets: Floats
    collides: Bools
    present: Bools
    origins: Floats
    local: Floats
    dirty: Bools


PackedQueues = tuple[Floats, Floats, Floats, Ints, Ints, Ints, Ints, Ints, Floats, Bools, Bools, Floats, Floats, Bools]


@inner_kernel
def _pose_after(queues: NamedQueues, unit: int, share: float) -> Septuple:
    belt = queues.belt_of[unit]
    step = queues.steps[belt] * share
    origin = queues.work[unit, ORIGIN]
    joins = queues.work[unit, JOINS] == 1
    return carried_pose(
        queues.zones, queues.directions, belt, step, queues.origins, origin, load(queues.local, unit), joins
    )


@inner_kernel
def _part_pose(solids: NamedSolids, queues: NamedQueues, part: int, unit_pose: Septuple) -> Septuple:
    return composed(composed(unit_pose, load(queues.offsets, solids.parts[part, OWNER])), load(solids.offsets, part))


@inner_kernel
def _is_in(
    solids: NamedSolids, placement: NamedPlacement, part: int, pose: Septuple, other: int, depth: float, lift: float
) -> bool:
    """Whether a part at `pose` is this deep in another, and still is if it is lifted off what it stands on."""
    back = inverted(load(placement.part_poses, other))
    for rise in (0.0, lift):
        raised = composed(back, (pose[0], pose[1], pose[2] + rise, pose[3], pose[4], pose[5], pose[6]))
        if part_gap(solids.rows, solids.parts, part, other, raised, TOUCH, depth, math.inf) != COLLIDING:
            return False
    return True


@inner_kernel
def _box_of(solids: NamedSolids, placement: NamedPlacement, leaves: Ints, queues: NamedQueues, unit: int) -> Aabb:
    first = solids.starts[queues.starts[unit]]
    box = node_box(placement.tree, 0, leaves[first])
    for part in range(first + 1, solids.starts[queues.starts[unit + 1]]):
        box = box_around(box, node_box(placement.tree, 0, leaves[part]))
    return box


@inner_kernel
def _look_below(
    solids: NamedSolids, placement: NamedPlacement, leaves: Ints, queues: NamedQueues, unit: int
) -> tuple[int, float]:
    """The unit of a queue that this one stands on or in, if any; and how far it is sunk into what it stands on."""
    box = _box_of(solids, placement, leaves, queues, unit)
    half = (box.high[2] - box.low[2]) / 2
    centre = along(box.low, minus(box.high, box.low), 0.5)
    size = len(placement.tree) // 4
    carrier = NOTHING
    sunk = 0.0
    node = 1
    while node:
        near = node_box(placement.tree, 0, node)
        if within(near, box, FLUSH):
            if node < size:
                node *= 2
                continue
            other = placement.leaf_parts[node - size]
            owner = solids.parts[other, OWNER]
            if queues.collides[owner] and queues.present[owner] and queues.bodies[owner] != unit:
                body = queues.bodies[owner]
                depth = near.high[2] - box.low[2]
                is_queued = body < len(queues.work) and queues.work[body, ORIGIN] != NOTHING
                if is_queued and _box_of(solids, placement, leaves, queues, body).low[2] < box.low[2] - TOUCH:
                    back = inverted(load(placement.part_poses, other))
                    own_box = node_box(solids.rows, solids.parts[other, TREE], 1)
                    if ray_meets_box(own_box, moved(back, centre), turn(back, 0.0, 0.0, -half - FLUSH), 1.0):
                        carrier = body
                if max(sunk, CONTACT_DEPTH) < depth <= min(SINKAGE, half):
                    for part in range(solids.starts[queues.starts[unit]], solids.starts[queues.starts[unit + 1]]):
                        pose = load(placement.part_poses, part)
                        if _is_in(solids, placement, part, pose, other, CONTACT_DEPTH, 0.0):
                            sunk = depth
        node = skip(node)
    return carrier, sunk


@inner_kernel
def _first_in_the_way(
    solids: NamedSolids, placement: NamedPlacement, queues: NamedQueues, base: int, share: float, lift: float
) -> tuple[int, int, float]:
    """A part of the stack, the part that it would go into at this share of the step, and the depth that counts."""
    size = len(placement.tree) // 4
    unit = base
    while unit != NOTHING:
        unit_pose = _pose_after(queues, unit, share)
        for part in range(solids.starts[queues.starts[unit]], solids.starts[queues.starts[unit + 1]]):
            pose = _part_pose(solids, queues, part, unit_pose)
            now = load(placement.part_poses, part)
            box = moved_box(pose, node_box(solids.rows, solids.parts[part, TREE], 1))
            node = int(queues.collides[solids.parts[part, OWNER]])
            while node:
                near = node_box(placement.tree, 0, node)
                if near.high[2] > box.low[2] + lift and within(near, box, TOUCH):
                    if node < size:
                        node *= 2
                        continue
                    other = placement.leaf_parts[node - size]
                    if _is_foreign(queues, solids.parts[other, OWNER], base):
                        # Two things that are modelled a little into each other block only where they go deeper.
                        for depth in (BLOCKING_DEPTH, CONTACT_DEPTH):
                            if not _is_in(solids, placement, part, pose, other, depth, lift):
                                break
                            if not _is_in(solids, placement, part, now, other, depth + BLOCKING_DEPTH, lift):
                                return part, other, depth
                node = skip(node)
        unit = queues.work[unit, ON_TOP]
    return NOTHING, NOTHING, 0.0


@inner_kernel
def _is_foreign(queues: NamedQueues, owner: int, base: int) -> bool:
    """Whether an object is solid, in play, and not of the stack."""
    if not (queues.collides[owner] and queues.present[owner]):
        return False
    body = queues.bodies[owner]
    return bool(body >= len(queues.work) or queues.work[body, BASE] != base)


@inner_kernel
def _share_up_to(
    solids: NamedSolids,
    placement: NamedPlacement,
    queues: NamedQueues,
    part: int,
    other: int,
    depth: float,
    share: float,
    lift: float,
) -> float:
    """How far a part can go before it is `depth` into another, which it is at `share`."""
    unit = queues.bodies[solids.parts[part, OWNER]]
    least = _LEAST_WAY / abs(queues.steps[queues.belt_of[unit]])
    clear = 0.0
    trial = min(least, share)
    while True:
        pose = _part_pose(solids, queues, part, _pose_after(queues, unit, trial))
        if _is_in(solids, placement, part, pose, other, depth, lift):
            share = trial
        else:
            clear = trial
        if share - clear <= least / 4 or clear == 0.0:
            return clear
        trial = (clear + share) / 2


@inner_kernel
def _free_share(
    solids: NamedSolids, placement: NamedPlacement, leaves: Ints, queues: NamedQueues, base: int, lift: float
) -> tuple[float, int]:
    """How far the stack can go, and the object that stops it. That may be of a stack that has yet to move."""
    box = _box_of(solids, placement, leaves, queues, base)
    shortest = max(min(box.high[0] - box.low[0], box.high[1] - box.low[1]), CONTACT_DEPTH)
    # A short part could jump over a thin stop.
    looks = math.ceil(2.0 * abs(queues.steps[queues.belt_of[base]]) / shortest)
    blocker = NOTHING
    share = 0.0
    for look in range(1, looks + 1):
        share = look / looks
        while share > 0.0:
            part, other, depth = _first_in_the_way(solids, placement, queues, base, share, lift)
            if part == NOTHING:
                break
            blocker = solids.parts[other, OWNER]
            if _base_to_do(queues, blocker) != NOTHING:
                return 0.0, blocker
            share = _share_up_to(solids, placement, queues, part, other, depth / 2, share, lift)
        if blocker != NOTHING:
            break
    return share, blocker


@inner_kernel
def _base_to_do(queues: NamedQueues, owner: int) -> int:
    """The base of an object's stack if that has yet to move, and otherwise NOTHING."""
    if owner == NOTHING or queues.bodies[owner] >= len(queues.work):
        return NOTHING
    base = queues.work[queues.bodies[owner], BASE]
    return int(base) if base != NOTHING and queues.work[base, PROGRESS] == _TO_DO else NOTHING


@kernel
def move_up(
    packed: PackedSolids,
    placed: PlacedParts,
    leaves: Ints,
    packed_queues: PackedQueues,
    lifts: Floats,
    stamps: Ints,
    version: int,
) -> None:
    """Moves each stack after those that it follows, so that a row of parts that touch starts as one.

    `lifts` (units,) is room to work in. A lone part that was blocked in the last call, at this `version` of the frames'
    `stamps`, is not looked at again until it or its blocker has moved.
    """
    solids = NamedSolids(*packed)
    placement = NamedPlacement(*placed)
    queues = NamedQueues(*packed_queues)
    work = queues.work
    for unit in range(len(work)):
        blocker = queues.blockers[unit]
        is_alone = work[unit, BASE] == unit and work[unit, ON_TOP] == NOTHING
        work[unit, ON_TOP] = NOTHING
        work[unit, PROGRESS] = _TO_DO
        if work[unit, ORIGIN] == NOTHING:
            queues.blockers[unit] = NOTHING
            work[unit, BASE] = NOTHING
        elif not is_alone or blocker == NOTHING or max(stamps[unit], stamps[queues.bodies[blocker]]) > version:
            queues.blockers[unit] = NOTHING
            carrier, sunk = _look_below(solids, placement, leaves, queues, unit)
            box = _box_of(solids, placement, leaves, queues, unit)
            # Lifted by more than its thickness, a sheet would pass over the next one.
            lifts[unit] = sunk + min(CONTACT_DEPTH, (box.high[2] - box.low[2]) / 2)
            work[unit, BASE] = unit if carrier == NOTHING else carrier
    for unit in range(len(work)):
        base = work[unit, BASE]
        if base not in (NOTHING, unit):
            while work[base, BASE] != base:
                base = work[base, BASE]
            work[unit, BASE] = base
            work[unit, ON_TOP] = work[base, ON_TOP]
            work[base, ON_TOP] = unit
    for first in range(len(work)):
        base = first if work[first, BASE] == first and work[first, PROGRESS] == _TO_DO else NOTHING
        work[first, HOLDS_UP] = NOTHING
        while base != NOTHING:
            work[base, PROGRESS] = _BEGUN
            share = 0.0
            blocker = queues.blockers[base]
            if blocker == NOTHING or queues.dirty[queues.bodies[blocker]]:
                share, blocker = _free_share(solids, placement, leaves, queues, base, lifts[base])
            ahead = _base_to_do(queues, blocker)
            if ahead != NOTHING:
                work[ahead, HOLDS_UP] = base
                base = ahead
                continue
            unit = base
            while unit != NOTHING:
                queues.blockers[unit] = blocker
                if share > 0.0:
                    pose = _pose_after(queues, unit, share)
                    store(queues.local, unit, pose)
                    queues.dirty[unit] = True
                    for owner in range(queues.starts[unit], queues.starts[unit + 1]):
                        place(
                            packed, placed, leaves, queues.origins, owner, composed(pose, load(queues.offsets, owner))
                        )
                unit = work[unit, ON_TOP]
            work[base, PROGRESS] = _DONE
            base = work[base, HOLDS_UP]
