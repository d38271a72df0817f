"""Writes a program step by step."""

from collections.abc import Iterable
from typing import Any, Self

from botrail_usd.cell import values
from botrail_usd.cell.program_text import expect
from botrail_usd.cell.terms import Action, Condition
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import programs
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.document import Document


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
            fired = [expect(action, Action) for action in (() if actions is None else listed)]
            waits_for = None if transition is None else expect(transition, Condition)
        except BotrailError as error:
            raise BotrailError(f"step {name!r}: {error}") from None
        with self._document.editing():
            programs.add_step(Editor(self._document), self._path, name, fired, waits_for)
        return self
