"""The poses of each tick of a glide. They are worked out only if they are asked for, from a row for each frame."""

import numpy as np

from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import Septuple, composed, load, store
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.recording.tracks import LOG_COLUMNS, log_row
from botrail_usd.sequencer.devices.axis_motion import MOVE_COLUMNS, place_on_line, position_at
from botrail_usd.sequencer.skipping.glide_kernels import CARRIED, SLIDES, STANDS, NamedDrives, PackedDrives

# A row starts with the move of the frame's axis, if it has one. _WAY is that axis's line, or the step of its belt.
# _ABOVE is the row of the frame that it rides, if that moves too; otherwise _PARENT has that frame's pose.
_FRAME, _KIND, _IS_LOGGED, _ABOVE, _WAY = range(MOVE_COLUMNS, MOVE_COLUMNS + 5)
_LOCAL = _WAY + 6
_PARENT = _LOCAL + 7
GLIDE_COLUMNS = _PARENT + 7
_RIDES_NOTHING, _RIDES_WHAT_STANDS = -1, -2


@inner_kernel
def _describe(drives: NamedDrives, kinds: Ints, logged: Bools, frame: int, rows: Floats, count: int) -> None:
    row = rows[count]
    row[_FRAME] = frame
    row[_KIND] = kinds[frame]
    row[_IS_LOGGED] = logged[frame]
    above = drives.parent[frame]
    row[_ABOVE] = _RIDES_NOTHING if above == WORLD else _RIDES_WHAT_STANDS
    for earlier in range(count if above != WORLD else 0):
        if rows[earlier, _FRAME] == above:
            row[_ABOVE] = earlier
    for k in range(7):
        row[_LOCAL + k] = drives.local[frame, k]
        row[_PARENT + k] = drives.world[above, k]
    if kinds[frame] == CARRIED:
        belt = drives.belt_of[frame]
        for k in range(3):
            row[_WAY + k] = drives.directions[belt, k] * drives.steps[belt]
    for axis in range(len(drives.sliders) if kinds[frame] == SLIDES else 0):
        if drives.sliders[axis] == frame:
            for k in range(MOVE_COLUMNS):
                row[k] = drives.moves[axis, k]
            for k in range(6):
                row[_WAY + k] = drives.lines[axis, k]


@kernel
def describe_glide(packed: PackedDrives, kinds: Ints, logged: Bools, rows: Floats) -> None:
    """Fills a row for each frame that is about to glide, with parents first."""
    drives = NamedDrives(*packed)
    count = 0
    for frame in range(len(kinds)):
        if kinds[frame] != STANDS and drives.parent[frame] == WORLD:
            _describe(drives, kinds, logged, frame, rows, count)
            count += 1
    for frame in drives.riders:
        if kinds[frame] != STANDS:
            _describe(drives, kinds, logged, frame, rows, count)
            count += 1


def poses_of_glide(rows: Floats, tick: int, ticks: int, dt: float) -> Floats:
    """The rows of the pose log for the `ticks` after `tick`."""
    page = np.empty((ticks * int(rows[:, _IS_LOGGED].sum()), LOG_COLUMNS))
    _replay(rows.copy(), tick, ticks, dt, np.empty((len(rows), 7)), page)
    return page


@inner_kernel
def _pose_at(rows: Floats, row: int, first: int) -> Septuple:
    return load(rows[:, first:], row)


@kernel
def _replay(rows: Floats, tick: int, ticks: int, dt: float, world: Floats, page: Floats) -> None:
    count = 0
    for now in range(tick + 1, tick + ticks + 1):
        for row in range(len(rows)):
            for k in range(3):
                if rows[row, _KIND] == CARRIED:
                    rows[row, _LOCAL + k] += rows[row, _WAY + k]
                elif rows[row, _KIND] == SLIDES:
                    rows[row, _LOCAL + k] = place_on_line(rows[:, _WAY:], row, k, position_at(rows, row, now, dt))
            pose = _pose_at(rows, row, _LOCAL)
            above = int(rows[row, _ABOVE])
            if above != _RIDES_NOTHING:
                pose = composed(
                    _pose_at(rows, row, _PARENT) if above == _RIDES_WHAT_STANDS else load(world, above), pose
                )
            store(world, row, pose)
            if rows[row, _IS_LOGGED]:
                log_row(page, count, pose, now, int(rows[row, _FRAME]), False)
                count += 1
