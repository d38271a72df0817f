"""The volumes by which devices take hold of things."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats, Pose, invert, transform_points

ON_FACE = 1e-9


@dataclass(frozen=True, eq=False)
class Zone:
    """A box, faces included.

    Attributes:
        pose: (7,): its centre and its axes in the world.
        size: Its full length along each axis, in metres.
    """

    pose: Pose
    size: tuple[float, float, float]

    def contains(self, points: Floats, margin: float = ON_FACE) -> Bools:
        """Which of the (n, 3) world points are inside, or outside by at most `margin` metres."""
        offsets = np.abs(transform_points(invert(self.pose), points))
        inside: Bools = (offsets <= np.array(self.size) / 2 + margin).all(axis=-1)
        return inside


@dataclass(frozen=True)
class Arc:
    """A curved band about a zone's Z axis.

    Attributes:
        radius: That of its centre line, in metres.
        width: From its inner edge to its outer edge, in metres.
        angle: How far it sweeps from the zone's +X, in radians; anticlockwise if positive.
    """

    radius: float
    width: float
    angle: float
