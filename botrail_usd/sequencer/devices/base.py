"""What every running device offers to programs and to the scan."""

from typing import ClassVar

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import word_of
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.world.world_state import WorldState


class DeviceRun:
    """Only while a device is active, and from the tick that it is `due`, are its two halves of the tick called."""

    noun = "device"
    words: tuple[type[terms.DeviceCommand], ...] = ()
    STATE: ClassVar[tuple[str, ...]] = ("due",)

    def __init__(self, name: str, world_state: WorldState, running: bool = False) -> None:
        self.name, self.world_state, self.due = name, world_state, 0
        self.lane = world_state.add_lane(name, "device", running)

    @property
    def done(self) -> bool:
        return not self.lane.value

    def check(self, command: terms.DeviceCommand) -> None:
        """Refuses, before the first tick, a command that could never be carried out."""
        if not isinstance(command, self.words):
            takes = ", ".join(word_of(word) for word in self.words) or "no command"
            raise BotrailError(f"{word_of(type(command))}() is not for {self.name!r}: a {self.noun} takes {takes}")

    def command(self, command: terms.DeviceCommand) -> None:
        """Carries out a command that has passed `check`."""

    def advance(self) -> None:
        """Moves, before the robots and the engine do."""

    def conclude(self) -> None:
        """Reacts to where everything has got to."""

    def set_active(self, active: bool) -> None:
        self.world_state.clock.events += 1
        if active:
            self.world_state.active[self.name] = self
            self.wake_at(0)
        else:
            self.world_state.active.pop(self.name, None)

    def wake_at(self, tick: int) -> None:
        self.due, self.world_state.next_due = tick, min(tick, self.world_state.next_due)
