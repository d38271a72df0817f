"""When a step ran."""

from typing import NamedTuple


class Span(NamedTuple):
    """A step's name, and when it was entered and left."""

    name: str
    start: float
    end: float

    @property
    def duration(self) -> float:
        """How long the step lasted."""
        return self.end - self.start
