"""One program as it runs."""

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Step
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.moves import Move
from botrail_usd.sequencer.plant import Plant

_NEVER = 2**62


class ProgramRun:
    """`spans` holds `(step, entered, left)` in ticks for each step that has ended."""

    def __init__(self, program: Program, plant: Plant) -> None:
        self.name = program.name
        self.step: Step | None = None
        self.finished = False
        self.entered = 0
        self.spans: list[tuple[str, int, int]] = []
        self._steps, self._next = program.steps, 0
        self._plant, self._clock = plant, plant.floor.clock
        self._step_moves: list[Move] = []
        self._moves: list[Move] = []
        self._seen_events = -1
        self._timer = _NEVER

    @property
    def progress(self) -> float:
        return 1.0 if self.finished else (self._next - 1) / len(self._steps)

    def scan(self) -> None:
        """Takes every transition that holds, until the program blocks or ends."""
        clock = self._clock
        if self.finished or (clock.events == self._seen_events and clock.tick < self._timer):
            return
        self._timer = _NEVER
        while not self.finished and (self.step is None or self._holds(self.step.transition)):
            self._advance()
        self._seen_events = clock.events

    def waiting(self) -> str:
        """Where the program is and what it waits for."""
        assert self.step is not None
        step, since = self.step, self.entered * self._clock.dt
        text = f"{self.name!r} has been in step {step.name!r} ({step.path}) since t = {since:.6g} s, waiting for "
        unmet = [to_text(leaf) for leaf in terms.leaves(step.transition) if not self._holds(leaf)]
        whole = to_text(step.transition)
        return text + whole + ("" if unmet == [whole] else f", of which {' and '.join(unmet)} did not hold")

    def _advance(self) -> None:
        if self.step is not None:
            self.spans.append((self.step.name, self.entered, self._clock.tick))
        if self._next == len(self._steps):
            self.step, self.finished = None, True
            return
        self._next += 1
        self._enter(self._steps[self._next - 1])

    def _enter(self, step: Step) -> None:
        self.step, self.entered = step, self._clock.tick
        try:
            started = [self._plant.fire(action) for action in step.actions]
        except BotrailError as error:
            raise type(error)(f"{step.path} {self._clock.when}: {error}") from None
        self._step_moves = [move for move in started if move is not None]
        self._moves = [move for move in self._moves if move.end > self.entered] + self._step_moves

    def _holds(self, condition: terms.Condition) -> bool:
        match condition:
            case terms.Signal():
                return self._plant.floor.lanes[condition.name].value == condition.value
            case terms.Elapsed():
                due = self.entered + self._clock.ticks_in(condition.seconds)
                if due > self._clock.tick:
                    self._timer = min(self._timer, due)
                return due <= self._clock.tick
            case terms.Done():
                return all(move.end <= self._clock.tick for move in self._step_moves or self._moves)
            case terms.AllOf():
                return all(self._holds(part) for part in condition.conditions)
            case terms.AnyOf():
                return any(self._holds(part) for part in condition.conditions)
        return isinstance(condition, terms.Immediately)
