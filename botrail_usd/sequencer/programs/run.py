"""One program as it runs."""

from collections.abc import Iterator
from dataclasses import dataclass

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Step
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.controller import Controller, ControllerState
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.cursor import Cursor, Level


@dataclass(kw_only=True)
class ProgramState(ControllerState):
    """The state of one program.

    Attributes:
        cursor: Where the next step is.
        step: The step that the program is in; None before the first and after the last.
        entered: The tick in which it entered that step.
    """

    cursor: Cursor
    step: Step | None = None
    entered: int = 0
    finished: bool = False


class ProgramRun(Controller):
    """A controller that goes through a program's steps."""

    state: ProgramState

    def __init__(self, program: Program, plant: Plant) -> None:
        super().__init__(plant)
        self.program = program
        self.name = program.name
        self.state = ProgramState(cursor=Cursor([Level(program.steps)]), seen_events=self._clock.events)
        self._recorder = plant.world.recorder
        self._log = plant.watch.log

    def scan(self) -> None:
        """Takes every transition that holds, until the program has to wait or ends.

        A scan takes no simulated time, so several steps can start and end at one instant.
        """
        clock = self._clock
        state = self.state
        if state.finished or (clock.events == state.seen_events and clock.tick < state.timer):
            return
        state.timer = NEVER
        while not state.finished and (state.step is None or self._holds(state.step.transition)):
            if state.step is not None:
                self._leave(state.step)
            state.step = state.cursor.next_step(clock)
            if state.step is None:
                state.finished = True
            else:
                self._enter(state.step)
        state.seen_events = clock.events

    def waiting(self) -> str:
        """Where the program is, and what it waits for."""
        step = self.state.step
        assert step is not None
        since = self.state.entered * self._clock.dt
        text = f"{self.name!r} has been in step {step.name!r} ({step.path}) since t = {since:.6g} s, waiting for "
        whole = to_text(step.transition)
        unmet = [to_text(leaf) for leaf in terms.leaves(step.transition) if not self._holds(leaf)]
        if unmet == [whole]:
            return text + whole
        return f"{text}{whole}, of which {' and '.join(unmet)} did not hold"

    def _upcoming(self) -> Iterator[terms.Action]:
        step = self.state.step
        for later in () if step and step.branches else self.state.cursor.steps_ahead():
            yield from later.actions
            if later.branches:
                return

    def _leave(self, step: Step) -> None:
        """Chooses the branch of a selection, and uses up the edges that ended the step."""
        state = self.state
        self._recorder.steps.append((self.name, step.name, state.entered, self._clock.tick))
        condition = step.transition
        for branch in step.branches:
            if self._holds(branch.condition):
                condition = branch.condition
                state.cursor.branch_into(branch.steps)
                break
        for leaf in terms.leaves(condition):
            if isinstance(leaf, terms.Edge):
                state.edges_taken[leaf.name, isinstance(leaf, terms.Rising)] = self._clock.events

    def _enter(self, step: Step) -> None:
        self.state.entered = self._clock.tick
        self._log.firing = (self.name, step.name)
        try:
            self.state.awaited = self._fire(step.actions)
        except BotrailError as error:
            raise type(error)(f"{step.path} {self._clock.when}: {error}") from None
        finally:
            self._log.firing = None
