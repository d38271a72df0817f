"""Where things are between two ticks.

Over a tick, each frame moves evenly in the frame above it: a link in the link before it, and a rider in its carrier.
That motion is a screw, so it is exact for a joint, an axis, a table, a curved belt and a vehicle's pivot. A time in the
tick is a share of it, from 0 to 1.
"""

import math
from typing import NamedTuple

from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.bvh import node_box
from botrail_usd.geometry.compiling import inlined_kernel, inner_kernel, kernel
from botrail_usd.geometry.packing import OWNER, TREE, NamedSolids, PackedSolids
from botrail_usd.geometry.pose_kernels import Septuple, Triple, composed, inverted, load, moved
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.geometry.vector_kernels import along, cross, dot, minus, row, scaled, set_row

# The columns of a frame's step: bounds on the angle that it turned and on the way that its origin went.
TURN, SHIFT = 0, 1
# The columns of a part's path, after the three of its margin. SWAY is the angle that all the frames above it turned.
# RADIUS is how far it reaches from CENTRE, which is in the frame that it is fixed to.
LARGEST, SWAY, RADIUS, CENTRE, PART_COLUMNS = 3, 4, 5, 6, 9
# The columns of a frame's wiring. STEPPED lists the frames that moved, up to a `WORLD`.
# ABOVE is the link before a link, and for all else the frame that it rides.
STEPPED, ABOVE, FIRST_SLOT = 0, 1, 2
# The columns of a slot. The parts are listed frame by frame, and MOVED lists those that moved, up to a -1.
PART, FRAME_OF_PART, MOVED = 0, 1, 2
_STILL = 1e-12


class NamedPaths(NamedTuple):
    """How everything moved in the last tick.

    `before` and `after` (frames, 7): the world poses at its start and at its end.
    `wiring` (frames + 1, 3): the columns STEPPED to FIRST_SLOT.
    `steps` (frames, 2): the columns TURN and SHIFT.
    `slots` (parts + 1, 3): the columns PART and MOVED are lists; FRAME_OF_PART is by part.
    `parts` (parts, 9): how far any point of each part was from where it is now, along each world axis; and then the
        columns LARGEST to CENTRE.
    `offsets` (parts, 7): each part's pose in its frame.
    """

    before: Floats
    after: Floats
    wiring: Ints
    steps: Floats
    slots: Ints
    parts: Floats
    offsets: Floats


# `NamedPaths` as a plain tuple, which is quicker to pass from Python to a kernel.
PackedPaths = tuple[Floats, Floats, Ints, Floats, Ints, Floats, Floats]


@kernel
def fit_parts(packed: PackedSolids, object_offsets: Floats, parts: Floats, offsets: Floats) -> None:
    """Fills in what never changes: each part's pose in its frame, and a ball around it."""
    solids = NamedSolids(*packed)
    for part in range(len(parts)):
        pose = composed(load(object_offsets, solids.parts[part, OWNER]), load(solids.offsets, part))
        for k in range(7):
            offsets[part, k] = pose[k]
        box = node_box(solids.rows, solids.parts[part, TREE], 1)
        half = scaled(minus(box.high, box.low), 0.5)
        parts[part, RADIUS] = math.sqrt(dot(half, half))
        parts[part, CENTRE], parts[part, CENTRE + 1], parts[part, CENTRE + 2] = moved(pose, along(box.low, half, 1.0))


@inlined_kernel
def _in_frame_above(poses: Floats, frame: int, above: int) -> Septuple:
    if above == WORLD:
        return load(poses, frame)
    return composed(inverted(load(poses, above)), load(poses, frame))


@inner_kernel
def turn_between(a: Septuple, b: Septuple) -> tuple[float, float]:
    """Bounds on the angle between two poses, and on how much longer a screw's way is than the straight one."""
    sense = math.copysign(1.0, a[3] * b[3] + a[4] * b[4] + a[5] * b[5] + a[6] * b[6])
    square = 0.0
    for k in range(3, 7):
        square += (a[k] - sense * b[k]) ** 2
    if square < _STILL**2:
        return 0.0, 1.0
    stretch = 1.0 + 0.3 * square
    return 2.0 * math.sqrt(square) * stretch, stretch


@inlined_kernel
def centre_of(paths: NamedPaths, poses: Floats, part: int) -> Triple:
    own = (paths.parts[part, CENTRE], paths.parts[part, CENTRE + 1], paths.parts[part, CENTRE + 2])
    return moved(load(poses, paths.slots[part, FRAME_OF_PART]), own)


@inlined_kernel
def _way(paths: NamedPaths, part: int, top: int) -> tuple[float, float]:
    """Bounds on the way that any point of a part went in the frame `top`, and on the angle that it turned there."""
    frame = paths.slots[part, FRAME_OF_PART]
    way = 0.0
    sway = 0.0
    while frame != top:
        turn = paths.steps[frame, TURN]
        if turn > 0.0:
            lever = minus(centre_of(paths, paths.after, part), row(paths.after, frame))
            way += turn * (math.sqrt(dot(lever, lever)) + paths.parts[part, RADIUS] + way)
            sway += turn
        way += paths.steps[frame, SHIFT]
        frame = paths.wiring[frame, ABOVE]
    return way, sway


