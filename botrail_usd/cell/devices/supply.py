"""Sources, which feed parts into the cell, and sinks, which take them back."""

from dataclasses import dataclass
from typing import get_args

from botrail_usd.cell import terms
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.zones import Zone
from botrail_usd.geometry.transforms import Floats


@dataclass(frozen=True, eq=False)
class Source(Device):
    """A feeder. It puts the members of its pool into play at its own position, one at a time.

    Attributes:
        pool: The parts that it feeds, in order.
        park: (3,): where the first member waits out of play, in metres.
        pitch: (3,): from the place where one member waits to that of the next.
        interval: The seconds between two members while it runs; zero for one member at each start.
        running: Whether it runs at the start.
        waits_for_room: Whether it holds a member back while something stands where that would be put.
    """

    schema = "BotrailSourceAPI"
    noun = "source"
    can_be_slowed = True
    category = None
    commands = get_args(terms.Switch)

    pool: tuple[NodeIndex, ...]
    park: Floats
    pitch: Floats
    interval: float
    running: bool
    waits_for_room: bool = False

    def sample_commands(self) -> list[terms.DeviceCommand]:
        return [terms.Start(self.name)]


@dataclass(frozen=True, eq=False)
class Sink(Device):
    """The end of a line. It returns each member of the source named `source` that enters `zone`."""

    schema = "BotrailSinkAPI"
    noun = "sink"
    category = None
    commands = ()
    is_zone = True

    zone: Zone
    source: str
