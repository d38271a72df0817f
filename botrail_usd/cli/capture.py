"""`botrail-usd capture`."""

import re
from pathlib import Path

from rich.console import Console
from rich.progress import track

from botrail_usd.api.scene.base import document_of
from botrail_usd.api.timeline import bake_of
from botrail_usd.capture.encoding import write_video
from botrail_usd.capture.video import plan_shot
from botrail_usd.cli.bake import chosen_physics, chosen_programs
from botrail_usd.cli.progress import bake_with_progress
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import say
from botrail_usd.drafts import refuse_input
from botrail_usd.errors import BotrailError
from botrail_usd.usd.baked.render_meshes import read_render_meshes
from botrail_usd.usd.stage.dependencies import SourceFiles


def run_capture(
    stage: Path,
    urls: list[str] | None,
    camera: str,
    out: Path,
    fps: float,
    resolution: str | None,
    window: tuple[float | None, float | None],
    programs: list[str] | None,
    engine: str | None,
    world: bool,
    settle: float,
    max_duration: float,
    plugins: list[str],
) -> None:
    physics = chosen_physics(engine, world, settle)
    scene = open_scene(stage, urls)
    refuse_input(out, SourceFiles(scene.stage))
    console = Console(stderr=True)
    cell = document_of(scene).reader.cell
    shot = plan_shot(cell, camera, out, fps, None if resolution is None else _sides(resolution), *window)
    timeline = bake_with_progress(scene, chosen_programs(scene, stage, programs), physics, max_duration, plugins)
    times = shot.times(timeline.duration)
    with_bar = track(times, "Drawing frames", console=console, transient=True, disable=not console.is_terminal)
    recording, source = bake_of(timeline)
    render_meshes = read_render_meshes(source, recording.fold)
    write_video(out, shot.pictures(recording, render_meshes, with_bar), shot.fps, shot.size)
    say(f"Wrote {len(times)} frames of {shot.size[0]} by {shot.size[1]} to {out}")


def _sides(resolution: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", resolution)):
        raise BotrailError(f"--resolution must be a width and a height, such as 1280x720, not {resolution!r}")
    return int(match[1]), int(match[2])
