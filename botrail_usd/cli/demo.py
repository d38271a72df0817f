"""`botrail-usd demo`."""

from pathlib import Path

from botrail_usd.api.scene.scene import Scene
from botrail_usd.cli.tables import print_plan, print_side_by_side, print_verdict, say
from botrail_usd.engines.registry import choose_engine
from botrail_usd.errors import BotrailError
from botrail_usd.files import bundled
from botrail_usd.folding.options import Physics
from botrail_usd.usd.stage.dependencies import SourceFiles
from botrail_usd.usd.stage.writing import check_writable


def run_demo(engine: str, out: Path) -> None:
    physics = Physics(choose_engine(engine), world=True, settle=2.0)
    stage = bundled("stages") / "pick_cell.usda"
    scene = Scene.open(stage)
    check_writable(out, SourceFiles(scene.stage))
    say(f"The cell: {stage}")
    say()
    print_plan(scene.physics_plan(physics))
    verdict = scene.verify(["cycle"], physics=physics)
    timelines = verdict.timelines
    if physics.engine not in timelines:
        raise BotrailError(verdict.failures[0])
    print_side_by_side(timelines)
    for name, timeline in timelines.items():
        x, y, z = timeline.object_pose("carton", timeline.duration)[0]
        say(f"The carton ends at ({x:.3f}, {y:.3f}, {z:.3f}) m: {name}")
    timelines[physics.engine].export_usd(out)
    say()
    say(f"Wrote the {physics.engine} bake to {out}; open it in usdview.")
    say()
    print_verdict(verdict)
