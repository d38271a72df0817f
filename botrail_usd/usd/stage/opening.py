"""Makes and opens stages."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pxr import Ar, Sdf, Tf, Usd, UsdGeom, UsdUtils

from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path, existing_file, is_url
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.schema import FORMAT_VERSION
from botrail_usd.usd.stage.asset_paths import (
    absolute,
    change_asset_paths,
    change_sublayer_paths,
    evaluated,
    identifier_of,
    marked_private,
    unmarked,
)
from botrail_usd.usd.stage.url_map import UrlMap, as_url, unlinked
from botrail_usd.usd.stage.usd_messages import composition_faults as composition_faults
from botrail_usd.usd.stage.usd_messages import usd_reason

Stage = Usd.Stage
Prim = Usd.Prim
Layer = Sdf.Layer


def new_stage(url_map: UrlMap | None = None) -> Usd.Stage:
    stage = Usd.Stage.CreateInMemory("tmp.usda", (url_map or UrlMap()).context())
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    layer = stage.GetRootLayer()
    root = specs.define(layer, Sdf.Path("/World"), "Xform", "BotrailCellAPI")
    specs.set_ours(root, "cell", formatVersion=FORMAT_VERSION)
    layer.defaultPrim = root.name
    return stage


def stage_file(path: PathLike, url_map: UrlMap) -> Path:
    """The file for a path or a URL."""
    # A colon may also be in the name of a folder.
    if is_url(path) and not as_path(path).exists():
        return url_map.linked_file(as_url(str(path)) or "")
    return existing_file(path).resolve()


def open_private(path: PathLike, url_map: UrlMap | None = None) -> Usd.Stage:
    """The file and its sublayers as they are on disk, in layers that no other stage shares.

    By default the URL map is that of the environment.
    """
    url_map = url_map or UrlMap.given()
    file = stage_file(path, url_map)
    context = url_map.context(file)
    if not Sdf.FileFormat.FindByExtension(file.suffix or ".none"):
        raise BotrailError(f"{path}: not a USD file; expected .usda, .usdc, .usd or .usdz")
    return private_stage(str(file), context, name=path)


def private_stage(
    source: str | Sdf.Layer,
    context: Ar.ResolverContext,
    prepare: Callable[[Sdf.Layer], None] = lambda _: None,
    mask: Usd.StagePopulationMask | None = None,
    name: PathLike | None = None,
) -> Usd.Stage:
    """A stage of a file, or of a layer in memory, with private sublayers. `prepare` sees each layer as it is opened."""
    mark = uuid.uuid4().hex
    try:
        with muffled(), Ar.ResolverContextBinder(context):
            root = Sdf.Layer.FindOrOpen(marked_private(source, mark)) if isinstance(source, str) else source
            if not root:
                raise BotrailError(f"{name or source}: cannot be read as USD")
            prepare(root)
            # The list keeps the sublayers open until the stage holds them.
            private = [root]
            _open_sublayers(root, mark, dict(root.expressionVariables), private, prepare)
            _refer_to_private(private, mark)
            stage = Usd.Stage.OpenMasked(root, context, Usd.StagePopulationMask.All() if mask is None else mask)
            reload_referenced(stage)
    except Tf.ErrorException as error:
        raise BotrailError(f"{name or source}: cannot be read as USD ({usd_reason(error)})") from None
    return stage


def reload_referenced(stage: Usd.Stage) -> None:
    """Another stage may hold an older state of a shared layer. One whose file has not changed is left alone."""
    for layer in stage.GetUsedLayers():
        if layer and not (layer.anonymous or layer.dirty):
            try:
                with resolving(stage):
                    layer.Reload()
            except Tf.ErrorException as error:
                raise BotrailError(f"{unlinked(layer.realPath)}: cannot be read as USD ({usd_reason(error)})") from None


def layer_at(identifier: str) -> Sdf.Layer | None:
    """None for a file that is missing, broken or not USD."""
    try:
        return Sdf.Layer.FindOrOpen(identifier) or None
    except Tf.ErrorException:
        return None


def package_anchor(layer: Sdf.Layer) -> Sdf.Layer | None:
    """For a private layer inside a package, the shared layer of the same file.

    USD does not look in the package for what such a private layer refers to, so its paths are made absolute.
    """
    is_inside = Ar.IsPackageRelativePath(layer.realPath) and layer.identifier != unmarked(layer.identifier)
    return layer_at(unmarked(layer.identifier)) if is_inside else None


def read_from_disk(file: Path) -> Sdf.Layer | None:
    """What the file holds now, whatever is open. None if it is missing or broken."""
    try:
        return Sdf.Layer.OpenAsAnonymous(str(file)) or None
    except Tf.ErrorException:
        return None


def resolving(stage: Usd.Stage) -> Ar.ResolverContextBinder:
    """A context manager in which USD finds layers as the stage does, and so by its URL map."""
    return Ar.ResolverContextBinder(stage.GetPathResolverContext())


def held(layer: Sdf.Layer, stage: Usd.Stage) -> Sdf.Layer:
    """A handle that keeps a layer of the stage alive."""
    # A layer's identifier may be a URL, which only the stage's own map resolves.
    with resolving(stage):
        return Sdf.Layer.FindOrOpen(layer.identifier)


@contextmanager
def muffled() -> Iterator[None]:
    """Drops USD's own warnings, which would repeat less clearly what reading the cell reports."""
    muffler = UsdUtils.CoalescingDiagnosticDelegate()
    try:
        yield
    finally:
        muffler.TakeUncoalescedDiagnostics()


def _open_sublayers(
    layer: Sdf.Layer,
    mark: str,
    variables: dict[str, Any],
    opened: list[Sdf.Layer],
    prepare: Callable[[Sdf.Layer], None],
) -> None:
    """USD passes no argument on to a sublayer, so the mark goes into the layer's paths. A save takes it out."""
    if anchor := package_anchor(layer):
        change_asset_paths(layer, lambda asset: absolute(asset, anchor))
    change_sublayer_paths(layer, lambda asset: marked_private(asset, mark))
    for written in list(layer.subLayerPaths):
        asset = evaluated(written, variables)
        sublayer = layer_at(layer.ComputeAbsolutePath(asset)) if mark in asset else None
        if sublayer and sublayer not in opened:
            opened.append(sublayer)
            prepare(sublayer)
            _open_sublayers(sublayer, mark, variables, opened, prepare)


def _refer_to_private(layers: list[Sdf.Layer], mark: str) -> None:
    """A reference from one of the layers to another must show the same edits as the sublayer does."""
    files = {unmarked(layer.identifier) for layer in layers}
    for layer in layers:
        for asset in layer.GetCompositionAssetDependencies():
            if asset and identifier_of(asset, layer) in files:
                layer.UpdateCompositionAssetDependency(asset, marked_private(asset, mark))
