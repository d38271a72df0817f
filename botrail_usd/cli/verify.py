"""`botrail-usd verify`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console

from botrail_usd.api.verdict import Verdict
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_verdict
from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.reports.verdict import outcome_of


def run_verify(
    stage: Path,
    urls: list[str] | None,
    programs: list[str] | None,
    engines: list[str] | None,
    physics: Physics,
    settings: dict[str, Any],
    junit: Path | None,
    as_json: bool,
) -> bool:
    """`settings` are numeric arguments of `scene.verify`. An error is a verdict too, so no older report stays."""
    if junit is not None and junit.suffix.lower() != ".xml":
        raise BotrailError(f"{junit}: the name of a JUnit file must end in .xml")
    errors = Console(stderr=True)
    detail = "the stage cannot be opened"
    try:
        scene = open_scene(stage, urls)
        detail = "it cannot be run as asked"
        if errors.is_terminal:
            errors.print("Checking, and baking kinematically and on each engine...", style="dim")
        verdict = scene.verify(programs or None, engines or None, physics=physics, **settings)
    except BotrailError as error:
        verdict = Verdict([outcome_of("check", detail, [str(error)])], {})
    if junit is not None:
        with replacing(junit) as draft:
            draft.write_text(verdict.to_junit(stage.name), encoding="utf-8")
    if as_json:
        print(json.dumps(_summary(verdict), indent=2))
    else:
        print_verdict(verdict)
    return verdict.ok


def _summary(verdict: Verdict) -> dict[str, object]:
    timelines = verdict.timelines.items()
    return {
        "ok": verdict.ok,
        "tests": [asdict(outcome) for outcome in verdict.outcomes],
        "cycle_times": {name: timeline.cycle_time for name, timeline in timelines},
        "incidents": {name: [asdict(incident) for incident in timeline.incidents] for name, timeline in timelines},
    }
