"""Where the members of a source's pool park."""

import math

from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.indices import NodeIndex, UnitIndex
from botrail_usd.cell.routes import SAME_PLACE
from botrail_usd.errors import BotrailError
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats


def member_offsets(fold: Fold, source: Source) -> dict[UnitIndex, Floats]:
    """By unit, in pool order: from the point by which a member is parked and fed to its origin.

    That point is the origin, unless the members are groups that stand on their slots by one of their obstacles.
    """
    units = [_unit_of(fold, source, node) for node in source.pool]
    points = [
        [fold.units[unit].pose[:3], *(fold.cell.tree.nodes[member].pose[:3] for member in fold.units[unit].members)]
        for unit in units
    ]
    on_slot = (
        which
        for index, own in enumerate(points)
        for which, point in enumerate(own)
        if math.dist(point, source.park + source.pitch * index) < SAME_PLACE
    )
    handle = min(on_slot, default=0)
    return {unit: own[0] - own[handle if handle < len(own) else 0] for unit, own in zip(units, points, strict=True)}


def magazine_slots(fold: Fold, source: Source) -> dict[UnitIndex, Floats]:
    """By unit, in pool order: where its origin is when it is parked."""
    offsets = member_offsets(fold, source)
    return {unit: source.park + source.pitch * index + offsets[unit] for index, unit in enumerate(offsets)}


def parked_at_start(fold: Fold, source: Source) -> list[UnitIndex]:
    slots = magazine_slots(fold, source)
    return [unit for unit, slot in slots.items() if math.dist(fold.units[unit].pose[:3], slot) < SAME_PLACE]


def _unit_of(fold: Fold, source: Source, node: NodeIndex) -> UnitIndex:
    units = fold.units_named(node)
    if len(units) != 1:
        name = fold.cell.tree.nodes[node].name
        raise BotrailError(f"{source.path}: the pool member {name!r} is not one rigid unit; make it a part")
    return units[0]
