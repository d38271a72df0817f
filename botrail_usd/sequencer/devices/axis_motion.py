"""Works out the positions of all axes at once, and slides the frames of the linear ones."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.devices.axes import Axis, LinearAxis
from botrail_usd.geometry.compiling import RepeatedCall, inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import Triple
from botrail_usd.geometry.transforms import Bools, Floats, Ints, invert, rotate
from botrail_usd.sequencer.devices.profile import Profile
from botrail_usd.sequencer.world.world_state import WorldState

# The columns of a move. Its four phases follow, each with the four columns of a `Phase`.
_START, _END, _POSITION, _PHASES = range(4)
_LAST_PHASE = _PHASES + 12
MOVE_COLUMNS = _LAST_PHASE + 4
# The columns of a line: the frame's place in its parent at position zero, and its direction there.
_ZERO, _DIRECTION = 0, 3
_DOES_NOT_SLIDE = -1


@dataclass
class AxisMotionState:
    """The state of all axes.

    Attributes:
        moves: (axes, 19): each axis's latest move. It has the ticks at which the move starts and ends, the position
            that the axis has got to, and the move's profile.
        last_end: The last tick in which any axis moves.
    """

    moves: Floats
    last_end: int = 0


class AxisMotion:
    """Moves every axis along its profile. An axis that does not slide places its own frame."""

    def __init__(self, world: WorldState) -> None:
        axes = world.cell.devices_of(Axis)
        self.state = AxisMotionState(np.zeros((len(axes), MOVE_COLUMNS)))
        self._world = world
        self._move = RepeatedCall(slide)
        self._rows = {axis.name: row for row, axis in enumerate(axes)}
        self._frames = np.full(len(axes), _DOES_NOT_SLIDE, dtype=np.int64)
        self._lines = np.zeros((len(axes), 6))
        for row, axis in enumerate(axes):
            frame = world.riding.carrier_frame[axis.name]
            home = world.frames.state.local[frame]
            direction = rotate(home, rotate(invert(axis.pose), axis.direction))
            self._lines[row] = (*(home[:3] - direction * axis.position), *direction)
            self.state.moves[row, _POSITION] = axis.position
            if isinstance(axis, LinearAxis):
                self._frames[row] = frame

    def position(self, axis: str) -> float:
        return self.state.moves.item(self._rows[axis], _POSITION)

    def begin(self, axis: str, move: Profile, end: int) -> None:
        """Starts a move from where the axis is now."""
        state = self.state
        phases = (*move.changing, *move.cruising, *move.braking, *move.standing)
        state.moves[self._rows[axis]] = (self._world.clock.tick, end, move.changing.position, *phases)
        state.last_end = max(state.last_end, end)

    def tables(self) -> tuple[Floats, Floats, Ints]:
        """The moves, the lines, and the frame that each axis slides, which is negative if it turns."""
        return self.state.moves, self._lines, self._frames

    def advance(self) -> None:
        clock = self._world.clock
        if clock.tick <= self.state.last_end:
            frames = self._world.frames
            moves = self.state.moves
            self._move.call(moves, self._lines, self._frames, clock.tick, clock.dt, frames.state.local, frames.dirty)


@inner_kernel
def is_moving(moves: Floats, row: int, tick: int) -> bool:
    return bool(tick <= moves[row, _END])


@inner_kernel
def steady_slide(moves: Floats, lines: Floats, row: int, tick: int, dt: float) -> tuple[float, Triple]:
    """For how many ticks after this one an axis cruises, and how far it goes in each, in its parent's axes."""
    cruising = _PHASES + 4
    braking = _PHASES + 8
    seconds = (tick - moves[row, _START]) * dt
    ticks = min((moves[row, braking] - seconds) / dt, moves[row, _END] - tick - 1.0)
    step = moves[row, cruising + 2] * dt
    shift = (lines[row, _DIRECTION] * step, lines[row, _DIRECTION + 1] * step, lines[row, _DIRECTION + 2] * step)
    return (ticks if seconds >= moves[row, cruising] else 0.0), shift


@inner_kernel
def position_at(moves: Floats, row: int, tick: int, dt: float) -> float:
    seconds = (tick - moves[row, _START]) * dt
    phase = _LAST_PHASE
    while tick < moves[row, _END] and moves[row, phase] > seconds:
        phase -= 4
    since = seconds - moves[row, phase]
    return float(moves[row, phase + 1] + since * (moves[row, phase + 2] + since * moves[row, phase + 3] / 2))


@inner_kernel
def place_on_line(lines: Floats, row: int, k: int, position: float) -> float:
    """The coordinate `k` of a sliding frame in its parent."""
    return float(lines[row, _ZERO + k] + lines[row, _DIRECTION + k] * position)


@kernel
def slide(moves: Floats, lines: Floats, frames: Ints, tick: int, dt: float, local: Floats, dirty: Bools) -> None:
    for row in range(len(frames)):
        if not is_moving(moves, row, tick):
            continue
        position = position_at(moves, row, tick, dt)
        moves[row, _POSITION] = position
        frame = frames[row]
        if frame != _DOES_NOT_SLIDE:
            dirty[frame] = True
            for k in range(3):
                local[frame, k] = place_on_line(lines, row, k, position)
