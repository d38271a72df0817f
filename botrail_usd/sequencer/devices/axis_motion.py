"""Works out the positions of all axes at once, and slides the frames of the linear ones."""

import math
from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.devices.axes import Axis, LinearAxis
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import Bools, Floats, Ints, invert, rotate
from botrail_usd.sequencer.world.world_state import WorldState

# The columns of a move.
_START, _END, _ORIGIN, _TARGET, _POSITION = range(5)
# The columns of a line: the speed, the frame's place in its parent at position zero, and its direction there.
_SPEED, _ZERO, _DIRECTION = 0, 1, 4
_DOES_NOT_SLIDE = -1


@dataclass
class AxisMotionState:
    """The state of all axes.

    Attributes:
        moves: (axes, 5): each axis's latest move. It has the ticks at which the move starts and ends, the positions
            from which and to which it goes, and the position that the axis has got to.
        last_end: The last tick in which any axis moves.
    """

    moves: Floats
    last_end: int = 0


class AxisMotion:
    """Moves every axis at its speed towards its target. An axis that does not slide places its own frame."""

    def __init__(self, world: WorldState) -> None:
        axes = world.cell.devices_of(Axis)
        self.state = AxisMotionState(np.zeros((len(axes), 5)))
        self._world = world
        self._rows = {axis.name: row for row, axis in enumerate(axes)}
        self._frames = np.full(len(axes), _DOES_NOT_SLIDE, dtype=np.int64)
        self._lines = np.zeros((len(axes), 7))
        for row, axis in enumerate(axes):
            frame = world.riding.carrier_frame[axis.name]
            home = world.frames.state.local[frame]
            direction = rotate(home, rotate(invert(axis.pose), axis.direction))
            self._lines[row] = (axis.speed, *(home[:3] - direction * axis.position), *direction)
            self.state.moves[row, _POSITION] = axis.position
            if isinstance(axis, LinearAxis):
                self._frames[row] = frame

    def position(self, axis: str) -> float:
        return float(self.state.moves[self._rows[axis], _POSITION])

    def begin(self, axis: str, target: float, end: int) -> None:
        """Starts a move from where the axis is now."""
        state = self.state
        origin = self.position(axis)
        state.moves[self._rows[axis]] = (self._world.clock.tick, end, origin, target, origin)
        state.last_end = max(state.last_end, end)

    def advance(self) -> None:
        clock = self._world.clock
        if clock.tick <= self.state.last_end:
            frames = self._world.frames
            _move(self.state.moves, self._lines, self._frames, clock.tick, clock.dt, frames.state.local, frames.dirty)


@kernel
def _move(moves: Floats, lines: Floats, frames: Ints, tick: int, dt: float, local: Floats, dirty: Bools) -> None:
    for row in range(len(frames)):
        if tick > moves[row, _END]:
            continue
        position = moves[row, _TARGET]
        if tick < moves[row, _END]:
            origin = moves[row, _ORIGIN]
            travelled = lines[row, _SPEED] * (tick - moves[row, _START]) * dt
            position = origin + math.copysign(travelled, position - origin)
        moves[row, _POSITION] = position
        frame = frames[row]
        if frame != _DOES_NOT_SLIDE:
            dirty[frame] = True
            for k in range(3):
                local[frame, k] = lines[row, _ZERO + k] + lines[row, _DIRECTION + k] * position
