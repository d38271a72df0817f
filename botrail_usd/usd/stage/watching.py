"""Private copies of a stage, layer for layer, and its files watched for changes."""

from collections.abc import Iterable
from pathlib import Path

from pxr import Sdf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.stage.asset_paths import change_asset_paths, change_sublayer_paths, outer_file, unmarked
from botrail_usd.usd.stage.dependencies import files_of
from botrail_usd.usd.stage.document import Document
from botrail_usd.usd.stage.opening import composition_faults, layer_at, private_stage
from botrail_usd.usd.stage.stage_copy import copied, has_content, make_absolute

Stamp = tuple[int, int] | None


class WatchedStage:
    """Opens a stage again and again, from its files as they are by then, and with the edits that it had in memory.

    A layer's edits in memory last until its own file changes, or the root layer's.

    Attributes:
        root_file: The file of the root layer, or None if the stage is in memory.
        notes: What has become of edits in memory whose files changed, since this list was last cleared.
        lacks_a_file: Whether the last `read` failed for a file that it could not find, and so cannot watch.
    """

    def __init__(self, document: Document) -> None:
        document.recompose()
        stage = document.stage
        root = stage.GetRootLayer()
        has_file = bool(root.realPath) and outer_file(root.realPath).exists()
        self.root_file = outer_file(root.realPath) if has_file else None
        self.notes: list[str] = []
        self.lacks_a_file = False
        self._in_memory: list[Sdf.Layer] = []
        self._root = unmarked(root.identifier) if has_file else self._detached(root)
        session = stage.GetSessionLayer()
        self._session = self._detached(session) if has_content(session) else None
        edited = document.files.edited_layers()
        own = (layer for layer in edited if layer in stage.GetLayerStack() or stage.IsLayerMuted(layer.identifier))
        self._unsaved = {str(layer.realPath): self._copy(layer) for layer in own}
        self._outdated = set(filter(document.files.has_changed, files_of(edited)))
        self._muted = [unmarked(identifier) for identifier in stage.GetMutedLayers()]
        self._load_rules = stage.GetLoadRules()
        self._context = stage.GetPathResolverContext()
        self._mask = stage.GetPopulationMask()
        self._stamps: dict[Path, Stamp] = {}
        self._watch(stage)

    @property
    def has_edits_in_memory(self) -> bool:
        return bool(self._unsaved or self._session)

    @property
    def has_session_edits(self) -> bool:
        return self._session is not None

    def is_edited_in_memory(self, layer: Sdf.Layer) -> bool:
        return layer.realPath in self._unsaved

    def changed(self) -> list[Path]:
        """The files that have changed since the last time of asking."""
        before = self._stamps
        self._stamps = {file: _stamp(file) for file in before}
        changed = [file for file in before if before[file] != self._stamps[file]]
        self._outdated.update(changed)
        for file in changed:
            self._drop_edits(file)
        return changed

    def saved(self, written: Iterable[Path]) -> None:
        """A copy was saved, so the files now hold the edits that were in memory. Those that it wrote are no news."""
        self._unsaved = {}
        self._session = None
        self._outdated.clear()
        real = {file.resolve() for file in written}
        self._stamps |= {file: _stamp(file) for file in self._stamps if file.resolve() in real}

    def read(self) -> Document:
        """A new copy. It saves to the stage's own files."""
        root = self._root if isinstance(self._root, str) else copied(self._root)
        stage = private_stage(root, self._context, self._put_back_edits, self._mask)
        if self._session:
            stage.GetSessionLayer().TransferContent(self._session)
        document = Document(stage, just_read=True)
        for layer in filter(self.is_edited_in_memory, stage.GetLayerStack()):
            document.files.set_edited(layer, True)
        stage.MuteAndUnmuteLayers(self._muted, [])
        stage.SetLoadRules(self._load_rules)
        document.recompose()
        # A referenced layer is shared with other stages, so its edits in memory are never dropped.
        for file in self._outdated.intersection(files_of(document.files.edited_layers())):
            document.files.set_outdated(file)
            self.notes.append(
                f"{file.name} changed on disk, but is shown as it was edited in Python. "
                "Saving keeps the version on disk as a backup."
            )
        self._watch(stage)
        faults = composition_faults(stage)
        self.lacks_a_file = bool(faults)
        if faults:
            raise BotrailError(f"{faults[0][0]}: {faults[0][1]}")
        # Another stage may keep the layer of a deleted file alive.
        for file in files_of(layer for layer in stage.GetUsedLayers() if not layer.dirty):
            if not file.exists():
                raise BotrailError(f"{file}: the stage uses this file, and it is gone")
        return document

    def _drop_edits(self, file: Path) -> None:
        is_root = file == self.root_file
        kept = {path: layer for path, layer in self._unsaved.items() if not is_root and outer_file(path) != file}
        if len(kept) < len(self._unsaved) or (is_root and self._session):
            self.notes.append(f"{file.name} changed on disk, and replaced the edits made in Python.")
        self._unsaved = kept
        if is_root:
            self._session = None

    def _put_back_edits(self, layer: Sdf.Layer) -> None:
        if self.is_edited_in_memory(layer):
            layer.TransferContent(self._unsaved[layer.realPath])

    def _copy(self, layer: Sdf.Layer) -> Sdf.Layer:
        """A copy that later edits reach neither directly nor through a sublayer in memory."""
        copy = copied(layer)
        change_asset_paths(copy, unmarked)
        change_sublayer_paths(copy, self._copy_if_in_memory)
        return copy

    def _detached(self, layer: Sdf.Layer) -> Sdf.Layer:
        """A copy that needs no folder of its own."""
        copy = self._copy(layer)
        make_absolute(copy, layer)
        return copy

    def _copy_if_in_memory(self, asset: str) -> str:
        sublayer = layer_at(asset) if Sdf.Layer.IsAnonymousLayerIdentifier(asset) else None
        if sublayer is None:
            return asset
        copy = self._copy(sublayer)
        self._in_memory.append(copy)
        return str(copy.identifier)

    def _watch(self, stage: Usd.Stage) -> None:
        for file in files_of(stage.GetUsedLayers()):
            self._stamps.setdefault(file, _stamp(file))


def _stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
