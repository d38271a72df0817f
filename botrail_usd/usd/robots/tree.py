"""A robot's bodies as a tree, depth first from its base."""

from dataclasses import dataclass

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.robots.cuts import WORLD, Cut, ends_of, find_cuts
from botrail_usd.usd.robots.find import robot_bodies
from botrail_usd.usd.robots.freedom import is_excluded, read_tree_freedom
from botrail_usd.usd.robots.graph import BodyGraph, JointEdge, StageJoints, is_joint, is_weld, owning_body


@dataclass(frozen=True, eq=False)
class TreeJoint:
    """The joint that carries a link. It is `swapped` when its body0 is the child."""

    edge: JointEdge
    parent: int
    swapped: bool


@dataclass(frozen=True, eq=False)
class Closure:
    """A joint that closes a loop by holding the link `held`. `excluded` is the loop's joint that the stage excludes."""

    branch: TreeJoint
    held: int
    excluded: Usd.Prim


@dataclass(frozen=True, eq=False)
class LinkTree:
    """`branches[i]` carries `links[i + 1]`. `grounds` are the joints to the world, and `marked` the prims with the
    robot's root schemas.

    A joint to the world that is a branch or a closure hangs from link 0. If no body stands still to be that link, it is
    a bare one that stands for the world, and its prim is the first of those joints.
    """

    scope: Usd.Prim
    links: list[Usd.Prim]
    branches: list[TreeJoint]
    grounds: list[JointEdge]
    marked: list[Usd.Prim]
    closures: list[Closure]

    @property
    def has_world_link(self) -> bool:
        return is_joint(self.links[0])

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
    ground = _ground(base, grounds)
    bolts = {edge for edge in grounds if ground in edge.bodies and is_weld(edge)}
    edges = [edge for edge in graph.edges if edge not in bolts and not members.isdisjoint(edge.bodies)]
    cuts = find_cuts(edges, ground)
    edges_at: dict[Sdf.Path, list[JointEdge]] = {}
    left_out = {cut.edge for cut in cuts}
    for edge in (edge for edge in edges if edge not in left_out):
        for body in ends_of(edge, ground):
            edges_at.setdefault(body, []).append(edge)
    places, branches = {ground: 0}, list[TreeJoint]()
    waiting = [(edge, ground) for edge in reversed(edges_at.get(ground, []))]
    while waiting:
        edge, parent = waiting.pop()
        first, second = ends_of(edge, ground)
        child = first if second == parent else second
        if is_excluded(edge.prim):
            # It closes no loop, so it cannot be a ball joint.
            read_tree_freedom(edge.prim)
        places[child] = len(places)
        branches.append(TreeJoint(edge, places[parent], swapped=first == child))
        waiting += [(onward, child) for onward in reversed(edges_at[child]) if onward is not edge]
    own = {root.GetPath(), *members, *(edge.prim.GetPath() for edge in (*graph.edges_at(base), *grounds))}
    marked = [prim for prim in graph.marked if prim.GetPath() in own]
    links = [grounds[0].prim if path == WORLD else graph.bodies[path] for path in places]
    closures = [_closure(cut, [places[body] for body in ends_of(cut.edge, ground)]) for cut in cuts]
    return LinkTree(graph.scope, links, branches, grounds, marked, closures)


def _ground(base: Sdf.Path, grounds: list[JointEdge]) -> Sdf.Path:
    """What the tree grows from: the base, or `WORLD` if the base moves against that."""
    own = [edge for edge in grounds if base in edge.bodies]
    moving = [edge for edge in own if not is_weld(edge)]
    if moving and len(own) > len(moving):
        joint = moving[0].prim
        raise BotrailError(
            f"{joint.GetPath()}: a {joint.GetTypeName()} to the world cannot be driven, since {base.name} is also "
            "fixed to the world; remove one of the two, or check that both of its bodies have PhysicsRigidBodyAPI"
        )
    return WORLD if moving else base


def _closure(cut: Cut, links: list[int]) -> Closure:
    """The link that is held is the later one, so it is never the base unless both are."""
    swapped = cut.edge.bodies[1] is None or links[0] > links[1]
    return Closure(TreeJoint(cut.edge, links[swapped], swapped), links[not swapped], cut.excluded)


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
