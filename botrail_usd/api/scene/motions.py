"""Motions: the goals that a robot goes through, and how."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, get_args

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.robot import JointValues, joint_vector
from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.scene.identity import optional
from botrail_usd.api.scene.robots import within_limits
from botrail_usd.cell import values
from botrail_usd.cell.programs import SegmentKind
from botrail_usd.errors import BotrailError, TooLarge, look_up, unknown_name
from botrail_usd.geometry.transforms import Pose, Vector, invert, transform_points
from botrail_usd.limits import MAX_PLACES
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.authoring import patterns, programs


class MotionAuthoring(SceneBase):
    """A motion is a named list of goals, which a program runs with `seq.motion`."""

    def add_segment(
        self,
        motion: str,
        goal: JointValues | None = None,
        kind: str = "joint",
        robot: str | None = None,
        *,
        position: Vector | None = None,
        quaternion: Vector | None = None,
        frame: str | None = None,
        keep_unnamed: bool = False,
        via: Vector | None = None,
        configuration: JointValues | None = None,
        speed: float | None = None,
        acceleration: float | None = None,
        turn_speed: float | None = None,
        speed_fraction: float | None = None,
        acceleration_fraction: float | None = None,
        blend: float | None = None,
    ) -> None:
        """Appends a goal to a motion. A motion is a named list of goals, which a program runs with `seq.motion`.

        The path is planned when a step starts the motion, and is as quick as the limits allow. Give the goal
        either as `goal`, or as both `position` and `quaternion`. With none of them, it is the robot's start posture.

        Args:
            motion: The motion's name. The motion is made if it is new.
            goal: Joint positions in radians, or metres for a prismatic joint: either one for each of the robot's
                `joint_names`, or `{joint: position}`. Joints that are left out take their positions at the start of the
                bake, unless `keep_unnamed` is set.
            kind: `"joint"` takes any collision-free path to the goal. `"cartesian_line"` moves the tool link there in a
                straight line, and `"arc"` on the circle through `via`.
            robot: The robot's name. It may be left out if the motion exists already, or the cell has only one robot.
            position: Where the tool link is to be, (x, y, z) in m, in the world or in `frame`.
            quaternion: The tool link's orientation there, (x, y, z, w), in the world or in `frame`.
            frame: The name of a frame, an obstacle or a pattern that `position`, `quaternion` and `via` are stated in.
                It counts where it is when the step starts. For a pattern, `seq.motion(index=)` picks the place.
            keep_unnamed: Whether the joints that `{joint: position}` leaves out stay where they are when the robot
                sets off for this goal. A closed gripper then stays closed.
            via: A point that an arc passes, (x, y, z) in m, in the world or in `frame`.
            configuration: Joint positions, given as for `goal`, that pin the posture in which the robot reaches
                `position`: it takes the solution nearest to them. By default it takes the nearest to where it is, of
                those from which the lines and arcs that follow can be run.
            speed: The most for the origin of the tool link, in m/s. By default only the robot's limits hold.
            acceleration: The most for that point, along its way and across it together, in m/s².
            turn_speed: The most at which the tool link turns, in rad/s.
            speed_fraction: The share of each joint's velocity limit that may be used, above 0 and up to 1.
            acceleration_fraction: The same for the acceleration limits.
            blend: The radius around the goal, in m, within which the tool may cut the corner and go on to the next goal
                without stopping. By default the robot comes to rest, as it always does at a motion's last goal.
        """
        what = f"motion {values.name('the motion', motion)!r}"
        if kind not in get_args(SegmentKind):
            raise unknown_name("segment kind", kind, get_args(SegmentKind), what)
        if (kind == "arc") != (via is not None):
            raise BotrailError(f"{what}: an arc needs a point to pass, and nothing else does; give kind='arc' with via")
        if configuration is not None and position is None:
            raise BotrailError(f"{what}: configuration is for a goal that is given as position and quaternion")
        if frame is not None and position is None:
            raise BotrailError(f"{what}: frame is for a goal that is given as position and quaternion")
        settings: dict[str, object] = {
            "kind": None if kind == "joint" else kind,
            "speed": optional(values.limit, f"{what}: speed", speed),
            "acceleration": optional(values.limit, f"{what}: acceleration", acceleration),
            "turnSpeed": optional(values.limit, f"{what}: turn_speed", turn_speed),
            "speedFraction": optional(values.fraction, f"{what}: speed_fraction", speed_fraction),
            "accelerationFraction": optional(values.fraction, f"{what}: acceleration_fraction", acceleration_fraction),
            "blend": optional(values.not_negative, f"{what}: blend", blend),
        }
        if (position is None) != (quaternion is None) or (position is not None and goal is not None):
            raise BotrailError(f"{what}: give either goal, or both position and quaternion")
        if values.flag(f"{what}: keep_unnamed", keep_unnamed) and not (isinstance(goal, Mapping) and goal):
            raise BotrailError(f"{what}: keep_unnamed needs a goal that names some joints, as {{joint: position}}")
        with self._editing(only_programs=True) as editor:
            owner = programs.motion_robot(editor, motion)
            placed = self._robot(robot or owner, what)
            if owner not in (None, placed.name):
                raise BotrailError(f"{what} belongs to robot {owner!r}, not to {placed.name!r}")
            if position is not None:
                joints, tool = None, values.pose(what, position, quaternion)
            else:
                joints = within_limits(placed, f"{what}: goal", {} if goal is None else goal)
                tool = Kinematics(placed.model).link_pose(joints, placed.model.tool_link, placed.base_pose)
            settings["joints"] = joints
            if frame is not None:
                settings["frame"] = [patterns.frame_path(editor, values.name(f"{what}: frame", frame), what)]
            if via is not None:
                settings["via"] = transform_points(invert(tool), values.vector(f"{what}: via", via))
            if configuration is not None:
                pinned = joint_vector(placed.model, f"{what}: configuration", configuration, placed.positions)
                settings["configuration"] = pinned
            if keep_unnamed:
                named = values.named_numbers(what, goal)
                settings |= {"jointNames": list(named), "joints": list(named.values())}
            programs.add_waypoint(editor, motion, placed.name, tool, **settings)

    @property
    def motion_names(self) -> list[str]:
        """The names of all motions."""
        return self._names("motion")

    def remove_motion(self, motion: str) -> None:
        """Removes a motion with all its goals.

        Args:
            motion: The motion's name.
        """
        self._remove("motion", motion)

    def add_pattern(self, name: str, poses: Iterable[tuple[Vector, Vector]], *, rides: str | None = None) -> None:
        """Adds a pattern: a list of places, such as those of the cases on a pallet.

        State a goal in it with `add_segment(frame=name)`, and pick its place with `seq.motion(index=)`. Each place is a
        prim with a marker, which any USD editor can move.

        Args:
            name: The pattern's name.
            poses: Each place as `(position, quaternion)`, in the world: (x, y, z) in m, and (x, y, z, w).
            rides: The name of an obstacle that the places move with, such as a pallet that a conveyor brings. They keep
                the offset that they have from it on the stage.
        """
        what = f"pattern {name!r}"
        listed = list(islice(poses, MAX_PLACES + 1)) if isinstance(poses, Iterable) else []
        if len(listed) > MAX_PLACES:
            raise TooLarge(f"{what}: a pattern has at most {MAX_PLACES:,} places")
        if not listed:
            raise BotrailError(f"{what}: poses must be a list of one or more (position, quaternion)")
        places = [_place(f"{what}: place {index}", pose) for index, pose in enumerate(listed)]
        with self._editing(only_programs=True) as editor:
            patterns.add_pattern(editor, name, places, None if rides is None else editor.obstacle(rides, what))

    @property
    def pattern_names(self) -> list[str]:
        """The names of all patterns."""
        return self._names("pattern")

    def pattern(self, name: str) -> list[PosePair]:
        """Returns the world pose of each place of a pattern, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            name: The pattern's name.
        """
        return [as_pair(pose) for pose in look_up(self._document.reader.patterns, "pattern", name).places]

    def remove_pattern(self, name: str) -> None:
        """Removes a pattern. It is an error if a goal is stated in it.

        Args:
            name: The pattern's name.
        """
        self._remove("pattern", name)


def _place(what: str, pose: Any) -> Pose:
    if not (isinstance(pose, tuple | list) and len(pose) == 2):
        raise BotrailError(f"{what} must be (position, quaternion), not {pose!r}")
    return values.pose(what, *pose)
