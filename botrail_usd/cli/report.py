"""`botrail-usd report`."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.checks.requirement import tally
from botrail_usd.cli.bake import chosen_physics
from botrail_usd.cli.progress import bake_with_progress
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import say
from botrail_usd.drafts import drafted_folder
from botrail_usd.folding.plan import PlanRow
from botrail_usd.recording.incidents import Incident
from botrail_usd.recording.statistics import is_batch
from botrail_usd.tables import markdown
from botrail_usd.tables.sheets import Sheet
from botrail_usd.usd.stage.dependencies import SourceFiles

_CHART = "timing_chart.svg"


def run_report(
    stage: Path,
    urls: list[str] | None,
    out: Path,
    programs: list[str] | None,
    engine: str | None,
    world: bool,
    max_duration: float,
    seed: int,
    scenario: str | None,
) -> None:
    physics, scene = chosen_physics(engine, world, 0.0), open_scene(stage, urls)
    with drafted_folder(out, SourceFiles(scene.stage)) as draft:
        plan, check = scene.physics_plan(physics), scene.check()
        sheets: dict[str, Sheet[Any]] = {
            "bom": scene.bom(),
            "requirements": scene.requirements(),
            "io_list": scene.io_list(),
            "plan": Sheet(f"Physics plan, {plan.scope} scope", PlanRow.__annotations__, plan.rows),
        }
        timeline = bake_with_progress(
            scene, programs or scene.sequence_names, physics, max_duration, quiet=True, seed=seed, scenario=scenario
        )
        sheets["cycle_times"] = _cycle_times(timeline)
        sheets["moves"] = timeline.move_report()
        columns = [field.name for field in fields(Incident)]
        sheets["incidents"] = Sheet("Incidents", columns, map(asdict, timeline.incidents))
        timeline.plot(draft / _CHART)
        if is_batch(bake_of(timeline).recording) and timeline.duration:
            sheets |= {name: sheet for name, sheet in timeline.statistics().sheets.items() if sheet.rows}
        summary = [
            *(_times(timeline) if scene.sequence_names else ["The cell has no program."]),
            *(f"Assumed: {assumption}." for assumption in timeline.assumptions),
            f"Incidents: {len(timeline.incidents) or 'none'}.",
            tally(sheets["requirements"]),
        ]
        page = [f"# {markdown.escaped(stage.name)}\n", *(f"{markdown.escaped(line)}\n" for line in summary)]
        page += [f"![The timing chart]({_CHART})\n", "## Findings\n", check.to_markdown()]
        for name, sheet in sheets.items():
            sheet.save(draft / f"{name}.csv")
            page += [f"## {sheet.title}\n", sheet.to_markdown()]
        (draft / "report.md").write_text("\n".join(page), encoding="utf-8", errors="replace")
    for line in summary:
        say(line)
    say(f"Wrote report.md, {', '.join(f'{name}.csv' for name in sheets)} and {_CHART} to {out}")


def _times(timeline: Timeline) -> Iterator[str]:
    """Where the programs run several cycles, the cycle time is that of one pass of a loop, or of one part."""
    recording = bake_of(timeline).recording
    how = timeline.physics or "kinematic"
    if not (is_batch(recording) and timeline.duration):
        yield f"Cycle time: {timeline.cycle_time:.2f} s, {how}."
        return
    if recording.production.is_timed:
        yield f"The programs loop for ever, and were run for {timeline.duration:g} s, {how}."
    else:
        yield f"Batch time: {timeline.cycle_time:.2f} s, {how}."
    for row in timeline.statistics().cycles:
        spread = f"{row['count']} passes, from {row['min_s']:.2f} to {row['max_s']:.2f} s"
        yield f"Cycle time of {row['name']}: {row['mean_s']:.2f} s, the mean of {spread}."
    for sink, parts in recording.production.deliveries.items():
        if len(parts) > 1:
            interval = (parts[-1].end - parts[0].end) / (len(parts) - 1)
            yield f"Cycle time at {sink}: {interval:.2f} s from one part to the next, over {len(parts)} parts."
    if timeline.standstill:
        yield f"The cell came to a standstill: {timeline.standstill}."


def _cycle_times(timeline: Timeline) -> Sheet[dict[str, Any]]:
    """Each program's steps and its total, and then the whole cycle, or the whole batch of several."""
    spans = []
    for program, steps in bake_of(timeline).recording.spans_by_program.items():
        spans += [(program, step.name.removeprefix(f"{program}/"), step.start, step.end) for step in steps]
        spans.append((program, "", 0.0, max((step.end for step in steps), default=0.0)))
    spans.append(("", "", 0.0, timeline.cycle_time))
    whole = "batch" if is_batch(bake_of(timeline).recording) else "cycle"
    columns = ("level", "program", "step", "start_s", "end_s", "duration_s")
    rows = (
        (
            "step" if step else "program" if program else whole,
            program,
            step,
            *(round(t, 9) for t in (t0, t1, t1 - t0)),
        )
        for program, step, t0, t1 in spans
    )
    return Sheet("Cycle times", columns, (dict(zip(columns, row, strict=True)) for row in rows))
