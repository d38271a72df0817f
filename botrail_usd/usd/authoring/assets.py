"""References another USD file into the cell, in the cell's units and axes."""

from collections.abc import Callable
from pathlib import Path

from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.usd.authoring import obstacles
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.restating import restate_anchor, restate_figures, restate_velocities
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.core.name_index import NameIndex, walk
from botrail_usd.usd.core.units import resets_stack
from botrail_usd.usd.reading.reader import StageReader
from botrail_usd.usd.stage.dependencies import files_of
from botrail_usd.usd.stage.opening import composition_faults, open_private, resolving, stage_file
from botrail_usd.usd.stage.url_map import UrlMap, as_url


def load_asset(editor: Editor, file: PathLike, name: str) -> list[str]:
    """Returns the names of its obstacles. The asset is read first, so one that is refused leaves no trace."""
    stage = editor.document.stage
    url_map = UrlMap.of(stage)
    source = stage_file(file, url_map)
    asset = open_private(file, url_map)
    for where, fault in composition_faults(asset):
        raise BotrailError(f"{file}: the asset is not whole: {where}: {fault}")
    if source.resolve() in map(Path.resolve, files_of([stage.GetRootLayer(), stage.GetEditTarget().GetLayer()])):
        raise BotrailError(f"{file}: a cell cannot load its own file; load a copy")
    name_index = NameIndex(asset)
    reader = StageReader(asset, name_index)
    tree, path = reader.geometry.tree, editor.name_index.obstacle_path(name)
    obstacles.make_way(editor, name, path)
    with resolving(stage):
        if (shared := Sdf.Layer.Find(str(source))) and not shared.dirty:
            shared.Reload()
    places = _places(asset, name_index, path)

    def relocated(old: Sdf.Path) -> Sdf.Path:
        return next((old.ReplacePrefix(top, new) for top, new in places.items() if old.HasPrefix(top)), old)

    _reference(editor, asset, source, path, places)
    if _needs_own_names(name_index, reader):
        specs.apply_schemas(editor.spec(path), "BotrailCellAPI")
    correction = reader.space.world_from_stage * editor.space.world_from_stage.GetInverse()
    if path not in places.values():
        editor.set_stage_matrix(path, correction)
    for top, new in places.items():
        for prim in walk(asset.GetPrimAtPath(top)):
            is_top = prim.GetPath() == top and (new == path or (path in places.values() and _is_placeable(prim)))
            if is_top or resets_stack(prim):
                editor.document.recompose()
                editor.set_stage_matrix(relocated(prim.GetPath()), reader.space.stage_matrix(prim) * correction)
            if len(places) > 1:
                _reconnect(editor, prim, top, relocated)
    editor.document.recompose()
    _restate(editor, asset, reader, path, places, relocated)
    editor.document.recompose()
    editor.document.forget_names()
    editor.document.files.follow_layers()
    return [editor.name_index.obstacle_name(relocated(Sdf.Path(tree.nodes[index].path))) for index in tree.obstacles]


def _places(asset: Usd.Stage, name_index: NameIndex, path: Sdf.Path) -> dict[Sdf.Path, Sdf.Path]:
    """Where each root prim goes. The default prim is `path` itself, unless other solids would become part of it."""
    root = asset.GetPrimAtPath(name_index.root)
    others = root.GetChildren() if root.IsPseudoRoot() else [*map(asset.GetPrimAtPath, name_index.beside)]
    others = [prim for prim in others if prim.GetTypeName() not in ("PhysicsScene", "Camera")]
    is_thing = root.IsA(UsdGeom.Boundable) or any(api.startswith("Physics") for api in schema.applied_schemas(root))
    has_company = any(prim.IsA(UsdGeom.Boundable) for other in others for prim in walk(other))
    if root.IsPseudoRoot() or (is_thing and has_company):
        return {prim.GetPath(): path.AppendChild(prim.GetName()) for prim in (root, *others) if not prim.IsPseudoRoot()}
    places = {root.GetPath(): path}
    for prim in others:
        name = prim.GetName()
        while root.GetChild(name) or path.AppendChild(name) in places.values():
            name += "_"
        places[prim.GetPath()] = path.AppendChild(name)
    return places


