"""Writes a program step by step."""

from collections.abc import Iterable
from typing import Any, Self

from botrail_usd.cell import values
from botrail_usd.cell.program_text import expect_action, expect_condition
from botrail_usd.cell.terms import Action, Condition, Otherwise
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import programs
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.stage.document import Document


class Sequence:
    """A run of steps on the stage; get one from `scene.sequence(name)`."""

    def __init__(self, document: Document, path: Any) -> None:
        self._document, self._path = document, path

    def step(self, name: str, actions: Iterable[Action] = (), transition: Condition | None = None) -> Self:
        """Appends a step, which fires `actions` on entry and ends when `transition` holds.

        Without a transition it waits for the motions and ramps that it starts, or passes at once.
        """
        values.name("the step's name", name)
        try:
            listed = actions if isinstance(actions, Iterable) and not isinstance(actions, str) else [actions]
            fired = [expect_action(action) for action in (() if actions is None else listed)]
            waits_for = None if transition is None else expect_condition(transition)
        except BotrailError as error:
            raise BotrailError(f"step {name!r}: {error}") from None
        with self._document.editing(only_programs=True):
            programs.add_step(Editor(self._document), self._path, name, fired, waits_for)
        return self

    def select(self, name: str) -> "Selection":
        """Appends a step that waits until one of its branches can be taken. The program goes on after the branch."""
        with self._document.editing(only_programs=True):
            path = programs.add_step(Editor(self._document), self._path, values.name("the step's name", name), (), None)
        return Selection(self._document, path)

    def repeat(self, times: int, name: str | None = None) -> "Sequence":
        """Appends a loop, and returns it to add its steps to. Passes that take no time are an error of the bake."""
        times = values.whole(f"{self._path}: repeat: times", times, 1)
        name = None if name is None else values.name("the loop's name", name)
        with self._document.editing(only_programs=True):
            return Sequence(self._document, programs.add_repeat(Editor(self._document), self._path, name, times))


class Selection:
    """The branches of a selection; the first whose condition holds is taken."""

    def __init__(self, document: Document, path: Any) -> None:
        self._document, self._path = document, path

    def when(self, condition: Condition) -> Sequence:
        """Appends a branch, and returns it to add its steps to."""
        with self._document.editing(only_programs=True):
            path = programs.add_branch(Editor(self._document), self._path, expect_condition(condition))
        return Sequence(self._document, path)

    def otherwise(self) -> Sequence:
        """The last branch, which is taken when no other holds."""
        return self.when(Otherwise())
