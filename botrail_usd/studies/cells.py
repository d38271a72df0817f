"""The stages of a sweep: built, packed and checked against the grid before anything is baked."""

import pickle
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from botrail_usd.api.scene.scene import Scene
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.studies.grid import SEED, Grid, Point
from botrail_usd.studies.outcome import Outcome, failure
from botrail_usd.studies.recipe import chosen_programs
from botrail_usd.usd.stage.dependencies import SourceFiles
from botrail_usd.usd.stage.opening import Stage, muffled
from botrail_usd.usd.stage.overrides import Overrides, is_variant_key
from botrail_usd.usd.stage.packed_stage import PackedStage, pack

StageSource: TypeAlias = PathLike | Scene | Stage | Callable[..., Any]

# For each key and position of a value that has fitted nowhere yet, the first reason.
_Doubts = dict[tuple[str, int], str | None]
_PROGRAMS = ("", 0)


class PackedFile(NamedTuple):
    """It waits on disk, as a builder may make more stages than fit in memory."""

    digest: str
    file: Path


class Cells:
    """A builder runs here and not on the workers, which have neither the files that it reads nor its robots."""

    def __init__(self, source: StageSource, grid: Grid, scratch: Path) -> None:
        self._grid, self._scratch = grid, scratch
        # The files that the stages are made from.
        self.inputs: set[Path] = set()
        self._built: dict[tuple[int, ...], PackedFile | Outcome] = {}
        for point in grid.points(grid.arguments):
            self._built[tuple(point.values())] = self._build(source, point)

    def at(self, point: Point) -> PackedFile | Outcome:
        """The stage, or else the builder's error."""
        return self._built[tuple(point[key] for key in self._grid.arguments)]

    def check(self, programs: tuple[str, ...] | None) -> None:
        """Raises for a value that fits no stage and variant. One that fits some is an error only of the other rows."""
        grid = self._grid
        pairs = [(key, index) for key in grid.overrides if key != SEED for index in range(len(grid.values[key]))]
        # Causes before their effects: a wrong variant may be why a program or an attribute is not there.
        doubts: _Doubts = dict.fromkeys(sorted([_PROGRAMS, *pairs], key=lambda doubt: not is_variant_key(doubt[0])))
        for cell in dict.fromkeys(each for each in self._built.values() if isinstance(each, PackedFile)):
            if not doubts:
                return
            packed = pickle.loads(cell.file.read_bytes())
            for selection in grid.points(filter(is_variant_key, grid.overrides)):
                if doubts:
                    self._try(packed, selection, programs, doubts)
        if reason := next(filter(None, doubts.values()), None):
            raise BotrailError(reason)

    def _try(self, packed: PackedStage, selection: Point, programs: tuple[str, ...] | None, doubts: _Doubts) -> None:
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder, muffled():
            stage = packed.opened(Path(folder))
            overrides = Overrides(stage)
            faults = overrides.select(self._grid.at(selection))
            for key, index in [doubt for doubt in doubts if selection.get(doubt[0], doubt[1]) == doubt[1]]:
                try:
                    if key in faults:
                        raise faults[key]
                    if (key, index) == _PROGRAMS:
                        overrides.refuse_missing_files()
                        chosen_programs(Scene.open(stage), programs)
                    elif key not in selection:
                        overrides.set(key, self._grid.values[key][index])
                    del doubts[key, index]
                except BotrailError as error:
                    doubts[key, index] = doubts[key, index] or packed.as_at_home(str(error), Path(folder))

    def _build(self, source: StageSource, point: Point) -> PackedFile | Outcome:
        if callable(source):
            try:
                source = source(**{key: self._grid.given[key][index] for key, index in point.items()})
            except Exception as error:
                return failure(error)
            if not isinstance(source, Scene | Stage):
                raise BotrailError(f"the builder must return a Scene, not {source!r}")
        scene = source if isinstance(source, Scene) else Scene.open(source)
        packed = pack(scene.stage)
        self.inputs.update(SourceFiles(scene.stage))
        file = self._scratch / packed.digest
        with suppress(FileExistsError), file.open("xb") as stream:
            pickle.dump(packed, stream)
        return PackedFile(packed.digest, file)
