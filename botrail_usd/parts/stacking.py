"""Chooses how one layer of cases lies on another, so that the stack stands and holds together."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from botrail_usd.geometry.transforms import Floats
from botrail_usd.parts.layers import LayerPlan, Packer, Spot

# With more than half of its base on other cases, a case cannot tip.
_LEAST_SUPPORT = 0.6
# A case binds one below it if this share of its base is on that.
_LEAST_BOND = 0.1


class Stack(NamedTuple):
    """The layers that take turns. `piles` is the number of parts into which the two fall apart."""

    piles: int
    area: float
    lower: list[Spot]
    upper: list[Spot]


def best_stack(packer: Packer, layouts: Iterable[LayerPlan], pitch: tuple[float, float]) -> Stack | None:
    """Of the layouts with their mirror images, that which binds best. None if none both stands and bridges a joint."""
    found = []
    for layout in layouts:
        lower = packer.spots(layout)
        for along_x, along_y in ((-1, -1), (-1, 1), (1, -1)):
            upper = [Spot(along_x * x, along_y * y, is_turned) for x, y, is_turned in lower]
            shares = _overlaps(upper, lower, pitch) / (pitch[0] * pitch[1])
            bonds = shares >= _LEAST_BOND
            piles = connected_components(bonds @ bonds.T, directed=False)[0]
            if shares.sum(axis=1).min() >= _LEAST_SUPPORT and piles < len(lower):
                found.append(Stack(piles, round(layout.area, 9), lower, upper))
    return min(found, key=lambda stack: (stack.piles, stack.area), default=None)


def _overlaps(upper: list[Spot], lower: list[Spot], pitch: tuple[float, float]) -> Floats:
    """(upper, lower): the area that each pair shares."""

    def corners(spots: list[Spot]) -> tuple[Floats, Floats]:
        middles = np.array([spot[:2] for spot in spots])
        halves = np.array([pitch[::-1] if spot.is_turned else pitch for spot in spots]) / 2
        return middles - halves, middles + halves

    (upper_low, upper_high), (lower_low, lower_high) = corners(upper), corners(lower)
    sides = np.minimum(upper_high[:, None], lower_high) - np.maximum(upper_low[:, None], lower_low)
    areas: Floats = np.clip(sides, 0.0, None).prod(axis=2)
    return areas
