"""A conveyor's commands."""

import math

from botrail_usd.cell import terms
from botrail_usd.cell.devices import Conveyor
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.devices.transport import Transport
from botrail_usd.sequencer.floor import Floor

_ROUNDING = 1e-9


class ConveyorRun(DeviceRun):
    noun = "conveyor"
    words = (terms.Start, terms.Stop, terms.SetSpeed, terms.Advance)

    STATE = ("_speed", "_remaining")

    def __init__(self, belt: Conveyor, index: int, transport: Transport, floor: Floor) -> None:
        super().__init__(belt.name, floor, belt.running)
        self._index, self._transport, self._speed = index, transport, belt.speed
        self._remaining: float | None = None
        self._run(belt.running)

    @property
    def done(self) -> bool:
        return self._remaining is None

    def command(self, command: terms.DeviceCommand) -> None:
        if isinstance(command, terms.SetSpeed):
            self._speed = command.speed
            self._run(self.lane.value, self._remaining)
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
        assert self._remaining is not None
        dt = self.floor.clock.dt
        if self._remaining > abs(self._speed) * dt + _ROUNDING:
            self._remaining -= abs(self._speed) * dt
        else:
            self._transport.set_speed(self._index, math.copysign(self._remaining / dt, self._speed))
            self._remaining = 0.0

    def conclude(self) -> None:
        if self._remaining == 0:
            self._run(False)

    def _run(self, running: bool, distance: float | None = None) -> None:
        self._remaining = distance
        self.lane.set(running)
        self.set_active(distance is not None)
        self._transport.set_speed(self._index, self._speed if running else 0.0)
