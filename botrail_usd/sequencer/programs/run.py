"""One program as it runs."""

from typing import ClassVar

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Step
from botrail_usd.errors import BotrailError
from botrail_usd.recording.spans import Span
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.cursor import Cursor
from botrail_usd.sequencer.robots.joint_moves import Move


class ProgramRun:
    """`spans` holds `(step, entered, left)` in ticks for each step that has ended.

    `timer` is the tick in which a wait is up.
    """

    STATE: ClassVar[tuple[str, ...]] = (
        "step",
        "finished",
        "entered",
        "spans",
        "_edges_taken",
        "_step_moves",
        "_moves",
        "_seen_events",
        "timer",
    )

    def __init__(self, program: Program, plant: Plant) -> None:
        self.name = program.name
        self.step: Step | None = None
        self.finished = False
        self.entered = 0
        self.spans: list[tuple[str, int, int]] = []
        self.cursor = Cursor(program.steps, plant.world_state.clock)
        self._edges_taken: dict[tuple[str, bool], int] = {}
        self._plant, self._clock = plant, plant.world_state.clock
        self._step_moves: list[Move] = []
        self._moves: list[Move] = []
        self._seen_events = self._clock.events
        self.timer = 0

    @property
    def progress(self) -> float:
        return self.cursor.progress

    def scan(self) -> None:
        """Takes every transition that holds, until the program blocks or ends."""
        clock = self._clock
        if self.finished or (clock.events == self._seen_events and clock.tick < self.timer):
            return
        self.timer = NEVER
        while not self.finished and (self.step is None or self._holds(self.step.transition)):
            self._advance()
        self._seen_events = clock.events

    def recorded(self) -> list[Span]:
        """The step that it is in ends now."""
        unfinished = [(self.step.name, self.entered, self._clock.tick)] if self.step else []
        return [
            Span(name, start * self._clock.dt, end * self._clock.dt) for name, start, end in self.spans + unfinished
        ]

    def waiting(self) -> str:
        """Where the program is and what it waits for."""
        assert self.step is not None
        step, since = self.step, self.entered * self._clock.dt
        text = f"{self.name!r} has been in step {step.name!r} ({step.path}) since t = {since:.6g} s, waiting for "
        unmet = [to_text(leaf) for leaf in terms.leaves(step.transition) if not self._holds(leaf)]
        whole = to_text(step.transition)
        return text + whole + ("" if unmet == [whole] else f", of which {' and '.join(unmet)} did not hold")

    def _advance(self) -> None:
        if (step := self.step) is not None:
            self.spans.append((step.name, self.entered, self._clock.tick))
            condition = step.transition
            if branch := next((branch for branch in step.branches if self._holds(branch.condition)), None):
                condition = branch.condition
                self.cursor.branch_into(branch.steps)
            for leaf in terms.leaves(condition):
                if isinstance(leaf, terms.Edge):
                    self._edges_taken[leaf.name, isinstance(leaf, terms.Rising)] = self._clock.events
        self.step = self.cursor.next_step()
        if self.step is None:
            self.finished = True
        else:
            self._enter(self.step)

    def _enter(self, step: Step) -> None:
        self.entered = self._clock.tick
        try:
            started = [self._plant.fire(action) for action in step.actions]
        except BotrailError as error:
            raise type(error)(f"{step.path} {self._clock.when}: {error}") from None
        self._step_moves = [move for move in started if move is not None]
        self._moves = [move for move in self._moves if move.end > self.entered] + self._step_moves

    def _holds(self, condition: terms.Condition) -> bool:
        match condition:
            case terms.Signal():
                return self._plant.world_state.lanes[condition.name].value == condition.value
            case terms.DeviceDone():
                return self._plant.devices.by_name[condition.device].done
            case terms.RobotDone():
                return not self._plant.robots[condition.robot].moves
            case terms.Edge():
                level = isinstance(condition, terms.Rising)
                seen = max(self._seen_events, self._edges_taken.get((condition.name, level), 0))
                return self._plant.world_state.lanes[condition.name].changed_at[level] > seen
            case terms.Elapsed():
                due = self.entered + self._clock.ticks_in(condition.seconds)
                if due > self._clock.tick:
                    self.timer = min(self.timer, due)
                return due <= self._clock.tick
            case terms.Done():
                return all(move.end <= self._clock.tick for move in self._step_moves or self._moves)
            case terms.AllOf():
                return all(self._holds(part) for part in condition.conditions)
            case terms.AnyOf():
                return any(self._holds(part) for part in condition.conditions)
        return isinstance(condition, terms.Immediately)
