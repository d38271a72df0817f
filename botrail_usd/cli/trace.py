"""`botrail-usd trace`."""

import json
from pathlib import Path
from typing import Any

from botrail_usd.cli.bake import chosen_physics, chosen_programs
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_table, say
from botrail_usd.drafts import refuse_input
from botrail_usd.reports.traces.comparing import TraceComparison
from botrail_usd.usd.stage.dependencies import SourceFiles

_MOST_LISTED = 20


def run_trace(
    stage: Path,
    urls: list[str] | None,
    file: Path,
    programs: list[str] | None,
    engine: str | None,
    world: bool,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> bool:
    """`options` are arguments of `scene.compare_trace`."""
    physics = chosen_physics(engine, world, 0.0)
    scene = open_scene(stage, urls)
    if out is not None:
        refuse_input(out, [file, *SourceFiles(scene.stage)])
    comparison = scene.compare_trace(file, chosen_programs(scene, stage, programs), physics=physics, **options)
    if out is not None:
        comparison.edges.save(out)
    if as_json:
        summary = {"ok": comparison.ok, "offset": comparison.offset, "notes": comparison.notes}
        print(json.dumps(summary | {"edges": comparison.edges.rows}, indent=2))
    else:
        _print_comparison(comparison)
    return comparison.ok


def _print_comparison(comparison: TraceComparison) -> None:
    differences = comparison.differences
    if differences:
        rows = (
            (row["signal"], row["edge"], *map(_seconds, (row["bake_s"], row["trace_s"], row["late_s"])), row["result"])
            for row in differences[:_MOST_LISTED]
        )
        title = (
            "Edges that differ" if len(differences) <= _MOST_LISTED else f"The first {_MOST_LISTED} edges that differ"
        )
        print_table(title, ("signal", "edge", "bake s", "trace s", "late by s", "result"), rows, (2, 3, 4))
    for note in comparison.notes:
        say(f"note: {note}", "yellow")
    say(str(comparison), "bold green" if comparison.ok else "bold red")


def _seconds(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
