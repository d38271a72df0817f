"""What every running device offers to controllers and to the tick."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from botrail_usd.cell import terms
from botrail_usd.cell.devices.base import Device
from botrail_usd.geometry.transforms import Floats
from botrail_usd.sequencer.devices.axis_motion import AxisMotion
from botrail_usd.sequencer.devices.belt_motion import BeltMotion
from botrail_usd.sequencer.devices.schedule import Schedule
from botrail_usd.sequencer.incidents.holding import Holding
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.grasps import Grasps
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

D = TypeVar("D", bound=Device)
Command = TypeVar("Command", bound=terms.DeviceCommand)


@dataclass(frozen=True, eq=False)
class DeviceContext:
    """The parts of a run that a device may work with.

    Attributes:
        runs: Every running device by its name. It is filled as they are made.
        carriers: The carriers among those, by their frames.
    """

    world: WorldState
    robots: Mapping[str, RobotRun]
    grasps: Grasps
    physics: EngineBridge | None
    belt_motion: BeltMotion
    axis_motion: AxisMotion
    holding: Holding
    schedule: Schedule = field(default_factory=Schedule)
    runs: dict[str, "DeviceRun[Any, Any]"] = field(default_factory=dict)
    carriers: dict[int, Any] = field(default_factory=dict)


@dataclass
class DeviceState:
    """The state of any device, besides its lane. `rate` is the share of its speed that a halt or an override leaves."""

    rate: float = field(default=1.0, kw_only=True)


class DeviceRun(Generic[D, Command]):
    """A device as it runs. A tick calls `advance` and `conclude` only while the device is active and due."""

    def __init__(self, device: D, context: DeviceContext, *, running: bool = False) -> None:
        self.state = DeviceState()
        self.device = device
        self.name = device.name
        self.context = context
        self.world = context.world
        self.lane = context.world.add_lane(device.name, running)

    @property
    def done(self) -> bool:
        """What `device_done` tests."""
        return not self.lane.state.value

    def command(self, command: Command) -> None:
        """Carries out a command that the device's `check` has passed. If it raises, it has changed nothing."""
        raise NotImplementedError(f"a {self.device.noun} declares {command}, and its run does not carry it out")

    @property
    def is_on_its_way(self) -> bool:
        """Whether programs that end now leave a move of it out of the cycle time."""
        return not self.done

    def set_rate(self, rate: float) -> None:
        """Goes on at this share of its speed, or brakes at zero."""
        raise NotImplementedError(f"a {self.device.noun} declares can_be_slowed, and its run cannot be")

    def abandon(self) -> None:
        """Brakes, and ends its move where it comes to rest."""
        raise NotImplementedError(f"a {self.device.noun} declares can_abandon, and its run cannot")

    def resume(self) -> None:
        """Forgets what it had worked out from a state that has been replaced."""

    def robot_jumped(self, robot: str) -> None:
        """To be called when a robot's joints were put somewhere at once, which is no motion."""

    def advance(self) -> None:
        """Moves the device, before the robots and the engine move."""

    def conclude(self) -> None:
        """Reacts to where everything has got to."""

    def quiet_until(self, is_still: bool) -> int:
        """For a device that is due: the first tick in which calling it could change anything, if nothing else happens.

        Until then everything stands, if `is_still`, and otherwise it may go on moving.
        """
        return 0

    def quiet_in_glide(self, shifts: Floats, ticks: int) -> int:
        """How many of the `ticks` that `quiet_until` has allowed are quiet, if each object moves by its `shifts`."""
        return ticks

    def set_active(self, active: bool) -> None:
        self.world.clock.events += 1
        if active:
            self.context.schedule.wake_at(self.name, 0)
        else:
            self.context.schedule.due.pop(self.name, None)
