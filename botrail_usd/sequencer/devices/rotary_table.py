"""Rotary tables as they run."""

from botrail_usd.cell import terms
from botrail_usd.cell.devices.axes import RotaryTable
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import about_axis, compose, invert, rotate
from botrail_usd.sequencer.devices.axis import AxisRun
from botrail_usd.sequencer.devices.base import DeviceContext

# Collisions and sensors are tested once a tick, so a table that turns further in one, in radians, would jump past them.
_MOST_IN_A_TICK = 0.25


class RotaryTableRun(AxisRun):
    """An axis that turns its frame to its position, in every tick of a move."""

    def __init__(self, table: RotaryTable, context: DeviceContext) -> None:
        super().__init__(table, context)
        self._start_in_parent = self.world.frames.state.local[self.frame].copy()
        self._own_direction = rotate(invert(table.pose), table.direction)

    def command(self, command: terms.MoveTo) -> None:
        speed = self.device.speed
        dt = self.world.clock.dt
        if speed * dt > _MOST_IN_A_TICK:
            raise BotrailError(
                f"{self.name!r} would turn {speed * dt:g} rad in each tick, and jump past what is in its way. Its "
                f"speed, {speed:g}, is in rad/s, not degrees; if it is that fast, keep speed * dt within "
                f"{_MOST_IN_A_TICK:g}"
            )
        super().command(command)

    def advance(self) -> None:
        super().advance()
        turn = about_axis(self._own_direction, self.position - self.device.position)
        self.world.frames.set(self.frame, compose(self._start_in_parent, turn))

    def conclude(self) -> None:
        if self.world.clock.tick >= self.state.end:
            self._come_to_rest()
