"""The boolean lanes of a run: sensors, signals and devices."""

from dataclasses import dataclass
from typing import ClassVar

from botrail_usd.recording.lanes import Lane
from botrail_usd.sequencer.clock import Clock


@dataclass(eq=False)
class LiveLane:
    """`changed_at` is, for False and for True, the clock's event count when the lane last took that value."""

    name: str
    kind: str
    clock: Clock
    value: bool

    STATE: ClassVar[tuple[str, ...]] = ("value", "edges", "changed_at", "_forced", "_unforced")

    def __post_init__(self) -> None:
        self.edges = [(0, self.value)]
        self.changed_at = [0, 0]
        self._forced: bool | None = None
        self._unforced = self.value

    def force(self, value: bool | None) -> None:
        self._forced = value
        self.set(self._unforced)

    def set(self, value: bool) -> None:
        self._unforced = value
        value = value if self._forced is None else self._forced
        if value == self.value:
            return
        self.value = value
        self.clock.events += 1
        self.changed_at[value] = self.clock.events
        # Off and on again within one boundary takes no time, and leaves nothing to draw.
        if len(self.edges) > 1 and self.edges[-1][0] == self.clock.tick:
            self.edges.pop()
        else:
            self.edges.append((self.clock.tick, value))

    def recorded(self) -> Lane:
        return Lane(self.name, self.kind, [(tick * self.clock.dt, value) for tick, value in self.edges], self.clock.t)
