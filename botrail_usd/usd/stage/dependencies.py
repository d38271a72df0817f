"""Every file that a stage is made from: in muted layers, unselected variants and unloaded payloads too."""

import glob
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pxr import Ar, Sdf, Usd

from botrail_usd.files import is_url
from botrail_usd.usd.stage.asset_paths import asset_paths, evaluated, outer_file
from botrail_usd.usd.stage.opening import layer_at, muffled, resolving
from botrail_usd.usd.stage.url_map import unlinked

# What stands for a number in the name of a UDIM texture or of a value clip.
_NUMBER = re.compile(r"<UDIM>|(?<=[._])#+(?=\.)")


class Dependency(NamedTuple):
    """What one asset path leads to.

    Attributes:
        written: The path, with any expression evaluated.
        location: The resolved path, which may lead into a package or be a pattern; for a layer in memory, its
            identifier. It is empty if there is nothing there.
        files: The resolved path of each file; a UDIM texture or a clip template has several.
        layer: The layer, if it is USD that can be read.
    """

    written: str
    location: str
    files: tuple[str, ...]
    layer: Sdf.Layer | None


class SourceFiles:
    """The files on disk that a stage is made from. They are looked for when they are first iterated over."""

    def __init__(self, stage: Usd.Stage) -> None:
        self._stage = stage

    def __iter__(self) -> Iterator[Path]:
        return iter(self._files)

    @cached_property
    def _files(self) -> list[Path]:
        files = files_of(self._stage.GetUsedLayers())
        for _, targets in dependencies(self._stage):
            for target in targets.values():
                files += map(outer_file, target.files)
        return list(dict.fromkeys(files))


def dependencies(stage: Usd.Stage, *, follow_urls: bool = True) -> list[tuple[Sdf.Layer, dict[str, Dependency]]]:
    """Each layer that can be reached, the root layer first, with what each of its asset paths leads to."""
    waiting = [(layer, stage_variables(stage)) for layer in (stage.GetRootLayer(), stage.GetSessionLayer()) if layer]
    seen = {layer.identifier for layer, _ in waiting}
    found = []
    with muffled(), resolving(stage):
        for layer, variables in waiting:
            paths = {asset: evaluated(asset, variables) for asset in asset_paths(layer)}
            targets = {asset: follow(path, layer) for asset, path in paths.items() if follow_urls or not is_url(path)}
            found.append((layer, targets))
            for target in targets.values():
                if target.layer and target.layer.identifier not in seen:
                    seen.add(target.layer.identifier)
                    waiting.append((target.layer, dict(target.layer.expressionVariables) | variables))
    return found


def stage_variables(stage: Usd.Stage) -> dict[str, Any]:
    """The values that expressions in asset paths see."""
    variables = dict(stage.GetRootLayer().expressionVariables)
    if session := stage.GetSessionLayer():
        variables |= session.expressionVariables
    return variables


def files_of(layers: Iterable[Sdf.Layer]) -> list[Path]:
    return [outer_file(layer.realPath) for layer in layers if layer.realPath]


def follow(asset: str, anchor: Sdf.Layer) -> Dependency:
    if not asset:
        return Dependency(asset, "", (), None)
    identifier = Sdf.ComputeAssetPathRelativeToLayer(anchor, asset)
    if Sdf.Layer.IsAnonymousLayerIdentifier(identifier):
        layer = layer_at(identifier)
        return Dependency(asset, identifier if layer else "", (), layer)
    path, _ = Sdf.Layer.SplitIdentifier(identifier)
    if _NUMBER.search(path) and not Path(path).is_file():
        return _numbered_files(asset, path if Path(path).is_absolute() else anchor.ComputeAbsolutePath(f"./{asset}"))
    resolved = str(Ar.GetResolver().Resolve(path))
    if not resolved or outer_file(resolved).is_dir():
        return Dependency(asset, "", (), None)
    is_usd = Sdf.FileFormat.FindByExtension(resolved) is not None
    location = unlinked(resolved)
    return Dependency(asset, location, (location,), layer_at(identifier) if is_usd else None)


def _numbered_files(asset: str, path: str) -> Dependency:
    path = unlinked(path)
    pattern = _NUMBER.sub("[0-9]*", glob.escape(path))
    files = tuple(sorted(glob.glob(pattern)))  # noqa: PTH207 - the pattern is absolute.
    return Dependency(asset, path if files else "", files, None)
