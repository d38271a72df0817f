"""A source as it runs."""

from collections import deque
from dataclasses import dataclass, field
from typing import assert_never

from botrail_usd.cell import terms
from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.folding.pools import magazine_slots, member_offsets, parked_at_start
from botrail_usd.geometry.transforms import Floats, make_pose
from botrail_usd.sequencer.devices.base import DeviceContext, DeviceRun, DeviceState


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
        fold = self.world.fold
        self.state = SourceState()
        self.slots = magazine_slots(fold, source)
        self._offsets = member_offsets(fold, source)
        for unit in parked_at_start(fold, source):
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

    def conclude(self) -> None:
        clock = self.world.clock
        state = self.state
        if not state.rate:
            return
        interval = self.device.interval / state.rate
        on_time = bool(interval) and not state.owed and clock.tick >= clock.ticks_in(state.next_feed)
        if on_time:
            state.owed = 1
        if not (state.owed and state.magazine):
            return
        unit = state.magazine.popleft()
        self._put(unit, self.device.pose[:3] + self._offsets[unit], stowed=False)
        state.owed -= 1
        state.next_feed = (state.next_feed if on_time else clock.t) + interval
        self._switch(bool(interval or state.owed))

    def stow(self, unit: UnitIndex) -> None:
        self._put(unit, self.slots[unit], stowed=True)
        self.state.magazine.append(unit)

    def _start(self) -> None:
        self.state.owed += 1
        self._switch(True)

    def _switch(self, running: bool) -> None:
        self.lane.set(running)
        self.set_active(running)

    def _put(self, unit: UnitIndex, position: Floats, *, stowed: bool) -> None:
        """A member has the orientation that the stage gives it."""
        pose = make_pose(position, self.world.fold.units[unit].pose[3:])
        self.world.put(unit, pose, stowed=stowed)
        if self.context.physics:
            self.context.physics.put(unit, pose, stowed=stowed)
