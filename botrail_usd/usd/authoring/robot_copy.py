"""Copies a robot out of its stage, with all that it needs, below one Xform."""

from collections.abc import Iterator, Mapping

from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, UsdUtils

from botrail_usd.usd.authoring.joint_ends import set_joint_end
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.core.units import Placement, StageSpace
from botrail_usd.usd.robots.graph import is_body, is_joint, is_marked
from botrail_usd.usd.robots.grounds import ground_frames
from botrail_usd.usd.robots.naming import unused
from botrail_usd.usd.robots.read import carrier
from botrail_usd.usd.robots.tree import read_tree
from botrail_usd.usd.stage.stage_copy import StageCopy, flattened

# Other relationships that leave the robot, such as its mount or a filtered pair, are about the cell that it leaves.
_NEEDED = ("material:binding", "prototypes", "skel:")
_SCENERY = frozenset({"PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "BotrailCellAPI"})


class RobotCopy:
    """`layer` has the robot at `root`, placed as on its stage. `renames` gives some of its prims new names."""

    def __init__(self, source: Usd.Prim, name: str, renames: Mapping[Sdf.Path, str] | None = None) -> None:
        self._source, self._stage, self._renames = source, source.GetStage(), renames or {}
        self._space, self._tree = StageSpace(self._stage), read_tree(source)
        self.layer, self.root = Sdf.Layer.CreateAnonymous(".usda"), Sdf.Path.absoluteRootPath.AppendChild(name)
        # A root that is made for the copy takes the place of the prim that gave the robot its units.
        self.root_matrix = self._space.stage_matrix(self._tree.scope if is_body(source) else source)
        branches = (*self._tree.branches, *(closure.branch for closure in self._tree.closures))
        edges = (*self._tree.grounds, *(branch.edge for branch in branches))
        parts = [prim.GetPath() for prim in (*self._tree.links, *(edge.prim for edge in edges))]
        self._pieces: dict[Sdf.Path, Sdf.Path] = {}
        self._left_out: list[Sdf.Path] = []
        self._taken = set(self._renames.values())
        if not is_body(source):
            self._pieces[source.GetPath()] = self.root
            self._left_out = list(self._scenery(source, parts))
            self._taken.update(source.GetAllChildrenNames())
        for part in parts:
            if not any(part != other and part.HasPrefix(other) for other in parts):
                self._take(self._folder_of(part, parts))
        bindings = self._bindings_from_outside()
        self._take_what_is_needed([material for _, _, material in bindings])
        self._write()
        for path, relationship, material in bindings:
            specs.apply_schemas(self.spec(path), "MaterialBindingAPI")
            specs.set_targets(self.spec(path), relationship, self._moved_targets([material]))
        self._gather_settings()
        self._anchor_to_root()

    def moved(self, path: Sdf.Path) -> Sdf.Path | None:
        """Where a prim or property of the source is in the copy."""
        above = path.GetPrimPath().GetAncestorsRange()
        piece = next((each for each in above if each in self._pieces or each in self._left_out), None)
        if piece is None or piece not in self._pieces:
            return None
        moved = self._pieces[piece]
        for step in path.GetPrimPath().GetPrefixes()[piece.pathElementCount :]:
            moved = moved.AppendChild(self._renames.get(step, step.name))
        return moved.AppendProperty(path.name) if path.IsPropertyPath() else moved

    def spec(self, path: Sdf.Path) -> Sdf.PrimSpec:
        return self.layer.GetPrimAtPath(self.moved(path))

    def _scenery(self, prim: Usd.Prim, parts: list[Sdf.Path]) -> Iterator[Sdf.Path]:
        """A root that only happens to hold the robot may hold a floor, lights and props too."""
        for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
            if any(part.HasPrefix(child.GetPath()) for part in parts):
                if child.GetPath() not in parts:
                    yield from self._scenery(child, parts)
            elif child.IsA(UsdPhysics.Scene) or (not is_marked(self._source) and any(map(_is_scenery, walk(child)))):
                yield child.GetPath()

    def _folder_of(self, part: Sdf.Path, parts: list[Sdf.Path]) -> Sdf.Path:
        """A tool outside the root comes whole, and so keeps its names and units, if it holds nothing foreign."""
        if self.moved(part) is None:
            for path in part.GetPrefixes()[part.GetCommonPrefix(self._source.GetPath()).pathElementCount :]:
                physical = (prim for prim in walk(self._stage.GetPrimAtPath(path)) if is_body(prim) or is_joint(prim))
                if all(prim.GetPath() in parts for prim in physical):
                    return path
        return part

    def _take(self, path: Sdf.Path) -> None:
        if self.moved(path) is None:
            name = self._renames.get(path) or unused(path.name, self._taken)
            self._taken.add(name)
            self._pieces[path] = self.root.AppendChild(name)

    def _prims(self, piece: Sdf.Path) -> Iterator[Usd.Prim]:
        everything = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
        prims = Usd.PrimRange(self._stage.GetPrimAtPath(piece), everything)
        return (prim for prim in prims if self.moved(prim.GetPath()))

    def _bindings_from_outside(self) -> list[tuple[Sdf.Path, str, Sdf.Path]]:
        """The materials that the robot's geometry inherits from prims that stay behind."""
        found = []
        for prim in (prim for piece in self._pieces for prim in self._prims(piece) if prim.IsA(UsdGeom.Gprim)):
            for purpose in ("", "physics"):
                material, binding = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(purpose)
                if material and self.moved(binding.GetPath()) is None:
                    found.append((prim.GetPath(), f"material:binding:{purpose}".rstrip(":"), material.GetPath()))
        return found

    def _take_what_is_needed(self, materials: list[Sdf.Path]) -> None:
        waiting, seen = [*self._pieces, *materials], set[Sdf.Path]()
        for path in waiting:
            if path in seen:
                continue
            seen.add(path)
            self._take(path)
            for own, paths in (each for prim in self._prims(path) for each in _references(prim)):
                if isinstance(own, Usd.Attribute) or own.GetName().startswith(_NEEDED):
                    outside = (self._stage.GetPrimAtPath(each.GetPrimPath()) for each in paths if not self.moved(each))
                    waiting += [
                        prim.GetPath()
                        for prim in outside
                        if prim and not self._source.GetPath().HasPrefix(prim.GetPath())
                    ]

    def _write(self) -> None:
        flat = _flattened_without_instances(self._stage, list(self._pieces))
        for key, value in (
            ("metersPerUnit", self._space.metres),
            ("kilogramsPerUnit", self._space.kilograms),
            ("upAxis", UsdGeom.GetStageUpAxis(self._stage)),
            ("defaultPrim", self.root.name),
        ):
            self.layer.pseudoRoot.SetInfo(key, value)
        specs.define(self.layer, self.root, "Xform")
        for piece, place in self._pieces.items():
            Sdf.CopySpec(flat, piece, self.layer, place)
        for path in self._left_out:
            spec = self.layer.GetPrimAtPath(path.ReplacePrefix(self._source.GetPath(), self.root))
            del spec.nameParent.nameChildren[spec.name]
        for path in sorted(self._renames.keys() - self._pieces.keys()):
            self.spec(path.GetParentPath()).nameChildren[path.name].name = self._renames[path]
        root = specs.define(self.layer, self.root, "Xform")
        specs.set_transform(root, self.root_matrix)
        for piece in self._pieces:
            for prim in self._prims(piece):
                self._rewrite(prim)

    def _rewrite(self, prim: Usd.Prim) -> None:
        spec, xformable = self.spec(prim.GetPath()), UsdGeom.Xformable(prim)
        for own, paths in _references(prim):
            copy = spec.properties[own.GetName()]
            listed = copy.connectionPathList if isinstance(own, Usd.Attribute) else copy.targetPathList
            listed.ClearEditsAndMakeExplicit()
            listed.explicitItems = self._moved_targets(paths)
        is_piece = prim.GetPath() in self._pieces
        if xformable and spec.path != self.root and (is_piece or xformable.GetResetXformStack()):
            parent = self.root_matrix if is_piece else self._space.stage_matrix(prim.GetParent())
            specs.set_transform(spec, self._space.stage_matrix(prim) * parent.GetInverse())

    def _moved_targets(self, paths: list[Sdf.Path]) -> list[Sdf.Path]:
        return list(filter(None, map(self.moved, paths)))

    def _gather_settings(self) -> None:
        """The root carries the robot's settings, and is no cell and no rider."""
        root = self.layer.GetPrimAtPath(self.root)
        settings = self.spec(carrier("BotrailRobotAPI", self._source, *self._tree.marked).GetPath())
        if settings != root:
            for own in [own for own in settings.properties if own.name.startswith("botrail:robot:")]:
                Sdf.CopySpec(self.layer, own.path, self.layer, self.root.AppendProperty(own.name))
            strip(settings, "BotrailRobotAPI", "botrail:robot:")
        for spec in (root, settings):
            strip(spec, "BotrailMountAPI", "botrail:mount:")
        strip(root, "BotrailCellAPI", "botrail:cell:")
        strip(root, "BotrailJobsAPI", "botrail:jobs:")
        specs.apply_schemas(root, "BotrailRobotAPI")

    def _anchor_to_root(self) -> None:
        """A joint to the world would hold the robot where it was; one to the root goes wherever the robot is put."""
        root = Placement(self.root_matrix * self._space.world_from_stage, self.root)
        for edge, pose in ground_frames(self._tree, self._space).items():
            set_joint_end(self.spec(edge.prim.GetPath()), edge.bodies.index(None), self.root, root, pose)


def strip(spec: Sdf.PrimSpec, schema: str, prefix: str) -> None:
    """Takes a schema and its properties off a flattened prim."""
    if schema in spec.GetInfo("apiSchemas").GetAddedOrExplicitItems():
        specs.remove_schema(spec, schema)
    for own in [own for own in spec.properties if own.name.startswith(prefix)]:
        spec.RemoveProperty(own)


def _is_scenery(prim: Usd.Prim) -> bool:
    return prim.GetTypeName().endswith(("Light", "Scene")) or not _SCENERY.isdisjoint(applied_schemas(prim))


def _references(prim: Usd.Prim) -> Iterator[tuple[Usd.Property, list[Sdf.Path]]]:
    for own in prim.GetAuthoredProperties():
        if paths := own.GetConnections() if isinstance(own, Usd.Attribute) else own.GetTargets():
            yield own, list(paths)


def _flattened_without_instances(source: Usd.Stage, paths: list[Sdf.Path]) -> Sdf.Layer:
    copy = StageCopy(source)
    layer = copy.merged()
    # What is missing elsewhere on the stage is no concern of the copy.
    muffler = UsdUtils.CoalescingDiagnosticDelegate()
    while True:
        # Opened anew each time, since a stage does not follow its layer inside a change block.
        stage = copy.opened(layer)
        stage.SetPopulationMask(Usd.StagePopulationMask(paths).GetIntersection(stage.GetPopulationMask()))
        muffler.TakeUncoalescedDiagnostics()
        instances = [prim.GetPath() for prim in stage.TraverseAll() if prim.IsInstance()]
        if not instances:
            return flattened(stage)
        for path in instances:
            Sdf.CreatePrimInLayer(layer, path).instanceable = False
