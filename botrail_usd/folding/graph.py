"""The folding graph: its nodes are the cell's, and each edge carries the rule that made it."""

from dataclasses import dataclass

import networkx as nx

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.indices import NodeIndex, numbered
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.cell.tree import Tree
from botrail_usd.folding.claims import Claims


@dataclass(frozen=True)
class Component:
    """`roots` are the nodes that started a unit, in path order; `rules` say why they did and what joined them."""

    roots: tuple[NodeIndex, ...]
    nodes: tuple[NodeIndex, ...]
    rules: tuple[str, ...]


def fold_graph(cell: Cell, claims: Claims) -> nx.Graph:
    """A node that roots a unit has its `rule` too. Folders outside every unit are left out."""
    graph = nx.Graph()
    nodes = cell.tree.nodes
    root_above: list[NodeIndex] = []
    together: dict[tuple[object, ...], NodeIndex] = {}
    for index, node in numbered(NodeIndex, nodes):
        above = NO_PARENT if node.parent == NO_PARENT else root_above[node.parent]
        if index in claims.rules:
            graph.add_node(index, rule=claims.rules[index])
            first = together.setdefault(tuple(claims.occasions[index]), index)
            if first != index:
                graph.add_edge(first, index, rule="attached in one step" if index in claims.grasps else "")
        elif node.stands_alone and not (node.rigid_body == "kinematic" and not node.mover and above in claims.mounts):
            graph.add_node(index, rule=_own_rule(node))
        elif above != NO_PARENT:
            graph.add_edge(above, index, rule="")
        elif not node.is_folder:
            graph.add_node(index, rule=_last_rule(node))
        root_above.append(index if index in graph and "rule" in graph.nodes[index] else above)
    _join_emptied_parts(cell.tree, claims, graph)
    for joint in cell.joints:
        if joint.is_fixed and len(joint.nodes) == 2:
            graph.add_edge(*joint.nodes, rule="joined by a fixed joint")
    return graph


def components(cell: Cell, graph: nx.Graph) -> list[Component]:
    """Those with geometry, in path order."""
    nodes, found = cell.tree.nodes, []
    for connected in nx.connected_components(graph):
        members = sorted(connected)
        if not any(nodes[index].collider for index in members):
            continue
        roots = sorted((index for index in members if "rule" in graph.nodes[index]), key=lambda i: nodes[i].path)
        rules = [graph.nodes[root]["rule"] for root in roots]
        if len(roots) > 1:
            rules += sorted(rule for _, _, rule in graph.edges(members, data="rule") if rule)
        found.append(Component(tuple(roots), tuple(members), tuple(dict.fromkeys(rules))))
    return sorted(found, key=lambda component: nodes[component.roots[0]].path)


def _join_emptied_parts(tree: Tree, claims: Claims, graph: nx.Graph) -> None:
    """A part whose pieces are all claimed together, one by one, is that unit, and gives it its name and mass."""
    for parent in dict.fromkeys(above for node in claims.rules for above in tree.ancestors(node)):
        if parent in graph and "rule" in graph.nodes[parent] and parent not in claims.rules:
            pieces = tree.obstacles_under(parent)
            unit = nx.node_connected_component(graph, pieces[0])
            if parent not in unit and unit.issuperset(pieces):
                graph.add_edge(parent, pieces[0], rule="")


def _own_rule(node: Node) -> str:
    if node.mover:
        return "mover"
    return f"declared {node.rigid_body}" if node.rigid_body or not node.part else f"loose ({node.part.category})"


def _last_rule(node: Node) -> str:
    if node.part:
        return f"part ({node.part.category})" if node.part.category else "part"
    return "component" if node.is_component else "loose geometry"
