"""Conveyor tracking: a robot's commanded pose is offset by how far a part has moved since the tracking began."""

import math

from botrail_usd.cell.indices import UnitIndex
from botrail_usd.errors import PlanningError
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.pose_kernels import composed, inverted, store
from botrail_usd.geometry.transforms import Floats, Pose, invert, relative
from botrail_usd.motion.ik import follow
from botrail_usd.motion.kinematics import Kinematics, forward

_MAX_POSITION_ERROR = 0.002
_MAX_ROTATION_ERROR = math.radians(2.0)


class Tracking:
    """The state of a robot that follows a part. It works in the robot's base frame, so it holds on a moving base too.

    Attributes:
        unit: The part.
        frozen: Whether the offset has stopped changing, because the robot has grasped the part.
    """

    def __init__(
        self, kinematics: Kinematics, link: int, unit: UnitIndex, base: Pose, part: Pose, nominal: Floats
    ) -> None:
        self.unit = unit
        self.frozen = False
        self._kinematics = kinematics
        self._link = link
        self._part_from_latched_base = invert(relative(base, part))
        # The link poses of the nominal robot, on a base that has moved as the part has.
        self._poses = kinematics.link_poses(nominal)
        self._joint_offset = nominal * 0.0

    def solve(self, nominal: Floats, base: Pose, part: Pose) -> Floats:
        """The joint vector that has the link where `nominal` would, moved as the part has."""
        kinematics = self._kinematics
        link = self._link
        if not self.frozen:
            _place_latched_base(base, part, self._part_from_latched_base, self._poses)
        forward(kinematics.tables, nominal, self._poses)
        seed = nominal + self._joint_offset
        positions, position_error, rotation_error = follow(kinematics, link, self._poses[link], seed)
        can_turn = len(nominal) >= 6
        if position_error > _MAX_POSITION_ERROR or (can_turn and rotation_error > _MAX_ROTATION_ERROR):
            raise PlanningError(
                f"it is out of reach by {position_error * 1000:.1f} mm and {math.degrees(rotation_error):.1f} degrees; "
                "latch it earlier, grasp it sooner or slow the belt"
            )
        self._joint_offset = positions - nominal
        return positions


@kernel
def _place_latched_base(base: Pose, part: Pose, part_from_latched_base: Pose, poses: Floats) -> None:
    store(poses, 0, composed(composed(inverted(base), part), part_from_latched_base))
