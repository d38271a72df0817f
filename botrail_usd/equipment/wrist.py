"""The moment and the inertia that a load puts on the last two joints of an arm."""

import math
from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.dynamics import EARTH_G
from botrail_usd.cell.robot import RobotModel
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats, Pose, about_axis, compose, invert, rotate

# The last joint is tried at so many angles, for the worst load on the joint before it.
_TURNS = 360
# An arm with fewer joints has no wrist that tilts.
_JOINTS_WITH_A_WRIST = 5


@dataclass(frozen=True, eq=False)
class LoadedAxis:
    """A joint's axis in the load's frame: (n, 3) `points` and `directions`, for each way in which it can lie there."""

    joint: str
    points: Floats
    directions: Floats

    def moment(self, load: Inertial) -> float:
        """In N·m, at rest, with the axis level and the centre of mass beside it."""
        return load.mass * EARTH_G * float(self._distances(load).max())

    def inertia(self, load: Inertial) -> float:
        own = np.einsum("ni,ij,nj->n", self.directions, load.inertia, self.directions)
        return float((own + load.mass * self._distances(load) ** 2).max())

    def _distances(self, load: Inertial) -> Floats:
        distances: Floats = np.linalg.norm(np.cross(load.centre - self.points, self.directions), axis=1)
        return distances


def wrist_axes(model: RobotModel, flange: int, poses: list[Pose]) -> dict[str, LoadedAxis]:
    """That of the `flange` and that of the `wrist`, as far as they turn. `poses` are the links' in the load's frame."""
    moving = [index for index in model.joints_above(flange) if model.joints[index].kind != "fixed"]
    if not moving or model.joints[moving[0]].kind != "revolute":
        return {}

    def axis(index: int) -> tuple[Floats, Floats]:
        frame = compose(poses[index + 1], invert(model.joints[index].joint_from_child))
        return frame[:3], rotate(frame, model.joints[index].axis)

    centre, spin = axis(moving[0])
    found = {"flange": LoadedAxis(model.joints[moving[0]].name, centre[None], spin[None])}
    if len(moving) >= _JOINTS_WITH_A_WRIST and model.joints[moving[1]].kind == "revolute":
        point, tilt = axis(moving[1])
        turns = [about_axis(spin, math.tau * step / _TURNS) for step in range(_TURNS)]
        points = np.array([centre + rotate(turn, point - centre) for turn in turns])
        directions = np.array([rotate(turn, tilt) for turn in turns])
        found["wrist"] = LoadedAxis(model.joints[moving[1]].name, points, directions)
    return found
