"""Compiled tests of points against zones, and the step of every belt's load.

A zone is a row: its pose, its half sizes, and for an arc its radius, half width and angle.
"""

import math

import numpy as np

from botrail_usd.cell.devices.conveyor import SINKAGE
from botrail_usd.cell.zones import ON_FACE, Arc, Zone
from botrail_usd.geometry.bvh import Aabb, ray_meets_box
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import Septuple, Triple, composed, inverted, load, moved, store, turn_back
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import minus, scaled

NO_BELT = -1
ZONE_COLUMNS = 13
HALF, RADIUS, HALF_WIDTH, _ANGLE = 7, 10, 11, 12
# A solid that stands no higher than this over a belt does not hold a part up, in metres.
FLUSH = 0.005
# The columns in which `carry` hands a unit over to the queues: the row of the origin by which its belt has it, or -1 if
# it is in no queue; and 1 if it has just come from another belt.
ORIGIN, JOINS, QUEUE_COLUMNS = range(3)


def zone_row(zone: Zone, arc: Arc | None = None) -> Floats:
    curve = (arc.radius, arc.width / 2 + ON_FACE, arc.angle) if arc else (0.0, 0.0, 0.0)
    return np.array([*zone.pose, *(side / 2 + ON_FACE for side in zone.size), *curve])


@inner_kernel
def in_zone_axes(zones: Floats, zone: int, poses: Floats, row: int) -> Triple:
    pose = load(zones, zone)
    return turn_back(pose, poses[row, 0] - pose[0], poses[row, 1] - pose[1], poses[row, 2] - pose[2])


@inner_kernel
def _along_arc(angle: float, x: float, y: float) -> float:
    """The angle from the arc's start, negative just before it."""
    middle = abs(angle) / 2
    return (math.atan2(y if angle > 0 else -y, x) - middle + math.pi) % math.tau - math.pi + middle


@inner_kernel
def _origin_inside(zones: Floats, zone: int, origins: Floats, first: int, end: int) -> int:
    """The first of these rows that is in the zone, or -1."""
    for row in range(first, end):
        x, y, z = in_zone_axes(zones, zone, origins, row)
        if abs(z) > zones[zone, HALF + 2]:
            continue
        if zones[zone, RADIUS] == 0.0:
            if abs(x) <= zones[zone, HALF] and abs(y) <= zones[zone, HALF + 1]:
                return row
        elif abs(math.hypot(x, y) - zones[zone, RADIUS]) <= zones[zone, HALF_WIDTH]:
            angle = zones[zone, _ANGLE]
            if -ON_FACE <= _along_arc(angle, x, y) <= abs(angle) + ON_FACE:
                return row
    return -1


@inner_kernel
def _passed_through(zones: Floats, zone: int, origins: Floats, row: int, back: Septuple) -> bool:
    """Whether an origin crossed a box zone on its way. `back` takes it to where it came from."""
    x, y, z = moved(back, (origins[row, 0], origins[row, 1], origins[row, 2]))
    pose = load(zones, zone)
    start = turn_back(pose, x - pose[0], y - pose[1], z - pose[2])
    half = (zones[zone, HALF], zones[zone, HALF + 1], zones[zone, HALF + 2])
    if abs(start[0]) <= half[0] and abs(start[1]) <= half[1] and abs(start[2]) <= half[2]:
        return False
    way = minus(in_zone_axes(zones, zone, origins, row), start)
    return ray_meets_box(Aabb(scaled(half, -1.0), half), start, way, 1.0)


@kernel
def first_inside(
    zones: Floats, pairs: Ints, start: int, starts: Ints, origins: Floats, present: Bools, before: Floats, after: Floats
) -> int:
    """From `start` on, the first (zone, unit) pair whose unit is present with an origin in the zone, or -1.

    An origin also counts if it went through the zone while its unit moved from the pose `before` to the one `after`.
    """
    for index in range(start, len(pairs)):
        unit = pairs[index, 1]
        first = starts[unit]
        end = starts[unit + 1]
        if not present[first]:
            continue
        if _origin_inside(zones, pairs[index, 0], origins, first, end) >= 0:
            return index
        if load(before, unit) == load(after, unit):
            continue
        back = composed(load(before, unit), inverted(load(after, unit)))
        for row in range(first, end):
            if _passed_through(zones, pairs[index, 0], origins, row, back):
                return index
    return -1


@inner_kernel
def _origin_carried(
    zones: Floats, belt: int, origins: Floats, first: int, end: int, drops: Floats, stands_on: Ints, is_body: Bools
) -> int:
    """As `_origin_inside`. A belt that is a body leaves an origin with another's solid between it and the surface."""
    for row in range(first, end):
        if _origin_inside(zones, belt, origins, row, row + 1) < 0:
            continue
        if not is_body[belt] or stands_on[row] == belt:
            return row
        height = in_zone_axes(zones, belt, origins, row)[2] + zones[belt, HALF + 2] - SINKAGE
        if drops[row] >= max(height - FLUSH, 0.0):
            return row
    return -1


