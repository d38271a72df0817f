"""Moves the loads of all belts at once."""

from typing import ClassVar

import numpy as np

from botrail_usd.cell.devices import Conveyor
from botrail_usd.geometry.transforms import Floats, rotate
from botrail_usd.sequencer.devices.zone_kernels import NO_BELT, ZONE_COLUMNS, carry, zone_row
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.world.world_state import WorldState


class BeltMotion:
    """A unit rides one belt at a time, and keeps to it for as long as it runs and has the unit in its zone."""

    STATE: ClassVar[tuple[str, ...]] = ("_steps", "_running", "_belt_of")

    def __init__(self, belts: list[Conveyor], world_state: WorldState, physics: EngineBridge | None) -> None:
        self._belts, self._world_state, self._physics = belts, world_state, physics
        self._zones = np.array([zone_row(belt.zone, belt.arc) for belt in belts]).reshape(-1, ZONE_COLUMNS)
        self._directions = np.array([rotate(belt.zone.pose, belt.direction) for belt in belts]).reshape(-1, 3)
        self._steps = np.zeros(len(belts))
        self._running = 0
        self._belt_of = np.full(len(world_state.fold.units), NO_BELT, dtype=np.int64)
        self._seen_version = -1

    @property
    def speeds(self) -> Floats:
        """Each belt's speed in this tick."""
        return self._steps / self._world_state.clock.dt

    def set_speed(self, index: int, speed: float) -> None:
        step = speed * self._world_state.clock.dt
        if step == self._steps[index]:
            return
        if not self._steps[index]:
            self._seen_version = -1
        self._steps[index] = step
        self._running = int(np.count_nonzero(self._steps))
        if self._physics:
            self._physics.set_belt_speed(self._belts[index], speed)

    def resume(self) -> None:
        added = len(self._world_state.fold.units) - len(self._belt_of)
        self._belt_of, self._seen_version = np.append(self._belt_of, np.full(added, NO_BELT)), -1

    def advance(self) -> None:
        if not self._running:
            return
        world_state, frames = self._world_state, self._world_state.frames
        carry(
            self._zones,
            self._directions,
            self._steps,
            world_state.free,
            world_state.solids.starts,
            world_state.solids.world.poses,
            frames.stamps,
            self._seen_version,
            self._belt_of,
            frames.local,
            frames.dirty,
        )
        self._seen_version = frames.version
