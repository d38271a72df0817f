"""What every kind of device declares, and what those that move things share."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.ports import Port
from botrail_usd.cell.program_text import word_of
from botrail_usd.cell.zones import Zone
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Pose


class Rating(NamedTuple):
    """A figure that a device's data sheet must reach: the spec's `key`, its `value`, and the `basis` of that."""

    key: str
    value: float
    basis: str


@dataclass(frozen=True, eq=False)
class Device:
    """A piece of equipment that programs command. Its name is a lane, which is on while it runs or moves.

    A kind of device is a subclass that sets the class attributes below. The name index, the mounts, the collision
    checks, the bill of materials and the I/O list are derived from them.

    Attributes:
        name: Its name in the cell.
        path: The path of its prim.
        pose: (7,): its frame in the world at the start.
        schema: The applied schema that makes a prim a device of this kind.
        noun: What messages call it.
        category: Its category in the bill of materials, or None if it is nothing to buy.
        commands: The words that it takes.
        is_zone: Whether its prim is a cube that shows its zone, and is no obstacle.
        takes_mounts: Whether robots, sensors, cameras and other devices can ride it.
        can_be_mounted: Whether it can ride a device or a link.
        can_be_slowed: Whether it takes `halt`, `resume` and `set_override`.
        can_abandon: Whether it takes `abandon`.
        position_unit: The unit of the position in `move_to`.
    """

    schema: ClassVar[str]
    noun: ClassVar[str]
    category: ClassVar[str | None]
    commands: ClassVar[tuple[type[terms.DeviceCommand], ...]]
    is_zone: ClassVar[bool] = False
    takes_mounts: ClassVar[bool] = False
    can_be_mounted: ClassVar[bool] = False
    can_be_slowed: ClassVar[bool] = False
    can_abandon: ClassVar[bool] = False
    position_unit: ClassVar[str] = "m"

    name: str
    path: str
    pose: Pose

    def switches(self) -> list[Port]:
        """The sensors that are built into it. Each is a lane."""
        return []

    def sample_commands(self) -> list[terms.DeviceCommand]:
        """One command for each of its outputs."""
        return []

    def ratings(self) -> list[Rating]:
        """What its own settings ask of the part that is bought for it."""
        return []

    def check(self, command: terms.DeviceCommand) -> None:
        """Refuses a command that could never be carried out."""
        if not isinstance(command, self.commands):
            takes = ", ".join(map(word_of, self.commands)) or "no command"
            raise BotrailError(f"{word_of(type(command))}() is not for {self.name!r}: a {self.noun} takes {takes}")

    @property
    def running_port(self) -> Port:
        return Port(self.name, "DI", self.name, "it runs or moves")

    @property
    def done_port(self) -> Port:
        return Port(f"{self.name}.done", "DI", self.name, "its command is carried out")

    def ports(self) -> list[Port]:
        ports = [*self.switches(), self.running_port]
        if self.commands:
            ports.append(self.done_port)
        return ports + [self.port_of(command) for command in self.sample_commands()]

    def port_of(self, command: terms.DeviceCommand) -> Port:
        """The output through which `command` reaches the device."""
        name = self.name
        match command:
            case terms.Start() | terms.Stop():
                return Port(f"{name}.run", "DO", name, "start and stop")
            case terms.SetSpeed():
                return Port(f"{name}.speed", "AO", name, "the speed, in m/s")
            case terms.Advance():
                return Port(f"{name}.advance", "AO", name, "run for a distance, in m")
            case terms.MoveTo():
                if isinstance(command.position, str):
                    return Port(f"{name}.move_to.{command.position}", "DO", name, "go to this stop")
                return Port(f"{name}.move_to", "AO", name, f"go to a position, in {self.position_unit}")
            case terms.Goto():
                return Port(f"{name}.goto.{command.station}", "DO", name, "drive to this station")
            case _:
                assert_never(command)


@dataclass(frozen=True, eq=False)
class Carrier(Device):
    """A device with a frame that moves. All that rides the frame is checked against the robots in every tick.

    Attributes:
        objects: The obstacles and groups that are fixed to the frame.
        speed: Its travel speed, in m/s or rad/s.
        tray: A zone, where it is at the start. While the carrier moves, the loose parts in the zone ride it.
        acceleration: In m/s² or rad/s². If it is not stated it is None, and the carrier starts and stops at once.
        speed_is_stated: False if `speed` is only the schema's fallback.
        checks_own_way: Whether its run makes a collision check of its own, in place of that one.
    """

    takes_mounts = True
    can_be_slowed = True
    checks_own_way: ClassVar[bool] = False

    objects: tuple[NodeIndex, ...]
    speed: float
    tray: Zone | None
    acceleration: float | None = field(default=None, kw_only=True)
    speed_is_stated: bool = field(default=True, kw_only=True)
