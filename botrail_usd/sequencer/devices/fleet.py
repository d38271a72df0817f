"""All of a cell's devices, advanced together."""

from collections.abc import Mapping

from botrail_usd.cell import devices
from botrail_usd.sequencer.devices.axis import AxisRun
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.devices.carrier import CarrierRun
from botrail_usd.sequencer.devices.conveyor import ConveyorRun
from botrail_usd.sequencer.devices.lift import LiftRun
from botrail_usd.sequencer.devices.suction import SuctionRun
from botrail_usd.sequencer.devices.supply import Sinks, SourceRun
from botrail_usd.sequencer.devices.transport import Transport
from botrail_usd.sequencer.devices.vehicle import VehicleRun
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.grasps import Grasps
from botrail_usd.sequencer.physics import PhysicsLink
from botrail_usd.sequencer.robot import RobotRun


class Devices:
    def __init__(
        self, floor: Floor, robots: Mapping[str, RobotRun], grasps: Grasps, physics: PhysicsLink | None
    ) -> None:
        cell, self._floor = floor.cell, floor
        belts = cell.devices_of(devices.Conveyor)
        self._transport = Transport(belts, floor, physics)
        runs: list[DeviceRun] = [ConveyorRun(belt, index, self._transport, floor) for index, belt in enumerate(belts)]
        sources = {source.name: SourceRun(source, floor, physics) for source in cell.devices_of(devices.Source)}
        self._sinks = Sinks(cell.devices_of(devices.Sink), sources, floor)
        self._carriers: dict[int, CarrierRun] = {}
        for axis in cell.devices_of(devices.LinearAxis):
            (LiftRun if isinstance(axis, devices.Lift) else AxisRun)(axis, floor, self._carriers)
        self._vehicles = [VehicleRun(each, floor, self._carriers, robots) for each in cell.devices_of(devices.Vehicle)]
        first_cup = floor.solids.first_probe + len(cell.sensors)
        runs += [
            SuctionRun(cup, first_cup + i, floor, grasps) for i, cup in enumerate(cell.devices_of(devices.SuctionCup))
        ]
        runs += [*sources.values(), *self._sinks.runs, *self._carriers.values()]
        self.by_name = {run.name: run for run in runs}
        self._changes = floor.changes

    def advance(self) -> None:
        floor = self._floor
        if floor.moving and floor.changes != self._changes:
            # Something may have been set down on a tray that is under way.
            for frame in sorted(floor.moving):
                self._carriers[frame].refresh_trays()
            self._changes = floor.changes
        for device in floor.active.values():
            device.advance()
        self._transport.advance()

    def check_aisles(self) -> None:
        for vehicle in self._vehicles:
            if vehicle.lane.value:
                vehicle.aisle.check()

    def conclude(self) -> None:
        for device in list(self._floor.active.values()):
            device.conclude()
        self._sinks.collect()
