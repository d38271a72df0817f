"""Writes the folder that Isaac Lab is handed."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.folding.physical import PhysicalFold
from botrail_usd.isaaclab.config import TEMPLATES, config_text
from botrail_usd.isaaclab.cycle import cycle_arrays
from botrail_usd.isaaclab.layout import Layout
from botrail_usd.isaaclab.sensing import Sensing
from botrail_usd.isaaclab.tape import Tape
from botrail_usd.usd.simulation import cloning
from botrail_usd.usd.simulation.export import ExportedStage


def write_folder(folder: Path, physical: PhysicalFold, exported: ExportedStage, tape: Tape) -> None:
    """`tape` has been run. The exported stage is changed on the way."""
    layout = Layout(physical, exported, tape)
    sensing = Sensing(layout, tape)
    cloning.stand_alone(exported, layout.low, layout.high)
    cloning.drive_by_velocity(exported, [layout.prim_path(body) for body in (*layout.belts, *layout.movers)])
    cloning.free_units(exported, {unit: layout.start_pose(unit) for unit in layout.parked})
    with _drafted(folder) as draft:
        exported.write(draft / "cell.usdc")
        (draft / "cell_cfg.py").write_text(config_text(layout, sensing, tape.clock.dt), encoding="utf-8")
        np.savez_compressed(draft / "cycle.npz", **cycle_arrays(layout, tape), **sensing.arrays)
        shutil.copyfile(TEMPLATES / "run.py", draft / "run.py")


@contextmanager
def _drafted(folder: Path) -> Iterator[Path]:
    """Yields an empty folder, whose contents go into `folder` once all are written. Other files there are kept."""
    try:
        target = folder.resolve()
        draft = (target if target.is_dir() else target.parent) / f".{uuid.uuid4().hex[:12]}"
        draft.mkdir(parents=True)
        try:
            yield draft
            if target.is_dir():
                _merge(draft, target)
            else:
                draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise BotrailError(f"{folder}: cannot be written as a folder ({error.strerror or error})") from error


def _merge(draft: Path, target: Path) -> None:
    moves = {file: target / file.relative_to(draft) for file in sorted(draft.rglob("*")) if file.is_file()}
    for new in moves.values():
        if new.is_dir():
            raise BotrailError(f"{new}: is a folder, and the handoff has a file of that name; choose another folder")
        new.parent.mkdir(exist_ok=True)
    for file, new in moves.items():
        file.replace(new)
