"""Writes the folder that Isaac Lab is handed."""

import logging
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from botrail_usd.cell.programs import Program
from botrail_usd.drafts import drafted_folder
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.isaaclab.config import TEMPLATES, config_text
from botrail_usd.isaaclab.cycle import cycle_arrays
from botrail_usd.isaaclab.layout import Layout
from botrail_usd.isaaclab.planned import PlannedRun
from botrail_usd.isaaclab.sensing import Sensing
from botrail_usd.isaaclab.shapes import ShapeTable
from botrail_usd.isaaclab.tables.cell_table import as_json, cell_table
from botrail_usd.isaaclab.tables.context import TableContext
from botrail_usd.isaaclab.tape import Tape
from botrail_usd.isaaclab.task_config import env_config_text, task_entry
from botrail_usd.sequencer.tasks import CellTask
from botrail_usd.usd.simulation import cloning
from botrail_usd.usd.simulation.export import ExportedStage

_RUNTIME = Path(__file__).with_name("runtime")
_RUNTIME_THERE = "cell_runtime"


@dataclass(frozen=True)
class LoopRequest:
    """What is to run in the clones.

    Attributes:
        plans: Gives the plans of the programs' motions.
        is_required: Whether a cell that cannot run there is an error. Otherwise it gets only the replay.
    """

    programs: Sequence[Program]
    plans: Callable[[], Sequence[PlannedRun]]
    task: CellTask | None
    is_required: bool


@dataclass
class _Contents:
    """The `texts` are by their paths in the folder, and `motions` are the arrays of `motions.npz`."""

    layout: Layout
    sensing: Sensing
    shapes: ShapeTable
    texts: dict[str, str] = field(default_factory=dict)
    motions: dict[str, Any] = field(default_factory=dict)


def write_folder(
    folder: Path, physical: PhysicalFold, exported: ExportedStage, tape: Tape, inputs: Iterable[Path], loop: LoopRequest
) -> None:
    """The rollout of `tape` has been run. The exported stage is changed on the way."""
    try:
        contents = _contents(Layout(physical, exported, tape, all_that_can_move=True), tape)
        _add_closed_loop(contents, tape, loop)
    except BotrailError as error:
        if loop.is_required:
            raise
        contents = _contents(Layout(physical, exported, tape, all_that_can_move=False), tape)
        contents.texts["programs.json"] = as_json({"refused": str(error)})
        logging.getLogger("botrail_usd").warning("the hand-off can only be replayed, with no closed loop: %s", error)
    layout = contents.layout
    contents.texts["cell_cfg.py"] = config_text(layout, contents.sensing, contents.shapes, tape.rollout.clock.dt)
    cloning.stand_alone(exported, layout.low, layout.high)
    cloning.drive_by_velocity(exported, [layout.prim_path(body) for body in (*layout.belts, *layout.movers)])
    cloning.free_units(exported, {unit: layout.start_pose(unit) for unit in layout.parked})
    with drafted_folder(folder, inputs) as draft:
        exported.write(draft / "cell.usdc")
        for name, text in contents.texts.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text, encoding="utf-8")
        cycle = cycle_arrays(layout, tape) | contents.sensing.arrays | contents.shapes.arrays
        np.savez_compressed(draft / "cycle.npz", **cycle)
        np.savez_compressed(draft / "motions.npz", **contents.motions)
        shutil.copyfile(TEMPLATES / "run.py", draft / "run.py")


def _contents(layout: Layout, tape: Tape) -> _Contents:
    shapes = ShapeTable(layout, tape.rollout.clock.dt)
    return _Contents(layout, Sensing(layout, tape, shapes), shapes)


def _add_closed_loop(contents: _Contents, tape: Tape, loop: LoopRequest) -> None:
    texts = contents.texts
    context = TableContext(contents.layout, contents.shapes, loop.programs)
    table, contents.motions = cell_table(context, loop.plans())
    if loop.task:
        table["task"] = task_entry(context, loop.task)
        texts["env_cfg.py"] = env_config_text(context, loop.task)
        texts["train.py"] = _copied(TEMPLATES / "train.py")
    else:
        table["baked_steps"] = _baked_steps(tape)
    texts["programs.json"] = as_json(table)
    texts |= {f"{_RUNTIME_THERE}/{file.name}": _copied(file) for file in _RUNTIME.glob("*.py")}


def _copied(file: Path) -> str:
    return file.read_text(encoding="utf-8").replace("botrail_usd.isaaclab.runtime", _RUNTIME_THERE)


def _baked_steps(tape: Tape) -> dict[str, list[tuple[str, int, int]]]:
    """For each program, each step that has ended, with its first and its last tick."""
    steps: dict[str, list[tuple[str, int, int]]] = {run.name: [] for run in tape.rollout.programs}
    for program, step, entered, left in tape.rollout.plant.world.recorder.steps:
        steps[program].append((step.name, entered, left))
    return steps
