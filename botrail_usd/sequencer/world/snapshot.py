"""A moment of a rollout."""

from dataclasses import dataclass, field

from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.sequencer.state import State


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What `live.restore` takes. It can be restored any number of times, into any rollout opened as its own was.

    Attributes:
        t: The time at which it was taken.
    """

    t: float
    origin: object = field(repr=False)
    fold: Fold = field(repr=False)
    options: Physics | None = field(repr=False)
    pinned: frozenset[int] = field(repr=False)
    state: State = field(repr=False)
