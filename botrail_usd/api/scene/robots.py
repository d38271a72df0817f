"""Robots in a cell, and their motions."""

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.robot import JointValues, Robot, asset_of, joint_vector
from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.geometry.transforms import Floats, Vector
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.authoring import mounts, programs, robots

_SEGMENT_KINDS = ("joint", "cartesian_line")


class RobotAuthoring(SceneBase):
    """`robot=` may be left out wherever the cell has only one."""

    def add_robot(
        self,
        robot: Robot,
        name: str | None = None,
        base_position: Vector | None = None,
        base_quaternion: Vector | None = None,
    ) -> str:
        """Copies a robot into the cell, and returns its name there, by default the model's."""
        if not isinstance(robot, Robot):
            raise BotrailError(f"expected a Robot, such as Robot.from_urdf(path), not {robot!r}")
        name = robot.name if name is None else name
        position = (0.0, 0.0, 0.0) if base_position is None else base_position
        base = values.pose(f"the base of robot {name!r}", position, base_quaternion)
        with self._editing() as editor:
            robots.add_robot(editor, asset_of(robot), name, base)
        return name

    @property
    def robot_names(self) -> list[str]:
        """The names of all robots."""
        return self._names("robot")

    @property
    def robot(self) -> Robot:
        """The cell's one robot."""
        return self.robot_of(None)

    def robot_of(self, name: str | None) -> Robot:
        """The robot of this name."""
        return Robot(robots.RobotAsset(self._robot(name, "scene.robot_of(name)"), self._document.stage))

    def remove_robot(self, name: str) -> None:
        """Removes a robot, unless something else refers to it, as its motions do."""
        self._remove("robot", name)

    @property
    def joint_positions(self) -> list[float]:
        """Where the joints of the cell's one robot stand at the start."""
        return self.joint_positions_of(None)

    def joint_positions_of(self, name: str | None) -> list[float]:
        """Where the joints of the robot of this name stand at the start."""
        return list(self._robot(name, "scene.joint_positions_of(name)").positions.tolist())

    def set_joint_positions(self, positions: JointValues, robot: str | None = None) -> None:
        """Sets where the joints stand at the start: a whole joint vector, or some joints by name."""
        placed = self._robot(robot, "set_joint_positions")
        vector = _within_limits(placed, "set_joint_positions", positions)
        with self._editing() as editor:
            robots.set_joint_positions(editor, placed, vector)

    def set_robot_base_pose(self, position: Vector, quaternion: Vector | None = None, robot: str | None = None) -> None:
        """Moves the robot. Without `quaternion` it keeps its orientation."""
        placed = self._robot(robot, "set_robot_base_pose")
        wanted = values.pose(
            "set_robot_base_pose", position, placed.base_pose[3:] if quaternion is None else quaternion
        )
        with self._editing() as editor:
            robots.set_base_pose(editor, placed, wanted)

    def link_pose(self, link_name: str, robot: str | None = None) -> PosePair:
        """The world pose, at the start, of a link given as `link` or as `robot/link`."""
        placed, link = self._link(link_name, robot, "link_pose")
        return as_pair(Kinematics(placed.model).link_pose(placed.positions, link, placed.base_pose))

    def attach(self, name: str, link: str | None = None, robot: str | None = None) -> None:
        """Has `link`, by default the tool link, hold an obstacle or a group from the start, where it now is."""
        frame = self._mount("attach", None, self._robot(robot, "attach").name if link is None else robot, link)
        with self._editing() as editor:
            mounts.set_mount(editor, editor.obstacle(name, "attach"), frame)

    def detach(self, name: str) -> None:
        """Undoes `attach`."""
        with self._editing() as editor:
            path = editor.obstacle(name, "detach")
            if path not in editor.name_index.mounted:
                raise BotrailError(f"detach: {name!r} is not attached")
            mounts.remove_mount(editor, path)

    def add_segment(
        self,
        motion: str,
        goal: JointValues | None = None,
        kind: str = "joint",
        robot: str | None = None,
        *,
        position: Vector | None = None,
        quaternion: Vector | None = None,
    ) -> None:
        """Appends a goal to a motion, which is made if it is new. The path is planned when a step starts it.

        The goal is the joint values `goal`, by default those at the start; or else the world pose of the tool link,
        `position` and `quaternion`. `kind="joint"` takes any collision-free path there, and `"cartesian_line"`
        moves the tool link in a straight line.
        """
        what = f"motion {values.name('the motion', motion)!r}"
        if kind not in _SEGMENT_KINDS:
            raise unknown_name("segment kind", kind, _SEGMENT_KINDS, what)
        if (position is None) != (quaternion is None) or (position is not None and goal is not None):
            raise BotrailError(f"{what}: give either goal, or both position and quaternion")
        with self._editing(only_programs=True) as editor:
            owner = programs.motion_robot(editor, motion)
            placed = self._robot(robot or owner, what)
            if owner not in (None, placed.name):
                raise BotrailError(f"{what} belongs to robot {owner!r}, not to {placed.name!r}")
            if position is not None:
                joints, tool = None, values.pose(what, position, quaternion)
            else:
                joints = _within_limits(placed, f"{what}: goal", {} if goal is None else goal)
                tool = Kinematics(placed.model).link_pose(joints, placed.model.tool_link, placed.base_pose)
            programs.add_waypoint(editor, motion, placed.name, kind, joints, tool)

    @property
    def motion_names(self) -> list[str]:
        """The names of all motions."""
        return self._names("motion")

    def remove_motion(self, motion: str) -> None:
        """Removes a motion with all its goals."""
        self._remove("motion", motion)


def _within_limits(robot: PlacedRobot, what: str, given: JointValues) -> Floats:
    vector = joint_vector(robot.model, what, given, robot.positions)
    for joint, value in zip(robot.model.actuated, vector.tolist(), strict=True):
        try:
            joint.check(value)
        except BotrailError as error:
            raise BotrailError(f"{what}: {error}") from None
    return vector
