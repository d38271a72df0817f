"""The way of the tool link in a line or an arc. Its orientation turns evenly along either."""

import math
from dataclasses import dataclass

import numpy as np

from botrail_usd.errors import PlanningError
from botrail_usd.geometry.transforms import Floats, Pose, interpolate

# Three points that are within this many metres of one line define no circle.
_IN_A_ROW = 1e-5


@dataclass(frozen=True, eq=False)
class ToolLine:
    """A straight way between two poses."""

    start: Pose
    end: Pose
    noun = "straight line"

    @property
    def length(self) -> float:
        return math.dist(self.start[:3], self.end[:3])

    @property
    def swept_angle(self) -> float:
        return 0.0

    def pose_at(self, share: float) -> Pose:
        return interpolate(self.start, self.end, share)


@dataclass(frozen=True, eq=False)
class ToolArc(ToolLine):
    """A part of a circle. From the `centre`, `outward` points to the start and `onward` a quarter turn further."""

    centre: Floats
    outward: Floats
    onward: Floats
    angle: float
    noun = "arc"

    @classmethod
    def through(cls, start: Pose, via: Floats, end: Pose, label: str) -> "ToolArc":
        to_via = via - start[:3]
        to_end = end[:3] - start[:3]
        normal = np.cross(to_via, to_end)
        twice_the_area = float(np.linalg.norm(normal))
        longest_side = max(np.linalg.norm([to_via, to_end, to_end - to_via], axis=1))
        if twice_the_area <= _IN_A_ROW * longest_side:
            raise PlanningError(
                f"{label}: the arc's start, its via point and its goal are in a row, so no circle passes through them; "
                "move via off that line, or use a cartesian_line. A full circle takes two arcs"
            )
        outward = np.cross(normal, (to_via @ to_via) * to_end - (to_end @ to_end) * to_via) / (2 * twice_the_area**2)
        onward = np.cross(normal / twice_the_area, outward)
        angle = math.atan2((to_end + outward) @ onward, (to_end + outward) @ outward) % math.tau
        return cls(start, end, start[:3] - outward, outward, onward, angle)

    @property
    def length(self) -> float:
        return math.hypot(*self.outward) * self.angle

    @property
    def swept_angle(self) -> float:
        return self.angle

    def pose_at(self, share: float) -> Pose:
        pose = interpolate(self.start, self.end, share)
        angle = self.angle * share
        pose[:3] = self.centre + self.outward * math.cos(angle) + self.onward * math.sin(angle)
        return pose