def _reference(editor: Editor, asset: Usd.Stage, file: Path, path: Sdf.Path, places: dict[Sdf.Path, Sdf.Path]) -> None:
    if path not in places.values():
        editor.define(path, "Xform")
    for top, new in places.items():
        prim = asset.GetPrimAtPath(top)
        needs_transform = not prim.IsA(UsdGeom.Xformable) and (new == path or _is_placeable(prim))
        spec = editor.define(new, "Xform" if needs_transform else prim.GetTypeName() or "Scope")
        spec.referenceList.Prepend(Sdf.Reference(as_url(str(file)) or editor.asset_path(file), top))


def _is_placeable(prim: Usd.Prim) -> bool:
    return any(each.IsA(UsdGeom.Xformable) for each in walk(prim))


def _needs_own_names(name_index: NameIndex, reader: StageReader) -> bool:
    """An asset that holds robots, devices or programs is a nested cell, so that it can be loaded twice."""
    things = {kind: list(paths.values()) for kind, paths in name_index.paths.items() if paths}
    if name_index.root in things.get("robot", ()):
        return False
    return bool(things.keys() - {"camera"}) or (bool(things) and not _is_one_thing(reader))


def _restate(
    editor: Editor,
    asset: Usd.Stage,
    reader: StageReader,
    path: Sdf.Path,
    places: dict[Sdf.Path, Sdf.Path],
    relocated: Callable[[Sdf.Path], Sdf.Path],
) -> None:
    mass, length = reader.space.kilograms / editor.space.kilograms, reader.space.metres / editor.space.metres
    links = {Sdf.Path(link.path) for robot in reader.robots.values() for link in robot.model.links}
    prop_joints = [Sdf.Path(joint.path) for joint in reader.geometry.joints]
    for prim in (prim for top in places if (mass, length) != (1, 1) for prim in walk(asset.GetPrimAtPath(top))):
        old, kind = prim.GetPath(), prim.GetTypeName()
        is_robots = old not in prop_joints if kind.endswith("Joint") else not links.isdisjoint(old.GetPrefixes())
        # A robot's lengths follow the scale on its root as it is read.
        restate_figures(editor, prim, relocated(old), mass, 1 if is_robots and kind != "Material" else length)
    change = reader.space.world_from_stage * editor.space.world_from_stage.GetInverse()
    for prim in (prim for top in places if change != Gf.Matrix4d(1) for prim in walk(asset.GetPrimAtPath(top))):
        if "PhysicsRigidBodyAPI" in schema.applied_schemas(prim):
            restate_velocities(editor, prim, relocated(prim.GetPath()), change)
    group = path if path not in places.values() or not _is_one_thing(reader) else None
    if group:
        change *= editor.stage_matrix(group).GetInverse()
    for old in prop_joints:
        restate_anchor(editor, asset.GetPrimAtPath(old), relocated(old), change, group)


def _is_one_thing(reader: StageReader) -> bool:
    root = next((node for node in reader.geometry.tree.nodes[:1] if node.is_cell), None)
    return root is not None and (root.is_component or root.part is not None or not root.is_folder)


def _reconnect(editor: Editor, prim: Usd.Prim, top: Sdf.Path, relocated: Callable[[Sdf.Path], Sdf.Path]) -> None:
    """A reference drops the targets that lie outside it, such as a material below another root prim."""
    for relationship in prim.GetAuthoredRelationships():
        targets = relationship.GetTargets()
        if not all(target.HasPrefix(top) for target in targets):
            specs.set_targets(editor.spec(relocated(prim.GetPath())), relationship.GetName(), map(relocated, targets))
