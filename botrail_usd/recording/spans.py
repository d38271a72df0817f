"""When a step ran."""

from typing import NamedTuple


class Span(NamedTuple):
    """The period in which one step of a program ran.

    Attributes:
        name: The step's name, or `program/step` if several programs ran.
        start: When the step was entered, in seconds.
        end: When the step was left, in seconds.
    """

    name: str
    start: float
    end: float

    @property
    def duration(self) -> float:
        """How long the step lasted, in seconds."""
        return self.end - self.start
