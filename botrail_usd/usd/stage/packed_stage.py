"""A stage as bytes that compose the same on another machine: every layer, every variant, and unsaved edits."""

import hashlib
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.stage.asset_paths import change_asset_paths, evaluated, unmarked
from botrail_usd.usd.stage.exporting import export
from botrail_usd.usd.stage.opening import layer_at, resolving
from botrail_usd.usd.stage.url_map import unlinked

_SESSION, _ROOT = 0, 1


@dataclass(frozen=True)
class PackedStage:
    """Layers refer to each other by their number here. Textures stay behind, as no bake reads them."""

    layers: tuple[bytes, ...]
    names: tuple[str, ...]
    mask: tuple[str, ...]
    load_rules: tuple[tuple[str, str], ...]
    digest: str

    def opened(self, folder: Path) -> Usd.Stage:
        """Unpacks into an empty folder. The stage's session layer is new and empty, for overrides."""
        for index, content in enumerate(self.layers):
            (folder / _file_name(index)).write_bytes(content)
        session, root = (Sdf.Layer.FindOrOpen(str(folder / _file_name(index))) for index in (_SESSION, _ROOT))
        overrides = Sdf.Layer.CreateAnonymous("overrides")
        overrides.subLayerPaths.append(session.identifier)
        # A stage takes its units and the like from no sublayer.
        for key in set(session.pseudoRoot.ListInfoKeys()) - {"subLayers", "subLayerOffsets"}:
            overrides.pseudoRoot.SetInfo(key, session.pseudoRoot.GetInfo(key))
        stage = Usd.Stage.OpenMasked(root, overrides, Usd.StagePopulationMask(list(self.mask)), Usd.Stage.LoadNone)
        rules = Usd.StageLoadRules()
        for path, rule in self.load_rules:
            rules.AddRule(path, getattr(Usd.StageLoadRules, rule))
        stage.SetLoadRules(rules)
        return stage

    def as_at_home(self, message: str, folder: Path) -> str:
        """The message with the user's names for the layers, so that it reads the same on every worker."""
        for index, name in enumerate(self.names):
            message = message.replace((folder / _file_name(index)).as_posix(), name)
        return re.sub(r"anon:(0x)?[0-9a-fA-F]+:", "", message)


def pack(stage: Usd.Stage) -> PackedStage:
    """Flattening would be simpler, but would keep only the variants that are selected now."""
    packer, digest, contents = _Packer(stage), hashlib.sha256(), []
    with resolving(stage), tempfile.TemporaryDirectory() as scratch:
        # Copying a layer finds more, and appends them.
        for index, _ in enumerate(packer.layers):
            copy, file = packer.copy(index), Path(scratch) / _file_name(index)
            try:
                export(copy, file)
            except OSError as error:
                raise BotrailError(f"{scratch}: cannot hold a copy of the stage ({error})") from None
            contents.append(file.read_bytes())
            # Like layers are alike as text; the binary format does not promise that.
            digest.update(copy.ExportToString().encode(errors="replace"))
    mask = tuple(map(str, stage.GetPopulationMask().GetPaths()))
    rules = tuple((str(path), rule.name) for path, rule in stage.GetLoadRules().GetRules())
    digest.update(repr((mask, rules)).encode())
    names = tuple(
        unlinked(layer.realPath) if layer and layer.realPath else "a layer in memory" for layer in packer.layers
    )
    return PackedStage(tuple(contents), names, mask, rules, digest.hexdigest())


class _Packer:
    def __init__(self, stage: Usd.Stage) -> None:
        self._stage = stage
        self.layers: list[Sdf.Layer | None] = [stage.GetSessionLayer(), stage.GetRootLayer()]
        self._numbers = {layer.identifier: index for index, layer in enumerate(self.layers) if layer}
        variables = {key: value for layer in self.layers[::-1] if layer for key, value in _variables(layer).items()}
        self._variables = [variables, variables]

    def copy(self, index: int) -> Sdf.Layer:
        layer, copy = self.layers[index], Sdf.Layer.CreateAnonymous(".usda")
        if layer and not self._stage.IsLayerMuted(layer.identifier):
            copy.TransferContent(layer)
            change_asset_paths(copy, lambda asset: self._packed(asset, layer, self._variables[index]))
        return copy

    def _packed(self, asset: str, anchor: Sdf.Layer, variables: dict[str, Any]) -> str:
        asset = evaluated(asset, variables)
        if not asset:
            return asset
        identifier = Sdf.ComputeAssetPathRelativeToLayer(anchor, asset)
        if not (layer := layer_at(identifier)):
            return unlinked(unmarked(identifier))
        if layer.identifier not in self._numbers:
            self._numbers[layer.identifier] = len(self.layers)
            self.layers.append(layer)
            self._variables.append(_variables(layer) | variables)
        return f"./{_file_name(self._numbers[layer.identifier])}"


def _variables(layer: Sdf.Layer) -> dict[str, Any]:
    return dict(layer.expressionVariables)


def _file_name(index: int) -> str:
    return f"layer{index}.usdc"
