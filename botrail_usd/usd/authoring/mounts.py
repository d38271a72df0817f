"""Writes what rides what, and keeps riders on their links when a robot is posed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pxr import Sdf

from botrail_usd.cell.devices import DEVICE_KINDS
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.cell.tree import Tree
from botrail_usd.geometry.transforms import IDENTITY, Pose, compose, relative
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.usd.authoring import obstacles
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.equipment import device_with
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.devices import read_frame
from botrail_usd.usd.reading.prim_scan import PrimScan, scan_prim
from botrail_usd.usd.reading.source import PrimSource


class MountFrame(NamedTuple):
    """`target` is None for the world."""

    target: Sdf.Path | None = None
    pose: Pose = IDENTITY


def link_frame(robot: PlacedRobot, link: int) -> MountFrame:
    pose = Kinematics(robot.model).link_pose(robot.positions, link, robot.base_pose)
    return MountFrame(Sdf.Path(robot.model.links[link].path), pose)


def device_frame(editor: Editor, device: str, where: str) -> MountFrame:
    path = device_with(editor, device, [kind for kind in DEVICE_KINDS if kind.takes_mounts], where)
    stage = editor.document.stage
    place = StageSpace(stage).placement
    source = PrimSource(device, scan_prim(editor.prim(path)), editor.name_index, Tree(()), place, PrimScan(stage))
    return MountFrame(path, read_frame(source))


def set_mount(editor: Editor, path: Sdf.Path, frame: MountFrame) -> None:
    if frame.target is not None:
        spec = editor.spec(path)
        if path not in editor.name_index.mounted:
            editor.name_index.mounted.append(path)
        specs.apply_schemas(spec, "BotrailMountAPI")
        specs.set_ours(spec, "mount", target=[frame.target])


def remove_mount(editor: Editor, path: Sdf.Path) -> None:
    editor.name_index.mounted.remove(path)
    spec = editor.spec(path)
    specs.remove_schema(spec, "BotrailMountAPI")
    if target := spec.relationships.get("botrail:mount:target"):
        spec.RemoveProperty(target)


@contextmanager
def riders_following(editor: Editor, robot: PlacedRobot) -> Iterator[None]:
    """Around an edit that moves the robot's links: what is mounted on them moves too."""
    links = {Sdf.Path(link.path) for link in robot.model.links}
    riders = [
        (path, link, relative(editor.pose_of(link), editor.pose_of(path)))
        for path in editor.name_index.mounted
        for link in schema.targets(editor.prim(path), "botrail:mount:target")
        if link in links and links.isdisjoint(path.GetAncestorsRange())
    ]
    yield
    for path, link, offset in riders:
        obstacles.move(editor, path, editor.pose_of(path), compose(editor.pose_of(link), offset))
