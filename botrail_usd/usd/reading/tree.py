"""Reads the obstacles, the groups above them, the frames and the joints between props."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pxr import Gf, Sdf, Usd

from botrail_usd.cell import values
from botrail_usd.cell.cell import Tree
from botrail_usd.cell.joints import PropJoint
from botrail_usd.cell.movers import MoverLaw, six
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Pose, compose, relative
from botrail_usd.usd import schema
from botrail_usd.usd.directory import KIND_OF_SCHEMA, Directory
from botrail_usd.usd.instancers import INSTANCER, PROTOTYPE_CHILDREN, instances_of
from botrail_usd.usd.names import GEOMETRY_CHILD, from_identifier
from botrail_usd.usd.physics import MaterialReader, read_stated_mass
from botrail_usd.usd.reading.joints import read_prop_joints
from botrail_usd.usd.reading.parts import read_part
from botrail_usd.usd.shapes import SOLID_TYPES, read_collider
from botrail_usd.usd.sizes import check_instancer_size
from botrail_usd.usd.space import Placement, StageSpace

_ZONES = frozenset({"BotrailConveyorAPI", "BotrailSinkAPI", "BotrailLiftAPI", "BotrailZoneSensorAPI"})
_NOT_GEOMETRY = frozenset({"BotrailProgramAPI", "BotrailMotionAPI"})
_EQUIPMENT = _ZONES | _NOT_GEOMETRY | {"BotrailBeamSensorAPI", "BotrailSignalAPI"}
_CHILDREN = Usd.TraverseInstanceProxies()


class Geometry(NamedTuple):
    tree: Tree
    frames: dict[str, Pose]
    joints: tuple[PropJoint, ...]


class _Copy(NamedTuple):
    """One instance of a PointInstancer: the path that it goes by, and what takes its prototype's prims there."""

    prototype: Sdf.Path
    path: Sdf.Path
    shift: Gf.Matrix4d


@dataclass(frozen=True)
class _Inherited:
    prefix: str = ""
    parent: int = NO_PARENT
    guide: bool = False
    enabled: bool = True
    collision_api: bool | None = None
    copy: _Copy | None = None


@dataclass
class _Walk:
    space: StageSpace
    materials: MaterialReader
    links: Container[str]
    nodes: list[Node] = field(default_factory=list)
    frames: dict[str, Pose] = field(default_factory=dict)
    joints: list[Usd.Prim] = field(default_factory=list)
    copied_colliders: dict[tuple[Sdf.Path, bytes], Collider | None] = field(default_factory=dict)

    def visit(self, prim: Usd.Prim, above: _Inherited, *, is_root: bool = False) -> None:
        """Adds a node for `prim` if it has geometry in or below it."""
        path, kind, schemas = prim.GetPath().pathString, prim.GetTypeName(), schema.applied_schemas(prim)
        identifier = prim.GetName()
        if above.copy:
            if kind.endswith("Joint") or not KIND_OF_SCHEMA.keys().isdisjoint(schemas):
                raise BotrailError(
                    f"{path}: a PointInstancer cannot copy joints, robots or devices; use instanceable references"
                )
            copied = prim.GetPath().ReplacePrefix(above.copy.prototype, above.copy.path)
            path, identifier = copied.pathString, copied.name
        if path in self.links or kind == "Material" or not _NOT_GEOMETRY.isdisjoint(schemas):
            return
        if kind.startswith("Phys") and kind.endswith("Joint"):
            self.joints.append(prim)
            return
        own = _inherit(prim, schemas, above)
        children = [] if kind == INSTANCER else prim.GetFilteredChildren(PROTOTYPE_CHILDREN if own.copy else _CHILDREN)
        if not (children or kind in SOLID_TYPES or kind == "Xform" or (kind == INSTANCER and _counts(own))):
            return
        placement = Placement(self._matrix(prim, own) * self.space.world_from_stage, path)
        name = above.prefix + from_identifier(identifier)
        fields = {"collider": self._collider(prim, kind, schemas, placement, own), "collision_api": own.collision_api}
        for child in children:
            if child.GetName() == GEOMETRY_CHILD:
                fields = self._geometry_child(child, placement.pose, own)
        is_instance = own.copy is not None and prim.GetPath() == own.copy.prototype
        placed = bool(fields["collider"] or is_instance or schema.authored(prim, "xformOpOrder"))
        index = len(self.nodes)
        node = Node(name, path, above.parent, placement.pose, placed, enabled=own.enabled, is_cell=is_root, **fields)
        self.nodes.append(self._described(node, prim, schemas, placement) if schemas or children else node)
        if kind == "Plane" and node.collider and not self.nodes[index].rigid_body:
            self.nodes[index] = replace(self.nodes[index], fixed=True)
        if children or kind == INSTANCER:
            below = replace(own, prefix="" if is_root else f"{name}/", parent=index)
            for child in children:
                if child.GetName() != GEOMETRY_CHILD:
                    self.visit(child, below)
            if kind == INSTANCER:
                self._visit_instances(prim, Sdf.Path(path), below)
        if len(self.nodes) == index + 1 and (not node.collider):
            self.nodes.pop()
            if kind == "Xform" and placed and not (is_root or own.copy) and KIND_OF_SCHEMA.keys().isdisjoint(schemas):
                self.frames[name] = node.pose

    def _visit_instances(self, prim: Usd.Prim, path: Sdf.Path, below: _Inherited) -> None:
        if below.copy is None:
            check_instancer_size(prim, PROTOTYPE_CHILDREN, len(self.nodes))
        world = self._matrix(prim, below)
        for identifier, prototype, matrix in instances_of(prim):
            shift = self.space.stage_matrix(prototype).GetInverse() * matrix * world
            self.visit(prototype, replace(below, copy=_Copy(prototype.GetPath(), path.AppendChild(identifier), shift)))

    def _matrix(self, prim: Usd.Prim, own: _Inherited) -> Gf.Matrix4d:
        matrix = self.space.stage_matrix(prim)
        return matrix * own.copy.shift if own.copy else matrix

    def _collider(self, prim: Usd.Prim, kind: str, schemas: list[str], placement: Placement, own: _Inherited) -> Any:
        if kind not in SOLID_TYPES or not _ZONES.isdisjoint(schemas) or (own.guide and not own.collision_api):
            return None
        if kind == "NurbsPatch" and (not own.enabled or own.collision_api is False):
            return None
        if own.copy is None:
            return read_collider(prim, placement, self.materials.of(prim))
        key = prim.GetPath(), (placement.stretch.round(12) + 0.0).tobytes()
        if key not in self.copied_colliders:
            self.copied_colliders[key] = read_collider(prim, placement, self.materials.of(prim))
        return self.copied_colliders[key]

    def _geometry_child(self, child: Usd.Prim, world_from_node: Pose, above: _Inherited) -> dict[str, Any]:
        schemas = schema.applied_schemas(child)
        placement = Placement(self._matrix(child, above) * self.space.world_from_stage, child.GetPath())
        own = _inherit(child, schemas, above)
        collider = self._collider(child, child.GetTypeName(), schemas, placement, own)
        if collider:
            collider = replace(collider, pose=compose(relative(world_from_node, placement.pose), collider.pose))
        return {"collider": collider, "collision_api": own.collision_api}

    def _described(self, node: Node, prim: Usd.Prim, schemas: list[str], placement: Placement) -> Node:
        rigid_body: Any = None
        if "PhysicsRigidBodyAPI" in schemas and schema.authored(prim, "physics:rigidBodyEnabled") is not False:
            rigid_body = "kinematic" if schema.authored(prim, "physics:kinematicEnabled") else "dynamic"
        body: dict[str, Any] = {}
        if "BotrailBodyAPI" in schemas:
            body = {key: bool(schema.value(prim, f"botrail:body:{key}")) for key in ("fixed", "walkable")}
            for key in ("linear", "angular"):
                name = f"botrail:body:{key}Damping"
                body[f"{key}_damping"] = values.not_negative(f"{node.path}: {name}", schema.value(prim, name))
        return replace(
            node,
            is_cell=node.is_cell or "BotrailCellAPI" in schemas,
            is_component=prim.GetMetadata("kind") == "component" or _is_ground_plane(prim),
            part=read_part(prim) if "BotrailPartAPI" in schemas else None,
            rigid_body=rigid_body,
            mover=_read_mover(prim) if "BotrailMoverAPI" in schemas else None,
            stated=read_stated_mass(prim, placement, self.space),
            **body,
        )


