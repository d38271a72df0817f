"""Everything that a stage says about a cell, frozen, in SI units and Z up."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeVar

from botrail_usd.cell import terms
from botrail_usd.cell.cameras import Camera
from botrail_usd.cell.contacts import AllowedContact
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.dynamics import EARTH_GRAVITY, Triple
from botrail_usd.cell.faults import Fault
from botrail_usd.cell.joints import CollisionFilter, PropJoint
from botrail_usd.cell.mounts import Mount
from botrail_usd.cell.ports import SIGNAL, Port, PortType, numbered_robot_ports, robot_ports
from botrail_usd.cell.programs import Anchor, MotionPlan, Program, Step
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.cell.sensors import InternalSignal, Sensor, Variable
from botrail_usd.cell.tree import Tree
from botrail_usd.cell.wiring.pins import AddressPin, JobPins
from botrail_usd.errors import BotrailError, look_up

D = TypeVar("D", bound=Device)
LaneKind = Literal["sensor", "signal", "device"]


@dataclass(frozen=True, eq=False)
class Cell:
    """A cell as it was read from its stage. Each mapping is in the stage's order, and by name unless it says so.

    Attributes:
        tree: The obstacles, and the groups that hold them.
        joints: The joints that are not part of a robot.
        robots: The robots, where they stand.
        devices: The devices of every kind.
        sensors: The zone, beam and vision sensors.
        signals: The internal signals.
        cameras: The cameras.
        mounts: What each mounted prim rides, by the prim's path.
        motions: The motions that programs can start.
        programs: The programs.
        filters: What does not collide with what.
        allowed_contacts: What may touch what.
        gravity: In m/s² and world axes.
        implied: The names of the devices and sensors that PhysX's schemas imply, and that have no prim of their own.
        variables: The variables.
        patterns: The patterns of places.
        faults: The faults of the scenario that is selected.
        address_pins: The addresses that are fixed.
        job_pins: What the robots' prims say about their jobs, by the robot's name.
    """

    tree: Tree
    joints: tuple[PropJoint, ...]
    robots: Mapping[str, PlacedRobot]
    devices: Mapping[str, Device]
    sensors: Mapping[str, Sensor]
    signals: Mapping[str, InternalSignal]
    cameras: Mapping[str, Camera]
    mounts: Mapping[str, Mount]
    motions: Mapping[str, MotionPlan]
    programs: Mapping[str, Program]
    filters: tuple[CollisionFilter, ...] = ()
    allowed_contacts: tuple[AllowedContact, ...] = ()
    gravity: Triple = EARTH_GRAVITY
    implied: frozenset[str] = frozenset()
    variables: Mapping[str, Variable] = field(default_factory=dict)
    patterns: Mapping[str, Anchor] = field(default_factory=dict)
    faults: Mapping[str, Fault] = field(default_factory=dict)
    address_pins: tuple[AddressPin, ...] = ()
    job_pins: Mapping[str, JobPins] = field(default_factory=dict)

    def devices_of(self, kind: type[D]) -> list[D]:
        return [device for device in self.devices.values() if isinstance(device, kind)]

    def every_step(self) -> Iterator[Step]:
        for program in self.programs.values():
            yield from program.every_step()

    def every_term(self) -> Iterator[terms.Action | terms.Leaf]:
        for program in self.programs.values():
            yield from program.distinct_terms

    @cached_property
    def names_read(self) -> set[str]:
        """The lanes and variables that some program reads."""
        return {name for term in self.every_term() for name in terms.names_read_by(term)}

    def robot(self, name: str | None) -> PlacedRobot:
        """A robot by its name or, for None, the only one."""
        if name is not None:
            return look_up(self.robots, "robot", name)
        if len(self.robots) != 1:
            raise self.no_robot_named()
        return next(iter(self.robots.values()))

    def is_numbered(self, robot: str) -> bool:
        """Whether the robot's motions are chosen by number, in place of one output each."""
        return robot in self.job_pins and self.job_pins[robot].by_number

    def no_robot_named(self) -> BotrailError:
        known = ", ".join(map(repr, self.robots))
        return BotrailError(f"say which robot is meant with robot=: {known}" if known else "the cell has no robot")

    @cached_property
    def lanes(self) -> dict[str, LaneKind]:
        """The kind of each lane. A lane is a value, on or off, that a program can wait for."""
        lanes: dict[str, LaneKind] = {}
        for name, device in self.devices.items():
            lanes[name] = "device"
            for switch in device.switches():
                lanes[switch.name] = "sensor"
        for name in self.sensors:
            lanes[name] = "sensor"
        for name in self.signals:
            lanes[name] = "signal"
        return lanes

    @cached_property
    def signal_ports(self) -> list[Port]:
        """A signal that is only read has to come from outside, and one that is only set is for outside."""
        written = {term.name for term in self.every_term() if isinstance(term, terms.SetSignal)}
        read = self.names_read
        types: dict[tuple[bool, bool], PortType] = {(True, False): "DI", (False, True): "DO"}
        return [Port(name, types.get((name in read, name in written), "M"), "", SIGNAL) for name in self.signals]

    @cached_property
    def ports(self) -> list[Port]:
        """Every input and output of the sensors, signals, devices and robots, whether or not a program uses it."""
        ports = [sensor.port for sensor in self.sensors.values()]
        ports += self.signal_ports
        for device in self.devices.values():
            ports += device.ports()
        for robot in self.robots:
            motions = [name for name, motion in self.motions.items() if motion.robot == robot]
            ports += numbered_robot_ports(robot) if self.is_numbered(robot) else robot_ports(robot, motions)
        return ports


def split_link_name(robots: Iterable[str], name: str, robot: str | None) -> tuple[str | None, str]:
    """The robot, if it is known, and the link that `link` or `robot/link` stands for."""
    if robot is not None or not isinstance(name, str):
        return robot, name
    owner = max((owner for owner in robots if name.startswith(f"{owner}/")), key=len, default=None)
    if owner is None:
        return None, name
    return owner, name.removeprefix(f"{owner}/")
