"""All that can be selected in a cell, each by the path of its prim."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from botrail_usd.cell.indices import FrameIndex, NodeIndex, numbered
from botrail_usd.cell.obstacles import NO_PARENT
from botrail_usd.cell.programs import Anchor, MotionPlan, Repeat, Run, Waypoint, inner_runs
from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.shapes import Capsule
from botrail_usd.geometry.transforms import Pose
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.reading.settings import child_paths
from botrail_usd.usd.stage.document import Document

ThingKind = Literal[
    "obstacle",
    "robot",
    "link",
    "device",
    "sensor",
    "signal",
    "variable",
    "camera",
    "motion",
    "waypoint",
    "pattern",
    "place",
    "program",
    "step",
]


@dataclass(frozen=True, eq=False)
class Thing:
    """A row of the scene tree.

    Attributes:
        noun: What it is, in a word or two.
        depth: How many rows it is nested in.
        pose: (7,): where it is in the world at the start, if it is anywhere.
        frame: What it moves with.
        owner: The robot of a link, a motion or a waypoint, or the program of a step.
    """

    path: str
    name: str
    kind: ThingKind
    noun: str
    depth: int = 0
    pose: Pose | None = None
    frame: FrameIndex = WORLD
    owner: str = ""


def things_of(start: Recording, document: Document | None) -> dict[str, list[Thing]]:
    """The sections of the tree, each depth first. The places of patterns need the cell's `document`."""
    cell = start.fold.cell
    riding = start.riding
    patterns = cell.patterns.values()
    place_paths = (
        {each.name: child_paths(document.stage.GetPrimAtPath(each.path)) for each in patterns} if document else {}
    )
    sections = {
        "Obstacles": _obstacles(start),
        "Robots": _robots(start),
        "Devices": (_in_own_axes(thing, document) for thing in _devices(start)),
        "Sensors": (_in_own_axes(thing, document) for thing in _sensors(start)),
        "Cameras": (
            Thing(each.path, name, "camera", "camera", 0, each.pose, riding.frame_at(each.path))
            for name, each in cell.cameras.items()
        ),
        "Signals": (Thing(each.path, name, "signal", "signal") for name, each in cell.signals.items()),
        "Variables": (Thing(each.path, name, "variable", "variable") for name, each in cell.variables.items()),
        "Motions": (thing for motion in cell.motions.values() for thing in _motion(start, motion)),
        "Patterns": (thing for name, paths in place_paths.items() for thing in _pattern(start, name, paths)),
        "Programs": _programs(start),
    }
    return {title: list(things) for title, things in sections.items()}


def _in_own_axes(thing: Thing, document: Document | None) -> Thing:
    """The cell renames the axes of a zone, so that Z is the most upright. An edit is made in the prim's own."""
    prim = document.stage.GetPrimAtPath(thing.path) if document else None
    if document and prim and prim.GetTypeName() == "Cube" and thing.noun != "vision sensor":
        return replace(thing, pose=document.reader.mounts.placement(prim).pose)
    return thing


def _obstacles(start: Recording) -> Iterator[Thing]:
    tree = start.fold.cell.tree
    depths = {NO_PARENT: -1}
    for index, node in numbered(NodeIndex, tree.nodes):
        if node.is_cell and node.parent == NO_PARENT and len(tree.subtree(index)) == len(tree.nodes):
            depths[index] = -1
            continue
        depths[index] = depths[node.parent] + 1
        noun = "obstacle" if node.collider else "station" if node.is_cell else "group"
        frame = start.riding.frame_at(node.path)
        yield Thing(node.path, node.name, "obstacle", noun, depths[index], tree.pose_of(index), frame)


def _robots(start: Recording) -> Iterator[Thing]:
    fold = start.fold
    for name, robot in fold.cell.robots.items():
        yield Thing(robot.path, name, "robot", "robot", 0, robot.base_pose, fold.first_link[name], name)
        for index, link in enumerate(robot.model.links):
            body = fold.link_body(name, index)
            noun = "tool link" if index == robot.model.tool_link else "link"
            yield Thing(link.path, fold.body_names[body], "link", noun, 1, start.tracks.start[body], body, name)


def _devices(start: Recording) -> Iterator[Thing]:
    for name, device in start.fold.cell.devices.items():
        frame = start.riding.carrier_frame.get(name, start.riding.frame_at(device.path))
        yield Thing(device.path, name, "device", device.noun, 0, device.pose, frame)


def _sensors(start: Recording) -> Iterator[Thing]:
    for name, sensor in start.fold.cell.sensors.items():
        noun = "beam sensor" if isinstance(sensor.volume.shape, Capsule) else "zone sensor"
        if isinstance(sensor, VisionSensor):
            noun = "vision sensor"
        yield Thing(sensor.path, name, "sensor", noun, 0, sensor.pose, start.riding.sensor_frame(sensor))


def _motion(start: Recording, motion: MotionPlan) -> Iterator[Thing]:
    yield Thing(motion.path, motion.name, "motion", "motion", owner=motion.robot)
    for point in motion.waypoints:
        name = _child_name(motion.name, point.path)
        yield Thing(point.path, name, "waypoint", "waypoint", 1, *_goal(start, motion.robot, point), motion.robot)


def _goal(start: Recording, name: str, point: Waypoint) -> tuple[Pose | None, FrameIndex]:
    """Where a waypoint puts the tool, and what that place moves with. In a pattern it is shown at the first place."""
    robot = start.fold.cell.robots[name]
    if point.anchor:
        return point.in_world(point.anchor.places[0]).target, _anchor_frame(start, point.anchor)
    if point.joints is None:
        return point.target, WORLD
    if point.kept is not None:
        return None, WORLD
    try:
        tool = Kinematics(robot.model).link_pose(point.joints, robot.model.tool_link, robot.base_pose)
    except BotrailError:
        # The robot's loops do not close there, which the bake says.
        return None, WORLD
    return tool, start.fold.first_link[name]


def _pattern(start: Recording, name: str, paths: list[str]) -> Iterator[Thing]:
    pattern = start.fold.cell.patterns[name]
    yield Thing(pattern.path, pattern.name, "pattern", "pattern")
    frame = _anchor_frame(start, pattern)
    for path, pose in zip(paths, pattern.places, strict=True):
        yield Thing(path, _child_name(pattern.name, path), "place", "place", 1, pose, frame)


def _anchor_frame(start: Recording, anchor: Anchor) -> FrameIndex:
    try:
        return start.riding.anchor_frame(anchor)
    except BotrailError:
        # The bake says why it cannot follow this frame.
        return WORLD


def _programs(start: Recording) -> Iterator[Thing]:
    for name, program in start.fold.cell.programs.items():
        yield Thing(program.path, name, "program", "program", owner=name)
        yield from _steps(name, program.steps, 1)


def _steps(program: str, run: Run, depth: int) -> Iterator[Thing]:
    for item in run:
        noun = "loop" if isinstance(item, Repeat) else "step"
        yield Thing(item.path, f"{program}/{item.name}", "step", noun, depth, owner=program)
        for inner in inner_runs(item):
            yield from _steps(program, inner, depth + 1)


def _child_name(parent: str, path: str) -> str:
    return f"{parent}/{path.rpartition('/')[2]}"
