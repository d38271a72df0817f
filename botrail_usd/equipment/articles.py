"""The things in a cell that someone has to buy or build."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.base import Carrier, Device
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.obstacles import Part
from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.geometry.shapes import Capsule

ArticleKind = Literal["equipment", "carrier", "workpiece", "viewpoint"]
NamedParts = Mapping[str, tuple[str, Part]]


@dataclass(frozen=True, eq=False)
class Article:
    """`count` includes the quantities of the parts that it is inside.

    Unless it `is_described` by a Part, nothing says that it is like another.
    """

    name: str
    path: str
    part: Part
    count: int
    kind: ArticleKind = "equipment"
    is_described: bool = True


def find_articles(physical: PhysicalFold, parts: NamedParts) -> dict[str, Article]:
    """By the path of each Part and each piece of equipment. A device and its structure are one article."""
    cell = physical.fold.cell
    logic = {sensor.path for sensor in cell.sensors.values() if isinstance(sensor, VisionSensor)}
    logic |= {thing.path for things in (cell.signals, cell.programs, cell.motions) for thing in things.values()}
    used = {sensor.camera for sensor in cell.sensors.values() if isinstance(sensor, VisionSensor)}
    viewpoints = {each.path for each in cell.cameras.values() if each.name not in used and each.path not in cell.mounts}

    def article(name: str, path: str, part: Part) -> Article:
        outer = math.prod(parts[above][1].quantity for above in _above(path) if above in parts)
        kind: ArticleKind = "carrier" if part.is_carrier else "workpiece" if part.is_loose else "equipment"
        return Article(name, path, part, part.quantity * outer, kind)

    def undescribed(name: str, path: str, usual: Part) -> Article:
        kind: ArticleKind = "viewpoint" if path in viewpoints else "equipment"
        return replace(article(name, path, usual), kind=kind, is_described=False)

    found = {path: article(name, path, part) for path, (name, part) in parts.items() if path not in logic}
    homes_by_path = {}
    for name, path, usual, structure in _equipment(physical):
        kind = usual.category.partition(".")[0]
        # `set_part` takes a name for the obstacle's where a device shares it.
        homes = [path, *([cell.tree.nodes[cell.tree.index[name]].path] if name in cell.tree.index else [])]
        homes += [at for at in structure if at in parts and parts[at][1].category.partition(".")[0] == kind]
        home = next((at for at in homes if at in parts and not parts[at][1].is_loose), path)
        own = found.get(home) or undescribed(name, path, usual)
        found[home] = replace(own, part=replace(own.part, category=own.part.category or usual.category))
        homes_by_path[path] = home
    return found | {path: found[home] for path, home in homes_by_path.items()}


def _equipment(physical: PhysicalFold) -> Iterator[tuple[str, str, Part, list[str]]]:
    """Each one's name and path, what it is if no Part says, and the paths of what may be its structure."""
    cell = physical.fold.cell
    for robot in cell.robots.values():
        usual = Part("robot", description=f"{robot.model.dof} joints, {len(robot.model.links)} links")
        yield robot.name, robot.path, usual, list(_above(robot.path))
    for device in cell.devices.values():
        if category := device.category:
            yield device.name, device.path, Part(category), [*_above(device.path), *_structure(physical, device)]
    for sensor in cell.sensors.values():
        if not isinstance(sensor, VisionSensor):
            category = "sensor.beam" if isinstance(sensor.volume.shape, Capsule) else "sensor.zone"
            yield sensor.name, sensor.path, Part(category), list(_above(sensor.path))
    for camera in cell.cameras.values():
        yield camera.name, camera.path, Part("sensor.camera"), list(_above(camera.path))


def _structure(physical: PhysicalFold, device: Device) -> Iterator[str]:
    cell, paths = physical.fold.cell, []
    if isinstance(device, Conveyor):
        paths = [physical.solids.nodes[bed].path for bed in physical.slabs[physical.belts.index(device)].beds]
    elif isinstance(device, Carrier):
        paths = _paths_under(cell, device.objects)
    for path in paths:
        yield from (path, *_above(path))


def _paths_under(cell: Cell, nodes: tuple[NodeIndex, ...]) -> list[str]:
    return [cell.tree.nodes[below].path for node in nodes for below in cell.tree.subtree(node)]


def _above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
