"""A conveyor as it runs."""

import math
from dataclasses import dataclass
from typing import assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.devices.conveyor import Conveyor, ConveyorCommand
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.devices.base import DeviceContext, DeviceRun, DeviceState

_ROUNDING = 1e-9


@dataclass
class ConveyorState(DeviceState):
    """The state of a conveyor. Its lane says whether it runs.

    Attributes:
        speed: The speed at which it runs when it does, in m/s.
        remaining: The metres that an advance had to go at the end of the tick `since`. None outside an advance.
    """

    speed: float
    remaining: float | None = None
    since: int = 0


class ConveyorRun(DeviceRun[Conveyor, ConveyorCommand]):
    """Starts and stops a belt. It is active only in the last tick of an advance; `BeltMotion` moves the load."""

    state: ConveyorState

    def __init__(self, belt: Conveyor, context: DeviceContext) -> None:
        super().__init__(belt, context, running=belt.running)
        self.state = ConveyorState(belt.speed)
        self._run(belt.running)

    @property
    def done(self) -> bool:
        return self.state.remaining is None

    def command(self, command: ConveyorCommand) -> None:
        match command:
            case terms.Advance():
                self._start_advance(command.distance)
            case terms.Start():
                self._run(True)
            case terms.Stop():
                self._run(False)
            case terms.SetSpeed():
                remaining = self._left_after(self.world.clock.tick)
                self.state.speed = command.speed
                self._run(self.lane.state.value, remaining)
            case _:
                assert_never(command)

    def advance(self) -> None:
        """The last tick of an advance moves exactly the remainder."""
        clock = self.world.clock
        remainder = self._left_after(clock.tick - 1)
        assert remainder is not None
        self.context.belt_motion.set_speed(self.device, math.copysign(remainder / clock.dt, self.state.speed))

    def conclude(self) -> None:
        self._run(False)

    def _start_advance(self, distance: float) -> None:
        if self.lane.state.value:
            raise BotrailError(f"conveyor {self.name!r} is running; stop it, or wait for device_done, before advance")
        if not self.state.speed:
            raise BotrailError(f"conveyor {self.name!r} has zero speed, so it would never advance; use set_speed")
        self._run(distance > 0, distance or None)

    def _left_after(self, tick: int) -> float | None:
        state = self.state
        if state.remaining is None:
            return None
        step = abs(state.speed) * self.world.clock.dt
        return state.remaining - step * (tick - state.since)

    def _run(self, running: bool, distance: float | None = None) -> None:
        """With a `distance`, the belt stops by itself after that many metres."""
        clock = self.world.clock
        state = self.state
        state.remaining = distance
        state.since = clock.tick
        self.lane.set(running)
        self.set_active(distance is not None)
        if distance is not None:
            ticks = (distance - _ROUNDING) / (abs(state.speed) * clock.dt) if state.speed else NEVER
            self.context.schedule.wake_at(self.name, clock.tick + max(math.ceil(min(ticks, NEVER)), 1))
        self.context.belt_motion.set_speed(self.device, state.speed if running else 0.0)
