"""Conveyor tracking: a robot's commanded pose is offset by how far a part has moved since the tracking began."""

import math

from botrail_usd.cell.indices import UnitIndex
from botrail_usd.errors import PlanningError
from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.pose_kernels import as_tuple, composed, inverted, store
from botrail_usd.geometry.transforms import Floats, Pose, invert, relative
from botrail_usd.motion.ik import follow
from botrail_usd.motion.kinematics import Kinematics, forward

_MAX_POSITION_ERROR = 0.002
_MAX_ROTATION_ERROR = math.radians(2.0)
# A halted robot looks at its part this often, in seconds, and takes it to stand if it has moved less, in metres.
_BETWEEN_LOOKS = 0.1
_STANDS = 2e-4


class Tracking:
    """The state of a robot that follows a part. It works in the robot's base frame, so it holds on a moving base too.

    Attributes:
        unit: The part.
        frozen: Whether the offset has stopped changing, because the robot has grasped the part.
        last_seen: While the robot is halted: when and where it last saw the part, and how far that had moved before.
    """

    def __init__(
        self, kinematics: Kinematics, link: int, unit: UnitIndex, base: Pose, part: Pose, nominal: Floats
    ) -> None:
        self.unit = unit
        self.frozen = False
        self.last_seen: tuple[float, Pose, float] | None = None
        self._kinematics = kinematics
        self._link = link
        self._part_from_latched_base = invert(relative(base, part))
        # The link poses of the nominal robot, on a base that has moved as the part has.
        self._poses = kinematics.link_poses(nominal)
        self._joint_offset = nominal * 0.0

    def follow_to_rest(self, base: Pose, part: Pose, t: float) -> None:
        """A halted robot may follow a part that is braking too. Raises if the part runs on."""
        seen = relative(base, part)
        since, before, travel = self.last_seen or (t, seen, math.inf)
        if t - since > _BETWEEN_LOOKS - 1e-9:
            moved = math.dist(seen[:3], before[:3])
            if not self.frozen and moved > max(_STANDS, 0.999 * travel):
                raise PlanningError("it is halted, and the part runs on; halt the belt as well, or untrack first")
            since, before, travel = t, seen, moved
        self.last_seen = (since, before, travel)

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
    store(poses, 0, composed(composed(inverted(as_tuple(base)), as_tuple(part)), as_tuple(part_from_latched_base)))
