"""A stage with what is cached about it, and the change block in which it is edited."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from weakref import WeakSet

from pxr import Gf, Sdf, Tf, Usd

from botrail_usd.errors import warn
from botrail_usd.files import PathLike
from botrail_usd.usd.core.name_index import NameIndex
from botrail_usd.usd.core.specs import Write, listing_writes
from botrail_usd.usd.reading.earlier import EarlierReads
from botrail_usd.usd.reading.reader import StageReader
from botrail_usd.usd.stage.hidden_edits import hidden_edits, may_be_hidden
from botrail_usd.usd.stage.journal import Journal
from botrail_usd.usd.stage.layer_files import LayerFiles
from botrail_usd.usd.stage.saving import Saver
from botrail_usd.usd.stage.stage_copy import StageCopy


class Document:
    """Whoever changes the stage, the next read sees it.

    Inside a change block the composed stage is stale, so `created` stands in for it: the type and the stage-space
    transform of each prim defined since the block began. Anything more takes a `recompose`.
    """

    def __init__(self, stage: Usd.Stage, *, just_read: bool = False, is_private: bool = False) -> None:
        """`just_read` says that the stage comes straight from `open_private`.

        A stage that `is_private` is changed only through this document, until `share` is called.
        """
        self.stage = stage
        self._is_private = is_private
        self._waiting_copies: WeakSet[StageCopy] = WeakSet()
        self.files = LayerFiles(stage, just_read=just_read)
        self.saver = Saver(stage, self.files)
        self.journal: Journal | None = None
        self.on_hidden_edit: Callable[[str], None] = warn
        self.created: dict[Sdf.Path, tuple[str, Gf.Matrix4d]] = {}
        self._name_index: NameIndex | None = None
        self._reader: StageReader | None = None
        self._block: ExitStack | None = None
        self._own_change = False
        self._only_programs = False
        self._writes: list[Write] = []
        self._earlier = EarlierReads(stage)
        self._listener = Tf.Notice.Register(Usd.Notice.ObjectsChanged, self._on_change, stage)

    @property
    def name_index(self) -> NameIndex:
        """Authoring keeps it up to date as it goes, so that adding a thing does not walk the stage."""
        self.files.follow_muting()
        if self._name_index is None:
            self.recompose()
            self._name_index = NameIndex(self.stage)
        return self._name_index

    @property
    def reader(self) -> StageReader:
        self.recompose()
        name_index = self.name_index
        if self._reader is None:
            self._reader = StageReader(self.stage, name_index, self._earlier)
        return self._reader

    def copy(self) -> StageCopy:
        """The stage as it is now. Most bakes never use theirs, so that of a private stage waits for the next edit."""
        self.recompose()
        waits = self._is_private and self._block is None
        copy = StageCopy(self.stage, waits=waits)
        if waits:
            self._waiting_copies.add(copy)
        return copy

    def take_copies(self) -> None:
        """To be called before anything that may change a layer."""
        while self._waiting_copies:
            self._waiting_copies.pop().take()

    def share(self) -> None:
        """To be called before the stage, or a part of it, is given to someone who may change it."""
        self.take_copies()
        self._is_private = False

    @contextmanager
    def batch(self, layer: Sdf.Layer | PathLike | None = None) -> Iterator[None]:
        """A change block of the user's, in which anything may happen to the layers. `layer` is its edit target."""
        self.take_copies()
        self.recompose()
        target = nullcontext() if layer is None else Usd.EditContext(self.stage, self.files.find(layer))
        with target, self._changing():
            try:
                yield
            finally:
                self._name_index = None
        self.files.follow_layers()

    def recompose(self) -> None:
        """Lets the stage catch up with the open change block, if there is one."""
        self.files.follow_muting()
        if self._block is not None:
            self._close_block()
            self._open_block()

    def forget_names(self) -> None:
        self._name_index = None

    @contextmanager
    def editing(self, *, only_programs: bool = False) -> Iterator[None]:
        """A change block around one of our own edits. If the edit raises, all that it wrote is taken back.

        One that writes `only_programs` and motions cannot change a robot, so teaching does not read it for each goal.
        """
        if self.journal is not None:
            yield
            return
        self.take_copies()
        layer = self.stage.GetEditTarget().GetLayer()
        if not self.files.is_edited(layer):
            # In a block of the user's, the layer may have edits that no notice has told of yet.
            self.recompose()
        was_unedited = not self.files.is_edited(layer)
        writes: list[Write] = []
        listing = listing_writes(writes) if may_be_hidden(self.stage) else nullcontext()
        with self._changing(only_programs=only_programs), listing:
            self.journal = Journal()
            try:
                yield
            except BaseException:
                self.journal.undo()
                self._name_index = None
                self.recompose()
                if was_unedited:
                    self.files.set_edited(layer, False)
                raise
            finally:
                self.journal = None
            self._writes += writes

    @contextmanager
    def _changing(self, *, only_programs: bool = False) -> Iterator[None]:
        """Opens the change block, unless it is open. When it ends, edits that have no effect are reported."""
        if self._block is not None:
            yield
            return
        self._open_block()
        self._only_programs = only_programs
        try:
            yield
        finally:
            writes = self._writes
            self._writes = []
            try:
                self._close_block()
            finally:
                self._only_programs = False
        for message in hidden_edits(self.stage, writes):
            self.on_hidden_edit(message)

    def _open_block(self) -> None:
        self._block = ExitStack()
        self._block.enter_context(Sdf.ChangeBlock())

    def _close_block(self) -> None:
        block, self._block = self._block, None
        self._own_change = True
        try:
            if block is not None:
                block.close()
        finally:
            self._own_change = False
            self.created.clear()

    def _on_change(self, notice: Usd.Notice.ObjectsChanged, _stage: Usd.Stage) -> None:
        self._reader = None
        self._earlier.note(notice, spares_robots=self._own_change and self._only_programs)
        if not self._own_change:
            self._name_index = None
            self.files.follow_layers()
