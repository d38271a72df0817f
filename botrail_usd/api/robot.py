"""A robot model."""

from collections.abc import Mapping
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
from botrail_usd.usd.urdf.convert import convert_urdf, convert_xacro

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
    """A robot's links and joints, with its kinematics in its own base frame.

    Get one from `Robot.from_urdf`, `Robot.from_usd` or `scene.robot`. Joint vectors follow `joint_names`, which
    leaves out fixed and mimic joints.
    """

    def __init__(self, asset: RobotAsset) -> None:
        self._asset = asset
        self._model = asset.robot.model

    @classmethod
    def from_urdf(cls, path: PathLike) -> "Robot":
        """Converts a URDF, with its STL, OBJ and DAE meshes, to a UsdPhysics articulation.

        A file named `.xacro` is read as by `from_xacro`.
        """
        return cls(RobotAsset.of_layer(convert_urdf(path)))

    @classmethod
    def from_xacro(cls, path: PathLike, mappings: Mapping[str, object] | None = None) -> "Robot":
        """Expands a xacro file, with `mappings` as its arguments, and converts the URDF. Needs the extra `xacro`.

        xacro evaluates the Python expressions in the file, so load only files that you trust.
        """
        return cls(RobotAsset.of_layer(convert_xacro(path, mappings)))

    @classmethod
    def from_usd(cls, path: PathLike, articulation_root: str | None = None) -> "Robot":
        """Takes the robot out of a USD file: an articulation or, where there is none, bodies with joints.

        Where the file has several, `articulation_root` is the prim path or the name of one. The base is bolted down
        unless the file sets `botrail:robot:floatingBase`; `scene.set_robot_physics(floating=True)` frees it.
        """
        wanted = None if articulation_root is None else values.name("articulation_root", str(articulation_root))
        return cls(load_robot(path, wanted))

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
        """A new robot: this one, with `tool` welded on as part of the same articulation.

        The tool's link `mount`, by default its base, sits at the offset from `flange`, by default this robot's tool
        link. The tool's link `tcp`, by default its own tool link, becomes the tool link. `prefix` goes before the
        names of the tool's links and joints; without it, only a name that both have is changed, to `<tool>_<name>`.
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
        """The length of a joint vector."""
        return self._model.dof

    @property
    def joint_names(self) -> list[str]:
        """The joints of a joint vector, in its order."""
        return list(self._model.joint_names)

    @property
    def joint_limits(self) -> list[tuple[float, float]]:
        """`(lower, upper)` for each joint; infinite for a continuous one."""
        return [(joint.lower, joint.upper) for joint in self._model.actuated]

    @property
    def link_names(self) -> list[str]:
        """The names of all links, the base first."""
        return list(self._model.link_names)

    @property
    def tcp_link(self) -> str:
        """The tool link, which goals and grasps mean unless they name another."""
        return self._model.link_names[self._model.tool_link]

    def fk(self, q: JointValues, link: str | None = None) -> PosePair:
        """The pose of `link`, by default the tool link, at the joint values `q`."""
        positions = joint_vector(self._model, "fk: q", q, self._asset.robot.positions)
        return as_pair(self._kinematics.link_pose(positions, self._link(link)))

    def ik(
        self,
        position: Vector,
        quaternion: Vector | None = None,
        link: str | None = None,
        seed: JointValues | None = None,
    ) -> IkResult:
        """Joint values, within the limits, that put `link` at a pose. Check the result's `converged`.

        Without `quaternion`, any orientation will do. The search starts at `seed`, by default where the joints
        stand, and restarts elsewhere if it has to; the same call always gives the same answer.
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


def asset_of(robot: Robot) -> RobotAsset:
    """What is behind a `Robot`, for the toolkit's own packages. It is no part of the public API."""
    return robot._asset  # noqa: SLF001