@inner_kernel
def _turned(pose: Septuple, angle: float, pivot_x: float, pivot_y: float, dx: float, dy: float) -> Septuple:
    """Turned about an upright line through the pivot, and then shifted."""
    spin = (pivot_x + dx, pivot_y + dy, 0.0, 0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2))
    return composed(spin, (pose[0] - pivot_x, pose[1] - pivot_y, pose[2], pose[3], pose[4], pose[5], pose[6]))


@inner_kernel
def _around_arc(
    zones: Floats, belt: int, step: float, origins: Floats, row: int, pose: Septuple, joins: bool
) -> Septuple:
    """The pose of a load after one step along a curved belt.

    A load turns by exactly the arc's angle, however the ticks divide it. It makes up the turn that it missed in the
    tick in which it came on, and goes straight on past the end.
    """
    radius = zones[belt, RADIUS]
    angle = zones[belt, _ANGLE]
    x, y, _ = in_zone_axes(zones, belt, origins, row)
    along = _along_arc(angle, x, y)
    behind, ahead = (along, abs(angle) - along) if step > 0 else (abs(angle) - along, along)
    sense = math.copysign(1.0, angle * step)
    zone = load(zones, belt)
    own = composed(inverted(zone), pose)
    if joins and behind < 4 * abs(step) / radius:
        own = _turned(own, sense * behind, x, y, 0.0, 0.0)
    turn = abs(step) / radius
    if abs(angle) < math.tau - ON_FACE:
        turn = min(turn, max(ahead, 0.0))
    heading = math.atan2(y, x) + sense * (turn + math.pi / 2)
    straight = abs(step) - turn * radius
    return composed(
        zone, _turned(own, sense * turn, 0.0, 0.0, straight * math.cos(heading), straight * math.sin(heading))
    )


@inner_kernel
def carried_pose(
    zones: Floats, directions: Floats, belt: int, step: float, origins: Floats, row: int, pose: Septuple, joins: bool
) -> Septuple:
    """The pose of a load after one step along a belt, which has it by the origin in this `row`."""
    if zones[belt, RADIUS] != 0.0:
        return _around_arc(zones, belt, step, origins, row, pose, joins)
    x = pose[0] + directions[belt, 0] * step
    y = pose[1] + directions[belt, 1] * step
    z = pose[2] + directions[belt, 2] * step
    return x, y, z, pose[3], pose[4], pose[5], pose[6]


@kernel
def count_inside(
    zones: Floats, units: Ints, starts: Ints, origins: Floats, present: Bools, before: Ints, counts: Ints
) -> bool:
    """Counts each of the `units` in play for the first zone that it is in. Returns whether that differs from before."""
    for zone in range(len(zones)):
        counts[zone] = 0
    for unit in units:
        for zone in range(len(zones) if present[starts[unit]] else 0):
            if _origin_inside(zones, zone, origins, starts[unit], starts[unit + 1]) >= 0:
                counts[zone] += 1
                break
    differs = False
    for zone in range(len(zones)):
        differs |= counts[zone] != before[zone]
    return differs


@kernel
def carry(
    zones: Floats,
    directions: Floats,
    steps: Floats,
    is_body: Bools,
    accumulates: Bools,
    drops: Floats,
    stands_on: Ints,
    free: Bools,
    starts: Ints,
    origins: Floats,
    stamps: Ints,
    seen_version: int,
    belt_of: Ints,
    local: Floats,
    dirty: Bools,
    queued: Ints,
) -> bool:
    """Moves each free unit by its belt's step. A unit that is on no belt is looked at again only once it moves.

    A unit on a belt that accumulates is only noted in `queued`. Returns whether there is any.
    """
    is_any_queued = False
    for unit in range(len(free)):
        queued[unit, ORIGIN] = -1
        before = belt_of[unit]
        if not free[unit]:
            belt_of[unit] = NO_BELT
            continue
        if before == NO_BELT and stamps[unit] <= seen_version:
            continue
        belt = before
        row = -1
        if belt != NO_BELT and steps[belt] != 0.0:
            row = _origin_carried(zones, belt, origins, starts[unit], starts[unit + 1], drops, stands_on, is_body)
        for other in range(len(steps)):
            if row >= 0:
                break
            if steps[other] != 0.0:
                belt = other
                row = _origin_carried(zones, other, origins, starts[unit], starts[unit + 1], drops, stands_on, is_body)
        if row < 0:
            belt_of[unit] = NO_BELT
            continue
        belt_of[unit] = belt
        joins = before not in (NO_BELT, belt)
        if accumulates[belt]:
            queued[unit, ORIGIN] = row
            queued[unit, JOINS] = joins
            is_any_queued = True
        else:
            dirty[unit] = True
            pose = carried_pose(zones, directions, belt, steps[belt], origins, row, load(local, unit), joins)
            store(local, unit, pose)
    return is_any_queued
