"""The order in which a caller sees the bodies of a run."""

from typing import NamedTuple

import numpy as np

from botrail_usd.cell.indices import UnitIndex
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Ints
from botrail_usd.sequencer.rollout import Rollout


class BodyRows(NamedTuple):
    """For each row of a caller's arrays, the index of its body and the body's name."""

    bodies: Ints
    names: list[str]


class BodyOrder:
    """Puts the stage's units first, then the links, and then the added bodies, so that adding one moves no row."""

    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout
        self._made_for: tuple[Fold, set[UnitIndex]] | None = None
        self._rows = BodyRows(np.empty(0, dtype=np.int64), [])

    def rows(self) -> BodyRows:
        """The same object for as long as the bodies stay the same. A removed body has no row."""
        world = self._rollout.current.world
        fold = world.fold
        removed = world.state.removed
        if self._made_for != (fold, removed):
            staged = self._rollout.stage_units
            units = len(fold.units)
            bodies = [*range(staged), *range(units, len(fold.body_names)), *range(staged, units)]
            kept = [body for body in bodies if body not in removed]
            self._rows = BodyRows(np.array(kept, dtype=np.int64), [fold.body_names[body] for body in kept])
            self._made_for = (fold, set(removed))
        return self._rows
