"""Moves all linear axes at once."""

import math
from typing import ClassVar

import numpy as np

from botrail_usd.cell.devices import LinearAxis
from botrail_usd.geometry.transforms import Bools, Floats, Ints, invert, rotate
from botrail_usd.geometry.vector_kernels import kernel
from botrail_usd.sequencer.world.world_state import WorldState

# An axis's latest stroke: the ticks at which it starts and ends, from where to where, and where it has got to.
_START, _END, _ORIGIN, _TARGET, _POSITION = range(5)
# What never changes: its speed, and where its frame is at position zero and goes from there.
_SPEED, _ZERO, _DIRECTION = 0, 1, 4


class AxisMotion:
    STATE: ClassVar[tuple[str, ...]] = ("_strokes", "_last_end")

    def __init__(self, axes: list[LinearAxis], world_state: WorldState) -> None:
        self._world_state, self._rows = world_state, {axis.name: row for row, axis in enumerate(axes)}
        self._frames = np.array([world_state.riding.carrier_frame[axis.name] for axis in axes], dtype=np.int64)
        self._axis_motion, self._lines = np.zeros((len(axes), 5)), np.zeros((len(axes), 7))
        for row, (axis, home) in enumerate(zip(axes, world_state.frames.local[self._frames], strict=True)):
            direction = rotate(home, rotate(invert(axis.pose), axis.direction))
            self._lines[row] = (axis.speed, *(home[:3] - direction * axis.position), *direction)
            self._axis_motion[row, _POSITION] = axis.position
        self._last_end = 0

    def position(self, axis: str) -> float:
        return float(self._axis_motion[self._rows[axis], _POSITION])

    def begin(self, axis: str, target: float, end: int) -> None:
        """From where it is now."""
        origin = self.position(axis)
        self._axis_motion[self._rows[axis]] = (self._world_state.clock.tick, end, origin, target, origin)
        self._last_end = max(self._last_end, end)

    def advance(self) -> None:
        clock, frames = self._world_state.clock, self._world_state.frames
        if clock.tick <= self._last_end:
            _slide(self._axis_motion, self._lines, self._frames, clock.tick, clock.dt, frames.local, frames.dirty)


@kernel
def _slide(axis_motion: Floats, lines: Floats, frames: Ints, tick: int, dt: float, local: Floats, dirty: Bools) -> None:
    for row in range(len(frames)):
        if tick <= axis_motion[row, _END]:
            position, origin = axis_motion[row, _TARGET], axis_motion[row, _ORIGIN]
            if tick < axis_motion[row, _END]:
                position = origin + math.copysign(
                    lines[row, _SPEED] * (tick - axis_motion[row, _START]) * dt, position - origin
                )
            axis_motion[row, _POSITION], dirty[frames[row]] = position, True
            for k in range(3):
                local[frames[row], k] = lines[row, _ZERO + k] + lines[row, _DIRECTION + k] * position
