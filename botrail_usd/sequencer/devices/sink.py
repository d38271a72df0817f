"""Sinks as they run."""

from typing import Never

import numpy as np

from botrail_usd.cell.devices.supply import Sink
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.sequencer.devices.base import DeviceContext, DeviceRun
from botrail_usd.sequencer.devices.source import SourceRun
from botrail_usd.sequencer.devices.zone_kernels import ZONE_COLUMNS, first_inside, zone_row


class SinkRun(DeviceRun[Sink, Never]):
    """Returns members to their source. Its lane is on for the tick after it takes one."""

    @property
    def source(self) -> SourceRun:
        source = self.context.runs[self.device.source]
        assert isinstance(source, SourceRun)
        return source

    def take(self, unit: UnitIndex) -> None:
        self.world.recorder.deliveries.append((self.name, self.world.clock.tick, unit))
        self.source.stow(unit)
        self.lane.set(True)
        self.set_active(True)

    def conclude(self) -> None:
        self.lane.set(False)
        self.set_active(False)


class Sinks:
    """Looks into the zones of all sinks at once.

    Attributes:
        zones: The sinks' rows, as `zone_kernels` takes them.
        pairs: (n, 2): each sink with each unit that it takes.
    """

    def __init__(self, context: DeviceContext) -> None:
        self._context = context
        self._runs = [run for run in context.runs.values() if isinstance(run, SinkRun)]
        self.zones = np.array([zone_row(run.device.zone) for run in self._runs]).reshape(-1, ZONE_COLUMNS)
        pairs = [(index, unit) for index, run in enumerate(self._runs) for unit in run.source.parked_poses]
        self.pairs = np.array(pairs, dtype=np.int64).reshape(-1, 2)
        self._first_inside = RepeatedCall(first_inside)
        self._version = -1
        self._changes = -1

    def collect(self) -> None:
        world = self._context.world
        frames = world.frames
        if not self._runs or (frames.version == self._version and world.changes == self._changes):
            return
        solids = world.solids
        places = (solids.starts, solids.world.poses, world.present, frames.state.previous, frames.poses)
        index = -1
        while True:
            index = self._first_inside.call(self.zones, self.pairs, index + 1, *places)
            if index < 0:
                break
            sink, unit = self.pairs[index].tolist()
            if self._is_nobodys(unit):
                self._runs[sink].take(unit)
        self._version = frames.version
        self._changes = world.changes

    def _is_nobodys(self, unit: UnitIndex) -> bool:
        """A part that a robot holds, or that a tray is carrying, passes through a sink."""
        world = self._context.world
        if unit in world.state.held:
            return False
        if not world.simulated[unit]:
            return bool(world.state.free[unit])
        # A tray carries a simulated part by contact alone.
        trays = (carrier.tray for carrier in self._context.carriers.values() if carrier.under_way)
        return not any(unit in world.units_in(tray, world.simulated) for tray in trays if tray)
