"""The volumes by which devices take hold of things."""

from dataclasses import dataclass

from botrail_usd.geometry.transforms import Pose


@dataclass(frozen=True, eq=False)
class Zone:
    """A box, faces included."""

    pose: Pose
    size: tuple[float, float, float]
