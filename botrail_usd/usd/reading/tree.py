"""Reads the obstacles, the groups above them, the frames and the joints between props."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pxr import Gf, Sdf, Usd

from botrail_usd.cell.devices import DEVICE_KINDS
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.joints import PropJoint
from botrail_usd.cell.movers import MoverLaw, six
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.cell.tree import Tree
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Pose, compose, relative
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import KIND_OF_SCHEMA, NameIndex
from botrail_usd.usd.core.names import GEOMETRY_CHILD, from_identifier
from botrail_usd.usd.core.units import Placement, StageSpace
from botrail_usd.usd.reading.dynamics import read_dynamics, read_surface
from botrail_usd.usd.reading.instancers import INSTANCER, PROTOTYPE_CHILDREN, instances_of
from botrail_usd.usd.reading.joints import read_prop_joints
from botrail_usd.usd.reading.parts import read_part
from botrail_usd.usd.reading.physics import UNBOUND, MaterialReader, is_trigger, material_sources, read_stated_mass
from botrail_usd.usd.reading.prim_scan import PrimScan, ScannedPrim, Traits, scan_prim
from botrail_usd.usd.reading.shapes import SOLID_TYPES, read_collider
from botrail_usd.usd.reading.sizes import check_instancer_size
from botrail_usd.usd.reading.subtrees import ReadSubtrees, Subtree, with_parent

_ZONES = frozenset({"BotrailZoneSensorAPI", *(kind.schema for kind in DEVICE_KINDS if kind.is_zone)})
_NOT_GEOMETRY = frozenset({"BotrailProgramAPI", "BotrailMotionAPI"})
_EQUIPMENT = (
    _ZONES | _NOT_GEOMETRY | {"BotrailBeamSensorAPI", "BotrailSignalAPI", "BotrailVariableAPI", "BotrailFaultAPI"}
)


class CellGeometry(NamedTuple):
    tree: Tree
    frames: dict[str, Pose]
    joints: tuple[PropJoint, ...]


class _Copy(NamedTuple):
    """One instance of a PointInstancer, and what takes its prototype's prims there."""

    prototype: Sdf.Path
    shift: Gf.Matrix4d


class _Inherited(NamedTuple):
    prefix: str = ""
    parent: NodeIndex = NO_PARENT
    guide: bool = False
    enabled: bool = True
    collision_api: bool | None = None
    binds_material: bool = False
    copy: _Copy | None = None
    is_trigger: bool = False
    has_changed: bool = False


