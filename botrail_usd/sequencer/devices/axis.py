"""Axes as they run. A linear axis needs nothing more than this."""

from dataclasses import dataclass

from botrail_usd.cell import terms
from botrail_usd.cell.devices.axes import Axis
from botrail_usd.geometry.transforms import Bools
from botrail_usd.sequencer.devices.base import DeviceContext
from botrail_usd.sequencer.devices.carrier import CarrierRun, CarrierState

# An axis this near a stop, in metres or radians, stands at it.
_AT_STOP = 1e-6


@dataclass
class AxisState(CarrierState):
    """The state of an axis. Its latest move ends in the tick `end`; `AxisMotion` has its position."""

    end: int = 0


class AxisRun(CarrierRun[Axis, terms.MoveTo]):
    """Sends an axis to a position, and keeps the lanes of its stops."""

    state: AxisState

    def __init__(self, axis: Axis, context: DeviceContext) -> None:
        super().__init__(axis, context)
        self.state = AxisState()
        self._motion = context.axis_motion
        self._stops = {
            self.world.add_lane(axis.stop_lane(name), abs(at - axis.position) < _AT_STOP): at
            for name, at in axis.stops.items()
        }

    @property
    def position(self) -> float:
        return self._motion.position(self.name)

    def command(self, command: terms.MoveTo) -> None:
        """A command in mid-move turns the axis towards the new target at once."""
        clock = self.world.clock
        target = self.device.target_of(command)
        ticks = clock.ticks_in(abs(target - self.position) / self.device.speed)
        if ticks and self.done:
            self.depart()
        self.state.end = clock.tick + ticks
        self._motion.begin(self.name, target, self.state.end)
        if ticks:
            self.context.schedule.wake_at(self.name, 0)
        elif not self.done:
            self.arrive()

    def depart(self) -> None:
        self.set_moving(True)

    def arrive(self) -> None:
        self.set_moving(False)
        for lane, at in self._stops.items():
            lane.set(abs(at - self.position) < _AT_STOP)

    def load(self, among: Bools) -> None:
        """A deck that has set its load down on a stand is driven out from under it."""
        if not (self.done and self._load_stands_elsewhere(among)):
            super().load(among)

    def advance(self) -> None:
        """Called in the first and the last tick of a move."""
        for lane in self._stops:
            lane.set(False)

    def conclude(self) -> None:
        if self.world.clock.tick >= self.state.end:
            self.arrive()
        else:
            self.context.schedule.wake_at(self.name, self.state.end)

    def _load_stands_elsewhere(self, among: Bools) -> bool:
        world = self.world
        solids = world.solids
        tray = self.tray
        units = [] if tray is None else world.units_in(tray, among)
        if not units:
            return False
        load = solids.of_bodies(units)
        others = solids.collides & world.present & ~solids.mask(load)
        for frame in world.frames.chain(self.frame):
            others &= ~world.objects_riding(frame)
        return len(world.resting(solids.colliding(load), others, above=False)) > 0
