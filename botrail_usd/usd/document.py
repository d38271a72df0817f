"""A stage with what is cached about it, and the change block in which it is edited."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pxr import Gf, Sdf, Tf, Usd

from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.usd.directory import Directory
from botrail_usd.usd.reading.reader import StageReader


class Document:
    """Whoever changes the stage, the next read sees it.

    Inside a change block the composed stage is stale, so `created` stands in for it: the type and the stage-space
    transform of each prim defined since the block began. Anything more takes a `recompose`.
    """

    def __init__(self, stage: Usd.Stage) -> None:
        self.stage = stage
        self.created: dict[Sdf.Path, tuple[str, Gf.Matrix4d]] = {}
        self._directory: Directory | None = None
        self._reader: StageReader | None = None
        self._block: ExitStack | None = None
        self._own_change = self._only_programs = False
        self._robots: dict[str, PlacedRobot] = {}
        self._listener = Tf.Notice.Register(Usd.Notice.ObjectsChanged, self._on_change, stage)

    @property
    def directory(self) -> Directory:
        """Authoring keeps it up to date as it goes, so that adding a thing does not walk the stage."""
        if self._directory is None:
            self.recompose()
            self._directory = Directory(self.stage)
        return self._directory

    @property
    def reader(self) -> StageReader:
        self.recompose()
        directory = self.directory
        if self._reader is None:
            self._reader = StageReader(self.stage, directory, self._robots)
        return self._reader

    @contextmanager
    def batch(self) -> Iterator[None]:
        """A change block of the user's, in which anything may happen to the layers."""
        with self.editing():
            try:
                yield
            finally:
                self._directory = None

    def recompose(self) -> None:
        """Lets the stage catch up with the open change block, if there is one."""
        if self._block is not None:
            self._close_block()
            self._open_block()

    def forget_names(self) -> None:
        self._directory = None

    @contextmanager
    def editing(self, *, only_programs: bool = False) -> Iterator[None]:
        """A change block around one of our own edits.

        One that writes `only_programs` and motions cannot change a robot, so teaching does not read it for each goal.
        """
        if self._block is not None:
            yield
            return
        self._open_block()
        self._only_programs = only_programs
        try:
            yield
        finally:
            try:
                self._close_block()
            finally:
                self._only_programs = False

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

    def _on_change(self, _notice: Usd.Notice.ObjectsChanged, _stage: Usd.Stage) -> None:
        self._reader = None
        if not (self._own_change and self._only_programs):
            self._robots = {}
        if not self._own_change:
            self._directory = None
