"""Which loose parts lie on or in which, at the start."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.indices import UnitIndex, as_unit, numbered
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import Floats

# A part this far above another still lies on it, in m.
_GAP = 0.01


class Stacks:
    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        units = numbered(as_unit, fold.units)
        self._loose = [index for index, unit in units if unit.can_ride and unit.can_move and not unit.pool]

    def on(self, units: Iterable[UnitIndex]) -> set[UnitIndex]:
        """Directly, or on one another."""
        given = set(units)
        found = set(given)
        waiting = list(given)
        while waiting:
            low, high = self.box(waiting.pop())
            is_on = ((self._feet > low + np.array([0, 0, 1e-4])) & (self._feet <= high + np.array([0, 0, _GAP]))).all(
                axis=1
            )
            new = {self._loose[row] for row in np.flatnonzero(is_on).tolist()} - found
            found |= new
            waiting += new
        return found - given

    def standing_in(self, belt: Conveyor) -> set[UnitIndex]:
        """Those with their foot in its zone, also if they are so tall that their middle is above it."""
        rows = np.flatnonzero(belt.contains(self._feet + np.array([0, 0, _GAP])))
        return {self._loose[row] for row in rows.tolist()}

    @cached_property
    def _feet(self) -> Floats:
        boxes = map(self.box, self._loose)
        return np.array([(*(low + high)[:2] / 2, low[2]) for low, high in boxes]).reshape(-1, 3)

    def box(self, index: UnitIndex) -> tuple[Floats, Floats]:
        unit = self._fold.units[index]
        return bounds(self._fold.colliders(unit), unit.pose)
