"""Reads the allowed contacts."""

from collections.abc import Mapping

from pxr import Sdf

from botrail_usd.cell.contacts import AllowedContact
from botrail_usd.cell.devices.base import Carrier, Device
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import UnknownName
from botrail_usd.usd.reading.source import PrimSource
from botrail_usd.usd.reading.tree import node_at

CONTACT_SCHEMA = "BotrailAllowedContactAPI"
CONTACTS_SCOPE = "Contacts"


def read_allowed_contact(
    source: PrimSource, robots: Mapping[str, PlacedRobot], devices: Mapping[str, Device]
) -> AllowedContact:
    with_ground = bool(source.get("contact:ground"))
    if not source.targets("contact:first"):
        raise source.error(
            "botrail:contact:first names nothing; name an obstacle, a group, a robot, a link or a device"
        )
    if not (with_ground or source.targets("contact:second")):
        raise source.error("botrail:contact:second names nothing; name the other side, or set botrail:contact:ground")
    sides = []
    for name in ("contact:first", "contact:second"):
        paths: set[str] = set()
        for target in source.targets(name):
            solids = _solids_at(source, target, robots, devices)
            if solids is None:
                raise UnknownName(
                    f"{source.path}: botrail:{name} names {target}, which is no obstacle, group, robot, link or "
                    "device that moves obstacles"
                )
            paths.update(solids)
        sides.append(frozenset(paths))
    return AllowedContact(source.path, sides[0], sides[1], with_ground)


def _solids_at(
    source: PrimSource, target: Sdf.Path, robots: Mapping[str, PlacedRobot], devices: Mapping[str, Device]
) -> list[str] | None:
    """The paths of the obstacles and links that a prim stands for. None if it is no such thing."""
    path = target.pathString
    links = [link.path for robot in robots.values() for link in robot.model.links]
    if path in links and all(robot.path != path for robot in robots.values()):
        return [path]
    tree = source.tree
    found = []
    for robot in robots.values():
        if Sdf.Path(robot.path).HasPrefix(target):
            found += [link.path for link in robot.model.links]
    carriers = [device for device in devices.values() if isinstance(device, Carrier) and device.path == path]
    nodes = [node for carrier in carriers for node in carrier.objects]
    if (node := node_at(tree, target)) is not None:
        nodes.append(node)
    if not (found or nodes):
        return None
    return found + [tree.nodes[index].path for node in nodes for index in tree.obstacles_under(node)]
