"""Where the watchers note what they find."""

from dataclasses import dataclass, field, replace

from botrail_usd.recording.incidents import IncidentKind, LogEntry, StepName
from botrail_usd.sequencer.world.world_state import WorldState

# Tells one watcher's open entry from all the others. It holds names, which adding a body does not change.
Key = tuple[str, ...]


@dataclass
class LogState:
    """The incidents that are still going on. Those that are over are in the recorder.

    Attributes:
        open: Their entries.
        suspected: Those among them that may yet turn out to be harmless, as a touch that becomes a grasp does.
        has_incident: Whether any has been certain so far.
    """

    open: dict[Key, LogEntry] = field(default_factory=dict)
    suspected: set[Key] = field(default_factory=set)
    has_incident: bool = False


class IncidentLog:
    """Opens and closes incidents. `firing` is the step whose actions are being carried out, if any."""

    def __init__(self, world: WorldState) -> None:
        self.state = LogState()
        self.firing: StepName | None = None
        self._world = world

    def entry(
        self, kind: IncidentKind, a: str, b: str | None, what: str, cure: str, driven: tuple[str, ...] = ()
    ) -> LogEntry:
        """An entry for this instant."""
        t = self._world.clock.t
        return LogEntry(kind, t, t, a, b, what, cure, frozenset((a, b or a)), driven, self.firing)

    def note(self, entry: LogEntry) -> None:
        """Logs an incident that is over."""
        self._world.recorder.incidents.append(entry)
        self.state.has_incident = True

    def begin(self, key: Key, entry: LogEntry, *, certain: bool = True) -> None:
        """An entry that is open stays as it is, but may become certain."""
        state = self.state
        if key not in state.open:
            state.open[key] = entry
            state.suspected.add(key)
        if certain:
            state.suspected.discard(key)
            state.has_incident = True

    def finish(self, key: Key, t: float) -> None:
        """Closes the entry, if it is open. A suspicion that lasts to the end is borne out."""
        if entry := self.state.open.pop(key, None):
            self.state.suspected.discard(key)
            self.note(replace(entry, end=max(t, entry.t)))

    def withdraw(self, key: Key) -> None:
        """Drops the entry if it is only suspected, and otherwise closes it."""
        if key in self.state.suspected:
            self.state.suspected.remove(key)
            del self.state.open[key]
        else:
            self.finish(key, self._world.clock.t)

    def entries(self, *, certain_only: bool = False) -> list[LogEntry]:
        """All so far. What is still going on ends now."""
        state = self.state
        t = self._world.clock.t
        keys = [key for key in state.open if not (certain_only and key in state.suspected)]
        return [*self._world.recorder.incidents, *(replace(state.open[key], end=t) for key in keys)]
