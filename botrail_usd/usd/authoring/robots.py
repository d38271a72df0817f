"""Puts robots into a cell, and poses them."""

from dataclasses import dataclass

from pxr import Sdf, Usd

from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.geometry.transforms import Floats, Pose, compose, relative
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd import specs
from botrail_usd.usd.authoring import obstacles
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.mounts import remove_mount, riders_following
from botrail_usd.usd.authoring.units import scale_masses
from botrail_usd.usd.directory import walk
from botrail_usd.usd.names import from_identifier
from botrail_usd.usd.physics import MaterialReader
from botrail_usd.usd.robots.pose import link_transforms
from botrail_usd.usd.robots.read import read_robot
from botrail_usd.usd.space import StageSpace
from botrail_usd.usd.stages import StageCopy, flattened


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

    def standalone_layer(self) -> Sdf.Layer:
        """A layer in which the robot's subtree depends on no other prim's specs."""
        stage = Usd.Stage.Open(StageCopy(self.stage).merged())
        root = Sdf.Path(self.robot.path)
        for above in root.GetPrefixes():
            if stage.GetPrimAtPath(above).IsInstance():
                stage.GetPrimAtPath(above).SetInstanceable(False)
        while instance := next((prim for prim in walk(stage.GetPrimAtPath(root)) if prim.IsInstance()), None):
            instance.SetInstanceable(False)
        return flattened(stage)


def add_robot(editor: Editor, asset: RobotAsset, name: str, base_pose: Pose) -> None:
    """Copies the robot's prims, so that the cell needs no other file."""
    source_root, source_space = asset.stage.GetPrimAtPath(asset.robot.path), StageSpace(asset.stage)
    layer = asset.standalone_layer()
    path, spec = editor.define_thing("robot", name, "Xform")
    Sdf.CopySpec(layer, source_root.GetPath(), spec.layer, spec.path)
    spec = editor.spec(path)
    specs.apply_schemas(spec, "BotrailRobotAPI")
    scale_masses(spec, source_space.kilograms / editor.space.kilograms)
    placement = source_space.placement(source_root)
    root_pose = compose(base_pose, relative(asset.robot.base_pose, placement.pose))
    editor.place(path, root_pose, placement.stretch.diagonal() / editor.space.metres)
    editor.document.forget_names()
    if path in editor.directory.mounted:
        remove_mount(editor, path)


def set_joint_positions(editor: Editor, robot: PlacedRobot, positions: Floats) -> None:
    """Poses the links too, so that any viewer shows the robot as it will start."""
    stage = editor.document.stage
    link_poses = Kinematics(robot.model).link_poses(positions, robot.base_pose)
    transforms = link_transforms(stage, robot, link_poses, editor.space)
    link_specs = {path: editor.spec(path) for path in transforms}
    with riders_following(editor, robot):
        set_settings(editor, robot, jointPositions=positions)
        for path, matrix in transforms.items():
            specs.set_transform(link_specs[path], matrix)
        editor.document.recompose()


def set_base_pose(editor: Editor, robot: PlacedRobot, pose: Pose) -> None:
    with riders_following(editor, robot):
        obstacles.move(editor, Sdf.Path(robot.path), robot.base_pose, pose)


def set_settings(editor: Editor, robot: PlacedRobot, **settings: object) -> None:
    spec = editor.spec(Sdf.Path(robot.path))
    specs.apply_schemas(spec, "BotrailRobotAPI")
    specs.set_ours(spec, "robot", **settings)
