"""Writes the folder that Isaac Lab is handed."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from botrail_usd.drafts import drafted_folder
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.isaaclab.config import TEMPLATES, config_text
from botrail_usd.isaaclab.cycle import cycle_arrays
from botrail_usd.isaaclab.layout import Layout
from botrail_usd.isaaclab.sensing import Sensing
from botrail_usd.isaaclab.tape import Tape
from botrail_usd.usd.simulation import cloning
from botrail_usd.usd.simulation.export import ExportedStage


def write_folder(
    folder: Path, physical: PhysicalFold, exported: ExportedStage, tape: Tape, inputs: Iterable[Path]
) -> None:
    """The rollout of `tape` has been run. The exported stage is changed on the way."""
    layout = Layout(physical, exported, tape)
    sensing = Sensing(layout, tape)
    cloning.stand_alone(exported, layout.low, layout.high)
    cloning.drive_by_velocity(exported, [layout.prim_path(body) for body in (*layout.belts, *layout.movers)])
    cloning.free_units(exported, {unit: layout.start_pose(unit) for unit in layout.parked})
    with drafted_folder(folder, inputs) as draft:
        exported.write(draft / "cell.usdc")
        (draft / "cell_cfg.py").write_text(config_text(layout, sensing, tape.rollout.clock.dt), encoding="utf-8")
        np.savez_compressed(draft / "cycle.npz", **cycle_arrays(layout, tape), **sensing.arrays)
        shutil.copyfile(TEMPLATES / "run.py", draft / "run.py")
