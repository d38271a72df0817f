"""A private copy of a stage with a history of edits, which reach the stage's files only when they are saved."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pxr import Sdf

from botrail_usd.errors import BotrailError
from botrail_usd.usd.stage.journal import Journal
from botrail_usd.usd.stage.layer_change import LayerChange
from botrail_usd.usd.stage.layer_files import layer_name
from botrail_usd.usd.stage.save_batch import SaveReport
from botrail_usd.usd.stage.stage_copy import flattened
from botrail_usd.usd.stage.watching import WatchedStage

IN_MEMORY = "the cell in memory"


class WorkingCopy:
    """One version of the watched files, with edits on top. Layers go by their files' paths.

    Attributes:
        done: The changes that can be undone, the latest last.
        undone: Those that can be redone, the next last.
        unsaved: The changes that lead from the files to the stage.
        notes: What the user should know about how edits were brought over from an older version.
    """

    def __init__(self, files: WatchedStage) -> None:
        self._files = files
        self.document = files.read()
        self.done: list[LayerChange] = []
        self.undone: list[LayerChange] = []
        self.unsaved: list[LayerChange] = []
        self.notes: list[str] = []
        self._hidden: list[str] = []
        self.document.on_hidden_edit = self._hidden.append
        stage = self.document.stage
        stack = stage.GetLayerStack(includeSessionLayers=False)
        own = (layer for layer in stack if layer.realPath and layer.permissionToEdit and self._is_own(layer))
        self._layers: dict[str, Sdf.Layer] = {layer.realPath: layer for layer in (stage.GetRootLayer(), *own)}

    @property
    def layer_names(self) -> dict[str, str]:
        """What to call each layer that takes edits, the strongest first."""
        names = {file: layer_name(layer) if file else IN_MEMORY for file, layer in self._layers.items()}
        repeated = {name for name in names.values() if list(names.values()).count(name) > 1}
        return {file: file if name in repeated else name for file, name in names.items()}

    def edit(self, label: str, file: str, write: Callable[[], object], check: Callable[[], object]) -> None:
        """Has `write` edit the layer. An edit that is hidden, or after which `check` raises, is taken back."""
        layer = self.editable_layer(file)
        self.document.stage.SetEditTarget(layer)
        self._hidden.clear()
        try:
            change = self._record(label, layer, lambda _: write())
        finally:
            self._mark_edited_layers()
        if not change.paths:
            self._refuse_hidden()
            return
        self._perform(change, is_written=True)
        try:
            self._refuse_hidden()
            check()
        except BaseException:
            self._perform(change.inverse())
            raise
        self.done.append(change)
        self.undone.clear()

    def undo(self) -> None:
        if self.done:
            self._perform(self.done[-1].inverse())
            self.undone.append(self.done.pop())

    def redo(self) -> None:
        if self.undone:
            self._perform(self.undone[-1])
            self.done.append(self.undone.pop())

    def save(self) -> SaveReport:
        if self._files.root_file is None:
            raise BotrailError("this cell was not opened from a file, so there is none to save to; download it instead")
        self.document.recompose()
        report = self.document.saver.save(None, None)
        self._files.saved(report.written)
        self.unsaved.clear()
        return report

    def as_one_layer(self) -> str:
        """The whole stage with its edits, as the text of a `.usda` file."""
        return str(flattened(self.document.stage).ExportToString())

    def on_newer_files(self, *, keep_edits: bool = True) -> "WorkingCopy":
        """A copy of the files as they are now, with the unsaved changes made again. This copy stays as it is."""
        newer = WorkingCopy(self._files)
        for change in self.unsaved if keep_edits else ():
            newer.bring_over(change)
        return newer

    def bring_over(self, change: LayerChange) -> None:
        """Makes a change that was made to an older version of the files."""
        layer = self._layers.get(change.file)
        obstacle = change.obstacle(self.document.stage) if layer else f"{Path(change.file).name} is left out"
        if layer is None or obstacle:
            raise BotrailError(
                f"the stage on disk has changed, and {obstacle}, so the unsaved edit {change.label!r} does not fit it; "
                "undo that edit, or discard the edits"
            )
        if overruled := ", ".join(map(str, change.overruled(self.document.stage, layer))):
            self.notes.append(
                f"The stage on disk now has another value for {overruled}. The unsaved edit {change.label!r} "
                "replaces it; undo that edit to get the file's value."
            )
        made = self._record(change.label, layer, partial(change.write, layer))
        if made.paths:
            self._perform(made, is_written=True)
            self.done.append(made)
            self.notes += made.hidden(self.document.stage, layer)
        self._mark_edited_layers()

    def _refuse_hidden(self) -> None:
        for message in self._hidden:
            cause = message.rpartition("; ")[0]
            cure = "save first" if "the session layer" in cause else "choose that layer for the edit"
            raise BotrailError(f"{cause}; {cure}")

    def _record(self, label: str, layer: Sdf.Layer, write: Callable[[Journal], object]) -> LayerChange:
        with self.document.editing():
            journal = self.document.journal
            assert journal is not None
            write(journal)
        self.document.forget_names()
        return LayerChange.from_journal(label, self.document.stage, layer, journal)

    def _perform(self, change: LayerChange, *, is_written: bool = False) -> None:
        if not is_written:
            layer = self._layers[change.file]
            self._record(change.label, layer, partial(change.write, layer))
        if self.unsaved and change.undoes(self.unsaved[-1]):
            self.unsaved.pop()
        else:
            self.unsaved.append(change)
        self._mark_edited_layers()

    def _mark_edited_layers(self) -> None:
        """A layer whose edits have all been undone is not written, so its file keeps its comments and its layout."""
        edited = {change.file for change in self.unsaved}
        for file, layer in self._layers.items():
            self.document.files.set_edited(layer, file in edited or self._files.is_edited_in_memory(layer))

    def editable_layer(self, file: str) -> Sdf.Layer:
        if file not in self._layers:
            raise BotrailError(f"{file}: is no layer of the stage that takes edits; choose another")
        return self._layers[file]

    @staticmethod
    def _is_own(layer: Sdf.Layer) -> bool:
        """An edit to a layer that USD shares would reach other stages at once."""
        return "private" in layer.GetFileFormatArguments()
