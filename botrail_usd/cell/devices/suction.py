"""Suction grippers."""

from dataclasses import dataclass
from typing import get_args

from botrail_usd.cell import terms
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.ports import Port
from botrail_usd.cell.sensors import Delays, Watch


@dataclass(frozen=True, eq=False)
class SuctionCup(Device):
    """A cup on a robot's link.

    Attributes:
        reach: How near a part's surface must come to be taken, in metres.
        watch: The parts that it may take.
        grip_time: The seconds for which a part must be within reach before it is held; None if that is not stated.
        release_time: The seconds for which it is still held after a stop; None if that is not stated.
        holding_force: The most that a part may pull with, in N; None if that is not stated.
        delays: Those of the lane that says that it holds a part.
    """

    schema = "BotrailSuctionGripperAPI"
    noun = "suction gripper"
    category = "gripper.suction"
    commands = get_args(terms.Switch)
    can_be_mounted = True

    reach: float
    watch: Watch
    grip_time: float | None = None
    release_time: float | None = None
    holding_force: float | None = None
    delays: Delays | None = None

    @property
    def holding_lane(self) -> str:
        return f"{self.name}/holding"

    def switches(self) -> list[Port]:
        return [Port(self.holding_lane, "DI", self.name, "it holds a part")]

    def sample_commands(self) -> list[terms.DeviceCommand]:
        return [terms.Start(self.name)]
