"""What `MassAPI` says of a link, on the link itself or on its colliders."""

from collections.abc import Mapping
from dataclasses import replace

from pxr import Usd

from botrail_usd.cell.robot import StatedMass
from botrail_usd.geometry.mass import combine, shape_inertial, with_mass
from botrail_usd.geometry.shapes import Collider, Inertial
from botrail_usd.geometry.transforms import IDENTITY, compose, invert, relative
from botrail_usd.usd.core.units import StageSpace
from botrail_usd.usd.reading.physics import read_stated_mass
from botrail_usd.usd.robots.units import RobotUnits


def read_link_mass(
    link: Usd.Prim, colliders: Mapping[Usd.Prim, Collider], space: StageSpace, units: RobotUnits
) -> StatedMass:
    """As in UsdPhysics, the link's mass overrides its colliders', and a collider's density the link's."""
    own = _stated(link, space, units)
    if own.mass is not None:
        return own
    groups: dict[Usd.Prim, list[Collider]] = {}
    for prim, collider in colliders.items():
        while prim != link and not _weighs(_stated(prim, space, units)):
            prim = prim.GetParent()
        groups.setdefault(prim, []).append(collider)
    if set(groups) <= {link}:
        return own
    parts = []
    for prim, members in groups.items():
        pose = IDENTITY if prim == link else relative(space.pose(link), space.pose(prim))
        stated = StatedMass() if prim == link else _stated(prim, space, units)
        shapes = [
            replace(
                each,
                pose=compose(invert(pose), each.pose),
                material=replace(each.material, density=stated.density or own.density or each.material.density),
            )
            for each in members
        ]
        if derived := shape_inertial(shapes):
            parts.append((pose, _overridden(derived, stated)))
    if not parts:
        return own
    total = _overridden(combine(parts), own)
    return StatedMass(total.mass, None, total.centre, total.inertia)


def _weighs(stated: StatedMass) -> bool:
    return bool(stated.mass or stated.density)


def _overridden(derived: Inertial, stated: StatedMass) -> Inertial:
    scaled = with_mass(derived, stated.mass or derived.mass)
    return Inertial(
        scaled.mass,
        scaled.centre if stated.centre is None else stated.centre,
        scaled.inertia if stated.inertia is None else stated.inertia,
    )


def _stated(prim: Usd.Prim, space: StageSpace, units: RobotUnits) -> StatedMass:
    stated, scale = read_stated_mass(prim, space.placement(prim), space), units.metres / space.metres
    return replace(
        stated,
        density=None if stated.density is None else stated.density / scale**3,
        inertia=None if stated.inertia is None else stated.inertia * scale**2,
    )
