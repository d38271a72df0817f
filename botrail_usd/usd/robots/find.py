"""Which prim is a robot's root, and which bodies are the robot."""

from contextlib import suppress

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.robots.graph import BodyGraph, StageJoints, is_body, is_joint, is_marked, read_edge


def robot_root(prim: Usd.Prim, joints: StageJoints | None = None) -> Usd.Prim:
    """The root of the robot that `prim` marks with `PhysicsArticulationRootAPI` or `BotrailRobotAPI`.

    For a marked link or joint, that is the nearest prim that holds the robot's links and joints. Where that
    prim is a cell or holds another robot too, the marked link itself has to do. A robot that is jointed onto another
    is part of that one.
    """
    root, joints = _own_root(prim), joints or StageJoints(prim.GetStage())
    # A faulty robot still gets its name, and is refused when it is read.
    with suppress(BotrailError):
        graph, members = robot_bodies(root, joints)
        base = graph.bodies[graph.base_of(members)]
        above = map(prim.GetStage().GetPrimAtPath, base.GetPath().GetAncestorsRange())
        marks = filter(is_marked, (*above, *joints.at(base.GetPath())))
        if not base.GetPath().HasPrefix(root.GetPath()) and (mark := next(marks, None)):
            return _own_root(mark)
    return root


def _own_root(prim: Usd.Prim) -> Usd.Prim:
    ancestor = prim
    while ancestor := ancestor.GetParent():
        if is_marked(ancestor):
            prim = ancestor
    body = _marked_body(prim)
    if body is None:
        return prim
    graph, members = _around(prim.GetStage().GetPrimAtPath(body))
    marks = [_marked_body(mark) or mark.GetPath() for mark in graph.marked]
    is_shared = graph.scope.IsPseudoRoot() or "BotrailCellAPI" in applied_schemas(graph.scope)
    if is_shared or not members.issuperset(marks):
        return prim.GetStage().GetPrimAtPath(next((mark for mark in marks if mark in members), body))
    return graph.scope


def robot_bodies(root: Usd.Prim, joints: StageJoints) -> tuple[BodyGraph, set[Sdf.Path]]:
    """The graph that holds the robot, and the robot's bodies in it."""
    if is_body(root):
        graph, _ = _around(root)
        graph.reach_out(joints)
        return graph, graph.joined_to(root.GetPath())
    graph = BodyGraph(root)
    graph.reach_out(joints)
    if not graph.bodies:
        raise BotrailError(
            f"{root.GetPath()}: the robot has no links; a link is a prim below it with PhysicsRigidBodyAPI. "
            "If they come by reference, check that the file is there"
        )
    jointed = [body for body in graph.bodies if graph.edges_at(body)]
    members = graph.joined_to((jointed or list(graph.bodies))[0])
    for body in jointed or graph.bodies:
        if body not in members:
            raise BotrailError(
                f"{body}: no joint connects it to {min(members)} of the robot {root.GetPath()}; "
                "add one, or move it out of the robot. A robot inside another must be jointed to it"
            )
    return graph, members


def _marked_body(prim: Usd.Prim) -> Sdf.Path | None:
    if is_joint(prim):
        first, second = read_edge(prim).bodies
        if first is None and second is None:
            raise BotrailError(f"{prim.GetPath()}: the robot's root joint holds no rigid body; set its physics:body1")
        return first or second
    return prim.GetPath() if is_body(prim) else None


def _around(body: Usd.Prim) -> tuple[BodyGraph, set[Sdf.Path]]:
    """Widens the search until it holds the body's joints and all that they join."""
    scope, nearest = body, None
    while scope := scope.GetParent():
        graph = BodyGraph(scope)
        members = graph.joined_to(body.GetPath())
        if len(members) > 1 and members.issubset(graph.bodies):
            return graph, members
        nearest = nearest or (graph, members)
    assert nearest is not None
    return nearest