@dataclass
class _Walk:
    space: StageSpace
    materials: MaterialReader
    links: set[str]
    earlier: ReadSubtrees
    nodes: list[Node] = field(default_factory=list)
    frames: list[tuple[str, Pose]] = field(default_factory=list)
    joints: list[str] = field(default_factory=list)
    copied_colliders: dict[tuple[Sdf.Path, bytes], Collider | None] = field(default_factory=dict)

    def visit(self, scanned: ScannedPrim, path: str, above: _Inherited, *, is_root: bool = False) -> None:
        """Adds what is at and below the prim, which goes by `path`, and keeps that for the next read."""
        earlier = self.earlier
        # Only its children need to know.
        if scanned.children and not above.has_changed and path in earlier.changed.paths:
            above = above._replace(has_changed=True)
        first = len(self.nodes)
        frames = len(self.frames)
        joints = len(self.joints)
        self._read(scanned, path, above, is_root)
        if above.copy:
            return
        if len(self.nodes) == first + 1 and not scanned.children:
            earlier.by_path[path] = self.nodes[first]
        else:
            earlier.by_path[path] = Subtree(first, self.nodes[first:], self.frames[frames:], self.joints[joints:])

    def _take_earlier(self, path: str, above: _Inherited) -> bool:
        """Adds what was at and below `path` in an earlier read, and returns True, if nothing there has changed."""
        earlier = self.earlier
        known = None if above.has_changed or path in earlier.changed.leading else earlier.by_path.get(path)
        if isinstance(known, Node):
            self.nodes.append(with_parent(known, above.parent))
        elif known:
            self.nodes += known.nodes_at(len(self.nodes), above.parent)
            self.frames += known.frames
            self.joints += known.joints
        return known is not None

    def _read(self, scanned: ScannedPrim, path: str, above: _Inherited, is_root: bool) -> None:
        """Adds a node for the prim if it has geometry in or below it."""
        prim, traits = scanned.prim, scanned.traits
        kind, schemas = traits.kind, traits.schemas
        if above.copy and (kind.endswith("Joint") or not KIND_OF_SCHEMA.keys().isdisjoint(schemas)):
            raise BotrailError(
                f"{prim.GetPath()}: a PointInstancer cannot copy joints, robots or devices; use instanceable references"
            )
        if path in self.links or kind == "Material" or not _NOT_GEOMETRY.isdisjoint(schemas):
            return
        if kind.startswith("Phys") and kind.endswith("Joint"):
            self.joints.append(path)
            return
        own = _inherit(prim, traits, above)
        children = [] if kind == INSTANCER else scanned.children
        if not (children or kind in SOLID_TYPES or kind == "Xform" or (kind == INSTANCER and _counts(own))):
            return
        placement = self.space.placement_of(self._matrix(prim, own), path)
        name = above.prefix + from_identifier(path.rpartition("/")[2] or "/")
        collider, shaped = self._collider(prim, traits, placement, own), own
        for child in children:
            if child.name == GEOMETRY_CHILD:
                collider, shaped = self._geometry_child(child, placement.pose, own)
        is_instance = own.copy is not None and prim.GetPath() == own.copy.prototype
        placed = bool(collider or is_instance or schema.authored(prim, "xformOpOrder"))
        index = NodeIndex(len(self.nodes))
        node = Node(
            name, path, above.parent, placement.pose, placed, collider, shaped.collision_api, own.enabled, is_root
        )
        if collider and shaped.is_trigger:
            node = replace(node, enabled=False, is_trigger=own.enabled)
        self.nodes.append(self._described(node, scanned, placement) if schemas or children else node)
        if kind == "Plane" and collider and not self.nodes[index].rigid_body:
            self.nodes[index] = replace(self.nodes[index], fixed=True)
        if children or kind == INSTANCER:
            below = own._replace(prefix="" if is_root else f"{name}/", parent=index, is_trigger=False)
            folder = path.rstrip("/")
            for child in children:
                child_path = f"{folder}/{child.name}" if own.copy else child.path
                if child.name != GEOMETRY_CHILD and not self._take_earlier(child_path, below):
                    self.visit(child, child_path, below)
            if kind == INSTANCER:
                self._visit_instances(prim, path, below)
        if not collider and len(self.nodes) == index + 1:
            self.nodes.pop()
            if kind == "Xform" and placed and not (is_root or own.copy) and KIND_OF_SCHEMA.keys().isdisjoint(schemas):
                self.frames.append((name, node.pose))

    def _visit_instances(self, prim: Usd.Prim, path: str, below: _Inherited) -> None:
        if below.copy is None:
            check_instancer_size(prim, PROTOTYPE_CHILDREN, len(self.nodes))
        self.earlier.shared.update(map(str, schema.targets(prim, "prototypes")))
        world = self._matrix(prim, below)
        scans: dict[Usd.Prim, ScannedPrim] = {}
        for identifier, prototype, matrix in instances_of(prim):
            if prototype not in scans:
                scans[prototype] = scan_prim(prototype, PROTOTYPE_CHILDREN)
            shift = self.space.stage_matrix(prototype).GetInverse() * matrix * world
            copied = below._replace(copy=_Copy(prototype.GetPath(), shift), has_changed=True)
            self.visit(scans[prototype], f"{path}/{identifier}", copied)

    def _matrix(self, prim: Usd.Prim, own: _Inherited) -> Gf.Matrix4d:
        matrix = self.space.stage_matrix(prim)
        return matrix * own.copy.shift if own.copy else matrix

    def _collider(self, prim: Usd.Prim, traits: Traits, placement: Placement, own: _Inherited) -> Collider | None:
        kind = traits.kind
        if kind not in SOLID_TYPES or not _ZONES.isdisjoint(traits.schemas) or (own.guide and not own.collision_api):
            return None
        if kind == "NurbsPatch" and (not own.enabled or own.collision_api is False):
            return None
        if own.copy is None:
            return read_collider(prim, kind, placement, self.materials.of(prim) if own.binds_material else UNBOUND)
        key = prim.GetPath(), (placement.stretch.round(12) + 0.0).tobytes()
        if key not in self.copied_colliders:
            self.copied_colliders[key] = read_collider(prim, kind, placement, self.materials.of(prim))
        return self.copied_colliders[key]

    def _geometry_child(
        self, child: ScannedPrim, world_from_node: Pose, above: _Inherited
    ) -> tuple[Collider | None, _Inherited]:
        placement = self.space.placement_of(self._matrix(child.prim, above), child.path)
        own = _inherit(child.prim, child.traits, above)
        collider = self._collider(child.prim, child.traits, placement, own)
        if collider:
            collider = replace(collider, pose=compose(relative(world_from_node, placement.pose), collider.pose))
        return collider, own

    def _described(self, node: Node, scanned: ScannedPrim, placement: Placement) -> Node:
        prim, traits = scanned.prim, scanned.traits
        schemas = traits.schemas
        rigid_body: Any = None
        if "PhysicsRigidBodyAPI" in schemas and schema.authored(prim, "physics:rigidBodyEnabled") is not False:
            rigid_body = "kinematic" if schema.authored(prim, "physics:kinematicEnabled") else "dynamic"
        body: dict[str, Any] = {}
        if "BotrailBodyAPI" in schemas:
            body = {key: bool(schema.value(prim, f"botrail:body:{key}")) for key in ("fixed", "walkable")}
        if rigid_body or "BotrailBodyAPI" in schemas:
            body["dynamics"] = read_dynamics(prim, traits, placement, self.space)
        if rigid_body:
            body["surface"] = read_surface(prim, traits, placement, self.space)
        return replace(
            node,
            is_cell=node.is_cell or "BotrailCellAPI" in schemas,
            is_component=prim.GetMetadata("kind") == "component" or _is_ground_plane(scanned),
            part=read_part(prim) if "BotrailPartAPI" in schemas else None,
            rigid_body=rigid_body,
            mover=_read_mover(prim) if "BotrailMoverAPI" in schemas else None,
            stated=read_stated_mass(prim, placement, self.space),
            **body,
        )


