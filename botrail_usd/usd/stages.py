"""Making, opening and saving stages."""

import os
import re
import uuid
from collections.abc import Callable
from pathlib import Path

from pxr import Sdf, Tf, Usd, UsdGeom, UsdUtils

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path, existing_file, replacing
from botrail_usd.usd import specs
from botrail_usd.usd.packages import write_package
from botrail_usd.usd.schema import FORMAT_VERSION

Stage = Usd.Stage
Prim = Usd.Prim

_WRITABLE = (".usda", ".usdc", ".usd", ".usdz")


class StageCopy:
    """What the stage's own layers say now, safe from later edits. The files that they refer to are shared."""

    def __init__(self, stage: Usd.Stage) -> None:
        self._stage = stage
        # A binary layer takes a copy four times as fast.
        self._root, self._session = _copied(stage.GetRootLayer(), ".usdc"), _copied(stage.GetSessionLayer())
        self._muted, self._load_rules = stage.GetMutedLayers(), stage.GetLoadRules()
        self._mask = stage.GetPopulationMask()

    def opened(self, layer: Sdf.Layer | None = None) -> Usd.Stage:
        """A stage of `layer`, by default the merged one, with the original's muting, load rules and mask."""
        stage = Usd.Stage.OpenMasked(layer or self.merged(), self._mask, Usd.Stage.LoadNone)
        stage.MuteAndUnmuteLayers(self._muted, [])
        stage.SetLoadRules(self._load_rules)
        return stage

    def merged(self) -> Sdf.Layer:
        """A new layer: the root layer with the session's edits, which a bake follows too."""
        root = _copied(self._root)
        _map_asset_paths(root, lambda asset: _absolute(asset, self._stage.GetRootLayer()))
        if self._session.empty:
            return root
        return _overlaid(root, _copied(self._session))


def _overlaid(root: Sdf.Layer, session: Sdf.Layer) -> Sdf.Layer:
    """One layer that composes as the two do; stitching them would reorder children, and so a program's steps."""
    sublayers = list(zip(root.subLayerPaths, root.subLayerOffsets, strict=True))
    root.subLayerPaths.clear()
    # The layer stack alone is wanted, so no prim is composed.
    merged = UsdUtils.FlattenLayerStack(Usd.Stage.OpenMasked(root, session, Usd.StagePopulationMask()))
    for index, (asset, offset) in enumerate(sublayers):
        merged.subLayerPaths.append(asset)
        merged.subLayerOffsets[index] = offset
    for layer in (root, session):
        for key in set(layer.pseudoRoot.ListInfoKeys()) - {"subLayers", "subLayerOffsets"}:
            merged.pseudoRoot.SetInfo(key, layer.pseudoRoot.GetInfo(key))

    def drop_hidden_samples(path: Sdf.Path) -> None:
        stronger = path.IsPropertyPath() and session.GetAttributeAtPath(path)
        if stronger and stronger.HasInfo("default") and not stronger.HasInfo("timeSamples"):
            merged.GetAttributeAtPath(path).ClearInfo("timeSamples")

    session.Traverse(Sdf.Path.absoluteRootPath, drop_hidden_samples)
    return merged


def new_stage() -> Usd.Stage:
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    layer = stage.GetRootLayer()
    root = specs.define(layer, Sdf.Path("/World"), "Xform", "BotrailCellAPI")
    specs.set_ours(root, "cell", formatVersion=FORMAT_VERSION)
    layer.defaultPrim = root.name
    return stage


