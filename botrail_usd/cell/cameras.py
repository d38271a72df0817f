"""Cameras, with pinhole optics: -Z looks, and +Y is up in the picture."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from botrail_usd.cell import values
from botrail_usd.cell.obstacles import Part
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.meshes import convex_hull
from botrail_usd.geometry.shapes import Hull
from botrail_usd.geometry.transforms import (
    Floats,
    Pose,
    compose,
    invert,
    make_pose,
    quaternion_from_matrix,
    turning_z_to,
)


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera of the cell.

    Attributes:
        pose: (7,): its frame in the world at the start.
        fov: Its horizontal field of view in radians, or None if it is not a perspective camera.
        resolution: The width and the height of its picture, in pixels.
        near: The least depth that it shows, in metres.
        far: The greatest depth that it shows, in metres.
    """

    name: str
    path: str
    pose: Pose
    fov: float | None
    resolution: tuple[int, int]
    near: float
    far: float


def view_corners(fov: float, resolution: tuple[int, int]) -> Floats:
    """(4, 3): the picture's corners at a depth of one: top right, top left, bottom right and bottom left."""
    x = math.tan(fov / 2)
    y = x * resolution[1] / resolution[0]
    return np.array([(x, y, -1), (-x, y, -1), (x, -y, -1), (-x, -y, -1)])


def frustum(fov: float, resolution: tuple[int, int], near: float, far: float) -> Hull:
    corners = view_corners(fov, resolution)
    return convex_hull(np.vstack((corners * near, corners * far)))


def looking_at(what: str, position: Floats, target: Floats) -> Pose:
    """The pose of a camera that looks at `target`. Z is up in the picture, or Y if it looks straight up or down."""
    back = position - target
    if not np.linalg.norm(back) > 1e-9:
        raise BotrailError(f"{what}: look_at is the camera's own position")
    back /= np.linalg.norm(back)
    right = np.cross((0.0, 0.0, 1.0) if math.hypot(*back[:2]) > 1e-9 else (0.0, 1.0, 0.0), back)
    right /= np.linalg.norm(right)
    return make_pose(position, quaternion_from_matrix(np.column_stack((right, np.cross(back, right), back))))


def aimed_mount(what: str, position: Floats, target: Floats, mount_from_optics: Pose) -> Pose:
    """The pose of a mount at `position` that puts `target` on the optical axis, which is off to one side."""
    level = looking_at(what, position, target)
    x, y, _ = lens = -invert(mount_from_optics)[:3]
    distance = math.dist(position, target)
    if distance <= np.linalg.norm(lens):
        raise BotrailError(f"{what}: look_at is inside the camera")
    back = np.array([-x, -y, math.sqrt(distance**2 - x * x - y * y)]) / distance
    return compose(compose(level, invert(turning_z_to(back))), invert(make_pose(quaternion=mount_from_optics[3:])))


def rated_optics(where: object, part: Part) -> dict[str, Any]:
    """What a camera's specs say, by the names of `add_camera`'s arguments."""
    if part.category.split(".")[:2] != ["sensor", "camera"]:
        raise BotrailError(f"{where}: its category is {part.category!r}, and a camera's is 'sensor.camera'")
    keys = {"fov": "fov_deg", "near": "min_range_m", "far": "max_range_m", "width": "width_px", "height": "height_px"}
    rated: dict[str, Any] = {
        argument: values.positive(f"{where}: botrail:spec:{key}", part.specs[key])
        for argument, key in keys.items()
        if key in part.specs
    }
    if "width" in rated and "height" in rated:
        rated["resolution"] = round(rated["width"]), round(rated["height"])
    return rated
