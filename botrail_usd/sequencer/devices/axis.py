"""Linear axes."""

import math

from botrail_usd.cell import terms
from botrail_usd.cell.cell import look_up
from botrail_usd.cell.devices import LinearAxis
from botrail_usd.geometry.transforms import Bools, invert, rotate
from botrail_usd.sequencer.devices.carrier import CarrierRun
from botrail_usd.sequencer.floor import Floor

_AT_STOP = 1e-6


class AxisRun(CarrierRun):
    noun = "linear axis"
    words = (terms.MoveTo,)

    STATE = (*CarrierRun.STATE, "_position", "_origin", "_target", "_start", "_end")

    def __init__(self, axis: LinearAxis, floor: Floor, others: dict[int, CarrierRun]) -> None:
        super().__init__(axis, floor, others)
        self._axis = axis
        self._home = floor.frames.local[self.frame, :3].tolist()
        self._direction = rotate(floor.frames.local[self.frame], rotate(invert(axis.pose), axis.direction)).tolist()
        self._position = self._origin = self._target = axis.position
        self._start = self._end = 0
        self._stops = {
            floor.add_lane(f"{axis.name}/{name}", "sensor", abs(at - axis.position) < _AT_STOP): at
            for name, at in axis.stops.items()
        }

    def check(self, command: terms.DeviceCommand) -> None:
        super().check(command)
        self.target_of(command)

    def target_of(self, command: terms.DeviceCommand) -> float:
        assert isinstance(command, terms.MoveTo)
        if isinstance(command.position, str):
            return look_up(self._axis.stops, "stop", command.position, self._axis.path)
        return min(max(command.position, self._axis.range[0]), self._axis.range[1])

    def command(self, command: terms.DeviceCommand) -> None:
        clock, target = self.floor.clock, self.target_of(command)
        ticks = clock.ticks_in(abs(target - self._position) / self._axis.speed)
        if ticks and self.done:
            self.depart()
        self._origin, self._target, self._start, self._end = self._position, target, clock.tick, clock.tick + ticks
        if not ticks and not self.done:
            self.arrive()

    def depart(self) -> None:
        self.set_moving(True)

    def arrive(self) -> None:
        self.set_moving(False)
        for lane, at in self._stops.items():
            lane.set(abs(at - self._position) < _AT_STOP)

    def load(self, among: Bools) -> None:
        """A deck that has set its load down on a stand is driven out from under it."""
        if not (self.done and self._load_stands_elsewhere(among)):
            super().load(among)

    def _load_stands_elsewhere(self, among: Bools) -> bool:
        floor, solids, tray = self.floor, self.floor.solids, self.tray
        if tray is None or not len(units := floor.units_in(tray, among)):
            return False
        load = solids.of_bodies(units)
        others = solids.collides & floor.present & ~solids.mask(load)
        for frame in floor.frames.chain(self.frame):
            others &= ~floor.objects_riding(frame)
        return bool(len(floor.resting(load[solids.collides[load]], others, above=False)))

    def advance(self) -> None:
        clock, frames = self.floor.clock, self.floor.frames
        if clock.tick == self._start + 1:
            for lane in self._stops:
                lane.set(False)
        travel = math.copysign(self._axis.speed * (clock.tick - self._start) * clock.dt, self._target - self._origin)
        self._position = self._target if clock.tick >= self._end else self._origin + travel
        shift, (x, y, z), (dx, dy, dz) = self._position - self._axis.position, self._home, self._direction
        frames.local[self.frame, :3] = (x + dx * shift, y + dy * shift, z + dz * shift)
        frames.dirty[self.frame] = True

    def conclude(self) -> None:
        if self.floor.clock.tick >= self._end:
            self.arrive()