def read_geometry(
    stage: Usd.Stage, directory: Directory, space: StageSpace, materials: MaterialReader, links: Container[str]
) -> Geometry:
    """`links` are the paths of robot links, whose geometry is their robot's."""
    walk = _Walk(space, materials, links)
    walk.visit(stage.GetPrimAtPath(directory.root), _Inherited(), is_root=True)
    for path, lead in directory.beside.items():
        walk.visit(stage.GetPrimAtPath(path), _Inherited(prefix=lead))
    tree = Tree(tuple(walk.nodes))
    return Geometry(tree, walk.frames, read_prop_joints(walk.joints, tree, space, links))


def _read_mover(prim: Usd.Prim) -> MoverLaw:
    rows = []
    for name in ("botrail:mover:maxVelocities", "botrail:mover:maxAccelerations", "botrail:mover:drag"):
        row = list(schema.value(prim, name))
        rows.append(six(f"{prim.GetPath()}: {name}", row[0] if len(row) == 1 else row))
    return MoverLaw(schema.value(prim, "botrail:mover:law"), *rows)


def is_equipment(prim: Usd.Prim) -> bool:
    """Whether the prim is a zone, a beam, a signal, a program or a motion, and so never an obstacle."""
    return not _EQUIPMENT.isdisjoint(schema.applied_schemas(prim))


def node_at(tree: Tree, path: Sdf.Path) -> int | None:
    return tree.index_by_path.get((path.GetParentPath() if path.name == GEOMETRY_CHILD else path).pathString)


def _counts(instancer: _Inherited) -> bool:
    """An instancer that is switched off is only for show, and may be far too large to list."""
    return instancer.enabled and (not instancer.guide or bool(instancer.collision_api))


def _is_ground_plane(prim: Usd.Prim) -> bool:
    """Omniverse writes one as a Plane that collides and a Mesh to look at, side by side."""
    if len(prim.GetChildrenNames()) > 3:
        return False
    solids = sorted(
        (child.GetTypeName(), "PhysicsCollisionAPI" in schema.applied_schemas(child))
        for child in prim.GetChildren()
        if child.GetTypeName() in SOLID_TYPES or child.GetTypeName() == "Xform"
    )
    return solids == [("Mesh", False), ("Plane", True)]


def _inherit(prim: Usd.Prim, schemas: list[str], above: _Inherited) -> _Inherited:
    own = above
    if (purpose := schema.authored(prim, "purpose")) is not None:
        own = replace(own, guide=purpose == "guide")
    if "BotrailBodyAPI" in schemas and (enabled := schema.authored(prim, "botrail:body:enabled")) is not None:
        own = replace(own, enabled=bool(enabled))
    if "PhysicsCollisionAPI" in schemas:
        own = replace(own, collision_api=schema.authored(prim, "physics:collisionEnabled") is not False)
    return own
