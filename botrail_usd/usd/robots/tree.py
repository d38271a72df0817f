"""A robot's bodies as a tree, depth first from its base."""

from dataclasses import dataclass

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.robots.find import robot_bodies
from botrail_usd.usd.robots.graph import BodyGraph, Edge, owning_body


@dataclass(frozen=True, eq=False)
class Branch:
    """The joint that carries a link. It is `swapped` when its body0 is the child."""

    edge: Edge
    parent: int
    swapped: bool


@dataclass(frozen=True, eq=False)
class Tree:
    """`branches[i]` carries `links[i + 1]`. `scope` holds them all, and `marked` the robot's root schemas."""

    scope: Usd.Prim
    links: list[Usd.Prim]
    branches: list[Branch]
    marked: list[Usd.Prim]


def read_tree(root: Usd.Prim) -> Tree:
    graph, members = robot_bodies(root)
    _check_bounds(graph, members)
    base = _base(graph, members)
    places, branches = {base: 0}, list[Branch]()
    waiting = [(edge, base) for edge in reversed(graph.edges_at(base))]
    while waiting:
        edge, parent = waiting.pop()
        child = edge.across_from(parent)
        if child is None:
            continue
        if child in places:
            raise _loop(edge)
        places[child] = len(places)
        branches.append(Branch(edge, places[parent], swapped=edge.bodies[0] == child))
        waiting += [(onward, child) for onward in reversed(graph.edges_at(child)) if onward is not edge]
    own = {root.GetPath(), *members, *(edge.prim.GetPath() for edge in graph.edges_at(base))}
    marked = [prim for prim in graph.marked if prim.GetPath() in own]
    return Tree(graph.scope, [graph.bodies[path] for path in places], branches, marked)


def _check_bounds(graph: BodyGraph, members: set[Sdf.Path]) -> None:
    for outsider in sorted(members.difference(graph.bodies)):
        raise BotrailError(
            f"{graph.edges_at(outsider)[0].prim.GetPath()}: it joins {outsider}, which is not below the robot "
            f"{graph.scope.GetPath()}; to make a robot ride something, use BotrailMountAPI"
        )
    for path, body in graph.bodies.items():
        if path not in members and owning_body(body.GetParent()) in members:
            raise BotrailError(f"{path}: a rigid body inside a link, on no joint; add one, or remove its RigidBodyAPI")


def _base(graph: BodyGraph, members: set[Sdf.Path]) -> Sdf.Path:
    grounded = [(edge, body) for edge in graph.edges_at(None) for body in edge.bodies if body in members]
    for edge, _ in grounded:
        if edge.prim.GetTypeName() != "PhysicsFixedJoint":
            raise BotrailError(
                f"{edge.prim.GetPath()}: a {edge.prim.GetTypeName()} to the world cannot be driven; give it a base "
                "link to move against, or check that both of its bodies have PhysicsRigidBodyAPI"
            )
    for edge, body in grounded:
        if body != grounded[0][1]:
            raise _loop(edge)
    children = {edge.bodies[1] for edge in graph.edges}
    bodies = [path for path in graph.bodies if path in members]
    candidates = (
        *(body for _, body in grounded),
        *(prim.GetPath() for prim in graph.marked if prim.GetPath() in members),
        *(body for body in bodies if body not in children),
        *bodies,
    )
    return candidates[0]


def _loop(edge: Edge) -> BotrailError:
    first, second = (body.name if body else "the world" for body in edge.bodies)
    return BotrailError(
        f"{edge.prim.GetPath()}: this joint between {first} and {second} is part of a closed loop, which cannot be "
        "driven; remove one joint of the loop and couple the rest as mimic joints"
    )
