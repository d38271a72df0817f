"""Bodies added to a running cell. They follow the stage's own units, whose numbers stay as they are."""

from collections.abc import Sequence
from dataclasses import replace

from botrail_usd.cell.cell import Tree
from botrail_usd.cell.obstacles import Node
from botrail_usd.folding.units import Fold, Unit

# Where an animation puts them.
ADDED = "/AddedWhileRunning"


def with_additions(fold: Fold, nodes: Sequence[Node]) -> Fold:
    """Each node is an obstacle with no parent, and becomes a unit."""
    if not nodes:
        return fold
    old = fold.cell.tree.nodes
    nodes = [replace(node, path=f"{ADDED}/body_{index}") for index, node in enumerate(nodes, start=len(old))]
    units = (_unit(node, (index,)) for index, node in enumerate(nodes, start=len(old)))
    return Fold(replace(fold.cell, tree=Tree((*old, *nodes))), (*fold.units, *units))


def _unit(node: Node, itself: tuple[int]) -> Unit:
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
