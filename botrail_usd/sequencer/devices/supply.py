"""Sources, and the sinks that refill them."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.devices import Sink, Source
from botrail_usd.folding.pools import magazine_slots, member_offsets, parked_at_start
from botrail_usd.geometry.transforms import Floats, make_pose
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.devices.carrier import CarrierRun
from botrail_usd.sequencer.devices.zone_kernels import ZONE_COLUMNS, first_inside, zone_row
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.world.world_state import WorldState


class SourceRun(DeviceRun):
    """Its magazine is first in, first out, so members arrive in pool order. An empty one waits for a return."""

    noun = "source"
    words = (terms.Start, terms.Stop)

    STATE = (*DeviceRun.STATE, "_magazine", "_owed", "_next_due")

    def __init__(self, source: Source, world_state: WorldState, physics: EngineBridge | None) -> None:
        super().__init__(source.name, world_state, source.running)
        self._source, self._physics = source, physics
        self.slots, self._offsets = magazine_slots(world_state.fold, source), member_offsets(world_state.fold, source)
        self._magazine: deque[int] = deque()
        for unit in parked_at_start(world_state.fold, source):
            self.stow(unit)
        self._owed, self._next_due = 0, 0.0
        if source.running:
            self._start()

    @property
    def done(self) -> bool:
        return not self._owed

    def command(self, command: terms.DeviceCommand) -> None:
        if isinstance(command, terms.Stop):
            # A start that can be served is one member, even if the stop comes in the same scan.
            self._owed = 0 if self._source.interval else min(self._owed, len(self._magazine))
            self._switch(bool(self._owed))
        elif not (self._source.interval and self.lane.value):
            self._start()

    def conclude(self) -> None:
        clock, interval = self.world_state.clock, self._source.interval
        on_time = bool(interval) and not self._owed and clock.tick >= clock.ticks_in(self._next_due)
        if on_time:
            self._owed = 1
        if not (self._owed and self._magazine):
            return
        unit = self._magazine.popleft()
        self._put(unit, self._source.pose[:3] + self._offsets[unit], stowed=False)
        self._owed -= 1
        self._next_due = (self._next_due if on_time else clock.t) + interval
        self._switch(bool(interval or self._owed))

    def stow(self, unit: int) -> None:
        self._put(unit, self.slots[unit], stowed=True)
        self._magazine.append(unit)

    def _start(self) -> None:
        self._owed += 1
        self._switch(True)

    def _switch(self, running: bool) -> None:
        self.lane.set(running)
        self.set_active(running)

    def _put(self, unit: int, position: Floats, *, stowed: bool) -> None:
        """A member has the orientation that the stage gives it."""
        pose = make_pose(position, self.world_state.fold.units[unit].pose[3:])
        self.world_state.put(unit, pose, stowed=stowed)
        if self._physics:
            self._physics.put(unit, pose, stowed=stowed)


class SinkRun(DeviceRun):
    """Its lane is on for the tick after it takes a member."""

    noun = "sink"

    def conclude(self) -> None:
        self.lane.set(False)
        self.set_active(False)


class Sinks:
    def __init__(
        self,
        sinks: list[Sink],
        sources: Mapping[str, SourceRun],
        carriers: Mapping[int, CarrierRun],
        world_state: WorldState,
    ) -> None:
        self._carriers = carriers
        self.runs = [SinkRun(sink.name, world_state) for sink in sinks]
        self._world_state, self._sources = world_state, [sources[sink.source] for sink in sinks]
        self._zones = np.array([zone_row(sink.zone) for sink in sinks]).reshape(-1, ZONE_COLUMNS)
        pairs = [(index, unit) for index, source in enumerate(self._sources) for unit in source.slots]
        self._pairs = np.array(pairs, dtype=np.int64).reshape(-1, 2)

    def collect(self) -> None:
        """What a robot holds or a vehicle carries passes through."""
        world_state, solids, index = self._world_state, self._world_state.solids, -1
        while self.runs:
            index = first_inside(
                self._zones, self._pairs, index + 1, solids.starts, solids.world.poses, world_state.present
            )
            if index < 0:
                return
            sink, unit = self._pairs[index].tolist()
            if unit not in world_state.held and (
                world_state.free[unit] or (world_state.simulated[unit] and not self._on_a_tray(unit))
            ):
                self._sources[sink].stow(unit)
                self.runs[sink].lane.set(True)
                self.runs[sink].set_active(True)

    def _on_a_tray(self, unit: int) -> bool:
        """Whether a tray that is under way has the simulated unit, which it carries by contact alone."""
        trays = (carrier.tray for carrier in self._carriers.values() if carrier.under_way)
        return any(unit in self._world_state.units_in(tray, self._world_state.simulated) for tray in trays if tray)
