"""Which nodes of a cell's tree make one rigid unit, and by which rule."""

from collections.abc import Collection

import networkx as nx

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.indices import NodeIndex, numbered
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.folding.claims import Claims
from botrail_usd.records import record


@record
class Component:
    """The nodes of one unit.

    Attributes:
        roots: The nodes that started a unit, in path order.
        nodes: All of its nodes, in the tree's order.
        rules: Why the roots started a unit, and what joined them.
    """

    roots: tuple[NodeIndex, ...]
    nodes: tuple[NodeIndex, ...]
    rules: tuple[str, ...]


class FoldGraph:
    """Each node belongs to the nearest root at or above it. Folders outside every unit belong to none.

    The graph has only the nodes that something joins across the tree. Each edge carries the rule that made it.
    """

    def __init__(self, cell: Cell, claims: Claims) -> None:
        self._tree = cell.tree
        self._graph = nx.Graph()
        self._root_of: list[NodeIndex] = []
        self._rules: dict[NodeIndex, str] = {}
        self._members: dict[NodeIndex, list[NodeIndex]] = {}
        self._find_roots(claims)
        self._join_claimed_together(claims)
        self._join_emptied_parts(claims)
        for joint in cell.joints:
            if joint.is_fixed and len(joint.nodes) == 2:
                self._join(joint.nodes[0], joint.nodes[1], "joined by a fixed joint")

    def components(self) -> list[Component]:
        """Those with geometry, in path order."""
        nodes = self._tree.nodes
        joined = set(self._graph)
        found = [
            Component((root,), tuple(members), (self._rules[root],))
            for root, members in self._members.items()
            if root not in joined
        ]
        found += map(self._joined_component, nx.connected_components(self._graph))
        obstacles = set(self._tree.obstacles)
        with_geometry = [component for component in found if not obstacles.isdisjoint(component.nodes)]
        return sorted(with_geometry, key=lambda component: nodes[component.roots[0]].path)

    def _find_roots(self, claims: Claims) -> None:
        root_of = self._root_of
        for index, node in numbered(NodeIndex, self._tree.nodes):
            root = NO_PARENT if node.parent == NO_PARENT else root_of[node.parent]
            rule = None
            if index in claims.rules:
                rule = claims.rules[index]
            elif node.stands_alone and not (
                node.rigid_body == "kinematic" and not node.mover and root in claims.mounts
            ):
                rule = _own_rule(node)
            elif root != NO_PARENT:
                self._members[root].append(index)
            elif not node.is_folder:
                rule = _last_rule(node)
            if rule is not None:
                root = index
                self._rules[root] = rule
                self._members[root] = [root]
            root_of.append(root)

    def _join_claimed_together(self, claims: Claims) -> None:
        firsts: dict[tuple[object, ...], NodeIndex] = {}
        for index in sorted(claims.rules):
            first = firsts.setdefault(tuple(claims.occasions[index]), index)
            if first != index:
                self._join(first, index, "attached in one step" if index in claims.grasps else "")

    def _join_emptied_parts(self, claims: Claims) -> None:
        """A part whose pieces are all claimed together, one by one, is that unit, and gives it its name and mass."""
        tree = self._tree
        for parent in dict.fromkeys(above for node in claims.rules for above in tree.ancestors(node)):
            if parent not in self._rules or parent in claims.rules:
                continue
            pieces = tree.obstacles_under(parent)
            first = self._root_of[pieces[0]]
            unit = nx.node_connected_component(self._graph, first) if first in self._graph else {first}
            if parent not in unit and all(self._root_of[piece] in unit for piece in pieces):
                self._join(parent, pieces[0], "")

    def _join(self, a: NodeIndex, b: NodeIndex, rule: str) -> None:
        for node in (a, b):
            if self._root_of[node] not in (node, NO_PARENT):
                self._graph.add_edge(self._root_of[node], node)
        self._graph.add_edge(a, b, rule=rule)

    def _joined_component(self, joined: Collection[NodeIndex]) -> Component:
        nodes = self._tree.nodes
        roots = sorted((index for index in joined if index in self._rules), key=lambda index: nodes[index].path)
        members = set(joined).union(*(self._members[root] for root in roots))
        rules = [self._rules[root] for root in roots]
        if len(roots) > 1:
            rules += sorted(rule for _, _, rule in self._graph.edges(joined, data="rule") if rule)
        return Component(tuple(roots), tuple(sorted(members)), tuple(dict.fromkeys(rules)))


def _own_rule(node: Node) -> str:
    if node.mover:
        return "mover"
    return f"declared {node.rigid_body}" if node.rigid_body or not node.part else f"loose ({node.part.category})"


def _last_rule(node: Node) -> str:
    if node.part:
        return f"part ({node.part.category})" if node.part.category else "part"
    return "component" if node.is_component else "loose geometry"
