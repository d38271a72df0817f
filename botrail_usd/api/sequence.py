"""Writes a program step by step."""

from collections.abc import Iterable
from typing import Any, Self

from botrail_usd.cell import values
from botrail_usd.cell.program_text import expect_action, expect_condition
from botrail_usd.cell.terms import Action, Amount, Condition, Expr, Otherwise
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import programs
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.stage.document import Document


class Sequence:
    """A list of steps that run one after another: a program, a loop's body or a branch.

    Get a program from `scene.sequence(name)`. Each method writes its step to the stage at once.
    """

    def __init__(self, document: Document, path: Any) -> None:
        self._document, self._path = document, path

    def step(
        self,
        name: str,
        actions: Iterable[Action] = (),
        transition: Condition | None = None,
        *,
        state: str | None = None,
        timeout: Amount | None = None,
        on_timeout: str | None = None,
        then: str | None = None,
    ) -> Self:
        """Appends a step, and returns this sequence so that calls can be chained.

        Args:
            name: The step's name, by which the timeline reports it.
            actions: What the step does when it is entered, in order, such as `[seq.start("belt")]`; by default nothing.
            transition: The condition that ends the step, such as `seq.signal("eye")`. By default the step waits for the
                motions and ramps that it starts, or ends at once if it starts none.
            state: What the time in this step counts as in the statistics: `"working"`, `"starved"`, `"blocked"` or
                any other word.
            timeout: The seconds after which the program leaves this step for `on_timeout`, if it has not ended by then.
            on_timeout: The name of the step or loop of this program that a timeout leads to. It may be added later.
            then: The name of the step or loop of this program to go on with; by default the next one.
        """
        values.name("the step's name", name)
        try:
            listed = actions if isinstance(actions, Iterable) and not isinstance(actions, str) else [actions]
            fired = [expect_action(action) for action in (() if actions is None else listed)]
            waits_for = None if transition is None else expect_condition(transition)
            flow = _flow(state, timeout, on_timeout, then)
        except BotrailError as error:
            raise BotrailError(f"step {name!r}: {error}") from None
        with self._document.editing(only_programs=True):
            programs.add_step(Editor(self._document), self._path, name, fired, waits_for, flow)
        return self

    def select(
        self, name: str, *, state: str | None = None, timeout: Amount | None = None, on_timeout: str | None = None
    ) -> "Selection":
        """Appends a step that chooses between branches, and returns a `Selection` to add the branches to.

        The step waits until the condition of one branch holds. When that branch has run, this sequence goes on.

        Args:
            name: The step's name.
            state: What the time in this step counts as in the statistics: `"working"`, `"starved"`, `"blocked"` or
                any other word.
            timeout: The seconds after which the program leaves this step for `on_timeout`, if it has not ended by then.
            on_timeout: The name of the step or loop of this program that a timeout leads to. It may be added later.
        """
        values.name("the step's name", name)
        try:
            flow = _flow(state, timeout, on_timeout, None)
        except BotrailError as error:
            raise BotrailError(f"step {name!r}: {error}") from None
        with self._document.editing(only_programs=True):
            path = programs.add_step(Editor(self._document), self._path, name, (), None, flow)
        return Selection(self._document, path)

    def repeat(self, times: int, name: str | None = None) -> "Sequence":
        """Appends a loop, and returns the loop's body to add steps to.

        It is an error of the bake if the loop's passes take no simulated time.

        Args:
            times: How many times the body runs, at least 1.
            name: The loop's name on the stage; by default the first of `repeat_0`, `repeat_1` and so on that is free.
        """
        times = values.whole(f"{self._path}: repeat: times", times, 1)
        name = None if name is None else values.name("the loop's name", name)
        with self._document.editing(only_programs=True):
            return Sequence(self._document, programs.add_repeat(Editor(self._document), self._path, name, times))

    def loop(self, until: Condition | None = None, name: str | None = None) -> "Sequence":
        """Appends a loop with no count, and returns the loop's body to add steps to.

        Args:
            until: The condition that ends the loop. It is tested after each pass, so the body runs at least once. In
                it, `elapsed` counts from the start of the loop, and an edge is any during the last pass. By default the
                loop never ends, and is for `simulate_for` or a live rollout.
            name: The loop's name on the stage; by default the first of `loop_0`, `loop_1` and so on that is free.
        """
        try:
            condition = None if until is None else expect_condition(until)
        except BotrailError as error:
            raise BotrailError(f"{self._path}: loop: until: {error}") from None
        name = None if name is None else values.name("the loop's name", name)
        with self._document.editing(only_programs=True):
            return Sequence(self._document, programs.add_loop(Editor(self._document), self._path, name, condition))


class Selection:
    """The branches of a step made by `Sequence.select`. The first branch whose condition holds is taken."""

    def __init__(self, document: Document, path: Any) -> None:
        self._document, self._path = document, path

    def when(self, condition: Condition) -> Sequence:
        """Appends a branch, and returns it to add steps to.

        Args:
            condition: The condition under which the branch is taken, such as `seq.signal("eye")`.
        """
        with self._document.editing(only_programs=True):
            path = programs.add_branch(Editor(self._document), self._path, expect_condition(condition))
        return Sequence(self._document, path)

    def otherwise(self) -> Sequence:
        """Appends the last branch, which is taken when no other condition holds, and returns it to add steps to."""
        return self.when(Otherwise())


def _flow(state: str | None, timeout: Amount | None, on_timeout: str | None, then: str | None) -> programs.StepFlow:
    if (timeout is None) != (on_timeout is None):
        raise BotrailError("a timeout needs a step to lead to; give both timeout and on_timeout")
    for what, name in (("state", state), ("on_timeout", on_timeout), ("then", then)):
        if name is not None:
            values.name(what, name)
    seconds = timeout if timeout is None or isinstance(timeout, Expr) else values.not_negative("timeout", timeout)
    return programs.StepFlow(state, seconds, on_timeout, then)
