"""All of a cell's devices, advanced together."""

from botrail_usd.cell.devices import Conveyor
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.devices.conveyor import ConveyorRun, Transport
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.physics import PhysicsLink


class Devices:
    def __init__(self, floor: Floor, physics: PhysicsLink | None) -> None:
        belts = [device for device in floor.cell.devices.values() if isinstance(device, Conveyor)]
        self._transport = Transport(belts, floor, physics)
        self.by_name: dict[str, DeviceRun] = {
            belt.name: ConveyorRun(belt, index, self._transport, floor) for index, belt in enumerate(belts)
        }

    def advance(self) -> None:
        self._transport.advance()
