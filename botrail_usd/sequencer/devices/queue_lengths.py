"""Counts the parts on each accumulating belt, in a kinematic run and under physics alike."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.geometry.transforms import Ints
from botrail_usd.sequencer.devices.zone_kernels import ZONE_COLUMNS, count_inside, zone_row
from botrail_usd.sequencer.world.world_state import WorldState


@dataclass
class QueueLengthsState:
    """`lengths` is (belts,): how many parts are on each accumulating belt. It is -1 before the first count."""

    lengths: Ints


class QueueLengths:
    """A part is on a belt while an origin of it is in the belt's zone, whether it moves or waits.

    Attributes:
        zones: The rows of those belts, as `zone_kernels` takes them.
        parts: The units that count.
    """

    def __init__(self, world: WorldState) -> None:
        belts = [belt for belt in world.cell.devices_of(Conveyor) if belt.accumulates]
        self.state = QueueLengthsState(np.full(len(belts), -1))
        self.zones = np.array([zone_row(belt.zone, belt.arc) for belt in belts]).reshape(-1, ZONE_COLUMNS)
        self._world = world
        self._names = [belt.name for belt in belts]
        units = enumerate(world.fold.units if belts else ())
        parts = [index for index, unit in units if unit.can_ride and unit.solid and not unit.is_scenery]
        self.parts = np.array(parts, dtype=np.int64)
        self._counted = self.state.lengths.copy()
        self._version = -1

    def count(self) -> None:
        world = self._world
        if not self._names or world.frames.version == self._version:
            return
        self._version = world.frames.version
        lengths = self.state.lengths
        solids = world.solids
        if count_inside(
            self.zones, self.parts, solids.starts, solids.world.poses, world.present, lengths, self._counted
        ):
            for name, before, now in zip(self._names, lengths.tolist(), self._counted.tolist(), strict=True):
                if now != before:
                    world.recorder.queue_changes.append((name, world.clock.tick, now))
            lengths[:] = self._counted
