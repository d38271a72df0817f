"""Sensors and signals as the stage states them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.ports import Port
from botrail_usd.geometry.shapes import Capsule, Collider
from botrail_usd.geometry.transforms import Pose


@dataclass(frozen=True)
class Watch:
    """What a sensor responds to.

    Attributes:
        nodes: The obstacles and groups, or None for every obstacle.
        robots: The robots whose links count too.
        movable_only: Whether it passes over the units that cannot move, as a trigger volume does.
        trigger: The node of that volume, if it has one. The unit of that node is passed over too.
    """

    nodes: tuple[NodeIndex, ...] | None
    robots: tuple[str, ...]
    movable_only: bool = False
    trigger: NodeIndex | None = None


class Delays(NamedTuple):
    """The seconds for which a sensor must be tripped before its lane goes `on`, and clear before it goes `off`."""

    on: float
    off: float


@dataclass(frozen=True, eq=False)
class Sensor:
    """A zone or a beam. Its lane is on while something that it watches touches its volume.

    Attributes:
        pose: (7,): its frame in the world at the start.
        volume: A box for a zone, a capsule for a beam, or the convex shape of a trigger, in that frame.
        delays: Its delays, if it states any.
    """

    name: str
    path: str
    pose: Pose
    volume: Collider
    watch: Watch
    delays: Delays | None = field(default=None, kw_only=True)

    @property
    def port(self) -> Port:
        is_beam = isinstance(self.volume.shape, Capsule)
        return Port(self.name, "DI", self.name, "the beam is broken" if is_beam else "occupied")


@dataclass(frozen=True, eq=False)
class VisionSensor(Sensor):
    """A sensor whose frame is a camera's, and whose volume is the camera's view.

    Attributes:
        camera: The camera's name.
        occlusion: Whether an obstacle on the line of sight hides a body.
        depths: The nearest and the farthest distance at which it detects, in metres.
    """

    camera: str
    occlusion: bool
    depths: tuple[float, float]

    @property
    def port(self) -> Port:
        return Port(self.name, "DI", self.camera, "something is in view")


@dataclass(frozen=True)
class InternalSignal:
    """A flag that programs set and read. `initial` is its value at the start."""

    name: str
    path: str
    initial: bool


@dataclass(frozen=True)
class Variable:
    """A number that programs assign to and read. `initial` is its value at the start."""

    name: str
    path: str
    initial: float
