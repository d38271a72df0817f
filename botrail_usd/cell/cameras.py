"""Cameras, with pinhole optics: -Z looks, and +Y is up in the picture."""

import math
from dataclasses import dataclass

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.meshes import convex_hull
from botrail_usd.geometry.shapes import Hull
from botrail_usd.geometry.transforms import Floats, Pose, make_pose, quaternion_from_matrix


@dataclass(frozen=True, eq=False)
class Camera:
    """`fov` is horizontal and in radians; None for a camera that is not a perspective one."""

    name: str
    path: str
    pose: Pose
    fov: float | None
    resolution: tuple[int, int]
    near: float
    far: float


def frustum(fov: float, resolution: tuple[int, int], near: float, far: float) -> Hull:
    x = math.tan(fov / 2)
    y = x * resolution[1] / resolution[0]
    corners = np.array([(x, y, -1), (-x, y, -1), (x, -y, -1), (-x, -y, -1)])
    return convex_hull(np.vstack((corners * near, corners * far)))


def looking_at(what: str, position: Floats, target: Floats) -> Pose:
    """With Z up in the picture or, straight up or down, Y."""
    back = position - target
    if not np.linalg.norm(back) > 1e-9:
        raise BotrailError(f"{what}: look_at is the camera's own position")
    back /= np.linalg.norm(back)
    right = np.cross((0.0, 0.0, 1.0) if math.hypot(*back[:2]) > 1e-9 else (0.0, 1.0, 0.0), back)
    right /= np.linalg.norm(right)
    return make_pose(position, quaternion_from_matrix(np.column_stack((right, np.cross(back, right), back))))
