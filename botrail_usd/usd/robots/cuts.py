"""Where a robot's closed loops are cut, so that its other joints form a tree."""

from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.core.schema import applied_schemas, targets
from botrail_usd.usd.robots.freedom import is_excluded, read_freedom
from botrail_usd.usd.robots.graph import JointEdge
from botrail_usd.usd.robots.units import first_number

WORLD = Sdf.Path.absoluteRootPath


@dataclass(frozen=True, eq=False)
class Cut:
    """The joint that is left out of the tree, and the one that the stage excludes. They are of one loop."""

    edge: JointEdge
    excluded: Usd.Prim


def ends_of(edge: JointEdge, ground: Sdf.Path) -> list[Sdf.Path]:
    """`ground` stands in for the world: the base if that is bolted down, and otherwise `WORLD`."""
    return [ground if body is None else body for body in edge.bodies]


def find_cuts(edges: list[JointEdge], ground: Sdf.Path) -> list[Cut]:
    """A cut for each excluded joint that closes a loop. A loop of other joints alone is refused."""
    joined, tree, closing = nx.utils.UnionFind(), nx.Graph(), []
    # The last joint of a loop closes it: one to the world rather than another, and a ball can be in no tree.
    for edge in sorted(edges, key=lambda edge: (is_excluded(edge.prim), _is_ball(edge), None in edge.bodies)):
        first, second = ends_of(edge, ground)
        if joined[first] != joined[second]:
            joined.union(first, second)
            tree.add_edge(first, second, joint=edge)
        elif is_excluded(edge.prim):
            closing.append(edge)
        else:
            raise _unmarked_loop(edge)
    mimicking = _mimicking(edges) if closing else set()
    return [Cut(_cut_of(edge, tree, ground, mimicking), edge.prim) for edge in closing]


def _cut_of(excluded: JointEdge, tree: nx.Graph, ground: Sdf.Path, mimicking: set[Sdf.Path]) -> JointEdge:
    """Only a joint of the tree can have a servo or a mimic, so a loop is cut at its weakest joint. Updates `tree`."""

    def strength(edge: JointEdge) -> tuple[bool, float]:
        return edge.prim.GetPath() in mimicking, _gains(edge.prim)

    first, second = ends_of(excluded, ground)
    cut = excluded
    if first != second and strength(excluded) > (False, 0.0):
        others = [tree.edges[ends]["joint"] for ends in pairwise(nx.shortest_path(tree, first, second))]
        cut = min([excluded, *(edge for edge in others if read_freedom(edge.prim).kind != "fixed")], key=strength)
    if cut.prim.GetPath() in mimicking:
        raise BotrailError(
            f"{excluded.prim.GetPath()}: each joint of the loop that this joint closes is a mimic or has one; "
            "remove the mimic from this joint, since the loop moves it anyway"
        )
    if cut is not excluded:
        tree.remove_edge(*ends_of(cut, ground))
        tree.add_edge(first, second, joint=excluded)
    return cut


def _is_ball(edge: JointEdge) -> bool:
    return is_excluded(edge.prim) and read_freedom(edge.prim).is_ball


def _gains(joint: Usd.Prim) -> float:
    instance = read_freedom(joint).instance
    if f"PhysicsDriveAPI:{instance}" not in applied_schemas(joint):
        return 0.0
    return sum(first_number(joint, f"drive:{instance}:physics:{name}") or 0.0 for name in ("stiffness", "damping"))


def _mimicking(edges: list[JointEdge]) -> set[Sdf.Path]:
    """The joints that mimic another, and those that they mimic."""
    found: set[Sdf.Path] = set()
    for joint in (edge.prim for edge in edges):
        instances = [name.partition(":")[2] for name in applied_schemas(joint) if name.startswith("PhysxMimicJointAPI")]
        for name in ("newton:mimicJoint", *(f"physxMimicJoint:{instance}:referenceJoint" for instance in instances)):
            if sources := targets(joint, name):
                found.update((joint.GetPath(), *sources))
    return found


def _unmarked_loop(edge: JointEdge) -> BotrailError:
    first, second = (body.name if body else "the world" for body in edge.bodies)
    return BotrailError(
        f"{edge.prim.GetPath()}: this joint between {first} and {second} is part of a closed loop, which cannot be "
        "driven; set physics:excludeFromArticulation on one joint of the loop, or remove one joint of the loop and "
        "couple the rest as mimic joints"
    )
