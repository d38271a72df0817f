"""`botrail-usd compare`."""

import json
from dataclasses import asdict
from pathlib import Path

from rich.console import Console

from botrail_usd.api.comparison import DIFFERENCE_COLUMNS, difference_rows
from botrail_usd.cli.bake import chosen_programs
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_side_by_side, print_table, say
from botrail_usd.folding.options import Physics


def run_compare(
    stage: Path,
    urls: list[str] | None,
    programs: list[str] | None,
    engines: list[str] | None,
    physics: Physics,
    max_duration: float,
    tolerances: dict[str, float],
    as_json: bool,
) -> bool:
    scene = open_scene(stage, urls)
    names, errors = chosen_programs(scene, stage, programs), Console(stderr=True)
    if errors.is_terminal:
        errors.print("Baking kinematically and on each engine...", style="dim")
    comparison = scene.compare(names, engines or None, physics=physics, max_duration=max_duration, **tolerances)
    if as_json:
        cycles = {name: timeline.cycle_time for name, timeline in comparison.timelines.items()}
        differences = [asdict(difference) for difference in comparison.differences]
        print(json.dumps({"ok": comparison.ok, "cycle_times": cycles, "differences": differences}, indent=2))
        return comparison.ok
    print_side_by_side(comparison.timelines)
    if comparison.differences:
        print_table("Where they part", DIFFERENCE_COLUMNS, difference_rows(comparison.differences), ())
    failing = {difference.kind for difference in comparison.differences if difference.fails}
    if failing - {"incident"}:
        say("Physics parts from the plan.", "red")
    else:
        say("Physics agrees with the plan.", "" if failing else "green")
    if "incident" in failing:
        say("There are incidents, so the cell does not work as it is.", "red")
    return comparison.ok
