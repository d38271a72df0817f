"""The volumes by which devices take hold of things."""

from dataclasses import dataclass

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats, Pose, invert, transform_points

ON_FACE = 1e-9


@dataclass(frozen=True, eq=False)
class Zone:
    """A box, faces included."""

    pose: Pose
    size: tuple[float, float, float]

    def contains(self, points: Floats, margin: float = ON_FACE) -> Bools:
        return (np.abs(transform_points(invert(self.pose), points)) <= np.array(self.size) / 2 + margin).all(axis=-1)


@dataclass(frozen=True)
class Arc:
    """A band about a zone's Z axis, from its +X through `angle`; `radius` is the centre line's."""

    radius: float
    width: float
    angle: float
