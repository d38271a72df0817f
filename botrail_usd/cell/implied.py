"""The conveyors and sensors that PhysX's schemas imply. Each goes by its prim's name as an obstacle."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.devices.surface_belts import belt_length, centre_line, surface_belt, with_gap_closed
from botrail_usd.cell.indices import NodeIndex, numbered
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.cell.sensors import Sensor, Watch
from botrail_usd.geometry.meshes import bounds, convex_hull
from botrail_usd.geometry.shapes import Box, Collider, Hull, Mesh
from botrail_usd.geometry.transforms import Pose, compose, make_pose, rotate

LinkPose = Callable[[PlacedRobot, int], Pose]

# Two belts cross if the cosine of the angle between them is less than this.
_ACROSS = 0.7


def with_implied(cell: Cell, link_pose: LinkPose) -> Cell:
    """They come after what is authored. Where a lane has the name already, a number is added: `belt_2`."""
    belts = list(_belts(cell))
    triggers = list(_triggers(cell, link_pose))
    if not (belts or triggers):
        return cell
    # One that can keep its name does so, before any is given another.
    wanted = {belt.name for belt in belts} | {trigger.name for trigger in triggers}
    taken = set(cell.lanes)

    def free_name(name: str) -> str:
        if name in taken:
            others = (f"{name}_{number}" for number in itertools.count(2))
            name = next(other for other in others if other not in taken and other not in wanted)
        taken.add(name)
        return name

    devices, sensors = dict(cell.devices), dict(cell.sensors)
    neighbours = [*cell.devices_of(Conveyor), *belts]
    for belt in belts:
        name = free_name(belt.name)
        devices[name] = replace(with_gap_closed(belt, neighbours), name=name)
    for trigger in triggers:
        name = free_name(trigger.name)
        sensors[name] = replace(trigger, name=name)
    return replace(cell, devices=devices, sensors=sensors, implied=frozenset(taken - cell.lanes.keys()))


def belt_or_reason(cell: Cell, body: NodeIndex) -> Conveyor | str:
    """The conveyor that a body with a surface velocity is, or why it is none."""
    tree = cell.tree
    node = tree.nodes[body]
    assert node.surface is not None
    moved = {index for device in cell.devices_of(Carrier) for index in device.objects}
    moved.update(index for source in cell.devices_of(Source) for index in source.pool)
    for index in (body, *tree.ancestors(body)):
        if index in moved or tree.nodes[index].mover or tree.nodes[index].path in cell.mounts:
            return "a conveyor cannot be moved"
    if node.rigid_body == "dynamic" and not node.surface.twist.moves:
        return "it is loose, and has no velocity"
    belt = surface_belt(tree, body, node.name)
    if belt is None:
        return "the body has no collider on which anything could stand"
    for other in cell.devices_of(Conveyor):
        if other.name not in cell.implied and _lies_on(other, belt):
            return f"the conveyor {other.name!r} lies on it"
    return belt


def _lies_on(other: Conveyor, belt: Conveyor) -> bool:
    """Whether it covers the belt's middle. One that only crosses there, as a transfer does, is another conveyor."""
    covered = other.contains(centre_line(belt, -belt_length(belt) * np.array([0.25, 0.5, 0.75])))
    alignment = rotate(other.zone.pose, other.direction) @ rotate(belt.zone.pose, belt.direction)
    is_across = not (other.arc or belt.arc) and abs(alignment) < _ACROSS
    return bool(covered.all() if is_across else covered[1])


def _belts(cell: Cell) -> Iterator[Conveyor]:
    for index, node in numbered(NodeIndex, cell.tree.nodes):
        if node.surface and isinstance(belt := belt_or_reason(cell, index), Conveyor):
            yield belt


def _triggers(cell: Cell, link_pose: LinkPose) -> Iterator[Sensor]:
    for index, node in numbered(NodeIndex, cell.tree.nodes):
        if node.is_trigger and node.collider:
            watch = Watch(None, tuple(cell.robots), trigger=index, movable_only=True)
            yield Sensor(node.name, node.path, node.pose, trigger_volume(node.collider), watch)
    for robot in cell.robots.values():
        watch = Watch(None, tuple(name for name in cell.robots if name != robot.name), movable_only=True)
        for number, link in enumerate(robot.model.links):
            for path, collider in link.triggers:
                name = f"{robot.name}/{link.name}{path.removeprefix(link.path)}"
                yield Sensor(name, path, link_pose(robot, number), trigger_volume(collider), watch)


def trigger_volume(collider: Collider) -> Collider:
    """A trigger is convex. A mesh in the shape of a box is a box."""
    shape = convex_hull(collider.shape.vertices) if isinstance(collider.shape, Mesh) else collider.shape
    if isinstance(shape, Hull):
        low, high = bounds([Collider(shape)])
        at_corner = np.isclose(shape.vertices, low) | np.isclose(shape.vertices, high)
        if len(shape.vertices) == 8 and at_corner.all():
            x, y, z = (high - low).tolist()
            return Collider(Box((x, y, z)), compose(collider.pose, make_pose((low + high) / 2)))
    return Collider(shape, collider.pose)
