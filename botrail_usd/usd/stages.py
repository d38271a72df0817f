"""Making, opening and saving stages."""

import os
import re
import uuid
from collections.abc import Callable
from pathlib import Path

from pxr import Sdf, Tf, Usd, UsdGeom, UsdUtils

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, existing_file, replacing
from botrail_usd.usd import specs
from botrail_usd.usd.schema import FORMAT_VERSION

Stage = Usd.Stage
Prim = Usd.Prim

_WRITABLE = (".usda", ".usdc", ".usd")


class StageCopy:
    """What the stage's own layers say now, safe from later edits. The files that they refer to are shared."""

    def __init__(self, stage: Usd.Stage) -> None:
        self._stage = stage
        self._root, self._session = _copied(stage.GetRootLayer()), _copied(stage.GetSessionLayer())

    def merged(self) -> Sdf.Layer:
        """A new layer: the root layer with the session's edits, which a bake follows too."""
        root = _copied(self._root)
        _map_asset_paths(root, lambda asset: _absolute(asset, self._stage.GetRootLayer()))
        if self._session.empty:
            return root
        stronger = _copied(self._session)
        UsdUtils.StitchLayers(stronger, root)
        return stronger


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
    shared = {layer.identifier for layer in Sdf.Layer.GetLoadedLayers()}
    # USD's own warnings would repeat, less clearly, what reading the cell reports.
    muffler = UsdUtils.CoalescingDiagnosticDelegate()
    try:
        # USD keeps one layer for each identifier; an argument makes this one our own, still anchored at the file.
        layer = Sdf.Layer.FindOrOpen(str(file), {"private": uuid.uuid4().hex})
        stage = layer and Usd.Stage.Open(layer)
        if not stage:
            raise BotrailError(f"{path}: cannot be read as USD")
        for used in stage.GetUsedLayers():
            if used and used.identifier in shared and not (used.anonymous or used.dirty):
                used.Reload()
    except Tf.ErrorException as error:
        reason = error.args[0].commentary.strip().splitlines()[0] if error.args else ""
        raise BotrailError(f"{path}: cannot be read as USD ({_without_arguments(reason)})") from None
    finally:
        muffler.TakeUncoalescedDiagnostics()
    return stage


def composition_fault(stage: Usd.Stage) -> str | None:
    """The first reference or payload that is missing, if any."""
    errors = stage.GetCompositionErrors()
    return _without_arguments(str(errors[0]).strip()) if errors else None


def _without_arguments(message: str) -> str:
    return re.sub(r":SDF_FORMAT_ARGS:private=[0-9a-f]+", "", message)


def save_stage(stage: Usd.Stage, path: PathLike, flatten: bool | None) -> None:
    folder = Path(path).expanduser().resolve().parent
    if flatten is None:
        flatten = not _travels_with(stage, folder)
    if flatten and (fault := composition_fault(stage)):
        raise BotrailError(f"{path}: not saved, as flattening would lose what is missing: {fault}")
    layer = flattened(stage) if flatten else StageCopy(stage).merged()
    write_layer(layer, path)


def flattened(stage: Usd.Stage) -> Sdf.Layer:
    return stage.Flatten(addSourceFileComment=False)


def write_layer(layer: Sdf.Layer, path: PathLike) -> None:
    """Writes a layer that is ours to change; its absolute asset paths become relative to the new file."""
    check_writable(path)
    with replacing(path) as draft:
        _map_asset_paths(layer, lambda asset: _relative(asset, draft.parent))
        try:
            written = layer.Export(str(draft))
        except Tf.ErrorException:
            written = False
        if not written:
            raise BotrailError(f"{path}: USD could not write the file")


def check_writable(path: PathLike) -> None:
    if Path(path).suffix not in _WRITABLE:
        raise BotrailError(f"{path}: the name must end in {', '.join(_WRITABLE)}")


def _travels_with(stage: Usd.Stage, folder: Path) -> bool:
    """Whether the files that the stage composes are found from `folder` as they are from its own."""
    root, session = stage.GetRootLayer(), stage.GetSessionLayer()
    others = [layer for layer in stage.GetUsedLayers() if layer not in (root, session)]
    if any(layer.anonymous or layer.dirty for layer in others) or "[" in root.realPath or root.realPath.endswith("z"):
        return False
    beside_source = bool(root.realPath) and Path(root.realPath).parent == folder
    return beside_source or all(Path(layer.realPath).is_relative_to(folder) for layer in others)


def _copied(layer: Sdf.Layer | None) -> Sdf.Layer:
    copy = Sdf.Layer.CreateAnonymous()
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