@kernel
def measure(packed: PackedPaths, stamps: Ints, version: int) -> float:
    """Works out the steps and margins of the frames that moved after `version`. Returns the largest margin."""
    paths = NamedPaths(*packed)
    slots = paths.slots
    count = 0
    while slots[count, MOVED] >= 0:
        for column in range(SWAY + 1):
            paths.parts[slots[count, MOVED], column] = 0.0
        count += 1
    count = 0
    while paths.wiring[count, STEPPED] != WORLD:
        paths.steps[paths.wiring[count, STEPPED], TURN] = 0.0
        paths.steps[paths.wiring[count, STEPPED], SHIFT] = 0.0
        count += 1
    count = 0
    stepped = 0
    for frame in range(len(stamps)):
        if stamps[frame] <= version:
            continue
        paths.wiring[stepped, STEPPED] = frame
        stepped += 1
        above = paths.wiring[frame, ABOVE]
        start = _in_frame_above(paths.before, frame, above)
        end = _in_frame_above(paths.after, frame, above)
        turn, stretch = turn_between(start, end)
        shift = (end[0] - start[0], end[1] - start[1], end[2] - start[2])
        paths.steps[frame, TURN] = turn
        paths.steps[frame, SHIFT] = math.sqrt(dot(shift, shift)) * stretch
        for slot in range(paths.wiring[frame, FIRST_SLOT], paths.wiring[frame + 1, FIRST_SLOT]):
            slots[count, MOVED] = slots[slot, PART]
            count += 1
    slots[count, MOVED] = -1
    paths.wiring[stepped, STEPPED] = WORLD
    largest = 0.0
    for index in range(count):
        part = slots[index, MOVED]
        way, sway = _way(paths, part, WORLD)
        x, y, z = minus(centre_of(paths, paths.after, part), centre_of(paths, paths.before, part))
        # A turn moves the rim of the part about its centre, and bends the centre's way.
        rim = sway * (paths.parts[part, RADIUS] + way / 2)
        margin = (min(abs(x) + rim, way), min(abs(y) + rim, way), min(abs(z) + rim, way))
        set_row(paths.parts, part, margin)
        paths.parts[part, LARGEST] = max(margin)
        paths.parts[part, SWAY] = sway
        largest = max(largest, max(margin))
    return largest


@inlined_kernel
def _common_frame(paths: NamedPaths, a: int, b: int) -> int:
    """The lowest frame that carries both parts. A `b` of -1 is the world."""
    if b < 0:
        return WORLD
    first = paths.slots[a, FRAME_OF_PART]
    while first != WORLD:
        second = paths.slots[b, FRAME_OF_PART]
        while second not in (WORLD, first):
            second = paths.wiring[second, ABOVE]
        if second == first:
            break
        first = paths.wiring[first, ABOVE]
    return int(first)


@inlined_kernel
def _shift_of(paths: NamedPaths, part: int) -> Triple:
    if part < 0 or paths.parts[part, LARGEST] == 0.0:
        return 0.0, 0.0, 0.0
    return minus(centre_of(paths, paths.after, part), centre_of(paths, paths.before, part))


@inner_kernel
def relative_way(paths: NamedPaths, a: int, b: int) -> float:
    """The most that the gap between two parts can have changed over the tick. A `b` of -1 is the world."""
    if paths.parts[a, SWAY] == 0.0 and (b < 0 or paths.parts[b, SWAY] == 0.0):
        shift = minus(_shift_of(paths, a), _shift_of(paths, b))
        return math.sqrt(dot(shift, shift))
    top = _common_frame(paths, a, b)
    way = _way(paths, a, top)[0]
    return way if b < 0 else way + _way(paths, b, top)[0]


@inner_kernel
def _part_of_screw(step: Septuple, share: float) -> Septuple:
    sense = math.copysign(1.0, step[6])
    shift = (step[0], step[1], step[2])
    axis = (sense * step[3], sense * step[4], sense * step[5])
    sine = math.sqrt(dot(axis, axis))
    if sine < _STILL:
        x, y, z = scaled(shift, share)
        return x, y, z, 0.0, 0.0, 0.0, 1.0
    axis = scaled(axis, 1.0 / sine)
    half = math.atan2(sine, abs(step[6]))
    rise = dot(shift, axis)
    chord = scaled(along(shift, axis, -rise), math.sin(share * half) / sine)
    lag = (share - 1.0) * half
    x, y, z = along(along(scaled(chord, math.cos(lag)), cross(axis, chord), math.sin(lag)), axis, share * rise)
    qx, qy, qz = scaled(axis, math.sin(share * half))
    return x, y, z, qx, qy, qz, math.cos(share * half)


@inner_kernel
def _part_in(paths: NamedPaths, part: int, top: int, share: float) -> Septuple:
    pose = load(paths.offsets, part)
    frame = paths.slots[part, FRAME_OF_PART]
    while frame != top:
        above = paths.wiring[frame, ABOVE]
        local = _in_frame_above(paths.after, frame, above)
        if paths.steps[frame, TURN] or paths.steps[frame, SHIFT]:
            start = _in_frame_above(paths.before, frame, above)
            local = composed(start, _part_of_screw(composed(inverted(start), local), share))
        pose = composed(local, pose)
        frame = above
    return pose


@inner_kernel
def relative_pose(paths: NamedPaths, a: int, b: int, share: float) -> Septuple:
    """The pose of part `a` in part `b`, at a share of the tick. A `b` of -1 is the world."""
    top = _common_frame(paths, a, b)
    pose = _part_in(paths, a, top, share)
    return pose if b < 0 else composed(inverted(_part_in(paths, b, top, share)), pose)