def open_private(path: PathLike) -> Usd.Stage:
    """The file as it is now, in a layer that no other stage shares."""
    file = existing_file(path).resolve()
    if not Sdf.FileFormat.FindByExtension(file.suffix or ".none"):
        raise BotrailError(f"{path}: not a USD file; expected .usda, .usdc, .usd or .usdz")
    # USD's own warnings would repeat, less clearly, what reading the cell reports.
    muffler = UsdUtils.CoalescingDiagnosticDelegate()
    try:
        # USD keeps one layer for each identifier; an argument makes this one our own, still anchored at the file.
        layer = Sdf.Layer.FindOrOpen(str(file), {"private": uuid.uuid4().hex})
        stage = layer and Usd.Stage.Open(layer)
        if not stage:
            raise BotrailError(f"{path}: cannot be read as USD")
        # Another stage may hold an older state of these; one whose file has not changed is left alone.
        for used in stage.GetUsedLayers():
            if used and not (used.anonymous or used.dirty):
                used.Reload()
    except Tf.ErrorException as error:
        reason = error.args[0].commentary.strip().splitlines()[0] if error.args else ""
        raise BotrailError(f"{path}: cannot be read as USD ({_without_arguments(reason)})") from None
    finally:
        muffler.TakeUncoalescedDiagnostics()
    return stage


def composition_faults(stage: Usd.Stage) -> list[tuple[Sdf.Path, str]]:
    """Each reference, payload or sublayer that is missing, with the prim that has it."""
    return [(error.rootSite.path, _without_arguments(str(error).strip())) for error in stage.GetCompositionErrors()]


def _without_arguments(message: str) -> str:
    return re.sub(r":SDF_FORMAT_ARGS:private=[0-9a-f]+", "", message)


def save_stage(stage: Usd.Stage, path: PathLike, flatten: bool | None) -> None:
    check_writable(path)
    folder = as_path(path).resolve().parent
    if as_path(path).suffix == ".usdz":
        flatten = True
    elif flatten is None:
        flatten = not _travels_with(stage, folder)
    if flatten and (faults := composition_faults(stage)):
        raise BotrailError(f"{path}: not saved, as flattening would lose what is missing: {faults[0][1]}")
    layer = flattened(stage) if flatten else StageCopy(stage).merged()
    write_layer(layer, path)


def flattened(stage: Usd.Stage) -> Sdf.Layer:
    return stage.Flatten(addSourceFileComment=False)


def write_layer(layer: Sdf.Layer, path: PathLike) -> None:
    """Writes a layer that is ours to change; its absolute asset paths become relative to the new file."""
    check_writable(path)
    with replacing(path) as draft:
        try:
            if as_path(path).suffix == ".usdz":
                written = write_package(layer, draft)
            else:
                _map_asset_paths(layer, lambda asset: _relative(asset, draft.parent))
                written = layer.Export(str(draft))
        except Tf.ErrorException:
            written = False
        if not written:
            raise BotrailError(f"{path}: USD could not write the file")


def check_writable(path: PathLike) -> None:
    if as_path(path).suffix not in _WRITABLE:
        raise BotrailError(f"{path}: the name must end in {', '.join(_WRITABLE)}")


def _travels_with(stage: Usd.Stage, folder: Path) -> bool:
    """Whether the files that the stage composes are found from `folder` as they are from its own."""
    root, session = stage.GetRootLayer(), stage.GetSessionLayer()
    if stage.GetMutedLayers():
        return False
    others = [layer for layer in stage.GetUsedLayers() if layer not in (root, session)]
    if any(layer.anonymous or layer.dirty for layer in others) or "[" in root.realPath or root.realPath.endswith("z"):
        return False
    beside_source = bool(root.realPath) and Path(root.realPath).parent == folder
    return beside_source or all(Path(layer.realPath).is_relative_to(folder) for layer in others)


def _copied(layer: Sdf.Layer | None, suffix: str = "") -> Sdf.Layer:
    copy = Sdf.Layer.CreateAnonymous(suffix)
    if layer:
        copy.TransferContent(layer)
    return copy


def _map_asset_paths(layer: Sdf.Layer, change: Callable[[str], str]) -> None:
    UsdUtils.ModifyAssetPaths(layer, lambda asset: change(asset) if asset else asset)


def _absolute(asset: str, anchor: Sdf.Layer) -> str:
    return asset if anchor.anonymous else anchor.ComputeAbsolutePath(asset)


def _relative(asset: str, folder: Path) -> str:
    if not Path(asset).is_absolute() or Path(asset).anchor != folder.anchor:
        return asset
    relative = Path(os.path.relpath(asset, folder)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"
