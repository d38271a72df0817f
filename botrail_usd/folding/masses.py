"""The mass, centre of mass and inertia of units and links."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.cell.robot import Link, StatedMass
from botrail_usd.cell.tree import Tree
from botrail_usd.folding.units import Unit
from botrail_usd.geometry.mass import combine, shape_inertial, with_mass
from botrail_usd.geometry.shapes import Collider, Inertial, Sphere
from botrail_usd.geometry.transforms import IDENTITY, relative

DEFAULT_MASS_FLOOR = 0.2
# A stated inertia this many times smaller than the shape's makes an impulse solver ring.
_IMPLAUSIBLE = 100.0
# The size of a link that has mass but no shape.
_POINT = (Collider(Sphere(0.03)),)


def unit_inertial(tree: Tree, unit: Unit) -> Inertial:
    """In the unit's frame. A mass stated on a group is the total of the members below it."""
    weighed = set(unit.solid or unit.members)
    children: dict[int, list[int]] = {index: [] for index in (NO_PARENT, *unit.nodes)}
    for index in unit.nodes:
        parent = tree.nodes[index].parent
        while parent not in children:
            parent = tree.nodes[parent].parent
        children[parent].append(index)

    def weigh(index: int, density: float | None) -> Inertial | None:
        """In the node's frame."""
        node = tree.nodes[index]
        density = node.stated.density or density
        own = shape_inertial(_at_density([node.collider], density)) if node.collider and index in weighed else None
        parts = [(IDENTITY, own)] if own else []
        for child in children[index]:
            if inertial := weigh(child, density):
                parts.append((relative(node.pose, tree.nodes[child].pose), inertial))
        return _as_stated(combine(parts), _stated(node)) if parts else None

    tops = [(relative(unit.pose, tree.nodes[top].pose), weigh(top, None)) for top in children[NO_PARENT]]
    return combine([(pose, inertial) for pose, inertial in tops if inertial])


def link_inertial(link: Link, mass_floor: float) -> tuple[Inertial | None, bool]:
    """The link's inertial, None for a bare frame, and whether a stated inertia was replaced."""
    stated = link.stated
    shape = shape_inertial(_at_density(link.colliders or _POINT, stated.density))
    if shape is None or (stated.mass is None and not link.colliders):
        return None, False
    if stated.mass is None:
        return with_mass(shape, max(shape.mass, mass_floor)), False
    replaced = False
    if stated.inertia is not None:
        moments = np.linalg.eigvalsh(stated.inertia)
        expected = np.linalg.eigvalsh(with_mass(shape, stated.mass).inertia)
        replaced = bool(moments[0] <= 0 or moments[2] * _IMPLAUSIBLE < expected[2])
    return _as_stated(shape, replace(stated, inertia=None) if replaced else stated), replaced


def _stated(node: Node) -> StatedMass:
    """`set_physics(mass=)` overrides the part's data sheet."""
    if node.stated.mass is None and node.part and "mass_kg" in node.part.specs:
        return replace(node.stated, mass=float(node.part.specs["mass_kg"]))
    return node.stated


def _as_stated(derived: Inertial, stated: StatedMass) -> Inertial:
    scaled = derived if stated.mass is None else with_mass(derived, stated.mass)
    return Inertial(
        scaled.mass,
        scaled.centre if stated.centre is None else stated.centre,
        scaled.inertia if stated.inertia is None else stated.inertia,
    )


def _at_density(colliders: Sequence[Collider], density: float | None) -> Sequence[Collider]:
    if density is None:
        return colliders
    return [replace(collider, material=replace(collider.material, density=density)) for collider in colliders]
