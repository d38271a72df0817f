"""A stage's files, watched for changes."""

from pathlib import Path

from pxr import Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.stage.dependencies import files_of
from botrail_usd.usd.stage.opening import composition_faults, open_private, reload_referenced
from botrail_usd.usd.stage.stage_copy import StageCopy, flattened
from botrail_usd.usd.stage.url_map import UrlMap

Stamp = tuple[int, int] | None


class WatchedStage:
    """A layer's edits in memory last until its own file changes, or the root layer's, which then replaces them."""

    def __init__(self, stage: Usd.Stage) -> None:
        self._copy = StageCopy(stage)
        self._stamps: dict[Path, Stamp] = {}
        self._root = next(iter(files_of([stage.GetRootLayer()])), None)
        self._url_map = UrlMap.of(stage)
        self._changed: set[Path] = set()
        self._watch(stage)

    def changed(self) -> bool:
        """Whether a file has changed since the last time of asking."""
        before = self._stamps
        self._stamps = {file: _stamp(file) for file in before}
        self._changed |= {file for file in before if before[file] != self._stamps[file]}
        return before != self._stamps

    def read(self) -> Usd.Stage:
        """The stage as it is now, flattened, so that no later change to a file reaches it."""
        if self._root and self._root in self._changed:
            stage = open_private(self._root, self._url_map)
        else:
            stage = self._reopened()
        self._watch(stage)
        if faults := composition_faults(stage):
            raise BotrailError(f"{faults[0][0]}: {faults[0][1]}")
        return Usd.Stage.Open(flattened(stage))

    def _reopened(self) -> Usd.Stage:
        for file in self._changed:
            self._copy.take_from_disk(file)
        stage = self._copy.opened()
        reload_referenced(stage)
        return stage

    def _watch(self, stage: Usd.Stage) -> None:
        for file in files_of(stage.GetUsedLayers()):
            self._stamps.setdefault(file, _stamp(file))


def _stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
