"""Puts robots into a cell, and poses them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.robot import Joint, PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, angle_between, compose, invert, relative
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.authoring import identity, obstacles
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.grounds import tie_before_posing, tie_grounds
from botrail_usd.usd.authoring.mounts import riders_following
from botrail_usd.usd.authoring.robot_copy import RobotCopy
from botrail_usd.usd.authoring.units import scale_masses
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.core.schema import authored, targets
from botrail_usd.usd.core.units import Placement, StageSpace
from botrail_usd.usd.reading.physics import MaterialReader
from botrail_usd.usd.robots.graph import is_body
from botrail_usd.usd.robots.limits import UNSTATED_LIMIT
from botrail_usd.usd.robots.pose import link_transforms
from botrail_usd.usd.robots.read import read_robot

_IN_PLACE = 1e-7


@dataclass(frozen=True, eq=False)
class RobotAsset:
    """A robot as it was read, and the stage that has its prims."""

    robot: PlacedRobot
    stage: Usd.Stage

    @classmethod
    def of_layer(cls, layer: Sdf.Layer) -> "RobotAsset":
        stage = Usd.Stage.Open(layer)
        root, space = stage.GetDefaultPrim(), StageSpace(stage)
        return cls(read_robot(root, from_identifier(root.GetName()), space, MaterialReader(space)), stage)

    @property
    def root(self) -> Usd.Prim:
        return self.stage.GetPrimAtPath(self.robot.path)

    def frame(self, name: str, where: str) -> Usd.Prim:
        """A link, or a plain frame inside one, which is how converters write links that have no mass."""
        model = self.robot.model
        if name not in model.link_names:
            inside = (prim for link in model.links for prim in walk(self.stage.GetPrimAtPath(link.path)))
            named = {prim for prim in inside if from_identifier(prim.GetName()) == name and prim.IsA(UsdGeom.Xformable)}
            if len(named) == 1:
                return named.pop()
        return self.stage.GetPrimAtPath(model.links[model.link_index(name, where)].path)

    def as_it_stands(self) -> "RobotAsset":
        """Read again, since the cell that a robot was taken from may have been edited since."""
        root, space = self.root, StageSpace(self.stage)
        if not (root and root.IsActive()):
            raise BotrailError(f"robot {self.robot.name!r} has been removed from its cell; add it elsewhere first")
        return RobotAsset(read_robot(root, self.robot.name, space, MaterialReader(space)), self.stage)


def add_robot(editor: Editor, asset: RobotAsset, name: str, base_pose: Pose) -> None:
    """Copies the robot's prims, so that the cell needs no other file."""
    asset = asset.as_it_stands()
    source_space, copy = StageSpace(asset.stage), RobotCopy(asset.root, asset.root.GetName())
    path, spec = editor.define_thing("robot", name, "Xform")
    Sdf.CopySpec(copy.layer, copy.root, spec.layer, spec.path)
    spec = editor.spec(path)
    _rename_taken_cups(editor, path, spec, set())
    specs.set_ours(spec, "robot", floatingBase=asset.robot.floating or None)
    scale_masses(spec, source_space.kilograms / editor.space.kilograms)
    placement = Placement(copy.root_matrix * source_space.world_from_stage, path)
    root_pose = compose(base_pose, relative(asset.robot.base_pose, placement.pose))
    editor.place(path, root_pose, placement.stretch.diagonal() / editor.space.metres)
    editor.document.forget_names()


def _rename_taken_cups(editor: Editor, robot: Sdf.Path, spec: Sdf.PrimSpec, own: set[str]) -> None:
    """Two robots may carry the same tool, and one may carry it twice. `own` has the robot's cups so far."""
    prefix = editor.name_index.prefix(editor.name_index.cell_of(robot))
    for child in list(spec.nameChildren):
        if SuctionCup.schema in child.GetInfo("apiSchemas").GetAddedOrExplicitItems():
            names = chain(
                [child.name, f"{robot.name}_{child.name}"], (f"{robot.name}_{child.name}_{n}" for n in count(2))
            )
            child.name = next(
                each
                for each in names
                if each not in own and not editor.name_index.holder("device", prefix + from_identifier(each))
            )
            own.add(child.name)
        _rename_taken_cups(editor, robot, child, own)


