"""The colliders and masses of a robot's links."""

from collections.abc import Iterator
from typing import NamedTuple

from pxr import Usd

from botrail_usd.cell.devices import DEVICE_KINDS
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.robot import Link
from botrail_usd.geometry.meshes import convex_hull
from botrail_usd.geometry.shapes import Collider, Mesh
from botrail_usd.geometry.transforms import compose, relative
from botrail_usd.usd.core.schema import applied_schemas, authored
from botrail_usd.usd.core.units import Placement, StageSpace
from botrail_usd.usd.reading.dynamics import read_dynamics
from botrail_usd.usd.reading.physics import MaterialReader, is_trigger
from botrail_usd.usd.reading.prim_scan import traits_of
from botrail_usd.usd.reading.shapes import SOLID_TYPES, read_collider
from botrail_usd.usd.robots.masses import read_link_mass
from botrail_usd.usd.robots.naming import distinct_names
from botrail_usd.usd.robots.tree import LinkTree
from botrail_usd.usd.robots.units import RobotUnits

_SENSORS = ("Sensor", "ZoneSensor", "BeamSensor", "VisionSensor")
# A cup's own shapes are part of the link that it is below.
_DEVICES = (kind.schema for kind in DEVICE_KINDS if kind is not SuctionCup)
_NOT_GEOMETRY = frozenset({*_DEVICES, *(f"Botrail{name}API" for name in _SENSORS)})


class _Solid(NamedTuple):
    """`marker` is the prim whose `CollisionAPI` covers it: itself or, as Isaac Sim writes it, an ancestor."""

    prim: Usd.Prim
    marker: Usd.Prim | None


def read_links(tree: LinkTree, placements: list[Placement], space: StageSpace, materials: MaterialReader) -> list[Link]:
    solids = [list(_solids(link)) for link in tree.links]
    # A robot is one unit: a stated collider on any link makes all the other geometry a display shell.
    states_colliders = any(solid.marker and _collision_enabled(solid.marker) for own in solids for solid in own)

    def collides(solid: _Solid) -> bool:
        if solid.marker is not None:
            return _collision_enabled(solid.marker) and _body_enabled(solid.prim)
        return not states_colliders and not _is_guide(solid.prim) and _body_enabled(solid.prim)

    links, names = [], distinct_names([prim.GetPath() for prim in tree.links])
    for index, (prim, placement, own) in enumerate(zip(tree.links, placements, solids, strict=True)):
        colliders, weighed, triggers = [], {}, []
        for solid in own:
            if not (collides(solid) or _weighs(solid)):
                continue
            if (collider := _collider(solid, placement, space, materials)) is None:
                continue
            if is_trigger(solid.prim, applied_schemas(solid.prim)):
                triggers.append((str(solid.prim.GetPath()), collider))
                continue
            weighed[solid.prim] = collider
            if collides(solid):
                colliders.append(collider)
        weight = read_link_mass(prim, weighed, space, RobotUnits.of(tree.unit_scope(index), space))
        dynamics = read_dynamics(prim, traits_of(prim), placement, space)
        path = str(prim.GetPath())
        links.append(Link(names[index], path, tuple(colliders), weight.stated, weight, dynamics, tuple(triggers)))
    return links


def _solids(prim: Usd.Prim, marker: Usd.Prim | None = None) -> Iterator[_Solid]:
    schemas = applied_schemas(prim)
    if "PhysicsCollisionAPI" in schemas:
        marker = prim
    if prim.GetTypeName() in SOLID_TYPES and _NOT_GEOMETRY.isdisjoint(schemas):
        yield _Solid(prim, marker)
    for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        if "PhysicsRigidBodyAPI" not in applied_schemas(child):
            yield from _solids(child, marker)


def _collider(solid: _Solid, link: Placement, space: StageSpace, materials: MaterialReader) -> Collider | None:
    placement = space.placement(solid.prim)
    collider = read_collider(solid.prim, solid.prim.GetTypeName(), placement, materials.of(solid.prim))
    if collider is None:
        return None
    shape = collider.shape
    if isinstance(shape, Mesh) and solid.marker and authored(solid.marker, "physics:approximation") == "convexHull":
        shape = convex_hull(shape.vertices)
    return Collider(shape, compose(relative(link.pose, placement.pose), collider.pose), collider.material)


def _weighs(solid: _Solid) -> bool:
    """As in PhysX, a collider that is switched off still has its mass."""
    return solid.marker is not None and _body_enabled(solid.prim) and solid.prim.GetTypeName() != "NurbsPatch"


def _collision_enabled(marker: Usd.Prim) -> bool:
    return authored(marker, "physics:collisionEnabled") is not False


def _body_enabled(prim: Usd.Prim) -> bool:
    return _inherited(prim, "botrail:body:enabled") is not False


def _is_guide(prim: Usd.Prim) -> bool:
    return _inherited(prim, "purpose") == "guide"


def _inherited(prim: Usd.Prim, name: str) -> object:
    while prim and (found := authored(prim, name)) is None:
        prim = prim.GetParent()
    return found
