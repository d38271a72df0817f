"""A conveyor's commands."""

import math

from botrail_usd.cell import terms
from botrail_usd.cell.devices import Conveyor
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.devices.belt_motion import BeltMotion
from botrail_usd.sequencer.world.world_state import WorldState

_ROUNDING = 1e-9


class ConveyorRun(DeviceRun):
    """An advance had `_remaining` metres to go at the end of the tick `_since`."""

    noun = "conveyor"
    words = (terms.Start, terms.Stop, terms.SetSpeed, terms.Advance)

    STATE = (*DeviceRun.STATE, "_speed", "_remaining", "_since")

    def __init__(self, belt: Conveyor, index: int, belt_motion: BeltMotion, world_state: WorldState) -> None:
        super().__init__(belt.name, world_state, belt.running)
        self._index, self._belt_motion, self._speed = index, belt_motion, belt.speed
        self._remaining: float | None = None
        self._since = 0
        self._run(belt.running)

    @property
    def done(self) -> bool:
        return self._remaining is None

    def command(self, command: terms.DeviceCommand) -> None:
        if isinstance(command, terms.SetSpeed):
            remaining, self._speed = self._left_after(self.world_state.clock.tick), command.speed
            self._run(self.lane.value, remaining)
        elif isinstance(command, terms.Advance):
            if self.lane.value:
                raise BotrailError(
                    f"conveyor {self.name!r} is running; stop it, or wait for device_done, before advance"
                )
            if not self._speed:
                raise BotrailError(f"conveyor {self.name!r} has zero speed, so it would never advance; use set_speed")
            self._run(command.distance > 0, command.distance or None)
        else:
            self._run(isinstance(command, terms.Start))

    def advance(self) -> None:
        """The last tick of an advance moves exactly the remainder."""
        clock = self.world_state.clock
        remainder = self._left_after(clock.tick - 1)
        assert remainder is not None
        self._belt_motion.set_speed(self._index, math.copysign(remainder / clock.dt, self._speed))

    def conclude(self) -> None:
        self._run(False)

    def _left_after(self, tick: int) -> float | None:
        step = abs(self._speed) * self.world_state.clock.dt
        return None if self._remaining is None else self._remaining - step * (tick - self._since)

    def _run(self, running: bool, distance: float | None = None) -> None:
        clock = self.world_state.clock
        self._remaining, self._since = distance, clock.tick
        self.lane.set(running)
        self.set_active(distance is not None)
        if distance is not None:
            ticks = (distance - _ROUNDING) / (abs(self._speed) * clock.dt) if self._speed else NEVER
            self.wake_at(clock.tick + max(math.ceil(min(ticks, NEVER)), 1))
        self._belt_motion.set_speed(self._index, self._speed if running else 0.0)
