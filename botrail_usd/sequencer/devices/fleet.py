"""All of a cell's devices, advanced together."""

from collections.abc import Mapping
from typing import ClassVar

from botrail_usd.cell import devices
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.devices.axis import AxisRun
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.devices.carrier import CarrierRun, innermost_first
from botrail_usd.sequencer.devices.conveyor import ConveyorRun
from botrail_usd.sequencer.devices.lift import LiftRun
from botrail_usd.sequencer.devices.strokes import Strokes
from botrail_usd.sequencer.devices.suction import SuctionRun
from botrail_usd.sequencer.devices.supply import Sinks, SourceRun
from botrail_usd.sequencer.devices.transport import Transport
from botrail_usd.sequencer.devices.vehicle import VehicleRun
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.grasps import Grasps
from botrail_usd.sequencer.physics import PhysicsLink
from botrail_usd.sequencer.robot import RobotRun


class Devices:
    STATE: ClassVar[tuple[str, ...]] = ("active",)

    def __init__(
        self, floor: Floor, robots: Mapping[str, RobotRun], grasps: Grasps, physics: PhysicsLink | None
    ) -> None:
        cell, self._floor = floor.cell, floor
        belts = cell.devices_of(devices.Conveyor)
        self.transport = Transport(belts, floor, physics)
        runs: list[DeviceRun] = [ConveyorRun(belt, index, self.transport, floor) for index, belt in enumerate(belts)]
        sources = {source.name: SourceRun(source, floor, physics) for source in cell.devices_of(devices.Source)}
        self._carriers: dict[int, CarrierRun] = {}
        self._sinks = Sinks(cell.devices_of(devices.Sink), sources, self._carriers, floor)
        axes = cell.devices_of(devices.LinearAxis)
        self.strokes = Strokes(axes, floor)
        for axis in axes:
            (LiftRun if isinstance(axis, devices.Lift) else AxisRun)(axis, self.strokes, floor, self._carriers)
        self._vehicles = [VehicleRun(each, floor, self._carriers, robots) for each in cell.devices_of(devices.Vehicle)]
        first_cup = floor.solids.first_probe + len(cell.sensors)
        runs += [
            SuctionRun(cup, first_cup + i, floor, grasps) for i, cup in enumerate(cell.devices_of(devices.SuctionCup))
        ]
        runs += [*sources.values(), *self._sinks.runs, *self._carriers.values()]
        self.by_name = {run.name: run for run in runs}

    @property
    def active(self) -> list[str]:
        """In the order in which they act."""
        return list(self._floor.active)

    @active.setter
    def active(self, names: list[str]) -> None:
        self._floor.active, self._floor.next_due = {name: self.by_name[name] for name in names}, 0

    def advance(self) -> None:
        floor = self._floor
        if floor.set_down:
            for carrier in innermost_first(self._carriers.values()) if floor.moving else ():
                if carrier.under_way:
                    carrier.take_on(floor.set_down)
            floor.set_down.clear()
        if (tick := floor.clock.tick) >= floor.next_due:
            for device in floor.active.values():
                if tick >= device.due:
                    device.advance()
        self.strokes.advance()
        self.transport.advance()

    def check_aisles(self) -> None:
        for vehicle in self._vehicles:
            if vehicle.lane.value:
                vehicle.aisle.check()

    def conclude(self) -> None:
        floor = self._floor
        if (tick := floor.clock.tick) >= floor.next_due:
            for device in list(floor.active.values()):
                if tick >= device.due:
                    device.conclude()
            floor.next_due = min([NEVER, *(device.due for device in floor.active.values())])
        self._sinks.collect()
