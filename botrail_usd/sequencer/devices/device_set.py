"""All of a cell's devices, advanced together."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from botrail_usd.cell.devices.axes import Lift, LinearAxis, RotaryTable
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.devices.supply import Sink, Source
from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.devices.axis import AxisRun
from botrail_usd.sequencer.devices.axis_motion import AxisMotion
from botrail_usd.sequencer.devices.base import DeviceContext, DeviceRun
from botrail_usd.sequencer.devices.belt_motion import BeltMotion
from botrail_usd.sequencer.devices.carrier import AnyCarrierRun, innermost_first
from botrail_usd.sequencer.devices.conveyor import ConveyorRun
from botrail_usd.sequencer.devices.lift import LiftRun
from botrail_usd.sequencer.devices.queue_lengths import QueueLengths
from botrail_usd.sequencer.devices.rotary_table import RotaryTableRun
from botrail_usd.sequencer.devices.sink import SinkRun, Sinks
from botrail_usd.sequencer.devices.source import SourceRun
from botrail_usd.sequencer.devices.suction import SuctionRun
from botrail_usd.sequencer.devices.vehicle import VehicleRun
from botrail_usd.sequencer.incidents.holding import Holding
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.grasps import Grasps
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.state import State
from botrail_usd.sequencer.world.world_state import WorldState

# What runs each kind of device. Devices are made in this order, which is also that of their lanes.
RUNS: dict[type[Device], Callable[[Any, DeviceContext], DeviceRun[Any, Any]]] = {
    Conveyor: ConveyorRun,
    Source: SourceRun,
    Sink: SinkRun,
    LinearAxis: AxisRun,
    Lift: LiftRun,
    RotaryTable: RotaryTableRun,
    Vehicle: VehicleRun,
    SuctionCup: SuctionRun,
}


class DeviceSet:
    """Makes the run of each device, and calls those that are due."""

    def __init__(
        self,
        world: WorldState,
        robots: Mapping[str, RobotRun],
        grasps: Grasps,
        physics: EngineBridge | None,
        holding: Holding,
    ) -> None:
        self.belt_motion = BeltMotion(world, physics)
        self.axis_motion = AxisMotion(world)
        context = DeviceContext(world, robots, grasps, physics, self.belt_motion, self.axis_motion, holding)
        self.by_name = context.runs
        for device in sorted(world.cell.devices.values(), key=_place_in_order):
            self.by_name[device.name] = RUNS[type(device)](device, context)
        self._world = world
        self._schedule = context.schedule
        self._sinks = Sinks(context)
        self.queues = QueueLengths(world)
        self._carriers: list[AnyCarrierRun] = list(context.carriers.values())
        self._self_checking = [carrier for carrier in self._carriers if carrier.device.checks_own_way]

    def states(self) -> dict[str, State]:
        states: dict[str, State] = {
            "schedule": self._schedule,
            "belt motion": self.belt_motion.state,
            "axis motion": self.axis_motion.state,
            "queue lengths": self.queues.state,
        }
        for name, run in self.by_name.items():
            states[f"device {name}"] = run.state
        return states

    def resume(self) -> None:
        self.belt_motion.resume()
        for run in self.by_name.values():
            run.resume()

    def advance(self) -> None:
        """Moves the axes, the other devices that are due, and then the loads of the belts."""
        if self._world.state.set_down:
            self._load_moving_trays()
        self.axis_motion.advance()
        tick = self._world.clock.tick
        if tick >= self._schedule.next_due:
            for name, due in self._schedule.due.items():
                if tick >= due:
                    self.by_name[name].advance()
        self.belt_motion.advance()

    def check_ways(self) -> None:
        for carrier in self._self_checking:
            if carrier.lane.state.value:
                carrier.check_way()

    def conclude(self) -> None:
        schedule = self._schedule
        tick = self._world.clock.tick
        if tick >= schedule.next_due:
            for name, due in list(schedule.due.items()):
                if tick >= due:
                    self.by_name[name].conclude()
            schedule.next_due = min(schedule.due.values(), default=NEVER)
        self._sinks.collect()
        self.queues.count()

    def quiet_until(self, is_still: bool) -> int:
        """The first tick in which a device could do anything but go on as it does."""
        tick = self._world.clock.tick
        until = NEVER
        for name, due in self._schedule.due.items():
            until = min(until, due if due > tick else self.by_name[name].quiet_until(is_still))
            if until <= tick:
                break
        return until

    def quiet_in_glide(self, shifts: Floats, ticks: int) -> int:
        for name in self._schedule.due:
            ticks = self.by_name[name].quiet_in_glide(shifts, ticks)
        return ticks

    def watched_zones(self) -> tuple[Floats, Ints]:
        """The rows of the sinks and the queues, and (n, 2) each row with each unit whose coming or going it notes."""
        sinks = self._sinks
        rows = len(sinks.zones) + np.arange(len(self.queues.zones))
        pairs = np.stack(np.meshgrid(rows, self.queues.parts), axis=-1).reshape(-1, 2)
        return np.vstack([sinks.zones, self.queues.zones]), np.vstack([sinks.pairs, pairs])

    def _load_moving_trays(self) -> None:
        """A tray that is under way takes the parts that were set down in it since the last tick."""
        state = self._world.state
        if state.moving:
            for carrier in innermost_first(self._carriers):
                if carrier.under_way:
                    carrier.take_on(state.set_down)
        state.set_down.clear()


def _place_in_order(device: Device) -> int:
    """A kind that is derived from another goes with that one, in the stage's order."""
    return next(place for place, kind in enumerate(RUNS) if isinstance(device, kind))
