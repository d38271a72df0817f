"""The history of a run. It is kept apart from the running state, and no tick ever reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from botrail_usd.cell.indices import UnitIndex
from botrail_usd.cell.programs import Repeat, Step
from botrail_usd.recording.contacts import EndedContacts
from botrail_usd.recording.history import History
from botrail_usd.recording.incidents import LogEntry
from botrail_usd.recording.motions import MotionRun
from botrail_usd.recording.recording import Hold, Recording
from botrail_usd.recording.servos import ServoLog
from botrail_usd.recording.states import PauseCause
from botrail_usd.recording.tracks import JointSample, PoseLog

# A lane's name, the tick, and its new value. There are many, so they are plain tuples.
LaneChange = tuple[str, float, bool]
# A program's name, a step, and the ticks in which the step was entered and left.
StepRun = tuple[str, Step, int, int]
# The same for one pass of a loop.
LoopPass = tuple[str, Repeat, int, int]
# The name of a variable or of a queue's conveyor, the tick, and the new value.
NumberChange = tuple[str, int, float]
# A program's name, the tick, and why it is paused from then on, if it is.
PauseChange = tuple[str, int, PauseCause | None]
# A sink's name, the tick, and the unit that it took.
Delivery = tuple[str, int, UnitIndex]


class BusySpan(NamedTuple):
    robot: str
    start: int
    end: int


class PlayChange(NamedTuple):
    """A unit left play, or came into play. The changes of one unit alternate, and the first is a leaving."""

    unit: UnitIndex
    tick: int


@dataclass
class Recorder:
    """What has happened so far. What is still going on, such as the present step, is in the running state.

    A deep copy shares the entries, so it costs the same at any time.

    Attributes:
        final: The recording at the end of the recorded time. Once there is one, later entries are thrown away.
        keeps_poses: Whether poses and joint vectors are logged now.
        posed_ticks: The first and the last tick for which they are; None if that is the whole run.
        motion_names: The motions that have run while they were not.
    """

    poses: PoseLog
    joints: dict[str, History[JointSample]] = field(default_factory=dict)
    commands: dict[str, History[JointSample]] = field(default_factory=dict)
    motions: History[MotionRun] = field(default_factory=History)
    lane_changes: History[LaneChange] = field(default_factory=History)
    steps: History[StepRun] = field(default_factory=History)
    busy: History[BusySpan] = field(default_factory=History)
    play_changes: History[PlayChange] = field(default_factory=History)
    holds: History[Hold] = field(default_factory=History)
    contacts: History[EndedContacts] = field(default_factory=History)
    incidents: History[LogEntry] = field(default_factory=History)
    servos: dict[str, ServoLog] = field(default_factory=dict)
    passes: History[LoopPass] = field(default_factory=History)
    pauses: History[PauseChange] = field(default_factory=History)
    variable_changes: History[NumberChange] = field(default_factory=History)
    queue_changes: History[NumberChange] = field(default_factory=History)
    deliveries: History[Delivery] = field(default_factory=History)
    final: Recording | None = None
    keeps_poses: bool = True
    posed_ticks: tuple[int, int] | None = None
    motion_names: set[str] = field(default_factory=set)

    def add_motion(self, run: MotionRun) -> None:
        """While no poses are kept, only the first run of each motion is. It tells what the timing rests on."""
        if self.keeps_poses or run.motion not in self.motion_names:
            self.motions.append(run)
        if not self.keeps_poses:
            self.motion_names.add(run.motion)

    def clear(self) -> None:
        """Drops all that grows with time."""
        self.poses.clear()
        for history in (*vars(self).values(), *self.joints.values(), *self.commands.values()):
            if isinstance(history, History):
                history.clear()

    def lane_edges(self, initial: Mapping[str, bool], dt: float) -> dict[str, list[tuple[float, bool]]]:
        """For each lane, its value at the start and then the time and the value of each change."""
        edges: dict[str, list[tuple[float, bool]]] = {name: [(0.0, value)] for name, value in initial.items()}
        for name, tick, value in self.lane_changes:
            own = edges[name]
            t = tick * dt
            # Off and on again within one tick takes no time, and leaves nothing to draw.
            if len(own) > 1 and own[-1][0] == t:
                own.pop()
            else:
                own.append((t, value))
        return edges

    def stowed_ticks(self) -> dict[UnitIndex, list[int]]:
        ticks: dict[UnitIndex, list[int]] = {}
        for unit, tick in self.play_changes:
            ticks.setdefault(unit, []).append(tick)
        return ticks