def read_geometry(
    stage: Usd.Stage,
    name_index: NameIndex,
    prim_scan: PrimScan,
    space: StageSpace,
    materials: MaterialReader,
    links: set[str],
    earlier: ReadSubtrees,
) -> CellGeometry:
    """`links` are the paths of robot links, whose geometry is their robot's."""
    earlier.begin((name_index.root, dict(name_index.beside), links), material_sources(prim_scan))
    walk = _Walk(space, materials, links, earlier)
    root = prim_scan.at(name_index.root.pathString)
    # A root that is not at the top may have its material from above.
    above = _Inherited(
        binds_material=name_index.root.pathElementCount > 1, has_changed=earlier.changed.covers(str(name_index.root))
    )
    walk.visit(root, root.path, above, is_root=True)
    for path, lead in name_index.beside.items():
        walk.visit(prim_scan.at(path.pathString), path.pathString, _Inherited(prefix=lead))
    earlier.end(materials.paths)
    tree = Tree(tuple(walk.nodes))
    joints = read_prop_joints(list(map(stage.GetPrimAtPath, walk.joints)), tree, space, links)
    return CellGeometry(tree, dict(walk.frames), joints)


def _read_mover(prim: Usd.Prim) -> MoverLaw:
    rows = []
    for name in ("botrail:mover:maxVelocities", "botrail:mover:maxAccelerations", "botrail:mover:drag"):
        row = list(schema.value(prim, name))
        rows.append(six(f"{prim.GetPath()}: {name}", row[0] if len(row) == 1 else row))
    return MoverLaw(schema.value(prim, "botrail:mover:law"), *rows)


def is_equipment(prim: Usd.Prim) -> bool:
    """Whether the prim is a zone, a beam, a signal, a program or the like, and so never an obstacle."""
    return not _EQUIPMENT.isdisjoint(schema.applied_schemas(prim))


def node_at(tree: Tree, path: Sdf.Path) -> NodeIndex | None:
    return tree.index_by_path.get((path.GetParentPath() if path.name == GEOMETRY_CHILD else path).pathString)


def _counts(instancer: _Inherited) -> bool:
    """An instancer that is switched off is only for show, and may be far too large to list."""
    return instancer.enabled and (not instancer.guide or bool(instancer.collision_api))


def _is_ground_plane(scanned: ScannedPrim) -> bool:
    """Omniverse writes one as a Plane that collides and a Mesh to look at, side by side."""
    if not 2 <= len(scanned.children) <= 3:
        return False
    solids = sorted(
        (child.GetTypeName(), "PhysicsCollisionAPI" in schema.applied_schemas(child))
        for child in scanned.prim.GetChildren()
        if child.GetTypeName() in SOLID_TYPES or child.GetTypeName() == "Xform"
    )
    return solids == [("Mesh", False), ("Plane", True)]


def _inherit(prim: Usd.Prim, traits: Traits, above: _Inherited) -> _Inherited:
    own = above._replace(binds_material=True) if traits.binds_material else above
    if "purpose" in traits.properties and (purpose := schema.authored(prim, "purpose")) is not None:
        own = own._replace(guide=purpose == "guide")
    if not traits.schemas:
        return own
    if "BotrailBodyAPI" in traits.schemas and (enabled := schema.authored(prim, "botrail:body:enabled")) is not None:
        own = own._replace(enabled=bool(enabled))
    if "PhysicsCollisionAPI" in traits.schemas:
        own = own._replace(collision_api=schema.authored(prim, "physics:collisionEnabled") is not False)
    if is_trigger(prim, traits.schemas) and traits.kind in SOLID_TYPES:
        own = own._replace(is_trigger=True)
    return own
