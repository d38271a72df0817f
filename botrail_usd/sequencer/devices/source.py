"""A source as it runs."""

from collections import deque
from dataclasses import dataclass, field
from typing import assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.folding.pools import pool_of
from botrail_usd.geometry.transforms import Floats, Pose, make_pose
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.devices.base import DeviceContext, DeviceRun, DeviceState
from botrail_usd.sequencer.devices.feed_room import FeedRoom


@dataclass
class SourceState(DeviceState):
    """The state of a source.

    Attributes:
        magazine: The members that are out of play, in the order in which they will be fed.
        owed: How many members it should have fed, and has not yet.
        next_feed: When a source with an interval feeds next, in seconds.
        wait_left: While it is halted, the seconds that it then still had to wait, at its full rate.
    """

    magazine: deque[UnitIndex] = field(default_factory=deque)
    owed: int = 0
    next_feed: float = 0.0
    wait_left: float = 0.0


class SourceRun(DeviceRun[Source, terms.Switch]):
    """Feeds the members of a pool, first in and first out. With an empty magazine it waits for one to return."""

    state: SourceState

    def __init__(self, source: Source, context: DeviceContext) -> None:
        super().__init__(source, context, running=source.running)
        pool = pool_of(self.world.fold, source)
        self.state = SourceState()
        self.parked_poses = {unit: self._pose_of(unit, slot) for unit, slot in pool.slots.items()}
        self._fed_poses = {unit: self._pose_of(unit, source.pose[:3] + offset) for unit, offset in pool.offsets.items()}
        self._room = FeedRoom(self.world) if source.waits_for_room else None
        for unit in pool.parked:
            self.stow(unit)
        if source.running:
            self._start()

    @property
    def done(self) -> bool:
        return not self.state.owed

    def command(self, command: terms.Switch) -> None:
        state = self.state
        interval = self.device.interval
        match command:
            case terms.Start():
                if not (interval and self.lane.state.value):
                    self._start()
            case terms.Stop():
                # A start that can be served is one member, even if the stop comes in the same scan.
                state.owed = 0 if interval else min(state.owed, len(state.magazine))
                self._switch(bool(state.owed))
            case _:
                assert_never(command)

    def set_rate(self, rate: float) -> None:
        now = self.world.clock.t
        state = self.state
        if state.rate:
            state.wait_left = max(state.next_feed - now, 0.0) * state.rate
        if rate:
            state.next_feed = now + state.wait_left / rate
        state.rate = rate

    def resume(self) -> None:
        if self._room:
            self._room.taken_by = None

    def conclude(self) -> None:
        clock = self.world.clock
        state = self.state
        if not state.rate:
            return
        interval = self.device.interval / state.rate
        on_time = bool(interval) and not state.owed and clock.tick >= clock.ticks_in(state.next_feed)
        if on_time:
            state.owed = 1
        if not (state.owed and state.magazine) or (self._room and self._room.is_still_taken()):
            return
        unit = state.magazine[0]
        if self._room and self._room.is_taken(unit, self._fed_poses[unit]):
            return
        self._put(state.magazine.popleft(), self._fed_poses[unit], stowed=False)
        state.owed -= 1
        state.next_feed = (state.next_feed if on_time else clock.t) + interval
        self._switch(bool(interval or state.owed))

    def quiet_until(self, is_still: bool) -> int:
        state = self.state
        if not state.rate or (state.owed and not state.magazine):
            return NEVER
        if not state.owed:
            return self.world.clock.ticks_in(state.next_feed)
        return NEVER if self._room and self._room.taken_by is not None else 0

    def quiet_in_glide(self, shifts: Floats, ticks: int) -> int:
        state = self.state
        is_held_back = state.rate and state.owed and state.magazine
        return self._room.taken_for(shifts, ticks) if self._room and is_held_back else ticks

    def lose(self, unit: UnitIndex) -> None:
        """Takes a member out of the magazine for good."""
        self.state.magazine.remove(unit)

    def stow(self, unit: UnitIndex) -> None:
        self._put(unit, self.parked_poses[unit], stowed=True)
        self.state.magazine.append(unit)

    def _start(self) -> None:
        self.state.owed += 1
        self._switch(True)

    def _switch(self, running: bool) -> None:
        self.lane.set(running)
        self.set_active(running)

    def _pose_of(self, unit: UnitIndex, position: Floats) -> Pose:
        """A member has the orientation that the stage gives it."""
        return make_pose(position.tolist(), self.world.fold.units[unit].pose[3:].tolist())

    def _put(self, unit: UnitIndex, pose: Pose, *, stowed: bool) -> None:
        self.world.put(unit, pose, stowed=stowed)
        if self.context.physics:
            self.context.physics.put(unit, pose, stowed=stowed)
