"""Bodies added to a running cell. They follow the stage's own units, whose numbers stay as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from botrail_usd.cell import values
from botrail_usd.cell.indices import NodeIndex, UnitIndex
from botrail_usd.cell.masses import StatedMass
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.cell.tree import Tree
from botrail_usd.folding.claims import Grasp
from botrail_usd.folding.units import Fold, Unit
from botrail_usd.geometry.shapes import Collider, Material, Shape
from botrail_usd.geometry.transforms import Vector

# Where an animation puts them.
ADDED = "/AddedWhileRunning"


def added_node(
    name: str, shape: Shape, position: Vector, turn: Vector | None, mass: float | None, friction: float, dynamic: bool
) -> Node:
    """The node of a new body, from a caller's values, which are checked here."""
    what = repr(values.name("the body's name", name))
    dynamic = values.flag(f"{what}: dynamic", dynamic)
    return Node(
        name,
        "",
        NO_PARENT,
        values.pose(what, position, turn),
        collider=Collider(shape, material=Material(values.not_negative(f"{what}: friction", friction))),
        rigid_body="dynamic" if dynamic else None,
        fixed=not dynamic,
        stated=StatedMass(None if mass is None else values.positive(f"{what}: mass", mass)),
    )


def with_grasps(fold: Fold, grasps: Mapping[UnitIndex, Grasp]) -> Fold:
    """The fold in which these units are picked, as if a program said so."""
    if not grasps:
        return fold
    units = list(fold.units)
    for index, grasp in grasps.items():
        units[index] = replace(units[index], grasps=(*units[index].grasps, grasp))
    return Fold(fold.cell, tuple(units))


def with_additions(fold: Fold, nodes: Sequence[Node]) -> Fold:
    """Each node is an obstacle with no parent, and becomes a unit."""
    if not nodes:
        return fold
    old = fold.cell.tree.nodes
    nodes = [replace(node, path=f"{ADDED}/body_{index}") for index, node in enumerate(nodes, start=len(old))]
    units = (_unit(node, (NodeIndex(index),)) for index, node in enumerate(nodes, start=len(old)))
    return Fold(replace(fold.cell, tree=Tree((*old, *nodes))), (*fold.units, *units))


def _unit(node: Node, itself: tuple[NodeIndex]) -> Unit:
    return Unit(
        name=node.name,
        pose=node.pose,
        roots=itself,
        nodes=itself,
        members=itself,
        solid=itself,
        reason="added while running",
        bolted="declared fixed" if node.fixed else None,
        equipment=None,
        not_simulated=None,
        declared_dynamic=not node.fixed,
        grasps=(),
        mount=None,
        pool=None,
        jointed=False,
    )
