"""Conveyor tracking: commanded poses, offset by a part's motion since the latch."""

import math

from botrail_usd.errors import PlanningError
from botrail_usd.geometry.transforms import Floats, Pose, compose, invert, relative
from botrail_usd.motion.ik import follow
from botrail_usd.motion.kinematics import Kinematics

_MAX_POSITION_ERROR = 0.002
_MAX_ROTATION_ERROR = math.radians(2.0)


class Tracking:
    """Works in the robot's base frame, so it holds on a moving base too."""

    def __init__(self, kinematics: Kinematics, link: int, unit: int, base: Pose, part: Pose, nominal: Floats) -> None:
        self.unit, self.frozen = unit, False
        self._kinematics, self._link = kinematics, link
        self._part_from_latched_base = invert(relative(base, part))
        self._offset = compose(relative(base, part), self._part_from_latched_base)
        self._joint_offset = nominal * 0.0

    def solve(self, nominal: Floats, base: Pose, part: Pose) -> Floats:
        """The joint vector that has the link where `nominal` would, moved as the part has."""
        if not self.frozen:
            self._offset = compose(relative(base, part), self._part_from_latched_base)
        target = compose(self._offset, self._kinematics.link_pose(nominal, self._link))
        positions, position_error, rotation_error = follow(
            self._kinematics, self._link, target, nominal + self._joint_offset
        )
        can_turn = self._kinematics.model.dof >= 6
        if position_error > _MAX_POSITION_ERROR or (can_turn and rotation_error > _MAX_ROTATION_ERROR):
            raise PlanningError(
                f"it is out of reach by {position_error * 1000:.1f} mm and {math.degrees(rotation_error):.1f} degrees; "
                "latch it earlier, grasp it sooner or slow the belt"
            )
        self._joint_offset = positions - nominal
        return positions
