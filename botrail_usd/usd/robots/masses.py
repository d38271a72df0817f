"""What `MassAPI` says of a link, on the link itself or on its colliders."""

from collections.abc import Mapping
from dataclasses import replace

from pxr import Usd

from botrail_usd.cell.masses import MassPiece, StatedMass
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import IDENTITY, Pose, relative
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.physics import read_stated_mass
from botrail_usd.usd.robots.units import RobotUnits


def read_link_mass(
    link: Usd.Prim, colliders: Mapping[Usd.Prim, Collider], space: StageSpace, units: RobotUnits
) -> MassPiece:
    """`colliders` are in the link's frame. Each prim with `MassAPI` at or above a collider is a piece of its own."""
    link_pose = space.pose(link)

    def holder(prim: Usd.Prim) -> Usd.Prim:
        while prim != link and "PhysicsMassAPI" not in applied_schemas(prim):
            prim = prim.GetParent()
        return prim

    shapes_of: dict[Usd.Prim, list[Collider]] = {link: []}
    for prim, collider in colliders.items():
        shapes_of.setdefault(holder(prim), []).append(collider)
    below: dict[Usd.Prim, list[Usd.Prim]] = {}
    waiting = [prim for prim in shapes_of if prim != link]
    for prim in waiting:
        above = holder(prim.GetParent())
        below.setdefault(above, []).append(prim)
        if above != link and above not in waiting:
            waiting.append(above)

    def piece(prim: Usd.Prim, link_from_above: Pose) -> MassPiece:
        link_from_prim = IDENTITY if prim == link else relative(link_pose, space.pose(prim))
        shapes = shapes_of.get(prim, [])
        if prim != link:
            shapes = [replace(shape, pose=relative(link_from_prim, shape.pose)) for shape in shapes]
        pieces = tuple(piece(child, link_from_prim) for child in below.get(prim, ()))
        return MassPiece(relative(link_from_above, link_from_prim), _stated(prim, space, units), tuple(shapes), pieces)

    return piece(link, IDENTITY)


def _stated(prim: Usd.Prim, space: StageSpace, units: RobotUnits) -> StatedMass:
    stated, scale = read_stated_mass(prim, space.placement(prim), space), units.metres / space.metres
    return replace(
        stated,
        density=None if stated.density is None else stated.density / scale**3,
        inertia=None if stated.inertia is None else stated.inertia * scale**2,
    )
