"""Reads the obstacles, the groups above them, the frames and the joints between props."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pxr import Sdf, Usd

from botrail_usd.cell import values
from botrail_usd.cell.cell import Tree
from botrail_usd.cell.obstacles import NO_PARENT, Node, Part, PropJoint
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Pose, compose, relative
from botrail_usd.usd import schema
from botrail_usd.usd.directory import KIND_OF_SCHEMA, Directory
from botrail_usd.usd.names import GEOMETRY_CHILD, from_identifier
from botrail_usd.usd.physics import MaterialReader, read_stated_mass
from botrail_usd.usd.shapes import SOLID_TYPES, read_collider
from botrail_usd.usd.space import Placement, StageSpace

SPEC_PREFIX = "botrail:spec:"
_ZONES = frozenset({"BotrailConveyorAPI", "BotrailSinkAPI", "BotrailLiftAPI", "BotrailZoneSensorAPI"})
_NOT_GEOMETRY = frozenset({"BotrailProgramAPI", "BotrailMotionAPI"})
_EQUIPMENT = _ZONES | _NOT_GEOMETRY | {"BotrailBeamSensorAPI", "BotrailSignalAPI"}
_CHILDREN = Usd.TraverseInstanceProxies()


class Geometry(NamedTuple):
    tree: Tree
    frames: dict[str, Pose]
    joints: tuple[PropJoint, ...]


@dataclass(frozen=True)
class _Inherited:
    prefix: str = ""
    parent: int = NO_PARENT
    guide: bool = False
    enabled: bool = True
    collision_api: bool | None = None


@dataclass
class _Walk:
    space: StageSpace
    materials: MaterialReader
    links: Container[str]
    nodes: list[Node] = field(default_factory=list)
    frames: dict[str, Pose] = field(default_factory=dict)
    joints: list[Usd.Prim] = field(default_factory=list)

    def visit(self, prim: Usd.Prim, above: _Inherited, *, is_root: bool = False) -> None:
        """Adds a node for `prim` if it has geometry in or below it."""
        path, kind, schemas = prim.GetPath().pathString, prim.GetTypeName(), schema.applied_schemas(prim)
        if path in self.links or kind == "Material" or not _NOT_GEOMETRY.isdisjoint(schemas):
            return
        if kind.startswith("Phys") and kind.endswith("Joint"):
            self.joints.append(prim)
            return
        own = _inherit(prim, schemas, above)
        if kind == "PointInstancer":
            if own.enabled and not own.guide:
                raise BotrailError(
                    f"{path}: a PointInstancer's instances cannot be obstacles; use instanceable references, or "
                    "switch its collisions off with set_obstacle_enabled"
                )
            return
        placement = self.space.placement(prim)
        name = above.prefix + from_identifier(prim.GetName())
        fields = {"collider": self._collider(prim, kind, schemas, placement, own), "collision_api": own.collision_api}
        children = prim.GetFilteredChildren(_CHILDREN)
        for child in children:
            if child.GetName() == GEOMETRY_CHILD:
                fields = self._geometry_child(child, placement.pose, own)
        placed = bool(fields["collider"] or schema.authored(prim, "xformOpOrder"))
        index = len(self.nodes)
        node = Node(name, path, above.parent, placement.pose, placed, enabled=own.enabled, is_cell=is_root, **fields)
        self.nodes.append(self._described(node, prim, schemas, placement) if schemas or children else node)
        if children:
            below = replace(own, prefix="" if is_root else f"{name}/", parent=index)
            for child in children:
                if child.GetName() != GEOMETRY_CHILD:
                    self.visit(child, below)
        if len(self.nodes) == index + 1 and (not node.collider):
            self.nodes.pop()
            if kind == "Xform" and placed and not is_root and KIND_OF_SCHEMA.keys().isdisjoint(schemas):
                self.frames[name] = node.pose

    def _collider(self, prim: Usd.Prim, kind: str, schemas: list[str], placement: Placement, own: _Inherited) -> Any:
        if kind not in SOLID_TYPES or not _ZONES.isdisjoint(schemas) or (own.guide and not own.collision_api):
            return None
        return read_collider(prim, placement, self.materials.of(prim))

    def _geometry_child(self, child: Usd.Prim, world_from_node: Pose, above: _Inherited) -> dict[str, Any]:
        schemas, placement = schema.applied_schemas(child), self.space.placement(child)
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
            is_component=prim.GetMetadata("kind") == "component",
            part=read_part(prim) if "BotrailPartAPI" in schemas else None,
            rigid_body=rigid_body,
            stated=read_stated_mass(prim, placement, self.space),
            **body,
        )


def read_geometry(
    stage: Usd.Stage, directory: Directory, space: StageSpace, materials: MaterialReader, links: Container[str]
) -> Geometry:
    """`links` are the paths of robot links, whose geometry is their robot's."""
    walk = _Walk(space, materials, links)
    walk.visit(stage.GetPrimAtPath(directory.root), _Inherited(), is_root=True)
    tree = Tree(tuple(walk.nodes))
    joints = (_prop_joint(prim, tree) for prim in walk.joints)
    return Geometry(tree, walk.frames, tuple(joint for joint in joints if joint))


def read_part(prim: Usd.Prim) -> Part:
    specs = {
        from_identifier(attribute.GetName().removeprefix(SPEC_PREFIX)): attribute.Get()
        for attribute in prim.GetAuthoredPropertiesInNamespace(SPEC_PREFIX)
        if isinstance(attribute, Usd.Attribute) and attribute.Get() is not None
    }
    if "mass_kg" in specs:
        values.positive(f"{prim.GetPath()}: {SPEC_PREFIX}mass_kg", specs["mass_kg"])
    keys = ("category", "manufacturer", "model", "description", "quantity")
    return Part(specs=specs, **{key: schema.value(prim, f"botrail:part:{key}") for key in keys})


def is_equipment(prim: Usd.Prim) -> bool:
    """Whether the prim is a zone, a beam, a signal, a program or a motion, and so never an obstacle."""
    return not _EQUIPMENT.isdisjoint(schema.applied_schemas(prim))


def node_at(tree: Tree, path: Sdf.Path) -> int | None:
    return tree.index_by_path.get((path.GetParentPath() if path.name == GEOMETRY_CHILD else path).pathString)


def _inherit(prim: Usd.Prim, schemas: list[str], above: _Inherited) -> _Inherited:
    own = above
    if (purpose := schema.authored(prim, "purpose")) is not None:
        own = replace(own, guide=purpose == "guide")
    if "BotrailBodyAPI" in schemas and (enabled := schema.authored(prim, "botrail:body:enabled")) is not None:
        own = replace(own, enabled=bool(enabled))
    if "PhysicsCollisionAPI" in schemas:
        own = replace(own, collision_api=schema.authored(prim, "physics:collisionEnabled") is not False)
    return own


def _prop_joint(prim: Usd.Prim, tree: Tree) -> PropJoint | None:
    if schema.authored(prim, "physics:jointEnabled") is False:
        return None
    sides = [node_at(tree, path) for name in ("body0", "body1") for path in schema.targets(prim, f"physics:{name}")]
    # A side that is a cell's root or a folder is the world; a joint with no side here is a robot's own.
    nodes = tuple(node for node in sides if node is not None and not tree.nodes[node].is_folder)
    return PropJoint(prim.GetPath().pathString, prim.GetTypeName() == "PhysicsFixedJoint", nodes) if nodes else None
