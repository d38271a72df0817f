"""Where the members of a source's pool park."""

import math

from botrail_usd.cell.devices import Source
from botrail_usd.cell.routes import SAME_PLACE
from botrail_usd.errors import BotrailError
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats


def magazine_slots(fold: Fold, source: Source) -> dict[int, Floats]:
    """By unit, in pool order."""
    slots = {}
    for index, node in enumerate(source.pool):
        units = fold.units_named(node)
        if len(units) != 1:
            name = fold.cell.tree.nodes[node].name
            raise BotrailError(f"{source.path}: the pool member {name!r} is not one rigid unit; make it a part")
        slots[units[0]] = source.park + source.pitch * index
    return slots


def parked_at_start(fold: Fold, source: Source) -> list[int]:
    slots = magazine_slots(fold, source)
    return [unit for unit, slot in slots.items() if math.dist(fold.units[unit].pose[:3], slot) < SAME_PLACE]
