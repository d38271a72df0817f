"""Finds, makes and places prims in the edit target, inside a change block."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, look_up, unknown_name
from botrail_usd.geometry.transforms import Floats, Pose, Vector
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.name_index import SCOPES, Kind, NameIndex, walk
from botrail_usd.usd.core.names import to_identifier
from botrail_usd.usd.core.schema import authored
from botrail_usd.usd.core.units import Placement, StageSpace, resets_stack, stage_matrix
from botrail_usd.usd.reading.instancers import INSTANCER, expand
from botrail_usd.usd.reading.shapes import SOLID_TYPES
from botrail_usd.usd.reading.tree import is_equipment
from botrail_usd.usd.stage.asset_paths import is_packaged, relative_in_stage
from botrail_usd.usd.stage.document import Document
from botrail_usd.usd.stage.layer_files import layer_name


class Editor:
    """Lives for one edit. Every prim that it hands out goes into the journal first, so a refusal leaves no trace."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.space = StageSpace(document.stage)
        self._target = document.stage.GetEditTarget()

    @property
    def name_index(self) -> NameIndex:
        return self.document.name_index

    def type_of(self, path: Sdf.Path) -> str | None:
        """None where there is no prim."""
        if path in self.document.created:
            return self.document.created[path][0]
        prim = self.document.stage.GetPrimAtPath(path)
        return str(prim.GetTypeName()) if prim and prim.IsActive() and prim.IsDefined() else None

    def prim(self, path: Sdf.Path) -> Usd.Prim:
        self.document.recompose()
        return self.document.stage.GetPrimAtPath(path)

    def spec(self, path: Sdf.Path) -> Sdf.PrimSpec:
        """The edit target's spec of a prim that exists or is about to."""
        self._make_plain(path)
        return self._writable_spec(path)

    def has_opinion(self, path: Sdf.Path, name: str) -> bool:
        """Whether the edit target has this property, which the composed stage may not show yet."""
        spec = self._target.GetPrimSpecForScenePath(path)
        return bool(spec) and name in spec.properties

    def obstacle(self, name: str, where: str = "") -> Sdf.Path:
        """The prim of an obstacle or a group."""
        path = self.name_index.obstacle_path(values.name(f"{where or 'an obstacle'}: the name", name))
        if (prim := self.document.stage.GetPrimAtPath(path)) and is_equipment(prim):
            raise BotrailError(f"{where or 'an obstacle'}: {name!r} is {path}, which is no obstacle")
        if self.type_of(path) is None:
            known = self.document.reader.geometry.tree
            if name not in known.index:
                raise unknown_name("obstacle", name, known.index, where)
            path = Sdf.Path(known.nodes[known.index[name]].path)
            self._make_plain(path)
        return path

    def part_path(self, name: str) -> Sdf.Path:
        """An obstacle or a group, or else any other thing of that name."""
        path = self.name_index.obstacle_path(values.name("the part's name", name))
        if self.type_of(path) is not None:
            return path
        for things in self.name_index.paths.values():
            if name in things:
                return things[name]
        return self.obstacle(name, "set_part")

    def named_prim(self, name: str, kind: str | None) -> Usd.Prim:
        reader = self.document.reader
        known: dict[str, Mapping[str, object]] = {
            "obstacle": {node.name: node.path for node in reader.geometry.tree.nodes}
            | {frame: self.name_index.obstacle_path(frame) for frame in reader.geometry.frames},
            **{str(each): paths for each, paths in self.name_index.paths.items()},
            "link": {
                f"{key}/{link.name}": link.path for key, robot in reader.robots.items() for link in robot.model.links
            },
        }
        if kind is not None:
            known = {kind: look_up(known, "kind", kind)}
        found = {str(things[name]): each for each, things in known.items() if name in things}
        if len(found) > 1:
            raise BotrailError(f"several things are named {name!r}; give kind={' or '.join(map(repr, found.values()))}")
        if found:
            if prim := self.prim(Sdf.Path(next(iter(found)))):
                return prim
            raise BotrailError(f"{name!r} is an instance of a PointInstancer, and has no prim; ask for the instancer")
        links = [link.path for robot in reader.robots.values() for link in robot.model.links if link.name == name]
        if len(links) == 1 and "link" in known:
            return self.prim(Sdf.Path(links[0]))
        if name.startswith("/") and Sdf.Path.IsValidPathString(name) and (prim := self.prim(Sdf.Path(name))):
            return prim
        raise unknown_name(kind or "thing", name, (each for things in known.values() for each in things))

    def obstacles(self, names: object, where: str) -> list[Sdf.Path]:
        return [self.obstacle(name, where) for name in values.names(where, names)]

    def define(self, path: Sdf.Path, type_name: str, *schemas: str, folder_type: str = "Xform") -> Sdf.PrimSpec:
        parent = path.GetParentPath()
        self._make_plain(path)
        if parent != Sdf.Path.absoluteRootPath and self.type_of(parent) is None:
            self.define(parent, folder_type, folder_type=folder_type)
        if (old := self.document.stage.GetPrimAtPath(path)) and not old.IsActive():
            layer = next(spec.layer for spec in old.GetPrimStack() if spec.HasInfo("active"))
            raise BotrailError(
                f"{path} is taken by a deactivated prim of a weaker layer, or of a stronger one: "
                f"{layer_name(layer)} deactivates it; choose another name"
            )
        spec = specs.define(self._target.GetLayer(), self._writable_path(path), type_name, *schemas)
        self.document.created[path] = (type_name, self.stage_matrix(parent))
        return spec

    def thing_path(self, kind: Kind, name: str) -> Sdf.Path:
        """Where a new thing goes: in the scope of its kind, in the nested cell that its name starts with, if any."""
        name, name_index = values.name(f"the {kind}'s name", name), self.name_index
        if other := name_index.holder(kind, name):
            raise BotrailError(f"the name {name!r} is taken by {other}; choose another, or remove that first")
        cell = max((cell for cell in name_index.cells if name.startswith(name_index.prefix(cell))), key=_depth)
        short = values.name(f"the {kind}'s name", name.removeprefix(name_index.prefix(cell)))
        path = self.scope(cell, SCOPES[kind]).AppendChild(to_identifier(short))
        if self.type_of(path) is not None:
            raise BotrailError(f"{kind} {name!r} would be at {path}, where there is a prim already")
        return path

    def scope(self, cell: Sdf.Path, name: str) -> Sdf.Path:
        """The scope for one kind of thing, which gives way to an obstacle of its name."""
        while self.type_of(cell.AppendChild(name)) not in (None, "Scope"):
            name += "_"
        return cell.AppendChild(name)

    def define_thing(self, kind: Kind, name: str, type_name: str, *schemas: str) -> tuple[Sdf.Path, Sdf.PrimSpec]:
        path = self.thing_path(kind, name)
        spec = self.define(path, type_name, *schemas, folder_type="Scope")
        self.name_index.paths[kind][name] = path
        return path, spec

    def stage_matrix(self, path: Sdf.Path) -> Gf.Matrix4d:
        if path in self.document.created:
            return self.document.created[path][1]
        return stage_matrix(self.document.stage.GetPrimAtPath(path))

    def pose_of(self, path: Sdf.Path) -> Pose:
        self.document.recompose()
        return Placement(self.stage_matrix(path) * self.space.world_from_stage, path).pose

    def origin_of(self, path: Sdf.Path) -> Floats:
        """Where an obstacle stands, or the first one in a group that has no transform of its own."""
        if self.type_of(path) not in SOLID_TYPES:
            placed = (prim for prim in walk(self.prim(path)) if authored(prim, "xformOpOrder"))
            path = next((prim.GetPath() for prim in placed), path)
        return np.array((self.stage_matrix(path) * self.space.world_from_stage).ExtractTranslation())

    def place(self, path: Sdf.Path, pose: Pose, scale: Vector = (1.0, 1.0, 1.0)) -> None:
        """Puts a prim at a world pose, whatever stands above it."""
        self.set_stage_matrix(path, Gf.Matrix4d().SetScale(Gf.Vec3d(*scale)) * self.space.to_stage(pose))

    def set_stage_matrix(self, path: Sdf.Path, matrix: Gf.Matrix4d) -> None:
        """A prim that resets the transform stack goes on doing so."""
        spec = self.spec(path)
        if path not in self.document.created and resets_stack(self.document.stage.GetPrimAtPath(path)):
            specs.set_transform(spec, matrix)
            order = spec.attributes["xformOpOrder"]
            order.default = [UsdGeom.XformOpTypes.resetXformStack, *order.default]
            return
        specs.set_transform(spec, matrix * self.stage_matrix(path.GetParentPath()).GetInverse())
        if path in self.document.created:
            self.document.created[path] = (self.document.created[path][0], matrix)

    def remove(self, path: Sdf.Path) -> None:
        """Deletes the edit target's prim, and deactivates what weaker layers still say there."""
        spec = self.spec(path)
        if self.document.journal is not None:
            # The parent knows the order of its children.
            self.document.journal.before_change(spec.layer, spec.path.GetParentPath())
        del (spec.nameParent or spec.layer.pseudoRoot).nameChildren[spec.name]
        if self.prim(path):
            specs.deactivate(self.spec(path))
            self.document.recompose()
        self.document.forget_names()

    def asset_path(self, file: Path) -> str:
        """How the edit target writes the path of `file`: relative to itself, if it has a folder."""
        layer = self._target.GetLayer()
        if not layer.realPath or is_packaged(layer):
            return file.as_posix()
        return relative_in_stage(file.as_posix(), Path(layer.realPath).parent, self.document.stage)

    def _writable_spec(self, path: Sdf.Path) -> Sdf.PrimSpec:
        return Sdf.CreatePrimInLayer(self._target.GetLayer(), self._writable_path(path))

    def _writable_path(self, path: Sdf.Path) -> Sdf.Path:
        """The prim's path in the edit target's layer, once the journal has the prim as it is."""
        mapped, layer = self._target.MapToSpecPath(path), self._target.GetLayer()
        if mapped.StripAllVariantSelections() != path:
            raise BotrailError(f"{path}: the edit target is across a reference; open that file itself to edit it")
        if not layer.permissionToEdit:
            raise BotrailError(f"{path}: the edit target, {layer_name(layer)}, is locked; choose another layer")
        if self.document.stage.IsLayerMuted(layer.identifier):
            raise BotrailError(f"{path}: the edit target, {layer_name(layer)}, is muted; unmute it, or choose another")
        if self.document.journal is not None:
            self.document.journal.before_change(layer, mapped)
        return mapped

    def _make_plain(self, path: Sdf.Path) -> None:
        """What is inside an instance is shared, so the instances above `path`, and no others, become plain prims."""
        stage, above = self.document.stage, path.GetParentPath()
        while not (above.isEmpty or (prim := stage.GetPrimAtPath(above))):
            above = above.GetParentPath()
        if above.isEmpty or not (prim.IsInstance() or prim.IsInstanceProxy() or prim.GetTypeName() == INSTANCER):
            return
        for above in path.GetParentPath().GetPrefixes():
            if (prim := self.prim(above)) and prim.IsInstance():
                self._writable_spec(above).instanceable = False
            if (prim := self.prim(above)) and prim.GetTypeName() == INSTANCER:
                expand(prim, self._writable_spec(above))
            if (prim := self.prim(above)) and (prim.IsInstance() or prim.GetTypeName() == INSTANCER):
                raise BotrailError(f"{path}: a stronger layer keeps {above} instanced; make that layer the edit target")


def _depth(path: Sdf.Path) -> int:
    return int(path.pathElementCount)
