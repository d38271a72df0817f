"""`botrail-usd serve`."""

from pathlib import Path
from typing import Any

from botrail_usd.cli.bake import chosen_physics
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_verdict, say
from botrail_usd.drafts import drafted_folder
from botrail_usd.errors import BotrailError
from botrail_usd.server.served import ServedCell, serve
from botrail_usd.usd.stage.dependencies import SourceFiles


def run_serve(
    stage: Path,
    urls: list[str] | None,
    programs: list[str] | None,
    no_programs: bool,
    engine: str | None,
    world: bool,
    record: Path | None,
    **options: Any,
) -> bool:
    """`options` are arguments of `bt.serve`. Returns whether the verdict, if there is one, is ok."""
    if programs and no_programs:
        raise BotrailError("give either --program or --no-programs, not both")
    physics = chosen_physics(engine, world, 0.0)
    scene = open_scene(stage, urls)
    chosen = [] if no_programs else programs or None
    if record is None:
        served = serve(scene, chosen, physics=physics, **options)
        print(f"Stopped at t = {served.t:.2f} s")
        if any(options[name] is not None for name in ("modbus", "opcua", "connect")):
            print(f"Timing: {served.timing}")
        return True
    # The folder is made first, so that a run is not lost to one that cannot be written.
    with drafted_folder(record, SourceFiles(scene.stage)) as draft:
        served = serve(scene, chosen, physics=physics, record=True, **options)
        print(f"Stopped at t = {served.t:.2f} s")
        written = _write_record(served, stage, draft)
    print_verdict(served.verdict)
    say(f"Wrote {', '.join(written)} to {record}")
    return served.verdict.ok


def _write_record(served: ServedCell, stage: Path, folder: Path) -> list[str]:
    served.export_trace(folder / "trace.csv")
    (folder / "verdict.xml").write_text(served.verdict.to_junit(stage.name), encoding="utf-8")
    served.timeline.plot(folder / "timing_chart.svg")
    served.timeline.export_usd(folder / "run.usdc")
    return sorted(file.name for file in folder.iterdir())
