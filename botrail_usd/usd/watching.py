"""A stage's files, watched for changes."""

from pathlib import Path

from pxr import Tf, Usd

from botrail_usd.errors import BotrailError
from botrail_usd.usd.stages import StageCopy, composition_faults, flattened, open_private

Stamp = tuple[int, int] | None


class WatchedStage:
    """Edits made in memory last until the root layer's own file changes, which then replaces them."""

    def __init__(self, stage: Usd.Stage) -> None:
        self._copy = StageCopy(stage)
        self._stamps: dict[Path, Stamp] = {}
        self._root = _file(stage.GetRootLayer().realPath) if stage.GetRootLayer().realPath else None
        self._root_changed = False
        self._watch(stage)

    def changed(self) -> bool:
        """Whether a file has changed since the last time of asking."""
        before, self._stamps = self._stamps, {file: _stamp(file) for file in self._stamps}
        if self._root and before.get(self._root) != self._stamps.get(self._root):
            self._root_changed = True
        return before != self._stamps

    def read(self) -> Usd.Stage:
        """The stage as it is now, flattened, so that no later change to a file reaches it."""
        stage = open_private(self._root) if self._root and self._root_changed else self._reopened()
        self._watch(stage)
        if faults := composition_faults(stage):
            raise BotrailError(f"{faults[0][0]}: {faults[0][1]}")
        return Usd.Stage.Open(flattened(stage))

    def _reopened(self) -> Usd.Stage:
        stage = self._copy.opened()
        for layer in stage.GetUsedLayers():
            if layer and not (layer.anonymous or layer.dirty):
                try:
                    layer.Reload()
                except Tf.ErrorException as error:
                    reason = error.args[0].commentary.strip().partition("\n")[0]
                    raise BotrailError(f"{layer.realPath}: cannot be read as USD ({reason})") from None
        return stage

    def _watch(self, stage: Usd.Stage) -> None:
        for layer in stage.GetUsedLayers():
            if layer.realPath:
                self._stamps.setdefault(file := _file(layer.realPath), _stamp(file))


def _file(real_path: str) -> Path:
    """A layer inside a package is `package.usdz[layer.usdc]`."""
    return Path(real_path.partition("[")[0] if real_path.endswith("]") else real_path)


def _stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
