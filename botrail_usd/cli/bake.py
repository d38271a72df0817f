"""`botrail-usd bake`."""

import json
from dataclasses import asdict
from pathlib import Path

from botrail_usd.api.scene.scene import Scene
from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.cli.progress import bake_with_progress
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_timeline, say
from botrail_usd.drafts import refuse_input
from botrail_usd.engines.registry import choose_engine
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.reports.chart import chart_format
from botrail_usd.usd.stage.dependencies import SourceFiles
from botrail_usd.usd.stage.writing import check_writable
from botrail_usd.viewer.page import check_page, write_page


def chosen_programs(scene: Scene, stage: Path, programs: list[str] | None) -> list[str]:
    if not (programs or scene.sequence_names):
        raise BotrailError(f"{stage}: the stage has no program, that is no prim with BotrailProgramAPI")
    return programs or scene.sequence_names


def chosen_physics(engine: str | None, world: bool, settle: float) -> Physics | None:
    if settle and not (engine or world):
        raise BotrailError("--settle is for physics; add --engine or --world")
    return Physics(choose_engine(engine or "auto"), world=world, settle=settle) if engine or world else None


def run_bake(
    stage: Path,
    urls: list[str] | None,
    programs: list[str] | None,
    engine: str | None,
    world: bool,
    settle: float,
    max_duration: float,
    out: Path | None,
    chart: Path | None,
    html: Path | None,
    plugins: list[str],
    as_json: bool,
    strict: bool,
    seed: int,
    scenario: str | None,
) -> None:
    if out is not None:
        check_writable(out)
        if out.resolve() == stage.resolve():
            raise BotrailError(f"{out}: the animation would replace the cell itself; choose another name for --out")
    if chart is not None:
        chart_format(chart)
    if html is not None:
        check_page(html)
    physics = chosen_physics(engine, world, settle)
    scene = open_scene(stage, urls)
    inputs = SourceFiles(scene.stage)
    for file in filter(None, (out, chart, html)):
        refuse_input(file, inputs)
    timeline = bake_with_progress(
        scene,
        chosen_programs(scene, stage, programs),
        physics,
        max_duration,
        plugins,
        strict=strict,
        quiet=not as_json,
        seed=seed,
        scenario=scenario,
    )
    if out is not None:
        timeline.export_usd(out)
    if chart is not None:
        timeline.plot(chart)
    if html is not None:
        write_page(timeline, html, stage.stem)
    if as_json:
        print(json.dumps(_summary(timeline), indent=2))
        return
    print_timeline(timeline)
    if out is not None:
        say(f"Wrote the animation to {out}")
    if chart is not None:
        say(f"Wrote the timing chart to {chart}")
    if html is not None:
        say(f"Wrote the page to {html}")


def _summary(timeline: Timeline) -> dict[str, object]:
    return {
        "duration": timeline.duration,
        "cycle_time": timeline.cycle_time,
        "loops_for_ever": bake_of(timeline).recording.production.is_timed,
        "variables": {name: timeline.variable(name).changes for name in timeline.variable_names},
        "physics": timeline.physics,
        "physics_scope": timeline.physics_scope,
        "ok": timeline.ok,
        "incidents": [asdict(incident) for incident in timeline.incidents],
        "assumptions": [asdict(assumption) for assumption in timeline.assumptions],
        "steps": [span._asdict() for span in timeline.step_spans],
        "signals": {name: timeline.signal(name).high_spans() for name in timeline.signal_names},
        "robot_busy": {name: timeline.robot_busy(name) for name in timeline.robot_names},
        "contacts": timeline.contacts,
    }
