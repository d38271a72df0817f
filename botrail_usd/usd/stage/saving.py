"""Saves a stage: in place, layer by layer, or as one file elsewhere."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from pxr import Sdf, Usd

from botrail_usd.drafts import Drafts
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path
from botrail_usd.usd.stage.asset_paths import (
    asset_paths,
    change_asset_paths,
    is_packaged,
    outer_file,
    relative,
    relative_in_stage,
    unmarked,
)
from botrail_usd.usd.stage.collecting import Collector
from botrail_usd.usd.stage.dependencies import SourceFiles
from botrail_usd.usd.stage.exporting import export, is_text
from botrail_usd.usd.stage.layer_files import LayerFiles, layer_name
from botrail_usd.usd.stage.opening import composition_faults, layer_at, read_from_disk, resolving
from botrail_usd.usd.stage.save_batch import SaveBatch, SaveReport
from botrail_usd.usd.stage.stage_copy import copied, flattened, has_content, make_absolute, with_session
from botrail_usd.usd.stage.url_map import as_url
from botrail_usd.usd.stage.writing import check_writable, write_draft


class Saver:
    """Saves one stage, and remembers the files that it gave to layers in memory."""

    def __init__(self, stage: Usd.Stage, files: LayerFiles) -> None:
        self._stage = stage
        self._files = files
        self._given_files: dict[str, Path] = {}

    def save(self, path: PathLike | None, flatten: bool | None) -> SaveReport:
        root = self._stage.GetRootLayer()
        if path is None and not root.realPath:
            raise BotrailError("save: this scene was not opened from a file; give a path, such as save('cell.usda')")
        file = outer_file(root.realPath) if path is None else as_path(path)
        in_place = self._is_own_file(file)
        check_writable(file, () if in_place else SourceFiles(self._stage))
        saved: list[Sdf.Layer] = []
        with Drafts() as drafts, resolving(self._stage):
            batch = SaveBatch(drafts, self._files)
            for layer in self._files.edits_outside():
                batch.notes.append(
                    f"{layer_name(layer)} has edits in a layer that is not this scene's, and they are not saved; "
                    "edit a sublayer with scene.edit(layer=...)"
                )
            if in_place and not flatten:
                saved = self._write_in_place(batch)
            else:
                self._write_one_file(batch, file, flatten)
        # Such a file holds more than the root layer does.
        root_differs = in_place and (flatten or has_content(self._stage.GetSessionLayer()))
        for layer in saved:
            if not (root_differs and layer == root):
                with resolving(self._stage):
                    self._files.saved(layer)
        if root_differs:
            self._files.set_edited(root, True)
        return batch.report()

    def collect(self, path: PathLike) -> SaveReport:
        check_writable(path, SourceFiles(self._stage))
        with Drafts() as drafts, resolving(self._stage):
            batch = SaveBatch(drafts, self._files)
            Collector(self._stage, self._files, batch).write(as_path(path))
        return batch.report()

    def _is_own_file(self, file: Path) -> bool:
        own = self._stage.GetRootLayer().realPath
        return bool(own) and Path(own).resolve() == file.resolve()

    def _write_in_place(self, batch: SaveBatch) -> list[Sdf.Layer]:
        """Returns the layers whose files will hold them."""
        root = self._stage.GetRootLayer()
        layers = self._files.edited_layers()
        is_missing = not outer_file(root.realPath).exists()
        if root not in layers and (is_missing or has_content(self._stage.GetSessionLayer())):
            layers.insert(0, root)
        for layer in filter(Sdf.Layer.IsMuted, layers):
            # Unlike muting on a stage, this empties the layer.
            raise BotrailError(f"{layer.realPath}: is muted in the whole process, and cannot be saved; unmute it first")
        packaged = list(filter(is_packaged, layers))
        for layer in packaged:
            if outer_file(layer.realPath) != outer_file(root.realPath):
                raise BotrailError(
                    f"{layer.realPath}: has edits, but is packed in a .usdz of its own, so nothing was saved; "
                    "make them in another layer, or save with flatten=True"
                )
        if packaged:
            Collector(self._stage, self._files, batch, keep_urls=True).write(outer_file(root.realPath))
        waiting = [(layer, Path(layer.realPath)) for layer in layers if layer not in packaged]
        waiting += self._given_earlier()
        for layer, file in waiting:
            waiting += self._write_to_own_file(batch, layer, file)
        return layers

    def _given_earlier(self) -> Iterator[tuple[Sdf.Layer, Path]]:
        for identifier, file in self._given_files.items():
            if layer := layer_at(identifier):
                yield layer, file

    def _write_to_own_file(self, batch: SaveBatch, layer: Sdf.Layer, file: Path) -> list[tuple[Sdf.Layer, Path]]:
        """Returns the layers in memory that this one refers to, each with the new file that it is given."""
        copy = with_session(self._stage, copied(layer)) if layer == self._stage.GetRootLayer() else copied(layer)
        on_disk = read_from_disk(file)
        authored = set(asset_paths(on_disk)) if on_disk else set()
        given: list[tuple[Sdf.Layer, Path]] = []

        def to_write(asset: str) -> str:
            if Sdf.Layer.IsAnonymousLayerIdentifier(asset) and (in_memory := layer_at(asset)):
                if asset not in self._given_files:
                    self._given_files[asset] = self._free_file()
                    given.append((in_memory, self._given_files[asset]))
                    batch.notes.append(f"{layer_name(in_memory)} had no file; it is saved as {given[-1][1]}")
                return relative(str(self._given_files[asset]), file.parent)
            # An absolute path that the file had is its author's choice.
            return (
                unmarked(asset)
                if unmarked(asset) in authored
                else relative_in_stage(unmarked(asset), file.parent, self._stage)
            )

        change_asset_paths(copy, to_write)
        with batch.writing(file) as draft:
            export(copy, draft, as_text=is_text(file))
        return given

    def _free_file(self) -> Path:
        root = outer_file(self._stage.GetRootLayer().realPath)
        files = (root.with_name(f"{root.stem}_layer{number}.usda") for number in count(1))
        return next(file for file in files if not file.exists() and file not in self._given_files.values())

    def _write_one_file(self, batch: SaveBatch, file: Path, flatten: bool | None) -> None:
        stage = self._stage
        if flatten:
            reason = None
        elif file.suffix == ".usdz":
            reason = "a .usdz is written flat"
        elif flatten is None:
            reason = self._reason_to_flatten(file.resolve().parent)
        else:
            reason = None
        batch.flattened = bool(flatten or reason)
        if batch.flattened:
            for _, fault in composition_faults(stage):
                raise BotrailError(f"{file}: not saved, as flattening would lose what is missing: {fault}")
            layer = flattened(stage)
            if note := self._flattening_note(file, reason):
                batch.notes.append(note)
        else:
            self._refuse_edits_left_behind(file)
            layer = copied(stage.GetRootLayer())
            make_absolute(layer, stage.GetRootLayer())
            layer = with_session(stage, layer)
        with batch.writing(file, named_by_user=True) as draft:
            write_draft(layer, draft, file)

    def _reason_to_flatten(self, folder: Path) -> str | None:
        """None if a copy of the root layer in `folder` would compose as the stage does."""
        root = self._stage.GetRootLayer()
        if self._stage.GetMutedLayers():
            return "a layer is muted"
        if unsaved := self._unsaved_besides_root():
            return f"{layer_name(unsaved[0])} has edits that are not saved"
        for layer in self._other_layers():
            if self._files.has_changed(outer_file(layer.realPath)):
                return f"{layer_name(layer)} was changed by someone else since this scene read it"
        if is_packaged(root):
            return "the cell is in a .usdz"
        if root.realPath and Path(root.realPath).parent == folder:
            return None
        # What a URL names is found from any folder.
        by_path = [layer for layer in self._other_layers() if not as_url(layer.realPath)]
        others = (layer for layer in by_path if not Path(layer.realPath).is_relative_to(folder))
        return next((f"{layer_name(layer)} is outside the new file's folder" for layer in others), None)

    def _other_layers(self) -> list[Sdf.Layer]:
        own = (self._stage.GetRootLayer(), self._stage.GetSessionLayer())
        return [layer for layer in self._stage.GetUsedLayers(includeClipLayers=False) if layer not in own]

    def _unsaved_besides_root(self) -> list[Sdf.Layer]:
        edited = [layer for layer in self._files.edited_layers() if layer != self._stage.GetRootLayer()]
        return edited + [layer for layer in self._other_layers() if layer.anonymous]

    def _refuse_edits_left_behind(self, file: Path) -> None:
        """The session's own sublayers are written with it."""
        stage = self._stage
        in_session = set(stage.GetLayerStack()) - set(stage.GetLayerStack(includeSessionLayers=False))
        for layer in self._unsaved_besides_root():
            if layer not in in_session:
                raise BotrailError(
                    f"{file}: not saved, as flatten=False would leave behind the edits in {layer_name(layer)}; "
                    "save() them in place first, or use collect(path) or flatten=True"
                )

    def _flattening_note(self, file: Path, reason: str | None) -> str | None:
        """`reason` is None if the user asked for it. There is nothing to say if it loses no layer and no content."""
        lost = list(self._lost_by_flattening())
        used = self._stage.GetUsedLayers()
        unseen = [layer_name(layer) for layer in self._files.edited_layers() if layer not in used]
        if unseen:
            lost.append(f"the edits in {', '.join(unseen)}")
        if not (unseen or (reason and (lost or self._other_layers()))):
            return None
        because = f", because {reason}" if reason else ""
        without = f" It is without {', '.join(lost)}." if lost else ""
        return f"{file} is flattened into one layer{because}.{without} collect(path) keeps the layers."

    def _lost_by_flattening(self) -> Iterator[str]:
        prims = list(self._stage.TraverseAll())
        if self._stage.GetMutedLayers():
            yield "the muted layers"
        if any(not prim.IsActive() for prim in prims):
            yield "the inactive prims"
        if any(prim.HasVariantSets() for prim in prims):
            yield "the unselected variants"
        if any(prim.IsActive() and not prim.IsLoaded() for prim in prims):
            yield "the unloaded payloads"
