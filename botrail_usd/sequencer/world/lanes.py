"""The lanes of a run: the values, on or off, of its sensors, signals and devices."""

from dataclasses import dataclass, field

from botrail_usd.cell.cell import LaneKind
from botrail_usd.cell.sensors import Delays
from botrail_usd.recording.recorder import Recorder
from botrail_usd.sequencer.clock import NEVER, Clock


@dataclass
class LaneState:
    """The state of one lane.

    Attributes:
        initial: Its value at the start of the run.
        value: The value that controllers see.
        unforced: The value that it would have if it were not forced.
        forced: The value that it is held at, if any.
        changed_at: For False and for True, the clock's event count when it last took that value.
    """

    initial: bool
    value: bool
    unforced: bool
    forced: bool | None = None
    changed_at: list[int] = field(default_factory=lambda: [0, 0])


class LiveLane:
    """One lane as it runs. Each change is an event, and goes to the recorder."""

    def __init__(self, name: str, kind: LaneKind, value: bool, clock: Clock, recorder: Recorder) -> None:
        self.name = name
        self.kind = kind
        self.state = LaneState(initial=value, value=value, unforced=value)
        self._clock = clock
        self._recorder = recorder

    def force(self, value: bool | None) -> None:
        self.state.forced = value
        self.set(self.state.unforced)

    def set(self, value: bool, ticks_ago: float = 0) -> None:
        """A change that `ticks_ago` puts inside the last tick is recorded there."""
        state = self.state
        state.unforced = value
        if value != state.value or state.forced is not None:
            self._show(value, ticks_ago)

    def set_quietly(self, value: bool) -> None:
        """Takes the value at once. No controller sees an edge until `announce`."""
        changed_at = self.state.changed_at.copy()
        self.set(value)
        self.state.changed_at = changed_at

    def announce(self) -> None:
        """Makes the present value an edge."""
        self._clock.events += 1
        self.state.changed_at[self.state.value] = self._clock.events

    def _show(self, value: bool, ticks_ago: float) -> None:
        state = self.state
        if state.forced is not None:
            value = state.forced
        if value == state.value:
            return
        clock = self._clock
        clock.events += 1
        state.value = value
        state.changed_at[value] = clock.events
        self._recorder.lane_changes.append((self.name, clock.tick - ticks_ago, value))


@dataclass
class DelayedLaneState(LaneState):
    """Here `unforced` is what the sensor senses.

    Attributes:
        delayed: That level, after the delays.
        due: The tick in which `delayed` follows it, if the two differ.
    """

    delayed: bool = False
    due: int = 0


class DelayedLane(LiveLane):
    """A lane that takes a new level only once that has lasted for its delay."""

    state: DelayedLaneState

    def __init__(
        self, name: str, kind: LaneKind, value: bool, clock: Clock, recorder: Recorder, delays: Delays
    ) -> None:
        super().__init__(name, kind, value, clock, recorder)
        self.state = DelayedLaneState(initial=value, value=value, unforced=value, delayed=value)
        self._ticks = {True: clock.ticks_in(delays.on), False: clock.ticks_in(delays.off)}

    def set(self, value: bool, ticks_ago: float = 0) -> None:
        state = self.state
        if value != state.unforced:
            state.unforced = value
            state.due = self._clock.tick + self._ticks[value]
        self.catch_up()

    @property
    def next_change(self) -> int:
        """The tick in which a delay that is running ends."""
        return NEVER if self.state.delayed == self.state.unforced else self.state.due

    def settle(self) -> None:
        """Takes what it senses at once, with no edge."""
        self.state.due = self._clock.tick
        self.set_quietly(self.state.unforced)

    def catch_up(self) -> None:
        """To be called in each tick, after the sensors are read."""
        state = self.state
        if self._clock.tick >= state.due:
            state.delayed = state.unforced
        self._show(state.delayed, 0)
