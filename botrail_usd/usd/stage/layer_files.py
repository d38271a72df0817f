"""What a scene knows about its layers' files: which layers were edited, and which files changed under it."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pxr import Sdf, Tf, Usd

from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.files import PathLike, as_path
from botrail_usd.usd.stage.asset_paths import change_asset_paths, is_packaged, outer_file, unmarked
from botrail_usd.usd.stage.dependencies import dependencies
from botrail_usd.usd.stage.exporting import export, is_text
from botrail_usd.usd.stage.opening import held
from botrail_usd.usd.stage.stage_copy import copied


class _FileCopy(NamedTuple):
    stamp: tuple[int, int, int]
    content: bytes


class LayerFiles:
    """The record that a save goes by.

    USD's own `dirty` flag is not enough: a private layer is dirty once its sublayer paths are marked, and stays so
    after a save, which writes a copy without the marks.
    """

    def __init__(self, stage: Usd.Stage, *, just_read: bool) -> None:
        """`just_read` says that the stage's private layers hold what their files do."""
        self._stage = stage
        # Holding a layer keeps its edits while it is muted, unloaded or in an unselected variant.
        self._stack: dict[str, Sdf.Layer] = {}
        self._referenced: dict[str, Sdf.Layer] = {}
        self._identifiers: set[str] = set()
        self._digests: dict[Path, bytes] = {}
        self._edited: dict[str, bool] = {}
        self._muting: dict[str, bool] = {}
        self._copies: dict[str, _FileCopy] = {}
        self._listeners = [Tf.Notice.Register(Usd.Notice.LayerMutingChanged, self._on_muting, stage)]
        self.follow_layers()
        for layer in self._stack.values():
            if just_read and _is_private(layer):
                self._edited[layer.identifier] = False
        self.copy_unedited_files()

    def follow_layers(self) -> None:
        """Takes note of the layers that the stage has gained, and of edits to those that it references."""
        for layer in self._stage.GetLayerStack():
            if layer.identifier not in self._stack:
                self._stack[layer.identifier] = held(layer, self._stage)
                self._listeners.append(Tf.Notice.Register(Sdf.Notice.LayersDidChangeSentPerLayer, self._on_edit, layer))
                self._listeners.append(Tf.Notice.Register(Sdf.Notice.LayerDirtinessChanged, self._on_dirtiness, layer))
        for layer in self._stage.GetUsedLayers():
            self._record(layer)
            if layer.dirty and layer.identifier not in self._stack:
                self._referenced[layer.identifier] = held(layer, self._stage)

    def copy_unedited_files(self) -> None:
        """`Usd.Stage.Save` writes every dirty layer. For those with no edits, this keeps what is to be put back."""
        for identifier, layer in self._stack.items():
            if self.is_edited(layer) or not layer.dirty or is_packaged(layer) or not _is_marked(layer):
                continue
            with suppress(OSError):
                file = Path(layer.realPath)
                status = file.stat()
                stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
                if identifier not in self._copies or self._copies[identifier].stamp != stamp:
                    self._copies[identifier] = _FileCopy(stamp, file.read_bytes())

    def follow_muting(self) -> None:
        """Has the muting of a sublayer by its file's path reach the private layer. USD cannot do it in the notice."""
        if not self._muting:
            return
        root = self._stage.GetRootLayer().identifier
        private = [name for name in self._stack if name not in (root, unmarked(name))]
        muted = [name for name in private if self._muting.get(unmarked(name)) is True]
        unmuted = [name for name in private if self._muting.get(unmarked(name)) is False]
        self._stage.MuteAndUnmuteLayers(muted, unmuted)
        self._muting.clear()

    def is_edited(self, layer: Sdf.Layer) -> bool:
        """Whether the layer differs from what was last read from its file, or written to it."""
        return self._edited.get(layer.identifier, bool(layer.dirty))

    def set_edited(self, layer: Sdf.Layer, edited: bool) -> None:
        self._edited[layer.identifier] = edited

    def edited_layers(self) -> list[Sdf.Layer]:
        """The edited layers that have a file, also if they are now muted, unloaded or in an unselected variant."""
        self.follow_layers()
        session = self._stage.GetSessionLayer()
        known = [*self._stack.values(), *self._referenced.values()]
        edited = [layer for layer in known if layer.realPath and layer != session and self.is_edited(layer)]
        if set(edited) <= set(self._stage.GetUsedLayers()):
            return edited
        reachable = [layer for layer, _ in dependencies(self._stage)]
        return [layer for layer in edited if layer in reachable]

    def edits_outside(self) -> list[Sdf.Layer]:
        """Edited layers of the scene's files that are no part of it: one that was taken out, or USD's shared one."""
        inside = self.edited_layers()
        sublayers = [layer for layer in self._stack.values() if layer != self._stage.GetSessionLayer()]
        shared = [Sdf.Layer.Find(unmarked(layer.identifier)) for layer in sublayers if _is_private(layer)]
        layers = filter(None, (*sublayers, *shared))
        return [layer for layer in layers if layer.realPath and self.is_edited(layer) and layer not in inside]

    def saved(self, layer: Sdf.Layer) -> None:
        """The layer's own file now holds what the layer does."""
        refers_to_memory = any(map(Sdf.Layer.IsAnonymousLayerIdentifier, layer.GetCompositionAssetDependencies()))
        if _is_marked(layer) or is_packaged(layer) or refers_to_memory:
            if layer.identifier in self._stack:
                self._edited[layer.identifier] = False
                self.copy_unedited_files()
        else:
            # Only this makes the layer clean for USD, and for other stages that share it.
            layer.Reload(force=True)
            self._edited.pop(layer.identifier, None)

    def remember(self, file: Path) -> None:
        """Takes the file as it is now for the version that the scene has seen."""
        if (content := digest(file)) is not None:
            self._digests[file.resolve()] = content

    def set_outdated(self, file: Path) -> None:
        """Has the file count as changed by someone else, because its layer was read from an older version."""
        self._digests[file.resolve()] = b""

    def has_seen(self, file: Path) -> bool:
        return file.resolve() in self._digests

    def has_changed(self, file: Path) -> bool:
        """Whether a file that the scene has read or written now holds something else."""
        return self.has_seen(file) and self._digests[file.resolve()] != digest(file)

    def find(self, wanted: Sdf.Layer | PathLike) -> Sdf.Layer:
        """The root layer, session layer or sublayer that a layer, a path, a file's name or its stem stands for."""
        stack = self._stage.GetLayerStack()
        if isinstance(wanted, Sdf.Layer):
            if wanted in stack:
                return wanted
            wanted = str(wanted.realPath or wanted.identifier)
        path = as_path(wanted)
        with_files = [layer for layer in self._stack.values() if layer.realPath]
        folder = Path(self._stage.GetRootLayer().realPath).parent
        roles = {"root": self._stage.GetRootLayer(), "session": self._stage.GetSessionLayer()}
        tests: list[Callable[[Sdf.Layer], bool]] = [
            lambda layer: Path(layer.realPath).resolve() == (folder / path).resolve(),
            lambda layer: Path(layer.realPath).resolve() == path.resolve(),
            lambda layer: str(path) in (layer_name(layer), Path(layer_name(layer)).stem),
        ]
        found = [roles[str(path)]] if roles.get(str(path)) else []
        for test in tests:
            found = found or list(filter(test, with_files))
        if not found:
            raise unknown_name("layer", str(wanted), [*roles, *map(layer_name, with_files)], "edit")
        found = [layer for layer in found if layer in stack] or found[:1]
        if len(found) > 1:
            paths = " or ".join(layer.realPath for layer in found)
            raise BotrailError(f"edit: several layers are named {str(wanted)!r}; give the path, {paths}")
        if found[0] not in stack:
            raise BotrailError(f"edit: {layer_name(found[0])} is muted, or no longer a sublayer; put it back first")
        return found[0]

    def _record(self, layer: Sdf.Layer) -> None:
        if layer.realPath and layer.identifier not in self._identifiers:
            self._identifiers.add(layer.identifier)
            if not self.has_seen(file := outer_file(layer.realPath)):
                self.remember(file)

    def _on_edit(self, _notice: object, layer: Sdf.Layer) -> None:
        self._edited[layer.identifier] = bool(layer.dirty)
        self._copies.pop(layer.identifier, None)
        if self._copies:
            self.copy_unedited_files()

    def _on_dirtiness(self, _notice: object, layer: Sdf.Layer) -> None:
        """A layer turns clean when it is saved or reloaded through USD's own API."""
        if layer.dirty or not layer.realPath or is_packaged(layer):
            return
        file = Path(layer.realPath)
        self._edited[layer.identifier] = False
        copy = self._copies.pop(layer.identifier, None)
        # A reload takes the marks out of the layer, so one that still has them was saved.
        if not _is_marked(layer):
            self.remember(file)
        elif copy:
            with replacing(file) as draft:
                draft.write_bytes(copy.content)
        else:
            without_marks = copied(layer)
            change_asset_paths(without_marks, unmarked)
            with replacing(file) as draft:
                export(without_marks, draft, as_text=is_text(file))
            self.remember(file)

    def _on_muting(self, notice: Usd.Notice.LayerMutingChanged, _stage: Usd.Stage) -> None:
        self._muting |= dict.fromkeys(notice.GetMutedLayers(), True)
        self._muting |= dict.fromkeys(notice.GetUnmutedLayers(), False)


def layer_name(layer: Sdf.Layer) -> str:
    """The name of the layer's file, for a message."""
    if layer.anonymous:
        return f"the layer {layer.GetDisplayName() or layer.identifier!r} in memory"
    return str(layer.realPath).rstrip("]").replace("\\", "/").rpartition("/")[2].rpartition(".usdz[")[2]


def digest(file: Path) -> bytes | None:
    """None if the file cannot be read."""
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return None


def _is_marked(layer: Sdf.Layer) -> bool:
    """Whether a private layer refers to others by their marks."""
    mark = layer.GetFileFormatArguments().get("private")
    return bool(mark) and any(mark in path for path in layer.GetCompositionAssetDependencies())


def _is_private(layer: Sdf.Layer) -> bool:
    return "private" in layer.GetFileFormatArguments()
