"""Linear axes."""

from botrail_usd.cell import terms
from botrail_usd.cell.cell import look_up
from botrail_usd.cell.devices import LinearAxis
from botrail_usd.geometry.transforms import Bools
from botrail_usd.sequencer.devices.carrier import CarrierRun
from botrail_usd.sequencer.devices.strokes import Strokes
from botrail_usd.sequencer.floor import Floor

_AT_STOP = 1e-6


class AxisRun(CarrierRun):
    noun = "linear axis"
    words = (terms.MoveTo,)

    STATE = (*CarrierRun.STATE, "_end")

    def __init__(self, axis: LinearAxis, strokes: Strokes, floor: Floor, others: dict[int, CarrierRun]) -> None:
        super().__init__(axis, floor, others)
        self._axis, self._strokes, self._end = axis, strokes, 0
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
        ticks = clock.ticks_in(abs(target - self._strokes.position(self.name)) / self._axis.speed)
        if ticks and self.done:
            self.depart()
        self._end = clock.tick + ticks
        self._strokes.begin(self.name, target, self._end)
        self.wake_at(0)
        if not ticks and not self.done:
            self.arrive()

    def depart(self) -> None:
        self.set_moving(True)

    def arrive(self) -> None:
        self.set_moving(False)
        for lane, at in self._stops.items():
            lane.set(abs(at - self._strokes.position(self.name)) < _AT_STOP)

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
        for lane in self._stops:
            lane.set(False)

    def conclude(self) -> None:
        if self.floor.clock.tick >= self._end:
            self.arrive()
        else:
            self.wake_at(self._end)
