"""Copies of layers, and of a stage's whole layer stack."""

import uuid
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from pxr import Ar, Sdf, Tf, Usd, UsdUtils

from botrail_usd.errors import BotrailError
from botrail_usd.usd.stage.asset_paths import (
    absolute,
    change_asset_paths,
    change_sublayer_paths,
    evaluated,
    identifier_of,
)
from botrail_usd.usd.stage.dependencies import SourceFiles, files_of, stage_variables
from botrail_usd.usd.stage.opening import held
from botrail_usd.usd.stage.url_map import UrlMap, unlinked

_KEYS_MERGED_APART = {"subLayers", "subLayerOffsets", "layerRelocates"}


class StageCopy:
    """What a stage's root layer, session layer and sublayers say now, safe from later edits.

    The files that they reference are shared with the original.
    """

    def __init__(self, stage: Usd.Stage, made_from: "StageCopy | None" = None, *, waits: bool = False) -> None:
        """`made_from` is the copy that the stage was opened from, if it was.

        A copy that `waits` is taken only when it is used. Its owner must call `take` before the stage changes.
        """
        self._stage = stage
        self._made_from = made_from
        self._originals = [held(layer, stage) for layer in stage.GetLayerStack()]
        self._contents: dict[str, Sdf.Layer] = {}
        self._is_too_late = False
        self._listeners: list[Tf.Notice.Listener] = []
        self._variables = stage_variables(stage)
        self._muted = stage.GetMutedLayers()
        self._load_rules = stage.GetLoadRules()
        self._context = stage.GetPathResolverContext()
        self._mask = stage.GetPopulationMask()
        self._files = files_of(stage.GetUsedLayers())
        if waits:
            changed = Sdf.Notice.LayersDidChangeSentPerLayer
            self._listeners = [Tf.Notice.Register(changed, self._on_change, layer) for layer in self._originals]
        else:
            self.take()

    def take(self) -> None:
        """Copies the layers, unless that has been done."""
        self._listeners = []
        if not (self._contents or self._is_too_late):
            # A binary layer takes a copy four times as fast.
            self._contents = {layer.identifier: copied(layer, ".usdc") for layer in self._originals}

    def source_files(self) -> Iterator[Path]:
        """The files that the stage was made from when it was copied, and those that it is made from now."""
        yield from self._made_from.source_files() if self._made_from else ()
        yield from self._files
        yield from SourceFiles(self._stage)

    def opened(self, layer: Sdf.Layer | None = None) -> Usd.Stage:
        """A stage of `layer`, by default the merged one, with the original's muting, load rules and mask."""
        stage = Usd.Stage.OpenMasked(layer or self.merged(), self._context, self._mask, Usd.Stage.LoadNone)
        stage.MuteAndUnmuteLayers(self._muted, [])
        stage.SetLoadRules(self._load_rules)
        return stage

    def merged(self) -> Sdf.Layer:
        """A new layer: the root layer with the session's edits, which a bake follows too."""
        root = copied(self._linked[self._stage.GetRootLayer().identifier])
        session = self._stage.GetSessionLayer()
        return _overlaid(root, self._linked[session.identifier], self._muted, self._context) if session else root

    @cached_property
    def _linked(self) -> dict[str, Sdf.Layer]:
        """The copies, with absolute paths, and with each other as their sublayers."""
        self.take()
        if not self._contents:
            raise BotrailError(
                "the stage was changed behind the scene's back after this run, so the run's own stage is lost; "
                "make such edits through scene.stage, and bake again"
            )
        for original in self._originals:
            self._link(self._contents[original.identifier], original)
        return self._contents

    def _on_change(self, _notice: Sdf.Notice.LayersDidChangeSentPerLayer, _layer: Sdf.Layer) -> None:
        self._is_too_late = True

    def _link(self, copy: Sdf.Layer, original: Sdf.Layer) -> None:
        def copy_of_sublayer(asset: str) -> str:
            identifier = identifier_of(evaluated(asset, self._variables), original)
            sublayer = self._contents.get(identifier)
            return str(sublayer.identifier) if sublayer else asset

        change_sublayer_paths(copy, copy_of_sublayer)
        make_absolute(copy, original)


