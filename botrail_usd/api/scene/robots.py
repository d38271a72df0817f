"""Robots in a cell."""

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.robot import JointValues, Robot, asset_of, joint_vector
from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.cell.cell import split_link_name
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Vector
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.authoring import mounts, robots


class RobotAuthoring(SceneBase):
    """The argument `robot` may be left out if the cell has only one robot."""

    def add_robot(
        self,
        robot: Robot,
        name: str | None = None,
        base_position: Vector | None = None,
        base_quaternion: Vector | None = None,
    ) -> str:
        """Copies a robot into the cell, and returns its name there.

        Args:
            robot: The model, such as `Robot.from_urdf(path)`.
            name: The robot's name in the cell; by default the model's name.
            base_position: Where the base stands, (x, y, z) in m, in the world; by default at the origin.
            base_quaternion: The base's orientation, (x, y, z, w), in the world; by default not turned.
        """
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
        """The model of the cell's only robot. It is an error if the cell has none or several; see `robot_of`."""
        return self.robot_of(None)

    def robot_of(self, name: str | None) -> Robot:
        """Returns the model of one of the cell's robots, for its joints, links and kinematics.

        Args:
            name: The robot's name, or None if the cell has only one robot.
        """
        return Robot(robots.RobotAsset(self._robot(name, "scene.robot_of(name)"), self._document.stage))

    def remove_robot(self, name: str) -> None:
        """Removes a robot. It is an error if something else, such as one of its motions, still refers to the robot.

        Args:
            name: The robot's name.
        """
        self._remove("robot", name)

    @property
    def joint_positions(self) -> list[float]:
        """The joint positions of the cell's only robot at the start of a bake.

        They are in radians or metres, in the order of `joint_names`.
        """
        return self.joint_positions_of(None)

    def joint_positions_of(self, name: str | None) -> list[float]:
        """Returns a robot's joint positions at the start of a bake.

        They are in radians or metres, in the order of `joint_names`.

        Args:
            name: The robot's name, or None if the cell has only one robot.
        """
        return list(self._robot(name, "scene.joint_positions_of(name)").positions.tolist())

    def set_joint_positions(self, positions: JointValues, robot: str | None = None) -> None:
        """Sets where a robot's joints stand at the start of a bake.

        Args:
            positions: Joint positions in radians, or metres for a prismatic joint: either one for each of the robot's
                `joint_names`, or `{joint: position}`, which leaves the other joints as they are. They must be within
                the joints' limits.
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        placed = self._robot(robot, "set_joint_positions")
        vector = within_limits(placed, "set_joint_positions", positions)
        with self._editing() as editor:
            robots.set_joint_positions(editor, placed, vector)

    def set_robot_base_pose(self, position: Vector, quaternion: Vector | None = None, robot: str | None = None) -> None:
        """Moves a robot's base.

        Args:
            position: The new position, (x, y, z) in m, in the world.
            quaternion: The new orientation, (x, y, z, w), in the world. By default the orientation is kept.
            robot: The robot's name. It may be left out if the cell has only one robot.
        """
        placed = self._robot(robot, "set_robot_base_pose")
        wanted = values.pose(
            "set_robot_base_pose", position, placed.base_pose[3:] if quaternion is None else quaternion
        )
        with self._editing() as editor:
            robots.set_base_pose(editor, placed, wanted)

    def set_tool_link(self, link: str, robot: str | None = None) -> None:
        """Sets a robot's tool link: the link that goals and grasps refer to, unless they name another.

        Goals that were given as a pose are now reached with this link, and those given as joint positions keep them.
        What is mounted on the robot stays on its link.

        Args:
            link: The link, or a plain frame inside a link, as `link` or `robot/link`.
            robot: The robot's name. It may be left out if the link is given as `robot/link`, or the cell has only one
                robot.
        """
        robot, link = split_link_name(self._names("robot"), values.name("set_tool_link: the link", link), robot)
        placed = self._robot(robot, "set_tool_link")
        with self._editing() as editor:
            robots.set_tool_link(editor, placed, link)

    def link_pose(self, link_name: str, robot: str | None = None) -> PosePair:
        """Returns a link's world pose at the start of a bake, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            link_name: The link, as `link` or `robot/link`.
            robot: The robot's name. It may be left out if the link is given as `robot/link`, or the cell has only one
                robot.
        """
        placed, link = self._link(link_name, robot, "link_pose")
        return as_pair(Kinematics(placed.model).link_pose(placed.positions, link, placed.base_pose))

    def attach(self, name: str, link: str | None = None, robot: str | None = None) -> None:
        """Makes a robot hold an obstacle or a group from the start of a bake, where that obstacle now stands.

        To grasp something during a program, use `seq.attach`.

        Args:
            name: The name of the obstacle or group.
            link: The link that holds it, as `link` or `robot/link`; by default the robot's tool link.
            robot: The robot's name. It may be left out if the link is given as `robot/link`, or the cell has only one
                robot.
        """
        frame = self._mount("attach", None, self._robot(robot, "attach").name if link is None else robot, link)
        with self._editing() as editor:
            mounts.set_mount(editor, editor.obstacle(name, "attach"), frame)

    def detach(self, name: str) -> None:
        """Undoes `attach`, so that no robot holds the obstacle at the start of a bake.

        Args:
            name: The name of the obstacle or group that was attached.
        """
        with self._editing() as editor:
            path = editor.obstacle(name, "detach")
            if path not in editor.name_index.mounted:
                raise BotrailError(f"detach: {name!r} is not attached")
            mounts.remove_mount(editor, path)


def within_limits(robot: PlacedRobot, what: str, given: JointValues) -> Floats:
    vector = joint_vector(robot.model, what, given, robot.positions)
    for joint, value in zip(robot.model.actuated, vector.tolist(), strict=True):
        try:
            joint.check(value)
        except BotrailError as error:
            raise BotrailError(f"{what}: {error}") from None
    return vector
