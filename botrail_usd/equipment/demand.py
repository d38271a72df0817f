"""One thing that a cell asks of a piece of equipment."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from botrail_usd.folding.units import Fold


class Demand(NamedTuple):
    key: str
    required: float
    basis: str
    op: Literal[">=", "<="] = ">="


def listed(fold: Fold, units: Iterable[int]) -> str:
    names = [fold.units[unit].name for unit in units]
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
