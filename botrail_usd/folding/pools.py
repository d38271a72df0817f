"""Where the members of a source's pool park."""

import math
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.indices import NodeIndex, UnitIndex
from botrail_usd.cell.routes import SAME_PLACE
from botrail_usd.errors import BotrailError
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats


class PoolLayout(NamedTuple):
    """The members of a source's pool, by unit and in pool order.

    Attributes:
        offsets: From the point by which each is parked and fed to its origin. That point is the origin, unless the
            members are groups that stand on their slots by one of their obstacles.
        slots: Where the origin of each is when it is parked.
        parked: Those that are there at the start.
    """

    offsets: dict[UnitIndex, Floats]
    slots: dict[UnitIndex, Floats]
    parked: list[UnitIndex]


def pool_of(fold: Fold, source: Source) -> PoolLayout:
    places = source.park + source.pitch * np.arange(len(source.pool))[:, None]
    offsets = _offsets(fold, source, places.tolist())
    slots = {unit: places[index] + offset for index, (unit, offset) in enumerate(offsets.items())}
    origins = {unit: fold.units[unit].pose[:3].tolist() for unit in slots}
    parked = [unit for unit, slot in slots.items() if math.dist(origins[unit], slot.tolist()) < SAME_PLACE]
    return PoolLayout(offsets, slots, parked)


def _offsets(fold: Fold, source: Source, places: list[list[float]]) -> dict[UnitIndex, Floats]:
    units = [_unit_of(fold, source, node) for node in source.pool]
    points = [
        [fold.units[unit].pose[:3], *(fold.cell.tree.nodes[member].pose[:3] for member in fold.units[unit].members)]
        for unit in units
    ]
    on_slot = (
        which
        for place, own in zip(places, points, strict=True)
        for which, point in enumerate(own)
        if math.dist(point.tolist(), place) < SAME_PLACE
    )
    handle = min(on_slot, default=0)
    return {unit: own[0] - own[handle if handle < len(own) else 0] for unit, own in zip(units, points, strict=True)}


def _unit_of(fold: Fold, source: Source, node: NodeIndex) -> UnitIndex:
    units = fold.units_named(node)
    if len(units) != 1:
        name = fold.cell.tree.nodes[node].name
        raise BotrailError(f"{source.path}: the pool member {name!r} is not one rigid unit; make it a part")
    return units[0]
