"""Every limit on a move, as rows of numbers at points of its path. Each row is scaled so that its limit is 1.

The rows are in terms of the path's parameter: `x` is the square of its speed, and `u` is its acceleration.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from botrail_usd.cell.programs import MoveSettings
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.motion.efforts import MovedMasses, effort_terms
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.link_rates import link_rates

LimitKind = Literal["velocity", "acceleration", "jerk", "effort", "tool speed", "tool acceleration", "turn speed"]

# The circle of the tool's acceleration is held by a polygon inside it, which gives away at most 0.5%.
_SIDES = 16
_NORMALS = (np.arange(_SIDES) + 0.5) * math.pi / _SIDES
_SIDE_DISTANCE = math.cos(math.pi / _SIDES / 2)


class Limit(NamedTuple):
    """One limit: of the joint with this index, or of the tool if `joint` is None."""

    kind: LimitKind
    joint: int | None = None


class LimitRows(NamedTuple):
    """The arrays are (points, rows).

    `on_speed`: `on_speed * sqrt(x) <= 1`, for each of `speed_limits`.
    `on_u`, `on_x`, `offset`: `|on_u * u + on_x * x + offset| <= 1`, for each of `push_limits`.
    """

    on_speed: Floats
    speed_limits: list[Limit]
    on_u: Floats
    on_x: Floats
    offset: Floats
    push_limits: list[Limit]


@dataclass(frozen=True, eq=False)
class MotionLimits:
    """The limits of a robot, and the `settings` of each segment of one motion. Effort limits need the `masses`."""

    kinematics: Kinematics
    settings: Sequence[MoveSettings]
    masses: MovedMasses | None = None

    @cached_property
    def has_jerks(self) -> bool:
        return bool(np.isfinite(self.kinematics.max_jerk).any())

    @cached_property
    def velocities(self) -> Floats:
        """(segments, dof)."""
        return np.outer([each.speed_fraction for each in self.settings], self.kinematics.max_velocity)

    @cached_property
    def accelerations(self) -> Floats:
        """(segments, dof)."""
        return np.outer([each.acceleration_fraction for each in self.settings], self.kinematics.max_acceleration)

    @cached_property
    def _tool_caps(self) -> Floats:
        """(segments, 3): the speed, the turning speed and the acceleration."""
        most = self.kinematics.model.tool_speed
        return np.array([(min(each.speed, most), each.turn_speed, each.acceleration) for each in self.settings])

    def are_of_joints_alone(self, segment: int) -> bool:
        """Whether only the joints' velocities and accelerations limit the segment."""
        return not (self.has_jerks or self.masses or np.isfinite(self._tool_caps[segment]).any())

    def rows(self, segments: Ints, q: Floats, tangent: Floats, bend: Floats) -> LimitRows:
        """At the joint vectors `q`, whose first two derivatives are `tangent` and `bend`."""
        kinematics = self.kinematics
        joints = range(q.shape[1])
        on_speed = [np.abs(tangent) / self.velocities[segments]]
        speed_limits = [Limit("velocity", joint) for joint in joints]
        accelerations = self.accelerations[segments]
        pushes = [(tangent / accelerations, bend / accelerations, np.zeros_like(q))]
        push_limits = [Limit("acceleration", joint) for joint in joints]
        if self.masses:
            on_u, on_x, holding = effort_terms(kinematics, self.masses, q, tangent, bend)
            most = kinematics.max_effort
            pushes.append((on_u / most, on_x / most, holding / most))
            push_limits += [Limit("effort", joint) for joint in joints]
        caps = self._tool_caps[segments]
        if np.isfinite(caps).any():
            tool = link_rates(kinematics, np.array([kinematics.model.tool_link]), q, tangent, bend)
            speed = np.linalg.norm(tool.velocity, axis=2)
            on_speed.append(np.hstack([speed, np.linalg.norm(tool.spin, axis=2)]) / caps[:, :2])
            speed_limits += [Limit("tool speed"), Limit("turn speed")]
            if np.isfinite(caps[:, 2]).any():
                pushes.append(_tool_pushes(tool.velocity[:, 0], tool.acceleration[:, 0], caps[:, 2:]))
                push_limits += [Limit("tool acceleration")] * _SIDES
        on_u, on_x, offset = map(np.hstack, zip(*pushes, strict=True))
        return LimitRows(np.hstack(on_speed), speed_limits, on_u, on_x, offset, push_limits)


def _tool_pushes(tangent: Floats, bend: Floats, cap: Floats) -> tuple[Floats, Floats, Floats]:
    """The tool's acceleration has a part along its way and a part across it."""
    speed = np.linalg.norm(tangent, axis=1, keepdims=True)
    direction = tangent / np.maximum(speed, 1e-300)
    along = (bend * direction).sum(axis=1, keepdims=True)
    across = np.linalg.norm(bend - along * direction, axis=1, keepdims=True)
    scale = cap * _SIDE_DISTANCE
    on_u = speed * np.cos(_NORMALS) / scale
    on_x = (along * np.cos(_NORMALS) + across * np.sin(_NORMALS)) / scale
    return on_u, on_x, np.zeros_like(on_u)
