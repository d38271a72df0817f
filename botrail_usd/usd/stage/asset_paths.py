"""Finds and changes the paths by which a layer refers to other files.

`UsdUtils.ModifyAssetPaths` is not used: it drops sublayers' time offsets and the empty entries of arrays, and turns
expressions into plain text.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pxr import Ar, Sdf, Usd

from botrail_usd.files import is_url
from botrail_usd.usd.stage.url_map import as_url, as_usd_spells, unlinked

Change = Callable[[str], str]

_STRING_EXPRESSION = re.compile(r"""(`(["']))(.*)(\2`)""")
_PRIVATE_MARK = re.compile(r":SDF_FORMAT_ARGS:private=[0-9a-f]+(?![0-9a-f&])|&private=[0-9a-f]+|private=[0-9a-f]+&")
_ASSET_TYPES = (Sdf.ValueTypeNames.Asset, Sdf.ValueTypeNames.AssetArray)
_KEYS_WITHOUT_PATHS = frozenset(
    {"specifier", "typeName", "apiSchemas", "custom", "variability", "default", "timeSamples", "targetPaths"}
    | {"subLayers", "subLayerOffsets"}
)
_EDIT_LISTS = ("addedItems", "prependedItems", "appendedItems", "deletedItems", "orderedItems")


def change_asset_paths(layer: Sdf.Layer, change: Change) -> None:
    """Replaces each sublayer, reference, payload and asset value, in every variant. Only what differs is written."""
    change_sublayer_paths(layer, change)
    paths: list[Sdf.Path] = []
    layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
    for path in paths:
        spec = layer.GetObjectAtPath(path)
        if not spec:
            continue
        keys = set(spec.ListInfoKeys()) - _KEYS_WITHOUT_PATHS
        if isinstance(spec, Sdf.AttributeSpec) and spec.typeName in _ASSET_TYPES:
            keys.add("default")
            for time in layer.ListTimeSamplesForPath(path):
                if (sample := _changed(layer.QueryTimeSample(path, time), change)) is not None:
                    layer.SetTimeSample(path, time, sample)
        for key in sorted(keys):
            if (value := _changed(spec.GetInfo(key), change)) is not None:
                spec.SetInfo(key, value)


def change_sublayer_paths(layer: Sdf.Layer, change: Change) -> None:
    old_paths = list(layer.subLayerPaths)
    new_paths = [change(path) for path in old_paths]
    if new_paths == old_paths:
        return
    offsets = [Sdf.LayerOffset(each.offset, each.scale) for each in layer.subLayerOffsets]
    # Two spellings of one file may have become the same path, which USD takes only once.
    sublayers: dict[str, Sdf.LayerOffset] = {}
    for path, offset in zip(new_paths, offsets, strict=True):
        sublayers.setdefault(path, offset)
    layer.subLayerPaths = list(sublayers)
    for index, offset in enumerate(sublayers.values()):
        layer.subLayerOffsets[index] = offset


def asset_paths(layer: Sdf.Layer) -> list[str]:
    """Every path in the layer, as it is written there."""
    found: dict[str, str] = {}
    change_asset_paths(layer, lambda asset: found.setdefault(asset, asset))
    return list(found)


def evaluated(asset: str, variables: dict[str, Any]) -> str:
    """The path that an expression gives with these variables; any other path is itself."""
    if not Sdf.VariableExpression.IsExpression(asset):
        return asset
    return str(Sdf.VariableExpression(asset).Evaluate(variables).value or "")


def absolute(asset: str, anchor: Sdf.Layer) -> str:
    """The path as it would have to be written in a layer that has no folder. A URL stays as it is."""
    if anchor.anonymous or "://" in asset:
        return asset
    if Sdf.VariableExpression.IsExpression(asset):
        return in_expression(asset, lambda text: absolute(text, anchor) if text.startswith(("./", "../")) else text)
    return str(anchor.ComputeAbsolutePath(asset))


def identifier_of(asset: str, anchor: Sdf.Layer) -> str:
    """Like `absolute`, with a URL as it stands in the identifier of its layer."""
    return as_usd_spells(asset) if is_url(asset) else absolute(asset, anchor)


def relative(asset: str, folder: Path) -> str:
    """An absolute path as seen from `folder`, if it is on the same drive."""
    if Sdf.VariableExpression.IsExpression(asset):
        return in_expression(asset, lambda text: relative(text, folder))
    asset = unlinked(asset)
    if not Path(asset).is_absolute() or Path(asset).anchor != folder.anchor:
        return asset
    path = Path(os.path.relpath(asset, folder)).as_posix()
    return path if path.startswith("../") else f"./{path}"


def relative_in_stage(asset: str, folder: Path, stage: Usd.Stage) -> str:
    """Like `relative`, for a layer of `stage`.

    If the stage was opened through a linked folder, a path that leaves that folder would lead elsewhere when the stage
    is opened by its real name. Such a path stays absolute.
    """
    asset = unlinked(asset)
    # Seen from a layer that was found by URL, a relative path is a URL too.
    if as_url(str(folder)):
        return asset
    home = Path(stage.GetRootLayer().realPath).parent
    is_linked = home.is_absolute() and home != home.resolve()
    if is_linked and Path(asset).is_absolute() and not Path(asset).is_relative_to(home):
        return asset
    return relative(asset, folder)


def in_expression(asset: str, change: Change) -> str:
    """Changes the text of an expression that is one string, such as `"./${SITE}.usda"`, and leaves any other."""
    match = _STRING_EXPRESSION.fullmatch(asset)
    return f"{match[1]}{change(match[3])}{match[4]}" if match else asset


def marked_private(asset: str, mark: str) -> str:
    """USD keeps one layer for each identifier. An argument makes another identifier for the same file."""
    if Sdf.VariableExpression.IsExpression(asset):
        return in_expression(asset, lambda text: marked_private(text, mark))
    if Sdf.Layer.IsAnonymousLayerIdentifier(asset):
        return asset
    path, arguments = Sdf.Layer.SplitIdentifier(asset)
    return str(Sdf.Layer.CreateIdentifier(path, {**arguments, "private": mark}))


def unmarked(text: str) -> str:
    """A path or a message without what `marked_private` adds."""
    return _PRIVATE_MARK.sub("", text)


def outer_file(location: str) -> Path:
    """The file on disk for a resolved path, which may lead into a package: `cell.usdz[layout.usda]`."""
    return Path(Ar.SplitPackageRelativePathOuter(location)[0])


def is_packaged(layer: Sdf.Layer) -> bool:
    return bool(layer.realPath) and outer_file(layer.realPath).suffix == ".usdz"


def _changed(value: Any, change: Change) -> Any:
    """The value with its paths changed, or None if it stays as it is."""
    if isinstance(value, Sdf.AssetPath):
        path = value.path and change(value.path)
        return None if path == value.path else Sdf.AssetPath(path)
    if isinstance(value, Sdf.AssetPathArray):
        items = _changed_items(list(value), change)
        return None if items is None else Sdf.AssetPathArray(items)
    if isinstance(value, dict):
        return _changed_dictionary(value, change)
    if isinstance(value, Sdf.Reference | Sdf.Payload):
        return _changed_arc(value, change)
    if isinstance(value, Sdf.ReferenceListOp | Sdf.PayloadListOp):
        differs = False
        for name in ("explicitItems",) if value.isExplicit else _EDIT_LISTS:
            if (items := _changed_items(list(getattr(value, name)), change)) is not None:
                setattr(value, name, list(dict.fromkeys(items)))
                differs = True
        return value if differs else None
    return None


def _changed_dictionary(old: dict[str, Any], change: Change) -> dict[str, Any] | None:
    items = _changed_items(list(old.values()), change)
    new = None if items is None else dict(zip(old, items, strict=True))
    # The template of a set of value clips is a path too, though it is stored as a string.
    template = old.get("templateAssetPath")
    if template and isinstance(template, str) and (path := change(template)) != template:
        return (new or old) | {"templateAssetPath": path}
    return new


def _changed_items(items: list[Any], change: Change) -> list[Any] | None:
    changed = [_changed(item, change) for item in items]
    if all(item is None for item in changed):
        return None
    return [old if new is None else new for old, new in zip(items, changed, strict=True)]


def _changed_arc(arc: Sdf.Reference | Sdf.Payload, change: Change) -> Sdf.Reference | Sdf.Payload | None:
    path = arc.assetPath and change(arc.assetPath)
    if path == arc.assetPath:
        return None
    if isinstance(arc, Sdf.Payload):
        return Sdf.Payload(path, arc.primPath, arc.layerOffset)
    return Sdf.Reference(path, arc.primPath, arc.layerOffset, arc.customData)
