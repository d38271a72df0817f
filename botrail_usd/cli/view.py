"""`botrail-usd view`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from botrail_usd.cli.bake import chosen_programs
from botrail_usd.cli.progress import bake_with_progress
from botrail_usd.cli.scenes import open_scene
from botrail_usd.engines.registry import choose_engine
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.usdview.launch import find_usdview, show_in_usdview


def run_view(
    stage: Path,
    urls: list[str] | None,
    programs: list[str] | None,
    engine: str | None,
    world: bool,
    max_duration: float,
    named: Path | None,
) -> None:
    scene = open_scene(stage, urls)
    is_bake = bool(scene.stage.GetAttributeAtPath("/Bake.bake:duration"))
    if is_bake and (programs or engine or world):
        raise BotrailError(f"{stage}: is a bake already; leave out --program, --engine and --world, or name the cell")
    usdview = find_usdview(named, stage)
    if is_bake:
        show_in_usdview(usdview, stage)
        return
    physics = Physics(choose_engine(engine or "auto"), world=world) if engine or world else None
    timeline = bake_with_progress(scene, chosen_programs(scene, stage, programs), physics, max_duration)
    with TemporaryDirectory(prefix="botrail_usd_") as folder:
        bake = Path(folder) / f"{stage.stem}_bake.usdc"
        timeline.export_usd(bake)
        show_in_usdview(usdview, bake)
