"""What stands where in a cell, seen from above."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botrail_usd.geometry.transforms import Floats


@dataclass(frozen=True, eq=False)
class PlanItem:
    """A robot, or a group at the top of the cell's tree.

    Attributes:
        at: (2,): a robot's base, or the middle of anything else.
        size: (3,): that of the box around it.
        mark: (2,): a point on it, for a label.
    """

    name: str
    at: Floats
    size: Floats
    mark: Floats


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Lengths are in metres.

    Attributes:
        low: (2,): the least X and Y of anything but a floor.
        high: (2,): the greatest.
        drawing: The RGBA picture of that rectangle and a `border` around it.
        items: The largest things, numbered from one in this order.
    """

    low: Floats
    high: Floats
    border: float
    drawing: NDArray[np.uint8]
    items: tuple[PlanItem, ...]


def millimetres(metres: float) -> str:
    return f"{round(metres * 1000):d}"
