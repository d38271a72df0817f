"""Linear axes."""

from botrail_usd.cell import terms
from botrail_usd.cell.cell import look_up
from botrail_usd.cell.devices import LinearAxis
from botrail_usd.geometry.transforms import Bools
from botrail_usd.sequencer.devices.axis_motion import AxisMotion
from botrail_usd.sequencer.devices.carrier import CarrierRun
from botrail_usd.sequencer.world.world_state import WorldState

_AT_STOP = 1e-6


class AxisRun(CarrierRun):
    noun = "linear axis"
    words = (terms.MoveTo,)

    STATE = (*CarrierRun.STATE, "_end")

    def __init__(
        self, axis: LinearAxis, axis_motion: AxisMotion, world_state: WorldState, others: dict[int, CarrierRun]
    ) -> None:
        super().__init__(axis, world_state, others)
        self._axis, self._axis_motion, self._end = axis, axis_motion, 0
        self._stops = {
            world_state.add_lane(f"{axis.name}/{name}", "sensor", abs(at - axis.position) < _AT_STOP): at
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
        clock, target = self.world_state.clock, self.target_of(command)
        ticks = clock.ticks_in(abs(target - self._axis_motion.position(self.name)) / self._axis.speed)
        if ticks and self.done:
            self.depart()
        self._end = clock.tick + ticks
        self._axis_motion.begin(self.name, target, self._end)
        self.wake_at(0)
        if not ticks and not self.done:
            self.arrive()

    def depart(self) -> None:
        self.set_moving(True)

    def arrive(self) -> None:
        self.set_moving(False)
        for lane, at in self._stops.items():
            lane.set(abs(at - self._axis_motion.position(self.name)) < _AT_STOP)

    def load(self, among: Bools) -> None:
        """A deck that has set its load down on a stand is driven out from under it."""
        if not (self.done and self._load_stands_elsewhere(among)):
            super().load(among)

    def _load_stands_elsewhere(self, among: Bools) -> bool:
        world_state, solids, tray = self.world_state, self.world_state.solids, self.tray
        if tray is None or not len(units := world_state.units_in(tray, among)):
            return False
        load = solids.of_bodies(units)
        others = solids.collides & world_state.present & ~solids.mask(load)
        for frame in world_state.frames.chain(self.frame):
            others &= ~world_state.objects_riding(frame)
        return bool(len(world_state.resting(load[solids.collides[load]], others, above=False)))

    def advance(self) -> None:
        for lane in self._stops:
            lane.set(False)

    def conclude(self) -> None:
        if self.world_state.clock.tick >= self._end:
            self.arrive()
        else:
            self.wake_at(self._end)
