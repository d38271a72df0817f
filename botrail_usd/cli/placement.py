"""`botrail-usd place`."""

import json
import math
from itertools import product
from pathlib import Path
from typing import Any

import typer

from botrail_usd.api.placements import PlacementRow, Placements
from botrail_usd.api.scene.base import document_of
from botrail_usd.cli.outputs import StudyOutputs
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_sheet, say
from botrail_usd.errors import TooLarge
from botrail_usd.limits import MAX_CANDIDATES
from botrail_usd.tables.sheets import Sheet


def run_place(
    stage: Path,
    urls: list[str] | None,
    ranges: tuple[str | None, ...],
    robot: str | None,
    out: Path | None,
    map_file: Path | None,
    as_json: bool,
    **options: Any,
) -> bool:
    """Whether any place will do. `ranges` are those of X, Y and Z, and `options` those of `placement_study`."""
    given = [None if text is None else _values(f"--{axis}", text) for axis, text in zip("xyz", ranges, strict=True)]
    if math.prod(len(each) for each in given if each) > MAX_CANDIDATES:
        raise TooLarge(f"a study takes at most {MAX_CANDIDATES:,} places; use a larger step")
    outputs = StudyOutputs(out, map_file, "map")
    scene = open_scene(stage, urls)
    outputs.refuse_sources_of(scene)
    base = document_of(scene).reader.cell.robot(robot).base_pose[:3].tolist()
    axes = [each or [now] for each, now in zip(given, base, strict=True)]
    study = scene.placement_study(product(*axes), robot, **options)
    if as_json:
        print(json.dumps(study.rows, indent=2))
    else:
        _print_study(study)
    outputs.write(study, quiet=as_json)
    return study.best is not None


def _print_study(study: Placements) -> None:
    def place(row: PlacementRow) -> str:
        return f"x = {row['x']:g}, y = {row['y']:g}, z = {row['z']:g}"

    print_sheet(Sheet(study.title, [column for column in study.columns if column != "reason"], study.rows))
    for row in study:
        if row["reason"]:
            say(f"{place(row)}: {row['reason']}")
    say(f"Best: {place(study.best)}" if study.best else "No place will do.", "bold")


def _values(option: str, text: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(":")]
    except ValueError:
        numbers = []
    if len(numbers) not in (1, 3) or not all(map(math.isfinite, numbers)):
        raise typer.BadParameter(f"{text!r} is not FROM:TO:STEP or one number, in metres", param_hint=option)
    if len(numbers) == 1:
        return numbers
    first, last, step = numbers
    if step <= 0 or last < first or (last - first) / step >= MAX_CANDIDATES:
        limit = f"FROM at most TO, and a STEP above 0 that gives at most {MAX_CANDIDATES:,} places"
        raise typer.BadParameter(f"{text!r} needs {limit}", param_hint=option)
    return [round(first + step * index, 9) for index in range(math.floor((last - first) / step + 1e-9) + 1)]
