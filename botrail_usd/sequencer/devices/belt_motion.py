"""Moves the loads of all belts at once."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.geometry.transforms import Bools, Floats, Ints, rotate
from botrail_usd.sequencer.devices.belt_support import BeltSupport
from botrail_usd.sequencer.devices.queue_kernels import NOTHING, WORK_COLUMNS, move_up
from botrail_usd.sequencer.devices.twin_strands import TwinStrands
from botrail_usd.sequencer.devices.zone_kernels import NO_BELT, ORIGIN, ZONE_COLUMNS, carry, zone_row
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.world.world_state import WorldState


@dataclass
class BeltMotionState:
    """The state of all belts.

    Attributes:
        steps: (belts,): how far each belt moves in a tick, in metres.
        belt_of: (units,): the belt that each unit is on, or `NO_BELT`.
        running: How many belts move.
    """

    steps: Floats
    belt_of: Ints
    running: int = 0


class BeltMotion:
    """Carries the free units along. A unit keeps to one belt for as long as that runs and has the unit in its zone."""

    def __init__(self, world: WorldState, physics: EngineBridge | None) -> None:
        belts = world.cell.devices_of(Conveyor)
        self.state = BeltMotionState(np.zeros(len(belts)), np.full(len(world.fold.units), NO_BELT, dtype=np.int64))
        self._world = world
        self._physics = physics
        self._rows = {belt.name: row for row, belt in enumerate(belts)}
        self._zones = np.array([zone_row(belt.zone, belt.arc) for belt in belts]).reshape(-1, ZONE_COLUMNS)
        self._directions = np.array([rotate(belt.zone.pose, belt.direction) for belt in belts]).reshape(-1, 3)
        self._is_body = np.array([belt.body is not None for belt in belts], dtype=np.bool_)
        self._accumulates = np.array([belt.accumulates for belt in belts], dtype=np.bool_)
        units = len(world.fold.units)
        self._work = np.full((units, WORK_COLUMNS), NOTHING)
        self._blockers = np.full(units, NOTHING)
        self._lifts = np.zeros(units)
        self._move_up = RepeatedCall(move_up)
        self._support = BeltSupport(world, belts)
        self._twins = TwinStrands(world, belts, self._support)
        self._queued_version = -1
        self._carry = RepeatedCall(carry)
        self._seen_version = -1

    @property
    def speeds(self) -> Floats:
        """(belts,): each belt's speed in this tick, in m/s."""
        return self.state.steps / self._world.clock.dt

    def set_speed(self, belt: Conveyor, speed: float) -> None:
        steps = self.state.steps
        row = self._rows[belt.name]
        step = speed * self._world.clock.dt
        before = steps.item(row)
        if step == before:
            return
        if step and before * step <= 0:
            # A belt that starts or turns back has to look at the units that stand still, too.
            self._seen_version = -1
            self._world.clock.events += 1
        if self._queued_version >= 0:
            self._forget_blockers()
        steps[row] = step
        self.state.running = int(np.count_nonzero(steps))
        if self._physics:
            self._physics.set_belt_speed(belt, speed)

    def resume(self) -> None:
        """Catches up with a loaded state, to which units may have been added."""
        state = self.state
        added = len(self._world.fold.units) - len(state.belt_of)
        state.belt_of = np.append(state.belt_of, np.full(added, NO_BELT))
        self._twins.forget()
        self._forget_blockers()
        self._seen_version = -1

    def tables(self) -> tuple[Floats, Floats, Floats, Bools, Bools, Ints, Ints]:
        """The belts' part of `NamedDrives`. The last is the object that held each unit up in the last tick, if any."""
        state = self.state
        return (
            self._zones,
            self._directions,
            state.steps,
            self._is_body,
            self._accumulates,
            state.belt_of,
            self._blockers,
        )

    def advance(self) -> None:
        state = self.state
        if not state.running:
            return
        world = self._world
        frames = world.frames
        self._support.update(self._seen_version)
        has_queued = self._carry.call(
            self._zones,
            self._directions,
            state.steps,
            self._is_body,
            self._accumulates,
            self._support.drops,
            self._support.stands_on,
            world.state.free,
            world.solids.starts,
            world.solids.world.poses,
            frames.stamps,
            self._seen_version,
            state.belt_of,
            frames.state.local,
            frames.dirty,
            self._work,
        )
        if self._twins.gaps:
            have_moved = frames.stamps[: len(state.belt_of)] > self._seen_version
            self._twins.carry(have_moved & world.state.free & (state.belt_of == NO_BELT), state.steps)
        self._seen_version = frames.version
        if has_queued:
            self._move_queues()
        elif self._queued_version >= 0:
            self._forget_blockers()

    def _move_queues(self) -> None:
        """Gates, and the parts on other belts, have moved by now."""
        world = self._world
        frames = world.frames
        solids = world.solids
        frames.update()
        queues = (
            self._zones,
            self._directions,
            self.state.steps,
            self.state.belt_of,
            self._work,
            self._blockers,
            solids.starts,
            solids.body,
            frames.object_offsets,
            solids.collides,
            world.present,
            solids.world.poses,
            frames.state.local,
            frames.dirty,
        )
        self._move_up.call(
            solids.world.solids,
            solids.world.placement,
            solids.world.leaves,
            queues,
            self._lifts,
            frames.stamps,
            self._queued_version,
        )
        self._queued_version = frames.version
        np.not_equal(self._work[:, ORIGIN], NOTHING, out=world.is_queued)

    def _forget_blockers(self) -> None:
        self._blockers[:] = NOTHING
        self._world.is_queued[:] = False
        self._queued_version = -1
