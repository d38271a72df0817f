"""A robot's bodies as a tree, depth first from its base."""

from dataclasses import dataclass

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.robots.find import robot_bodies
from botrail_usd.usd.robots.freedom import read_freedom
from botrail_usd.usd.robots.graph import BodyGraph, JointEdge, StageJoints, owning_body


@dataclass(frozen=True, eq=False)
class TreeJoint:
    """The joint that carries a link. It is `swapped` when its body0 is the child."""

    edge: JointEdge
    parent: int
    swapped: bool


@dataclass(frozen=True, eq=False)
class LinkTree:
    """`branches[i]` carries `links[i + 1]`. `grounds` are the joints to the world, and `marked` the prims with the
    robot's root schemas."""

    scope: Usd.Prim
    links: list[Usd.Prim]
    branches: list[TreeJoint]
    grounds: list[JointEdge]
    marked: list[Usd.Prim]

    def unit_scope(self, link: int, joint: Usd.Prim | None = None) -> Usd.Prim:
        """The prim whose scale gives a link, or one of its joints, its units; a tool may have its own."""
        ends = ((branch, (branch.parent, child)) for child, branch in enumerate(self.branches, start=1))
        joints = [joint] if joint else [branch.edge.prim for branch, links in ends if link in links]
        shared = [self.links[link].GetPath().GetCommonPrefix(each.GetPath()) for each in joints]
        scope = self.scope.GetStage().GetPrimAtPath(max(shared, default=self.scope.GetPath()))
        while owning_body(scope):
            scope = scope.GetParent()
        return self.scope if self.scope.GetPath().HasPrefix(scope.GetPath()) else scope


def read_tree(root: Usd.Prim, joints: StageJoints | None = None) -> LinkTree:
    graph, members = robot_bodies(root, joints or StageJoints(root.GetStage()))
    base = graph.base_of(members)
    _check_bounds(graph, members, base)
    grounds = [edge for edge in graph.edges_at(None) if edge.across_from(None) in members]
    for edge in grounds:
        if edge.across_from(None) != base:
            raise _loop(edge)
    places, branches = {base: 0}, list[TreeJoint]()
    waiting = [(edge, base) for edge in reversed(graph.edges_at(base))]
    while waiting:
        edge, parent = waiting.pop()
        child = edge.across_from(parent)
        if child is None:
            continue
        if child in places:
            raise _loop(edge)
        places[child] = len(places)
        branches.append(TreeJoint(edge, places[parent], swapped=edge.bodies[0] == child))
        waiting += [(onward, child) for onward in reversed(graph.edges_at(child)) if onward is not edge]
    own = {root.GetPath(), *members, *(edge.prim.GetPath() for edge in graph.edges_at(base))}
    marked = [prim for prim in graph.marked if prim.GetPath() in own]
    return LinkTree(graph.scope, [graph.bodies[path] for path in places], branches, grounds, marked)


def check_grounds(tree: LinkTree) -> None:
    for edge in tree.grounds:
        if read_freedom(edge.prim).kind != "fixed":
            raise BotrailError(
                f"{edge.prim.GetPath()}: a {edge.prim.GetTypeName()} to the world cannot be driven; give it a base "
                "link to move against, as Robot.from_usd does, or check that both of its bodies have "
                "PhysicsRigidBodyAPI"
            )


def _check_bounds(graph: BodyGraph, members: set[Sdf.Path], base: Sdf.Path) -> None:
    if not base.HasPrefix(graph.scope.GetPath()):
        joint = next(edge.prim for edge in graph.edges_at(base) if edge.across_from(base))
        raise BotrailError(
            f"{joint.GetPath()}: it joins {base}, which is not below the robot "
            f"{graph.scope.GetPath()}; to make a robot ride something, use BotrailMountAPI"
        )
    for path, body in graph.bodies.items():
        if path not in members and owning_body(body.GetParent()) in members:
            raise BotrailError(f"{path}: a rigid body inside a link, on no joint; add one, or remove its RigidBodyAPI")


def _loop(edge: JointEdge) -> BotrailError:
    first, second = (body.name if body else "the world" for body in edge.bodies)
    return BotrailError(
        f"{edge.prim.GetPath()}: this joint between {first} and {second} is part of a closed loop, which cannot be "
        "driven; remove one joint of the loop and couple the rest as mimic joints"
    )
