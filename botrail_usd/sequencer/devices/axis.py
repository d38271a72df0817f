"""Axes as they run. A linear axis needs nothing more than this."""

from dataclasses import dataclass, field

from botrail_usd.cell import terms
from botrail_usd.cell.devices.axes import Axis
from botrail_usd.geometry.transforms import Bools
from botrail_usd.sequencer.devices.base import DeviceContext
from botrail_usd.sequencer.devices.carrier import CarrierRun, CarrierState
from botrail_usd.sequencer.devices.profile import Profile, profile, standing_at

# An axis this near a stop, in metres or radians, stands at it.
_AT_STOP = 1e-6


@dataclass
class AxisState(CarrierState):
    """The state of an axis. `AxisMotion` has its position.

    Attributes:
        move: How it travels from the tick `start` until it stands, in the tick `end`.
        target: Where it was last sent; None if that move was abandoned.
    """

    move: Profile = field(default=standing_at(0.0))
    target: float | None = None
    start: int = 0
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
        """A command in mid-move sends the axis to the new target from where it is, at the speed that it has."""
        self._go_to(self.device.target_of(command))

    def set_rate(self, rate: float) -> None:
        self.state.rate = rate
        if not self.done:
            self._go_to(self.state.target)

    def abandon(self) -> None:
        if not self.done:
            self._go_to(None)

    def _go_to(self, target: float | None) -> None:
        """With no `target`, the move ends as soon as the axis can stop."""
        clock = self.world.clock
        state = self.state
        position = self.position
        velocity = state.move.at((clock.tick - state.start) * clock.dt)[1] if clock.tick < state.end else 0.0
        speed = 0.0 if target is None else self.device.speed * state.rate
        state.move = profile(
            position, velocity, position if target is None else target, speed, self.device.acceleration
        )
        ticks = clock.ticks_in(state.move.duration)
        state.target = target
        state.start = clock.tick
        state.end = clock.tick + ticks
        if self.done:
            is_there = not ticks if state.rate else target == position
            if is_there:
                return
            self.depart()
        self._motion.begin(self.name, state.move, state.end)
        if ticks:
            self.set_standing(False)
        else:
            self._come_to_rest()

    def _come_to_rest(self) -> None:
        if self.state.rate or self.state.target is None:
            self.arrive()
        else:
            self.set_standing(True)

    def depart(self) -> None:
        self.set_moving(True)

    def arrive(self) -> None:
        self.set_moving(False)
        position = self.position
        for lane, at in self._stops.items():
            lane.set(abs(at - position) < _AT_STOP)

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
            self._come_to_rest()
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
