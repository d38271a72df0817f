"""Rotary tables as they run."""

from botrail_usd.cell.devices.axes import RotaryTable
from botrail_usd.geometry.transforms import about_axis, compose, invert, rotate
from botrail_usd.sequencer.devices.axis import AxisRun
from botrail_usd.sequencer.devices.base import DeviceContext


class RotaryTableRun(AxisRun):
    """An axis that turns its frame to its position, in every tick of a move."""

    def __init__(self, table: RotaryTable, context: DeviceContext) -> None:
        super().__init__(table, context)
        self._start_in_parent = self.world.frames.state.local[self.frame].copy()
        self._own_direction = rotate(invert(table.pose), table.direction)

    def advance(self) -> None:
        super().advance()
        turn = about_axis(self._own_direction, self.position - self.device.position)
        self.world.frames.set(self.frame, compose(self._start_in_parent, turn))

    def conclude(self) -> None:
        if self.world.clock.tick >= self.state.end:
            self.arrive()
