"""All of a cell's devices, advanced together."""

from collections.abc import Mapping
from typing import ClassVar

from botrail_usd.cell import devices
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.devices.axis import AxisRun
from botrail_usd.sequencer.devices.axis_motion import AxisMotion
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.devices.belt_motion import BeltMotion
from botrail_usd.sequencer.devices.carrier import CarrierRun, innermost_first
from botrail_usd.sequencer.devices.conveyor import ConveyorRun
from botrail_usd.sequencer.devices.lift import LiftRun
from botrail_usd.sequencer.devices.suction import SuctionRun
from botrail_usd.sequencer.devices.supply import Sinks, SourceRun
from botrail_usd.sequencer.devices.vehicle import VehicleRun
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.grasps import Grasps
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState


class DeviceSet:
    STATE: ClassVar[tuple[str, ...]] = ("active",)

    def __init__(
        self, world_state: WorldState, robots: Mapping[str, RobotRun], grasps: Grasps, physics: EngineBridge | None
    ) -> None:
        cell, self._world_state = world_state.cell, world_state
        belts = cell.devices_of(devices.Conveyor)
        self.belt_motion = BeltMotion(belts, world_state, physics)
        runs: list[DeviceRun] = [
            ConveyorRun(belt, index, self.belt_motion, world_state) for index, belt in enumerate(belts)
        ]
        sources = {source.name: SourceRun(source, world_state, physics) for source in cell.devices_of(devices.Source)}
        self._carriers: dict[int, CarrierRun] = {}
        self._sinks = Sinks(cell.devices_of(devices.Sink), sources, self._carriers, world_state)
        axes = cell.devices_of(devices.LinearAxis)
        self.axis_motion = AxisMotion(axes, world_state)
        for axis in axes:
            (LiftRun if isinstance(axis, devices.Lift) else AxisRun)(
                axis, self.axis_motion, world_state, self._carriers
            )
        self._vehicles = [
            VehicleRun(each, world_state, self._carriers, robots) for each in cell.devices_of(devices.Vehicle)
        ]
        first_cup = world_state.solids.first_probe + len(cell.sensors)
        runs += [
            SuctionRun(cup, first_cup + i, world_state, grasps)
            for i, cup in enumerate(cell.devices_of(devices.SuctionCup))
        ]
        runs += [*sources.values(), *self._sinks.runs, *self._carriers.values()]
        self.by_name = {run.name: run for run in runs}

    @property
    def active(self) -> list[str]:
        """In the order in which they act."""
        return list(self._world_state.active)

    @active.setter
    def active(self, names: list[str]) -> None:
        self._world_state.active, self._world_state.next_due = {name: self.by_name[name] for name in names}, 0

    def advance(self) -> None:
        world_state = self._world_state
        if world_state.set_down:
            for carrier in innermost_first(self._carriers.values()) if world_state.moving else ():
                if carrier.under_way:
                    carrier.take_on(world_state.set_down)
            world_state.set_down.clear()
        if (tick := world_state.clock.tick) >= world_state.next_due:
            for device in world_state.active.values():
                if tick >= device.due:
                    device.advance()
        self.axis_motion.advance()
        self.belt_motion.advance()

    def check_aisles(self) -> None:
        for vehicle in self._vehicles:
            if vehicle.lane.value:
                vehicle.aisle.check()

    def conclude(self) -> None:
        world_state = self._world_state
        if (tick := world_state.clock.tick) >= world_state.next_due:
            for device in list(world_state.active.values()):
                if tick >= device.due:
                    device.conclude()
            world_state.next_due = min([NEVER, *(device.due for device in world_state.active.values())])
        self._sinks.collect()
