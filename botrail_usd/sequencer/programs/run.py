"""One program as it runs."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Step
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.controller import Controller, ControllerState
from botrail_usd.sequencer.halts import EMERGENCY_STOP
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.cursor import Cursor, Level, takes_no_time
from botrail_usd.sequencer.programs.random_stream import RandomStream

# Jumps, or loops in loops, that take this many steps at one instant would never end.
_MOST_STEPS_AT_ONCE = 100_000


class StepStatus(NamedTuple):
    """What a program is doing.

    Attributes:
        step: The step that it is in; None before the first and after the last.
        entered: The tick in which it entered that step.
        holding: Whether each leaf of the step's transition holds, and then whether its timeout does, if it has one.
        due: The tick in which time alone next changes one of those.
        has_failed: Whether entering the step raised an error. Nothing holds then.
    """

    step: Step | None
    entered: int
    holding: tuple[bool, ...]
    is_halted: bool
    due: int
    has_failed: bool = False


@dataclass(kw_only=True)
class ProgramState(ControllerState):
    """The state of one program.

    Attributes:
        cursor: Where the next step is.
        step: The step that the program is in; None before the first and after the last.
        entered: The tick in which it entered that step.
        transition: That step's transition, with the numbers that were worked out and drawn on entry.
        timeout: The condition under which that step has timed out, if it can.
        is_stuck: Whether it has been found that nothing can ever end that step.
        has_failed: Whether entering that step raised an error, so that `transition` and `timeout` are not its own.
    """

    cursor: Cursor
    step: Step | None = None
    entered: int = 0
    transition: terms.Condition = terms.Immediately()  # noqa: RUF009
    timeout: terms.Elapsed | None = None
    finished: bool = False
    is_stuck: bool = False
    has_failed: bool = False


class ProgramRun(Controller):
    """A controller that goes through a program's steps."""

    state: ProgramState

    def __init__(self, program: Program, plant: Plant, seed: int) -> None:
        super().__init__(plant)
        self.program = program
        self.name = program.name
        self.state = ProgramState(
            RandomStream(seed, f"program {program.name}"),
            cursor=Cursor([Level(program.steps)]),
            seen_events=self._clock.events,
        )
        self._recorder = plant.world.recorder
        self._log = plant.watch.log
        self._halts = plant.halts.state
        self._has_expressions = any(map(terms.expressions_in, program.distinct_terms))

    def scan(self) -> None:
        """Takes every transition that holds, until the program has to wait or ends.

        A scan takes no simulated time, so several steps can start and end at one instant.
        """
        clock = self._clock
        state = self.state
        if state.finished or (clock.events == state.seen_events and clock.tick < state.timer):
            return
        state.timer = NEVER
        for _ in range(_MOST_STEPS_AT_ONCE):
            if self._halts.programs and self._is_halted():
                # The edges that come meanwhile are seen when it goes on.
                return
            if state.step is not None and not self._leave(state.step):
                state.seen_events = clock.events
                return
            state.step = state.cursor.next_step(clock, self)
            if state.step is None:
                state.finished = True
                return
            self._enter(state.step)
        raise takes_no_time(self.program.path, clock)

    def waiting(self) -> str:
        """Where the program is, and what it waits for."""
        state = self.state
        step = state.step
        if step is None:
            return f"{self.name!r} has not begun"
        since = state.entered * self._clock.dt
        text = f"{self.name!r} has been in step {step.name!r} ({step.path}) since t = {since:.6g} s"
        if self._is_halted():
            return text
        whole = to_text(state.transition)
        unmet = [to_text(leaf) for leaf in terms.leaves(state.transition) if self._fails(leaf)]
        if unmet in ([whole], []):
            return f"{text}, waiting for {whole}"
        return f"{text}, waiting for {whole}, of which {' and '.join(unmet)} did not hold"

    def status(self) -> StepStatus:
        """Where the program is, and which parts of its transition hold. Asking changes nothing."""
        state = self.state
        if state.step is None:
            return StepStatus(None, 0, (), False, NEVER)
        if state.has_failed:
            count = len([*terms.leaves(state.step.transition)]) + (state.step.timeout is not None)
            return StepStatus(state.step, state.entered, (False,) * count, False, NEVER, has_failed=True)
        leaves = [*terms.leaves(state.transition), *filter(None, [state.timeout])]
        kept = (state.timer, state.paused_ticks)
        state.timer = NEVER
        if is_halted := self._is_halted():
            state.paused_ticks += self._clock.tick - (self._halts.programs[self.name].since or 0)
        holding = tuple(map(self._is_true, leaves))
        due = NEVER if is_halted else state.timer
        state.timer, state.paused_ticks = kept
        return StepStatus(state.step, state.entered, holding, is_halted, due)

    def may_go_on(self, may_change: Callable[[str | None], bool], resumed: Collection[str]) -> bool:
        """Whether it could leave its step. `may_change` is asked of lanes and variables, and of None for a move."""
        pause = self._halts.programs.get(self.name)
        if pause and (EMERGENCY_STOP in pause.faults or (any(pause.halted_by.values()) and self.name not in resumed)):
            return False
        state = self.state
        return state.step is None or state.timeout is not None or self._may_hold(state.transition, may_change)

    def has_a_timer(self) -> bool:
        """Whether time alone could end its step."""
        return self.state.timeout is not None or self._may_hold(self.state.transition, lambda _: False)

    def begin_loop(self, level: Level) -> None:
        assert level.repeat is not None
        level.began = self._clock.tick - self.state.paused_ticks
        if level.repeat.until:
            try:
                level.until = self._plant.variables.with_times_fixed(level.repeat.until, self.state.random)
            except BotrailError as error:
                raise self._located(level.repeat.path, error) from None

    def end_pass(self, level: Level) -> bool:
        """In the loop's condition, `elapsed` counts from the loop's start, and an edge is any in the last pass."""
        assert level.repeat is not None
        self._recorder.passes.append((self.name, level.repeat, level.pass_began, self._clock.tick))
        if level.until is None:
            return False
        state = self.state
        of_the_step = (state.fired_at, state.seen_events, state.edges_taken, state.timer)
        state.fired_at = level.began
        state.seen_events = level.seen_events
        state.edges_taken = {}
        try:
            return self._holds(self._plant.variables.with_draws_made(level.until, state.random))
        except BotrailError as error:
            raise self._located(level.repeat.path, error) from None
        finally:
            state.fired_at, state.seen_events, state.edges_taken, state.timer = of_the_step

    def _may_hold(self, condition: terms.Condition, may_change: Callable[[str | None], bool]) -> bool:
        if isinstance(condition, terms.Combination):
            combine = all if isinstance(condition, terms.AllOf) else any
            return combine(self._may_hold(part, may_change) for part in condition.conditions)
        if isinstance(condition, terms.Elapsed):
            return True
        return not self._fails(condition) or any(map(may_change, terms.names_read_by(condition) or [None]))

    def _is_halted(self) -> bool:
        """Also takes in how long the program's timers have stood still so far."""
        pause = self._halts.programs.get(self.name)
        if pause is None:
            return False
        self.state.paused_ticks = pause.ticks
        return pause.since is not None

    def _is_true(self, leaf: terms.Leaf) -> bool:
        try:
            return self._holds(leaf)
        except BotrailError:
            return False

    def _fails(self, leaf: terms.Leaf) -> bool:
        try:
            return not self._holds(leaf)
        except BotrailError:
            # The scan has left this one out, as another had settled the matter.
            return False

    def _upcoming(self) -> Iterator[terms.Action]:
        step = self.state.step
        if step is None or step.branches or step.then:
            return
        for later in self.state.cursor.steps_ahead():
            yield from later.actions
            if later.branches or later.then:
                return

    def _leave(self, step: Step) -> bool:
        """Returns whether the step has ended. If so, the cursor is set to what follows it."""
        state = self.state
        try:
            if self._holds(state.transition):
                self._use_up(self._choose(step) if step.branches else state.transition)
                target = step.then
            elif state.timeout and self._holds(state.timeout):
                target = step.on_timeout
            else:
                return False
        except BotrailError as error:
            raise self._located(step.path, error) from None
        self._recorder.steps.append((self.name, step, state.entered, self._clock.tick))
        # The timers of the step that has ended are of no more use.
        state.timer = NEVER
        state.step = None
        if target:
            state.cursor.jump_to(target, self._clock, self)
        return True

    def _choose(self, step: Step) -> terms.Condition:
        """Takes the first branch whose condition holds, and returns that condition."""
        transition = self.state.transition
        assert isinstance(transition, terms.AnyOf)
        choices = zip(step.branches, transition.conditions, strict=True)
        branch, condition = next(choice for choice in choices if self._holds(choice[1]))
        self.state.cursor.branch_into(branch.steps)
        return condition

    def _use_up(self, condition: terms.Condition) -> None:
        """One edge ends only one step."""
        if isinstance(condition, terms.Edge):
            self.state.edges_taken[condition.name, isinstance(condition, terms.Rising)] = self._clock.events
        elif isinstance(condition, terms.Combination):
            for part in condition.conditions:
                self._use_up(part)

    def _enter(self, step: Step) -> None:
        state = self.state
        state.entered = self._clock.tick
        state.is_stuck = False
        state.transition = step.transition
        self._log.firing = (self.name, step.name)
        try:
            state.awaited = self._fire(step.actions)
            state.timeout = None if step.timeout is None else terms.Elapsed(step.timeout)
            if self._has_expressions:
                self._work_out_conditions()
        except BotrailError as error:
            state.has_failed = True
            raise self._located(step.path, error) from None
        finally:
            self._log.firing = None

    def _work_out_conditions(self) -> None:
        state = self.state
        variables = self._plant.variables
        state.transition = variables.with_draws_made(
            variables.with_times_fixed(state.transition, state.random), state.random
        )
        if state.timeout and state.timeout.expressions:
            state.timeout = variables.worked_out(state.timeout, state.random)

    def _located(self, path: str, error: BotrailError) -> BotrailError:
        return type(error)(f"{path} {self._clock.when}: {error}")
