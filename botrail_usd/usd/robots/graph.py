"""The bodies and joints below a prim, and which of them hang together."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pxr import Sdf, Usd, UsdPhysics

from botrail_usd.errors import BotrailError
from botrail_usd.usd.core.schema import applied_schemas, authored, targets
from botrail_usd.usd.reading.prim_scan import PrimScan
from botrail_usd.usd.robots.freedom import is_excluded, read_freedom

ROOT_SCHEMAS = frozenset({"BotrailRobotAPI", "PhysicsArticulationRootAPI"})


@dataclass(frozen=True, eq=False)
class JointEdge:
    """A joint prim. `anchors` are its two targets, and `bodies` the bodies that those belong to; None is the world."""

    prim: Usd.Prim
    anchors: tuple[Usd.Prim | None, ...]
    bodies: tuple[Sdf.Path | None, ...]

    def across_from(self, body: Sdf.Path | None) -> Sdf.Path | None:
        return self.bodies[self.bodies[0] == body]


class StageJoints:
    """The joints at each body, wherever on the stage they are authored. Valid until the stage changes."""

    def __init__(self, stage: Usd.Stage, prim_scan: PrimScan | None = None) -> None:
        self._stage, self._prim_scan = stage, prim_scan

    def at(self, body: Sdf.Path) -> list[Usd.Prim]:
        return self._by_body.get(body, [])

    @cached_property
    def _by_body(self) -> dict[Sdf.Path | None, list[Usd.Prim]]:
        found: dict[Sdf.Path | None, list[Usd.Prim]] = {}
        prims = self._stage.Traverse(Usd.TraverseInstanceProxies())
        if self._prim_scan:
            prims = (prim for prim, _ in self._prim_scan.where(lambda prim, _: is_joint(prim)))
        for joint in filter(_is_enabled_joint, prims):
            for path in (*targets(joint, "physics:body0"), *targets(joint, "physics:body1")):
                found.setdefault(owning_body(self._stage.GetPrimAtPath(path)), []).append(joint)
        return found


class BodyGraph:
    """Everything is listed in the stage's order, and then what `reach_out` finds."""

    def __init__(self, scope: Usd.Prim) -> None:
        self.scope = scope
        self.bodies: dict[Sdf.Path, Usd.Prim] = {}
        self.edges: list[JointEdge] = []
        self.marked: list[Usd.Prim] = []
        self._edges_at: dict[Sdf.Path | None, list[JointEdge]] = {}
        for prim in Usd.PrimRange(scope, Usd.TraverseInstanceProxies()):
            if is_marked(prim):
                self.marked.append(prim)
            if is_body(prim):
                self.bodies[prim.GetPath()] = prim
            elif _is_enabled_joint(prim):
                self._add(prim)

    def reach_out(self, joints: StageJoints) -> None:
        """Takes in the joints outside the scope that hold its bodies, and all that those lead to."""
        known, waiting = {edge.prim.GetPath() for edge in self.edges}, list(self.bodies)
        for body in waiting:
            for joint in joints.at(body):
                if joint.GetPath() not in known:
                    known.add(joint.GetPath())
                    self._add(joint)
            for other in (edge.across_from(body) for edge in self.edges_at(body)):
                if other is not None and other not in self.bodies:
                    self.bodies[other] = self.scope.GetStage().GetPrimAtPath(other)
                    waiting.append(other)

    def base_of(self, members: set[Sdf.Path]) -> Sdf.Path:
        """The body that the others hang from."""
        children = {edge.bodies[1] for edge in self.edges}
        bodies = [path for path in self.bodies if path in members]
        tops = [body for body in bodies if body not in children]
        marks = [prim.GetPath() for prim in self.marked if prim.GetPath() in members]
        # A tool keeps the mark on its own base when it is welded to an arm.
        welded = {edge.bodies[1] for edge in self.edges if edge.prim.IsA(UsdPhysics.FixedJoint)}
        grounds = sorted(self.edges_at(None), key=lambda edge: (not is_weld(edge), is_excluded(edge.prim)))
        grounded = [body for edge in grounds for body in edge.bodies if body in members]
        if grounded and not any(is_weld(edge) and grounded[0] in edge.bodies for edge in grounds):
            # A kinematic body stands as if it were welded to the world.
            grounded[:0] = [body for body in bodies if authored(self.bodies[body], "physics:kinematicEnabled")]
        return (*grounded, *(mark for mark in marks if mark not in welded), *tops, *marks, *bodies)[0]

    def _add(self, joint: Usd.Prim) -> None:
        self.edges.append(read_edge(joint))
        for body in self.edges[-1].bodies:
            self._edges_at.setdefault(body, []).append(self.edges[-1])

    def edges_at(self, body: Sdf.Path | None) -> list[JointEdge]:
        return self._edges_at.get(body, [])

    def joined_to(self, body: Sdf.Path) -> set[Sdf.Path]:
        """`body` and every other that joints lead to, without passing through the world."""
        found, waiting = {body}, [body]
        while waiting:
            here = waiting.pop()
            for other in (edge.across_from(here) for edge in self.edges_at(here)):
                if other is not None and other not in found:
                    found.add(other)
                    waiting.append(other)
        return found


def is_weld(edge: JointEdge) -> bool:
    # A joint of a kind that cannot be read is refused later, if it is the robot's.
    with suppress(BotrailError):
        return read_freedom(edge.prim).is_weld
    return False


def is_marked(prim: Usd.Prim) -> bool:
    return not ROOT_SCHEMAS.isdisjoint(applied_schemas(prim))


def is_body(prim: Usd.Prim) -> bool:
    return "PhysicsRigidBodyAPI" in applied_schemas(prim)


def is_joint(prim: Usd.Prim) -> bool:
    return bool(prim.IsA(UsdPhysics.Joint))


def _is_enabled_joint(prim: Usd.Prim) -> bool:
    return is_joint(prim) and authored(prim, "physics:jointEnabled") is not False


def owning_body(prim: Usd.Prim | None) -> Sdf.Path | None:
    while prim and not is_body(prim):
        prim = prim.GetParent()
    return prim.GetPath() if prim else None


def read_edge(joint: Usd.Prim) -> JointEdge:
    anchors = (_anchor(joint, "physics:body0"), _anchor(joint, "physics:body1"))
    return JointEdge(joint, anchors, tuple(map(owning_body, anchors)))


def _anchor(joint: Usd.Prim, name: str) -> Usd.Prim | None:
    paths = targets(joint, name)
    if not paths:
        return None
    prim = joint.GetStage().GetPrimAtPath(paths[0])
    if len(paths) > 1 or not prim or not prim.IsActive():
        raise BotrailError(f"{joint.GetPath()}: {name} is {', '.join(map(str, paths))}; it must be one active prim")
    return prim
