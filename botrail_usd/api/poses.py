"""Poses as the Python API gives them out."""

from botrail_usd.geometry.transforms import Pose

Position = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
PosePair = tuple[Position, Quaternion]


def as_pair(pose: Pose) -> PosePair:
    px, py, pz, x, y, z, w = pose.tolist()
    return (px, py, pz), (x, y, z, w)
