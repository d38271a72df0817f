"""A robot model."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.cell import values
from botrail_usd.cell.robot import RobotModel
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.geometry.transforms import Floats, Vector
from botrail_usd.motion.ik import IkResult, solve_ik
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.authoring.robot_files import load_robot
from botrail_usd.usd.authoring.robots import RobotAsset
from botrail_usd.usd.authoring.tools import attach_tool
from botrail_usd.usd.stage.url_map import UrlMap
from botrail_usd.usd.urdf.convert import Concave, convert_urdf, convert_xacro

JointValues = Vector | Mapping[str, float]


def joint_vector(model: RobotModel, what: str, given: JointValues, others: Floats) -> Floats:
    """A whole vector, or `others` with the named joints changed."""
    if not isinstance(given, Mapping):
        return values.vector(f"{what}, for the joints {', '.join(model.joint_names)},", given, model.dof)
    vector = others.copy()
    for name, value in values.named_numbers(what, given).items():
        vector[model.joint_index(name, what)] = value
    return vector


class Robot:
    """A robot model: its links and joints, with forward and inverse kinematics in the frame of its own base.

    Get one from `Robot.from_urdf`, `Robot.from_usd` or `scene.robot`. A joint vector has one position for each of
    `joint_names`, in radians, or in metres for a prismatic joint.
    """

    def __init__(self, asset: RobotAsset) -> None:
        self._asset = asset
        self._model = asset.robot.model

    @classmethod
    def from_urdf(cls, path: PathLike, *, concave: bool | Iterable[str] = False) -> "Robot":
        """Loads a robot from a URDF file, with its STL, OBJ and DAE meshes, as a UsdPhysics articulation.

        Args:
            path: The URDF file. A file whose name ends in `.xacro` is read as by `from_xacro`.
            concave: True keeps every collision mesh as it is, concave or not, and a list of link names keeps those
                links' meshes. By default each mesh collides as its convex hull, which is quicker.
        """
        return cls(RobotAsset.of_layer(convert_urdf(path, _concave_links("from_urdf", concave))))

    @classmethod
    def from_xacro(
        cls, path: PathLike, mappings: Mapping[str, object] | None = None, *, concave: bool | Iterable[str] = False
    ) -> "Robot":
        """Loads a robot from a xacro file. This needs the extra `xacro`.

        xacro evaluates the Python expressions in the file, so load only files that you trust.

        Args:
            path: The xacro file.
            mappings: Values for the file's arguments, as `{name: value}`. Those left out take the file's defaults.
            concave: True keeps every collision mesh as it is, concave or not, and a list of link names keeps those
                links' meshes. By default each mesh collides as its convex hull, which is quicker.
        """
        return cls(RobotAsset.of_layer(convert_xacro(path, mappings, _concave_links("from_xacro", concave))))

    @classmethod
    def from_usd(
        cls, path: PathLike, articulation_root: str | None = None, *, url_map: Mapping[str, PathLike] | None = None
    ) -> "Robot":
        """Loads a robot from a USD file: an articulation or, if the file has none, rigid bodies with joints.

        The base is bolted down, unless the file sets `botrail:robot:floatingBase` or
        `scene.set_robot_physics(floating=True)` frees it.

        Args:
            path: The USD file, or its URL.
            articulation_root: The prim path or the name of the robot to take. It is needed only if the file has
                several.
            url_map: Local folders that stand for URLs, as in `Scene.open`.
        """
        wanted = None if articulation_root is None else values.name("articulation_root", str(articulation_root))
        return cls(load_robot(path, wanted, UrlMap.given(url_map)))

    def attach_tool(
        self,
        tool: "Robot",
        flange: str | None = None,
        mount: str | None = None,
        offset_position: Vector | None = None,
        offset_quaternion: Vector | None = None,
        tcp: str | None = None,
        prefix: str | None = None,
    ) -> "Robot":
        """Returns a new robot: this one with a tool, such as a gripper, welded on as part of the same articulation.

        Args:
            tool: The tool's model, loaded as a robot is.
            flange: This robot's link that carries the tool; by default its tool link.
            mount: The tool's link that sits on the flange; by default the tool's base.
            offset_position: Where `mount` sits, (x, y, z) in m, in the flange's frame; by default at its origin.
            offset_quaternion: The orientation of `mount`, (x, y, z, w), in the flange's frame; by default not turned.
            tcp: The tool's link that becomes the new robot's tool link; by default the tool's own tool link.
            prefix: Text to put before the names of the tool's links and joints. By default only a name that both models
                have is changed, to `<tool>_<name>`.
        """
        if not isinstance(tool, Robot):
            raise BotrailError(f"attach_tool: expected a Robot, such as Robot.from_usd(path), not {tool!r}")
        if not isinstance(prefix, str | None):
            raise BotrailError(f"attach_tool: prefix must be text, not {prefix!r}")
        position = (0.0, 0.0, 0.0) if offset_position is None else offset_position
        offset = values.pose("attach_tool: the offset", position, offset_quaternion)
        return Robot(
            attach_tool(self._asset, asset_of(tool), flange=flange, mount=mount, offset=offset, tcp=tcp, prefix=prefix)
        )

    @property
    def name(self) -> str:
        """The model's name."""
        return self._model.name

    @property
    def dof(self) -> int:
        """The number of joints in a joint vector."""
        return self._model.dof

    @property
    def joint_names(self) -> list[str]:
        """The names of the joints in a joint vector, in its order. Fixed, mimic and passive joints are left out."""
        return list(self._model.joint_names)

    @property
    def joint_limits(self) -> list[tuple[float, float]]:
        """`(lower, upper)` for each of `joint_names`, in radians or metres. A continuous joint has infinite limits."""
        return [(joint.lower, joint.upper) for joint in self._model.actuated]

    @property
    def link_names(self) -> list[str]:
        """The names of all links, the base first."""
        return list(self._model.link_names)

    @property
    def tcp_link(self) -> str:
        """The name of the tool link: the link that goals and grasps refer to, unless they name another."""
        return self._model.link_names[self._model.tool_link]

    def fk(self, q: JointValues, link: str | None = None) -> PosePair:
        """Forward kinematics: returns a link's pose in the base's frame, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            q: Joint positions in radians, or metres for a prismatic joint: either one for each of the robot's
                `joint_names`, or `{joint: position}`, which leaves the other joints where they stand.
            link: The link's name; by default the tool link.
        """
        positions = joint_vector(self._model, "fk: q", q, self._asset.robot.positions)
        return as_pair(self._kinematics.link_pose(positions, self._link(link)))

    def ik(
        self,
        position: Vector,
        quaternion: Vector | None = None,
        link: str | None = None,
        seed: JointValues | None = None,
    ) -> IkResult:
        """Inverse kinematics: finds joint positions, within the limits, that put a link at a pose.

        A pose that is out of reach is no error, so check the result's `converged`. Collisions are not considered. The
        same call always gives the same answer.

        Args:
            position: Where the link is to be, (x, y, z) in m, in the base's frame.
            quaternion: The link's orientation, (x, y, z, w), in the base's frame. By default any orientation will do.
            link: The link's name; by default the tool link.
            seed: The joint positions to search from, as a joint vector or as `{joint: position}`; by default where the
                joints stand. The search restarts elsewhere if it has to.
        """
        target, now = values.pose("ik", position, quaternion), self._asset.robot.positions
        start = np.array(now) if seed is None else joint_vector(self._model, "ik: seed", seed, now)
        turn = None if quaternion is None else target[3:]
        return solve_ik(self._kinematics, self._link(link), target[:3], turn, start)

    def __repr__(self) -> str:
        return f"<Robot {self.name!r}, {self.dof} joints>"

    @cached_property
    def _kinematics(self) -> Kinematics:
        return Kinematics(self._model)

    def _link(self, name: str | None) -> int:
        return self._model.tool_link if name is None else self._model.link_index(name)


def _concave_links(what: str, concave: bool | Iterable[str]) -> Concave:
    if isinstance(concave, Iterable):
        return values.names(f"{what}: concave", concave)
    return values.flag(f"{what}: concave, if it is no list of link names,", concave)


def asset_of(robot: Robot) -> RobotAsset:
    """What is behind a `Robot`, for the toolkit's own packages. It is no part of the public API."""
    return robot._asset  # noqa: SLF001
