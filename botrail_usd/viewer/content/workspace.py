"""The studio's copy of the stage: its edits, and how they fare when the files change."""

from collections.abc import Callable
from functools import partial

from botrail_usd.api.live import parts_of
from botrail_usd.api.scene.base import with_document
from botrail_usd.api.scene.scene import Scene
from botrail_usd.errors import BotrailError
from botrail_usd.usd.stage.document import Document
from botrail_usd.usd.stage.watching import WatchedStage
from botrail_usd.usd.stage.working_copy import WorkingCopy
from botrail_usd.viewer.content.shown_cell import ShownCell


class Workspace:
    """Holds the last version of the cell that could be read.

    Attributes:
        shown: That version. Each change replaces it.
        layer: The file of the layer that takes the edits.
        problem: Why the files as they are now cannot be shown, if they cannot.
        notes: What the user should know about the last change on disk, until they dismiss it.
    """

    def __init__(self, files: WatchedStage) -> None:
        self.files = files
        self.copy = WorkingCopy(files)
        self.shown = _read(self.copy.document, None)
        self.layer = next(iter(self.copy.layer_names))
        self.problem: str | None = None
        self.notes: list[str] = []

    @property
    def document(self) -> Document:
        return self.copy.document

    def edit(
        self, label: str, write: Callable[[Scene], object], check: Callable[[ShownCell], None] = lambda _: None
    ) -> None:
        """Makes an edit, or raises and changes nothing. `check` sees the cell that it gives."""

        def read() -> None:
            shown = _read(self.document, self.shown)
            check(shown)
            self.shown = shown

        self.copy.edit(label, self.layer, partial(write, _scene_of(self.document)), read)

    def choose_layer(self, file: str) -> None:
        self.copy.editable_layer(file)
        self.layer = file

    def undo(self) -> None:
        if self.copy.done:
            self._step_through_history(self.copy.undo)

    def redo(self) -> None:
        if self.copy.undone:
            self._step_through_history(self.copy.redo)

    def save(self) -> str:
        """Returns what was written, in words."""
        self.follow_files()
        if self.problem:
            raise BotrailError("nothing was saved, since that would replace a version on disk that is not shown here")
        had_session_edits = self.files.has_session_edits
        report = self.copy.save()
        if had_session_edits:
            # They are in the root file now, where they hide no edit.
            self.discard()
        return str(report)

    def discard(self) -> None:
        """Goes back to the files as they are."""
        self._take(self.copy.on_newer_files(keep_edits=False))

    def follow_files(self) -> None:
        if self.files.changed() or self.files.lacks_a_file:
            self._reload()

    def _step_through_history(self, step: Callable[[], None]) -> None:
        step()
        self.shown = _read(self.document, self.shown)
        if self.problem:
            self._reload()

    def _reload(self) -> None:
        try:
            self._take(self.copy.on_newer_files())
        except BotrailError as error:
            kept = ", with your unsaved edits" if self.copy.unsaved else ""
            self.problem = f"{error}\nThis is the cell as it last loaded{kept}."

    def _take(self, copy: WorkingCopy) -> None:
        self.shown = _read(copy.document, None)
        self.copy = copy
        self.problem = None
        self.notes = list(dict.fromkeys([*self.notes, *copy.notes, *self.files.notes]))
        self.files.notes.clear()
        if self.layer not in copy.layer_names:
            self.layer = next(iter(copy.layer_names))


def _scene_of(document: Document) -> Scene:
    return with_document(Scene.__new__(Scene), document)


def _read(document: Document, earlier: ShownCell | None) -> ShownCell:
    with _scene_of(document).open_rollout([]) as trial:
        start = parts_of(trial).rollout.recording()
        source = parts_of(trial).source
    return ShownCell(start, source, document, earlier)
