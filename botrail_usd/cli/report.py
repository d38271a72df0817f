"""`botrail-usd report`."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from botrail_usd.api.bake_results import bake_outcome, cycle_time_lines
from botrail_usd.api.customer_report import report_page
from botrail_usd.api.scene.scene import Scene
from botrail_usd.api.scene.verifying import check_outcome
from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.api.verdict import Verdict, check_of
from botrail_usd.checks.requirement import tally
from botrail_usd.cli.bake import chosen_physics
from botrail_usd.cli.progress import bake_with_progress
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import say
from botrail_usd.drafts import drafted_folder
from botrail_usd.errors import BotrailError
from botrail_usd.folding.plan import PlanRow
from botrail_usd.recording.incidents import Incident
from botrail_usd.recording.statistics import is_batch
from botrail_usd.reports.diagrams.sfc import sfc_svg
from botrail_usd.reports.verdict import VerdictRow
from botrail_usd.tables import markdown
from botrail_usd.tables.sheets import Sheet
from botrail_usd.usd.stage.dependencies import SourceFiles

_CHART = "timing_chart.svg"
_PAGE = "report.html"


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
    title: str | None,
    verifies: bool,
) -> None:
    if verifies and (seed or scenario or engine or world):
        raise BotrailError("--verify chooses its own bakes; leave out --engine, --world, --seed and --scenario")
    physics, scene = chosen_physics(engine, world, 0.0), open_scene(stage, urls)
    with drafted_folder(out, SourceFiles(scene.stage)) as draft:
        plan = scene.physics_plan(physics)
        sheets: dict[str, Sheet[Any]] = {
            "bom": scene.bom(),
            "requirements": scene.requirements(),
            "io_list": scene.io_list(),
            "plan": Sheet(f"Physics plan, {plan.scope} scope", PlanRow.__annotations__, plan.rows),
        }
        verified = scene.verify(programs or None, max_duration=max_duration) if verifies else None
        timeline = _passed_bake(verified) or bake_with_progress(
            scene, programs or scene.sequence_names, physics, max_duration, quiet=True, seed=seed, scenario=scenario
        )
        verdict = _verdict_of(scene, timeline, scenario) if verified is None else verified
        sheets["cycle_times"] = _cycle_times(timeline)
        sheets["moves"] = timeline.move_report()
        columns = [field.name for field in fields(Incident)]
        sheets["incidents"] = Sheet("Incidents", columns, map(asdict, timeline.incidents))
        timeline.plot(draft / _CHART)
        if is_batch(bake_of(timeline).recording) and timeline.duration:
            sheets |= {name: sheet for name, sheet in timeline.statistics().sheets.items() if sheet.rows}
        summary = [
            *(cycle_time_lines(timeline) if scene.sequence_names else ["The cell has no program."]),
            *(f"Assumed: {assumption}." for assumption in timeline.assumptions),
            f"Incidents: {len(timeline.incidents) or 'none'}.",
            tally(sheets["requirements"]),
        ]
        page = [f"# {markdown.escaped(stage.name)}\n", *(f"{markdown.escaped(line)}\n" for line in summary)]
        page += [f"![The timing chart]({_CHART})\n", "## Findings\n", check_of(verdict).to_markdown()]
        for name, sheet in sheets.items():
            sheet.save(draft / f"{name}.csv")
            page += [f"## {sheet.title}\n", sheet.to_markdown()]
        cell = bake_of(timeline).recording.fold.cell
        charts = {f"sfc_{number}.svg": program for number, program in enumerate(cell.programs.values(), start=1)}
        for file, program in charts.items():
            (draft / file).write_text(sfc_svg(program), encoding="utf-8")
            page += [f"## Program {markdown.escaped(program.name)}\n", f"![Its sequential function chart]({file})\n"]
        (draft / "report.md").write_text("\n".join(page), encoding="utf-8", errors="replace")
        html = report_page(scene, title or stage.stem, verdict)
        (draft / _PAGE).write_text(html, encoding="utf-8", errors="replace")
    for line in summary:
        say(line)
    say(f"Wrote report.md, {', '.join(f'{name}.csv' for name in sheets)} and {_CHART} to {out}")
    say(f"Wrote {_PAGE}, the page for a customer")
    if charts:
        say(f"Wrote each program's sequential function chart: {', '.join(charts)}")


def _passed_bake(verdict: Verdict | None) -> Timeline | None:
    """The verdict's kinematic bake. One that failed may have been cut short by an error, which must be raised."""
    if verdict is None or not any(row.name == "kinematic" and row.result == "passed" for row in verdict.outcomes):
        return None
    return verdict.timelines["kinematic"]


def _verdict_of(scene: Scene, timeline: Timeline, scenario: str | None) -> Verdict:
    """On the one bake that was made."""
    name = timeline.physics or "kinematic"
    name = f"scenario {scenario}, {name}" if scenario else name
    baked = bake_outcome(name, timeline, None)
    if not scene.sequence_names:
        baked = VerdictRow(name, "skipped", "the cell has no program")
    untested = "physics and scenarios" if scene.scenario_names else "physics"
    if timeline.physics or scenario:
        untested = "other bakes"
    check = scene.check()
    outcomes = [check_outcome(scene, check), baked, VerdictRow(untested, "skipped", "only one bake was made")]
    return Verdict(outcomes, {name: timeline}, {}, check)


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
