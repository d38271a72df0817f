"""`botrail-usd shift`."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from botrail_usd.api.scene.scene import Scene
from botrail_usd.api.scene.shifts import checked_record, run_for
from botrail_usd.api.statistics import Statistics
from botrail_usd.api.timeline import Timeline
from botrail_usd.cell import values
from botrail_usd.cli.bake import chosen_programs
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_incidents, print_sheet, print_statistics, say
from botrail_usd.drafts import drafted_folder
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.recording.statistics import SECONDS_AN_HOUR
from botrail_usd.recording.traces import checked_warm_up
from botrail_usd.studies.sweep import sweep
from botrail_usd.studies.table import ERROR, for_json
from botrail_usd.usd.stage.dependencies import SourceFiles

_STATE_CHART = "states.svg"
_ANIMATION = "animation.usdc"


@dataclass(frozen=True)
class ShiftOptions:
    """The command's options. `warm_up` is in minutes, and `record` is as it was typed."""

    programs: list[str] | None
    hours: float
    warm_up: float
    seed: int
    scenario: str | None
    physics: Physics | None
    record: str
    replications: int
    processes: int | None
    scheduler: str | None


def run_shift(stage: Path, urls: list[str] | None, options: ShiftOptions, out: Path | None, as_json: bool) -> bool:
    """Returns whether every run had no incident and no standstill."""
    seconds = values.positive("--hours", options.hours) * SECONDS_AN_HOUR
    warm_up = checked_warm_up(values.not_negative("--warm-up", options.warm_up) * 60, seconds)
    window = checked_record(_record(options.record), seconds)
    is_study = values.whole("--replications", options.replications, 1) > 1
    if window and (is_study or out is None):
        raise BotrailError("--record keeps poses for the animation of one run; give --out, and no --replications")
    if not is_study and (options.processes or options.scheduler):
        raise BotrailError("--processes and --scheduler share out replications; give --replications too")
    scene = open_scene(stage, urls)
    programs = chosen_programs(scene, stage, options.programs)
    if is_study:
        return _replicate(scene, options, seconds, warm_up, out, as_json)
    live = scene.open_rollout(
        programs, max_duration=seconds, physics=options.physics, seed=options.seed, scenario=options.scenario
    )
    timeline = run_for(live, seconds, window)
    figures = timeline.statistics(warm_up)
    if as_json:
        print(json.dumps(_summary(timeline, figures, options.seed), indent=2))
    else:
        _print_run(timeline, figures, options)
    if out is not None:
        with drafted_folder(out, SourceFiles(scene.stage)) as draft:
            written = list(_write_run(timeline, figures, draft, with_poses=bool(window)))
        if not as_json:
            say(f"Wrote {', '.join(written)} to {out}")
    return timeline.ok and not timeline.standstill


def _record(text: str) -> str | tuple[float, ...]:
    try:
        return text if text in ("events", "all") else tuple(float(part) for part in text.split(":"))
    except ValueError:
        raise BotrailError(f"--record must be events, all, or START:END in seconds, not {text!r}") from None


def _print_run(timeline: Timeline, figures: Statistics, options: ShiftOptions) -> None:
    after = f", the first {options.warm_up:g} min left out" if options.warm_up else ""
    say(f"A shift of {options.hours:g} h{after}, {timeline.physics or 'kinematic'}, seed {options.seed}", "bold")
    say()
    print_statistics(figures)
    for assumption in timeline.assumptions:
        say(f"  assumed: {assumption}", "yellow")
    print_incidents(timeline, "shift")
    if timeline.standstill:
        say(f"The cell came to a standstill: {timeline.standstill}", "bold red")


def _summary(timeline: Timeline, figures: Statistics, seed: int) -> dict[str, object]:
    return {
        "duration": timeline.duration,
        "warm_up": figures.warm_up,
        "seed": seed,
        "physics": timeline.physics,
        "ok": timeline.ok and not timeline.standstill,
        "standstill": timeline.standstill,
        **{name: sheet.rows for name, sheet in figures.sheets.items()},
        "bottleneck": figures.bottleneck,
        "incidents": [asdict(incident) for incident in timeline.incidents],
        "assumptions": [asdict(assumption) for assumption in timeline.assumptions],
    }


def _write_run(timeline: Timeline, figures: Statistics, folder: Path, *, with_poses: bool) -> Iterator[str]:
    for name, sheet in figures.sheets.items():
        yield sheet.save(folder / f"{name}.csv").name
    figures.plot(folder / _STATE_CHART)
    yield _STATE_CHART
    if with_poses:
        timeline.export_usd(folder / _ANIMATION)
        yield _ANIMATION


def _replicate(
    scene: Scene, options: ShiftOptions, seconds: float, warm_up: float, out: Path | None, as_json: bool
) -> bool:
    study = sweep(
        scene,
        {},
        physics=options.physics,
        programs=options.programs or None,
        duration=seconds,
        warm_up=warm_up,
        replications=options.replications,
        seed=options.seed,
        scenario=options.scenario,
        processes=options.processes,
        scheduler=options.scheduler,
    )
    summary = study.summary()
    troubled = [row for row in study if row[ERROR] or row.get("incidents") or row.get("standstill")]
    if as_json:
        print(json.dumps(for_json({"ok": not troubled, "summary": summary.rows, "runs": study.rows}), indent=2))
    else:
        print_sheet(summary)
        for row in troubled:
            trouble = row[ERROR] or ("it had incidents" if row["incidents"] else "it came to a standstill")
            say(f"seed {row['seed']}: {trouble}; run it alone with --seed {row['seed']}", "red")
    if out is not None:
        with drafted_folder(out, SourceFiles(scene.stage)) as draft:
            summary.save(draft / "summary.csv")
            study.save(draft / "runs.csv")
        if not as_json:
            say(f"Wrote summary.csv and runs.csv to {out}")
    return not troubled
