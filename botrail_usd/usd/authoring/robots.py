"""Puts robots into a cell, and poses them."""

from collections.abc import Iterable
from dataclasses import dataclass

from pxr import Sdf, Usd

from botrail_usd.cell.robot import Joint, PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, compose, relative
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd import specs
from botrail_usd.usd.authoring import identity, obstacles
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

    def as_it_stands(self) -> "RobotAsset":
        """Read again, since the cell that a robot was taken from may have been edited since."""
        root, space = self.stage.GetPrimAtPath(self.robot.path), StageSpace(self.stage)
        if not (root and root.IsActive()):
            raise BotrailError(f"robot {self.robot.name!r} has been removed from its cell; add it elsewhere first")
        return RobotAsset(read_robot(root, self.robot.name, space, MaterialReader(space)), self.stage)

    def standalone_layer(self) -> Sdf.Layer:
        """A layer in which the robot's subtree depends on no other prim's specs."""
        copy, root = StageCopy(self.stage), Sdf.Path(self.robot.path)
        layer = copy.merged()
        while True:
            # Opened anew each time, since a stage does not follow its layer inside a change block.
            stage = copy.opened(layer)
            prims = [*map(stage.GetPrimAtPath, root.GetPrefixes()), *walk(stage.GetPrimAtPath(root))]
            instances = [prim.GetPath() for prim in prims if prim.IsInstance()]
            if not instances:
                return flattened(stage)
            for path in instances:
                Sdf.CreatePrimInLayer(layer, path).instanceable = False


def add_robot(editor: Editor, asset: RobotAsset, name: str, base_pose: Pose) -> None:
    """Copies the robot's prims, so that the cell needs no other file."""
    asset = asset.as_it_stands()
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


def set_gripper_drive(editor: Editor, robot: PlacedRobot, fingers: Iterable[Joint], max_force: float | None) -> None:
    spec = editor.spec(Sdf.Path(robot.path))
    specs.apply_schemas(spec, "BotrailRobotAPI", "BotrailGripperDriveAPI")
    specs.set_ours(spec, "gripper", joints=[Sdf.Path(joint.path) for joint in fingers], maxForce=max_force)


def set_link_material(
    editor: Editor, robot: PlacedRobot, link: int, friction: float | None, restitution: float | None
) -> None:
    identity.set_material(editor, Sdf.Path(robot.model.links[link].path), friction, restitution)
