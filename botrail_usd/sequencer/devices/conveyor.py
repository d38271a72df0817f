"""A conveyor as it runs."""

import math
from dataclasses import dataclass
from typing import assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.devices.conveyor import Conveyor, ConveyorCommand
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.devices.base import DeviceContext, DeviceRun, DeviceState
from botrail_usd.sequencer.devices.profile import Profile, profile


@dataclass
class ConveyorState(DeviceState):
    """The state of a conveyor. Its lane is on while it is switched on and not halted, and until it has come to rest.

    Attributes:
        speed: The speed at which it runs when it does, in m/s.
        move: How the belt travels from the end of the tick `since` on, from position zero.
        is_on: Whether it is switched on.
        goal: The position at which an advance ends. None outside an advance.
    """

    speed: float
    move: Profile
    since: int = 0
    is_on: bool = False
    goal: float | None = None


class ConveyorRun(DeviceRun[Conveyor, ConveyorCommand]):
    """Starts and stops a belt. It is active only while the speed changes; `BeltMotion` moves the load."""

    state: ConveyorState

    def __init__(self, belt: Conveyor, context: DeviceContext) -> None:
        super().__init__(belt, context, running=belt.running)
        # A belt that runs from the start is up to speed.
        move = profile(0.0, 0.0, math.copysign(math.inf, belt.speed), abs(belt.speed) * belt.running, None)
        self.state = ConveyorState(belt.speed, move)
        self._run(belt.running)

    @property
    def done(self) -> bool:
        return self.state.goal is None and (self.state.is_on or not self.lane.state.value)

    @property
    def is_on_its_way(self) -> bool:
        return self.state.goal is not None

    def command(self, command: ConveyorCommand) -> None:
        match command:
            case terms.Advance():
                self._start_advance(terms.known(command.distance))
            case terms.Start():
                self._run(True)
            case terms.Stop():
                self._run(False)
            case terms.SetSpeed():
                self.state.speed = terms.known(command.speed)
                self._go_on()
            case _:
                assert_never(command)

    def set_rate(self, rate: float) -> None:
        self.state.rate = rate
        self._go_on()

    def abandon(self) -> None:
        self._run(False)

    def advance(self) -> None:
        """Gives the belt its mean speed over this tick, so that an advance is exact."""
        dt = self.world.clock.dt
        move = self.state.move
        seconds = self._seconds()
        before = move.at(seconds - dt)[0]
        after = move.standing.position if self._has_stopped() else move.at(seconds)[0]
        self.context.belt_motion.set_speed(self.device, (after - before) / dt)

    def conclude(self) -> None:
        state = self.state
        if not self._has_stopped():
            self._cruise_if_up_to_speed()
        elif state.goal is not None and state.rate and state.speed:
            self._run(False)
        else:
            self._go_on()

    def _start_advance(self, distance: float) -> None:
        state = self.state
        if state.is_on:
            raise BotrailError(f"conveyor {self.name!r} is running; stop it, or wait for device_done, before advance")
        if not state.speed:
            raise BotrailError(f"conveyor {self.name!r} has zero speed, so it would never advance; use set_speed")
        braking = abs(state.move.standing.position - self._now()[0])
        if braking > distance:
            raise BotrailError(
                f"conveyor {self.name!r} needs {braking:.3g} m more to stop, so it cannot advance by {distance:g} m; "
                "wait for device_done"
            )
        self._run(distance > 0, distance or None)

    def _seconds(self) -> float:
        clock = self.world.clock
        return (clock.tick - self.state.since) * clock.dt

    def _has_stopped(self) -> bool:
        clock = self.world.clock
        return clock.tick - self.state.since >= clock.ticks_in(self.state.move.duration)

    def _now(self) -> tuple[float, float]:
        """The position and the velocity."""
        move = self.state.move
        return (move.standing.position, 0.0) if self._has_stopped() else move.at(self._seconds())

    def _go_on(self) -> None:
        """Keeps to the last command, after a change of speed."""
        goal = self.state.goal
        self._run(self.state.is_on, None if goal is None else abs(goal - self._now()[0]))

    def _run(self, on: bool, distance: float | None = None) -> None:
        """With a `distance`, the belt stops by itself after that many metres."""
        state = self.state
        target = math.copysign(math.inf if distance is None else distance, state.speed)
        speed = abs(state.speed) * state.rate * on
        state.move = profile(0.0, self._now()[1], target, speed, self.device.acceleration)
        state.since = self.world.clock.tick
        state.is_on = on
        state.goal = None if distance is None else target
        moves = bool(speed) or not self._has_stopped()
        self.lane.set(moves or (on and state.rate > 0))
        self.set_active(moves)
        if moves:
            self._cruise_if_up_to_speed()
        else:
            self.context.belt_motion.set_speed(self.device, 0.0)

    def _cruise_if_up_to_speed(self) -> None:
        """Sleeps until it is time to brake, if it ever is."""
        state = self.state
        move = state.move
        if not move.cruising.start <= self._seconds() < move.braking.start:
            return
        self.context.belt_motion.set_speed(self.device, move.cruising.velocity)
        if state.goal is None:
            self.context.schedule.due.pop(self.name)
        else:
            self.context.schedule.wake_at(self.name, state.since + self.world.clock.ticks_in(move.braking.start))
