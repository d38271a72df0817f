"""Finds out whether all that moves glides, and moves it on by many ticks with the arithmetic of single ones."""

import math
from typing import NamedTuple

from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.bvh import Aabb
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import Triple, load, turn, turn_back
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import along, row, scaled, set_row
from botrail_usd.sequencer.devices.axis_motion import is_moving, slide, steady_slide
from botrail_usd.sequencer.devices.queue_kernels import NOTHING
from botrail_usd.sequencer.devices.zone_kernels import HALF, HALF_WIDTH, NO_BELT, RADIUS, in_zone_axes
from botrail_usd.sequencer.skipping.horizon_kernels import boxes_apart_for

_MARGIN = 1e-6


class NamedDrives(NamedTuple):
    """What moves the frames.

    `zones`, `directions`, `steps`, `is_body`, `accumulates`, `belt_of` and `blockers`: as in `BeltMotion`.
    `moves`, `lines` and `sliders`: as in `AxisMotion`.
    `riders`, `parent`, `local` and `world`: as in `Frames`.
    """

    zones: Floats
    directions: Floats
    steps: Floats
    is_body: Bools
    accumulates: Bools
    belt_of: Ints
    blockers: Ints
    moves: Floats
    lines: Floats
    sliders: Ints
    riders: Ints
    parent: Ints
    local: Floats
    world: Floats


PackedDrives = tuple[Floats, Floats, Floats, Bools, Bools, Ints, Ints, Floats, Floats, Ints, Ints, Ints, Floats, Floats]
# What moves a frame in a glide.
STANDS, CARRIED, SLIDES, RIDES = range(4)


@inner_kernel
def _on_one_side_for(zones: Floats, zone: int, origins: Floats, owner: int, shift: Triple) -> tuple[bool, float]:
    """Whether an object's origin is in a zone, and how long that lasts. A curved zone is taken as its box."""
    point = in_zone_axes(zones, zone, origins, owner)
    seen = turn_back(load(zones, zone), shift[0], shift[1], shift[2])
    half = (zones[zone, HALF], zones[zone, HALF + 1], zones[zone, HALF + 2])
    if zones[zone, RADIUS]:
        reach = zones[zone, RADIUS] + zones[zone, HALF_WIDTH]
        half = (reach, reach, half[2])
    outside = boxes_apart_for(Aabb(point, point), Aabb(scaled(half, -1.0), half), seen, _MARGIN)
    if outside > 0.0 or zones[zone, RADIUS]:
        return False, outside
    ticks = math.inf
    for k in range(3):
        if abs(point[k]) > half[k] - _MARGIN / 1000:
            return False, 0.0
        if abs(seen[k]) > 1e-16:
            ticks = min(ticks, (half[k] - _MARGIN - point[k] * math.copysign(1.0, seen[k])) / abs(seen[k]))
    return True, ticks


@inner_kernel
def _find_shifts(
    drives: NamedDrives, stamps: Ints, version: int, tick: int, dt: float, kinds: Ints, shifts: Floats
) -> float:
    """Fills the `kinds` and the `shifts` of the frames, and returns for how many ticks the axes keep their speeds."""
    ticks = math.inf
    for frame in range(len(kinds)):
        kinds[frame] = STANDS
        set_row(shifts, frame, (0.0, 0.0, 0.0))
    for unit in range(len(drives.belt_of)):
        belt = drives.belt_of[unit]
        if belt == NO_BELT or drives.steps[belt] == 0.0 or drives.blockers[unit] != NOTHING:
            continue
        if drives.zones[belt, RADIUS] or drives.is_body[belt]:
            return 0.0
        kinds[unit] = CARRIED
        set_row(shifts, unit, scaled(row(drives.directions, belt), drives.steps[belt]))
    for axis in range(len(drives.sliders)):
        if is_moving(drives.moves, axis, tick + 1):
            frame = drives.sliders[axis]
            steady, shift = steady_slide(drives.moves, drives.lines, axis, tick, dt)
            if frame < 0 or steady < 1.0:
                return 0.0
            ticks = min(ticks, steady)
            if drives.parent[frame] != WORLD:
                shift = turn(load(drives.world, drives.parent[frame]), shift[0], shift[1], shift[2])
            kinds[frame] = SLIDES
            set_row(shifts, frame, shift)
    for rider in drives.riders:
        above = drives.parent[rider]
        if kinds[above] != STANDS:
            kinds[rider] = RIDES if kinds[rider] == STANDS else kinds[rider]
            set_row(shifts, rider, along(row(shifts, rider), row(shifts, above), 1.0))
    for frame in range(len(kinds)):
        if (stamps[frame] > version) != (kinds[frame] != STANDS):
            return 0.0
    return ticks


@kernel
def steady_ticks(
    packed: PackedDrives,
    stamps: Ints,
    version: int,
    tick: int,
    dt: float,
    starts: Ints,
    object_frames: Ints,
    origins: Floats,
    zones: Floats,
    watched_pairs: Ints,
    kinds: Ints,
    shifts: Floats,
    object_shifts: Floats,
    queued: Bools,
    most: int,
) -> int:
    """Up to `most`, the ticks for which just the frames that moved after `version` glide on, and cross no zone's face.

    `watched_pairs` (n, 2) has each row of `zones` with a unit that it waits for. The arguments from `kinds` (frames,)
    to `queued` are filled in.
    """
    drives = NamedDrives(*packed)
    ticks = min(float(most), _find_shifts(drives, stamps, version, tick, dt, kinds, shifts))
    if ticks < 1.0:
        return 0
    for owner in range(len(object_frames)):
        frame = object_frames[owner]
        set_row(object_shifts, owner, (0.0, 0.0, 0.0) if frame == WORLD else row(shifts, frame))
        queued[owner] = frame != WORLD and kinds[frame] == CARRIED and drives.accumulates[drives.belt_of[frame]]
    for unit in range(len(drives.belt_of)):
        blocker = drives.blockers[unit]
        if blocker != NOTHING and kinds[object_frames[blocker]] != STANDS:
            return 0
        if kinds[unit] == CARRIED:
            carried = 0.0
            for owner in range(starts[unit], starts[unit + 1]):
                is_in, lasts = _on_one_side_for(drives.zones, drives.belt_of[unit], origins, owner, row(shifts, unit))
                carried = max(carried, lasts if is_in else 0.0)
            ticks = min(ticks, carried)
    for pair in range(len(watched_pairs)):
        unit = watched_pairs[pair, 1]
        for owner in range(starts[unit], starts[unit + 1] if kinds[unit] != STANDS else 0):
            ticks = min(ticks, _on_one_side_for(zones, watched_pairs[pair, 0], origins, owner, row(shifts, unit))[1])
    return int(max(ticks, 0.0))


@kernel
def glide(packed: PackedDrives, kinds: Ints, tick: int, ticks: int, dt: float, dirty: Bools) -> None:
    """Moves the frames on by `ticks`. A belt's steps are added one by one, since each is rounded."""
    drives = NamedDrives(*packed)
    slide(drives.moves, drives.lines, drives.sliders, tick + ticks, dt, drives.local, dirty)
    for unit in range(len(drives.belt_of)):
        if kinds[unit] == CARRIED:
            belt = drives.belt_of[unit]
            step = scaled(row(drives.directions, belt), drives.steps[belt])
            x, y, z = row(drives.local, unit)
            for _ in range(ticks):
                x += step[0]
                y += step[1]
                z += step[2]
            set_row(drives.local, unit, (x, y, z))
            dirty[unit] = True
