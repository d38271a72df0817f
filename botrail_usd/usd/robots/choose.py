"""Which of a file's robots `Robot.from_usd` means."""

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError, suggestion
from botrail_usd.usd.robots.find import robot_root
from botrail_usd.usd.robots.graph import BodyGraph, StageJoints, is_body, is_joint, is_marked


def chosen_root(stage: Usd.Stage, wanted: str | None) -> Usd.Prim:
    """`wanted` is a robot's name, or the path of its root, of one of its links, or of a prim above it."""
    prim = stage.GetPseudoRoot()
    if wanted and wanted.startswith("/") and Sdf.Path.IsValidPathString(wanted):
        prim = stage.GetPrimAtPath(wanted)
    elif wanted is not None:
        named = [root for root in _roots(prim) if root.GetName() == wanted]
        prim = named[0] if len(named) == 1 else None
    if not (prim and prim.IsActive()):
        paths = [str(root.GetPath()) for root in _roots(stage.GetPseudoRoot())]
        raise BotrailError(f"articulation_root is {wanted!r}, which is no one prim; {suggestion(str(wanted), paths)}")
    roots = [robot_root(prim)] if is_marked(prim) or is_joint(prim) else _roots(prim)
    if not roots:
        raise BotrailError(
            f"there is no robot below {prim.GetPath()}: no PhysicsArticulationRootAPI, and no joint on a prim with "
            "PhysicsRigidBodyAPI. If a variant holds the physics, select it; for props, use scene.load_usd"
        )
    if len(roots) > 1:
        paths = [repr(str(root.GetPath())) for root in roots]
        raise BotrailError(f"there are {len(roots)} robots; choose with articulation_root={' or '.join(paths)}")
    return roots[0]


def _roots(scope: Usd.Prim) -> list[Usd.Prim]:
    joints = StageJoints(scope.GetStage())
    marks = [prim for prim in Usd.PrimRange(scope, Usd.TraverseInstanceProxies()) if is_marked(prim)]
    if marks:
        return list(dict.fromkeys(robot_root(mark, joints) for mark in marks))
    graph = BodyGraph(scope)
    graph.reach_out(joints)
    jointed = [body for body in graph.bodies if graph.edges_at(body)]
    # A tool may be one body alone.
    waiting = jointed or (list(graph.bodies) if len(graph.bodies) == 1 else [])
    roots = []
    while waiting:
        members = graph.joined_to(waiting[0])
        waiting = [body for body in waiting if body not in members]
        base = graph.bodies[graph.base_of(members)]
        root = robot_root(base, joints)
        around = BodyGraph(root)
        is_alone = is_body(root) or all(body in members or not around.edges_at(body) for body in around.bodies)
        roots.append(root if is_alone else base)
    return roots
