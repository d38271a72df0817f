"""Who has halted which robot, device or program, and the speed overrides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, assert_never

from botrail_usd.cell import terms
from botrail_usd.recording.states import PauseCause
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

EMERGENCY_STOP = "an emergency stop"


@dataclass
class Throttle:
    """What slows one robot, device or program.

    Attributes:
        override: The share of its speed at which it runs when it is not halted.
        halted_by: For each controller that has ever halted it, whether that halt still stands.
        faults: The faults and breakdowns that halt it now, in words. No controller can take those back.
    """

    override: float = 1.0
    halted_by: dict[str, bool] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @property
    def halters(self) -> list[str]:
        return [*(repr(name) for name, stands in self.halted_by.items() if stands), *self.faults]

    @property
    def rate(self) -> float:
        """The share of its speed at which it is to run now."""
        return 0.0 if self.faults or any(self.halted_by.values()) else self.override

    def apply(self, action: terms.Halt | terms.Resume | terms.SetOverride, controller: str) -> None:
        """A controller that halts resumes only its own halt, so that two guards do not undo each other."""
        match action:
            case terms.Halt():
                self.halted_by[controller] = True
            case terms.Resume():
                for name in [controller] if controller in self.halted_by else self.halted_by:
                    self.halted_by[name] = False
            case terms.SetOverride():
                self.override = terms.known(action.fraction)
            case _:
                assert_never(action)


@dataclass
class ProgramPause(Throttle):
    """What halts one program.

    Attributes:
        since: The tick in which the present pause began; None while the program runs.
        ticks: How long the pauses that are over have lasted.
    """

    since: int | None = None
    ticks: int = 0


@dataclass
class HaltsState:
    """The throttles of the robots, devices and programs that have ever been slowed, by name."""

    robots: dict[str, Throttle] = field(default_factory=dict)
    devices: dict[str, Throttle] = field(default_factory=dict)
    programs: dict[str, ProgramPause] = field(default_factory=dict)


class Halts:
    """Halts, resumes and slows things. Each `kind` is `robot`, `device` or `program`."""

    def __init__(
        self, world: WorldState, robots: Mapping[str, RobotRun], devices: Mapping[str, DeviceRun[Any, Any]]
    ) -> None:
        self.state = HaltsState()
        self._world = world
        self._robots = robots
        self._devices = devices

    def apply(self, action: terms.Halt | terms.Resume | terms.SetOverride, controller: str) -> None:
        if not isinstance(action, terms.SetOverride) and action.program:
            kind, name = "program", action.program
        elif action.device:
            kind, name = "device", action.device
        else:
            kind, name = "robot", self._world.cell.robot(action.robot).name
        self._throttle(kind, name).apply(action, controller)
        self._take_effect(kind, name)

    def set_fault(self, kind: str, name: str, fault: str, stands: bool) -> None:
        faults = self._throttle(kind, name).faults
        if stands:
            faults.append(fault)
        else:
            faults.remove(fault)
        self._take_effect(kind, name)

    def has_fault(self, kind: str, name: str) -> bool:
        throttle = (self.state.robots if kind == "robot" else self.state.devices).get(name)
        return bool(throttle and throttle.faults)

    def is_halted_by(self, kind: str, name: str, fault: str) -> bool:
        return fault in self._throttle(kind, name).faults

    def notes(self) -> list[str]:
        """What is halted now, and by whom."""
        state = self.state
        throttles = [*state.programs.items(), *state.robots.items(), *state.devices.items()]
        return [f"{name!r} is halted by {' and '.join(each.halters)}" for name, each in throttles if each.halters]

    def _throttle(self, kind: str, name: str) -> Throttle:
        if kind == "program":
            return self.state.programs.setdefault(name, ProgramPause())
        return (self.state.robots if kind == "robot" else self.state.devices).setdefault(name, Throttle())

    def _take_effect(self, kind: str, name: str) -> None:
        if kind == "program":
            self._pause_or_go_on(name)
        else:
            slowed = self._robots[name] if kind == "robot" else self._devices[name]
            slowed.set_rate(self._throttle(kind, name).rate)
            self._world.clock.commanded_in = self._world.clock.tick
        self._world.clock.events += 1

    def _pause_or_go_on(self, program: str) -> None:
        pause = self.state.programs[program]
        tick = self._world.clock.tick
        cause: PauseCause | None = None
        if not pause.rate:
            cause = "down" if pause.faults else "halted"
            pause.since = tick if pause.since is None else pause.since
        elif pause.since is not None:
            pause.ticks += tick - pause.since
            pause.since = None
        self._world.recorder.pauses.append((program, tick, cause))