def copied(layer: Sdf.Layer, suffix: str = "") -> Sdf.Layer:
    copy = Sdf.Layer.CreateAnonymous(suffix)
    copy.TransferContent(layer)
    return copy


def make_absolute(copy: Sdf.Layer, original: Sdf.Layer) -> None:
    """Has a copy find the files that its original finds."""
    if not original.anonymous:
        change_asset_paths(copy, lambda asset: absolute(asset, original))


def flattened(stage: Usd.Stage) -> Sdf.Layer:
    layer = stage.Flatten(addSourceFileComment=False)
    if UrlMap.of(stage).links:
        change_asset_paths(layer, unlinked)
    return layer


def has_content(layer: Sdf.Layer | None) -> bool:
    """Unlike `Sdf.Layer.empty`, this counts metadata such as the stage's units."""
    return layer is not None and bool(layer) and (not layer.empty or bool(layer.pseudoRoot.ListInfoKeys()))


def with_session(stage: Usd.Stage, root: Sdf.Layer) -> Sdf.Layer:
    """`root`, which is a copy of the stage's root layer, with the edits of the session layer."""
    return _overlaid(root, stage.GetSessionLayer(), stage.GetMutedLayers(), stage.GetPathResolverContext())


def _overlaid(root: Sdf.Layer, session: Sdf.Layer, muted: list[str], context: Ar.ResolverContext) -> Sdf.Layer:
    """One layer that composes as the two do. `root` is a copy, and is used up.

    Stitching the two would reorder children, and so a program's steps.
    """
    if not has_content(session):
        return root
    offsets = [Sdf.LayerOffset(each.offset, each.scale) for each in root.subLayerOffsets]
    sublayers = list(root.subLayerPaths)
    root.subLayerPaths.clear()
    original_session = session
    session = copied(session)
    make_absolute(session, original_session)
    # Flattening would evaluate the expressions, so each is replaced by a name while it runs.
    stand_ins: dict[str, str] = {}

    def stand_in(asset: str) -> str:
        if not Sdf.VariableExpression.IsExpression(asset) or asset in session.subLayerPaths:
            return asset
        return stand_ins.setdefault(asset, f"expression-{uuid.uuid4().hex}")

    for layer in (root, session):
        change_asset_paths(layer, stand_in)
    # The layer stack alone is wanted, so no prim is composed.
    stack = Usd.Stage.OpenMasked(root, session, context, Usd.StagePopulationMask())
    stack.MuteAndUnmuteLayers(muted, [])
    merged = UsdUtils.FlattenLayerStack(stack, lambda layer, asset: asset and absolute(asset, layer))
    merged.subLayerPaths = sublayers
    for index, offset in enumerate(offsets):
        merged.subLayerOffsets[index] = offset
    for layer in (root, session):
        for key in set(layer.pseudoRoot.ListInfoKeys()) - _KEYS_MERGED_APART:
            value = layer.pseudoRoot.GetInfo(key)
            if isinstance(value, dict):
                value = root.pseudoRoot.GetInfo(key) | value
            merged.pseudoRoot.SetInfo(key, value)
    if relocates := {source: target for layer in (root, session) for source, target in layer.relocates}:
        merged.relocates = list(relocates.items())
    expressions = {name: expression for expression, name in stand_ins.items()}
    if expressions:
        change_asset_paths(merged, lambda asset: expressions.get(asset, asset))
    _drop_hidden_samples(merged, stack.GetLayerStack())
    return merged


def _drop_hidden_samples(merged: Sdf.Layer, layers: list[Sdf.Layer]) -> None:
    """A plain value hides the time samples of weaker layers, but not those of its own."""
    paths: list[Sdf.Path] = []
    for layer in layers[:-1]:
        layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
    for path in filter(Sdf.Path.IsPropertyPath, paths):
        for attribute in filter(None, (layer.GetAttributeAtPath(path) for layer in layers)):
            if attribute.HasInfo("timeSamples"):
                break
            if attribute.HasInfo("default"):
                merged.GetAttributeAtPath(path).ClearInfo("timeSamples")
                break