def pose_links(stage: Usd.Stage, robot: PlacedRobot, positions: Floats) -> dict[Sdf.Path, Gf.Matrix4d]:
    link_poses = Kinematics(robot.model).link_poses(positions, robot.base_pose)
    return link_transforms(stage, robot, link_poses, StageSpace(stage))


def set_joint_positions(editor: Editor, robot: PlacedRobot, positions: Floats) -> None:
    """Poses the links too, so that any viewer shows the robot as it will start."""
    tie_before_posing(editor, robot)
    transforms = pose_links(editor.document.stage, robot, positions)
    link_specs = {path: editor.spec(path) for path in transforms}
    with riders_following(editor, robot):
        set_settings(editor, robot, jointPositions=positions)
        for path, matrix in transforms.items():
            specs.set_transform(link_specs[path], matrix)
        editor.document.recompose()


def set_base_pose(editor: Editor, robot: PlacedRobot, pose: Pose) -> None:
    tie_grounds(editor, robot)
    root, move = Sdf.Path(robot.path), compose(pose, invert(robot.base_pose))
    links = {path: editor.pose_of(path) for path in sorted(Sdf.Path(link.path) for link in robot.model.links)}
    with riders_following(editor, robot):
        obstacles.move(editor, root, robot.base_pose, pose)
        # The root does not carry a link outside it, nor one that resets its transform stack.
        for path, was in links.items():
            now, wanted = editor.pose_of(path), compose(move, was)
            if not np.allclose(now[:3], wanted[:3], rtol=0, atol=_IN_PLACE) or angle_between(now, wanted) > _IN_PLACE:
                obstacles.move(editor, path, now, wanted)


def set_settings(editor: Editor, robot: PlacedRobot, **settings: object) -> None:
    spec = editor.spec(Sdf.Path(robot.path))
    specs.apply_schemas(spec, "BotrailRobotAPI")
    # The schema's fallback would bolt down a base that floats by UsdPhysics' rule.
    specs.set_ours(spec, "robot", floatingBase=robot.floating or None)
    specs.set_ours(spec, "robot", **settings)


def set_limits(
    editor: Editor, robot: PlacedRobot, changes: dict[str, dict[str, float]], tool_speed: float | None
) -> None:
    """`changes` has the new limits of some joints, for each of velocities, accelerations, jerks and efforts."""
    names = robot.model.joint_names
    arrays = {}
    for kind, limits in changes.items():
        name = f"max{kind.capitalize()}"
        stored = dict(
            zip(names, authored(editor.prim(Sdf.Path(robot.path)), f"botrail:robot:{name}") or (), strict=False)
        )
        arrays[name] = [limits.get(joint, stored.get(joint, UNSTATED_LIMIT)) for joint in names]
    set_settings(editor, robot, maxToolSpeed=tool_speed, **arrays)
    if unmeasured := [joint.name for joint in robot.model.actuated if joint.is_unmeasured]:
        stated = changes.get("accelerations", {})
        set_settings(editor, robot, unmeasuredJoints=[name for name in unmeasured if name not in stated])


def set_tool_link(editor: Editor, robot: PlacedRobot, name: str) -> None:
    frame = RobotAsset(robot, editor.document.stage).frame(name, "set_tool_link").GetPath()
    old = Sdf.Path(robot.model.links[robot.model.tool_link].path)
    # A plain frame is a link only while it is the tool link, and only a link takes a mount.
    if frame != old and not is_body(editor.prim(old)):
        for rider in editor.name_index.mounted:
            if old in targets(editor.prim(rider), "botrail:mount:target"):
                raise BotrailError(
                    f"set_tool_link: {rider} is mounted on the frame {old}, which is a link only while it is the tool "
                    "link; set the tool link before you mount anything on it"
                )
    set_settings(editor, robot, toolLink=[frame])


def set_gripper_drive(editor: Editor, robot: PlacedRobot, fingers: Iterable[Joint], max_force: float | None) -> None:
    set_settings(editor, robot)
    spec = editor.spec(Sdf.Path(robot.path))
    specs.apply_schemas(spec, "BotrailGripperDriveAPI")
    specs.set_ours(spec, "gripper", joints=[Sdf.Path(joint.path) for joint in fingers], maxForce=max_force)


def set_link_material(
    editor: Editor, robot: PlacedRobot, link: int, friction: float | None, restitution: float | None
) -> None:
    identity.set_material(editor, Sdf.Path(robot.model.links[link].path), friction, restitution)
