"""The mass, centre of mass and inertia of units and links."""

from dataclasses import replace

import numpy as np

from botrail_usd.cell.masses import MassPiece, StatedMass
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.cell.robot import Link
from botrail_usd.cell.tree import Tree
from botrail_usd.folding.units import Unit
from botrail_usd.geometry.mass import with_mass
from botrail_usd.geometry.shapes import Collider, Inertial, Material, Sphere
from botrail_usd.geometry.transforms import IDENTITY, Pose, make_pose, relative

DEFAULT_MASS_FLOOR = 0.2
# A stated inertia this many times smaller than the shape's makes an impulse solver ring.
_IMPLAUSIBLE = 100.0
# The size of a link that has mass but no shape.
_POINT = Sphere(0.03)


def unit_inertial(tree: Tree, unit: Unit) -> Inertial:
    """In the unit's frame. A mass stated on a group is the total of the members below it."""
    weighed = set(unit.solid or unit.members)
    # As in PhysX, a collider that is switched off still has its mass.
    weighed.update(member for member in unit.members if tree.nodes[member].has_disabled_collider)
    children: dict[int, list[int]] = {index: [] for index in (NO_PARENT, *unit.nodes)}
    for index in unit.nodes:
        parent = tree.nodes[index].parent
        while parent not in children:
            parent = tree.nodes[parent].parent
        children[parent].append(index)

    def piece(index: int, above: Pose) -> MassPiece:
        node = tree.nodes[index]
        colliders = (node.collider,) if node.collider and index in weighed else ()
        pieces = tuple(piece(child, node.pose) for child in children[index])
        return MassPiece(relative(above, node.pose), _stated(node), colliders, pieces)

    tops = tuple(piece(top, unit.pose) for top in children[NO_PARENT])
    inertial = MassPiece(IDENTITY, StatedMass(), pieces=tops).inertial()
    assert inertial is not None
    return inertial


def states_mass(tree: Tree, unit: Unit) -> bool:
    """Whether a mass or a density is stated anywhere in the unit."""
    nodes = [tree.nodes[index] for index in unit.nodes]
    has_density = any(node.collider and node.collider.material.density != Material().density for node in nodes)
    return has_density or any(_stated(node).mass or node.stated.density for node in nodes)


def link_inertial(link: Link, mass_floor: float) -> tuple[Inertial | None, bool]:
    """The link's inertial, None for a bare frame, and whether a stated inertia was replaced."""
    stated = link.stated
    whole = link.weight or MassPiece(IDENTITY, stated, link.colliders)
    if stated.mass and not (whole.colliders or whole.pieces):
        centre = IDENTITY if stated.centre is None else make_pose(stated.centre)
        whole = replace(whole, colliders=(Collider(_POINT, centre),))
    inertial = whole.inertial()
    if inertial is None:
        return None, False
    has_density = any(collider.material.density != Material().density for collider in link.colliders)
    if not (whole.states_weight or has_density) and inertial.mass < mass_floor:
        floored = with_mass(inertial, mass_floor)
        inertial = floored if stated.inertia is None else replace(floored, inertia=stated.inertia)
    if stated.inertia is None:
        return inertial, False
    shape = replace(whole, stated=StatedMass(inertial.mass, stated.density)).inertial()
    assert shape is not None
    moments = np.linalg.eigvalsh(stated.inertia)
    if moments[0] <= 0 or moments[2] * _IMPLAUSIBLE < np.linalg.eigvalsh(shape.inertia)[2]:
        return replace(inertial, inertia=shape.inertia), True
    return inertial, False


def _stated(node: Node) -> StatedMass:
    """`set_physics(mass=)` overrides the part's data sheet."""
    if node.stated.mass is None and node.part and "mass_kg" in node.part.specs:
        return replace(node.stated, mass=float(node.part.specs["mass_kg"]))
    return node.stated
