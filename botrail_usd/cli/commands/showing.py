"""The commands that show a cell."""

from pathlib import Path
from typing import Annotated

import typer

from botrail_usd.cli.options import (
    EngineOption,
    Folder,
    MaxDuration,
    Plugins,
    Programs,
    Scenario,
    Scope,
    Seed,
    Settle,
    StageArgument,
    UrlMapOption,
    WorldOption,
    listed,
)


def view(
    stage: StageArgument,
    program: Programs = None,
    engine: EngineOption = None,
    world: WorldOption = False,
    max_duration: MaxDuration = 120.0,
    usdview: Annotated[Path | None, typer.Option(help="The usdview program. Default: the one on PATH.")] = None,
    urls: UrlMapOption = None,
) -> None:
    """Open the bake in usdview, with its plan, timing chart and contacts. A cell is baked first."""
    from botrail_usd.cli.view import run_view

    run_view(stage, urls, program, engine, world, max_duration, usdview)


def capture(
    stage: StageArgument,
    camera: Annotated[str, typer.Option(metavar="NAME", help="The camera to look through.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The video to write: .mp4, .webm or .gif.")],
    fps: Annotated[float, typer.Option(help="Frames a second.")] = 30.0,
    resolution: Annotated[str | None, typer.Option(metavar="WxH", help="In pixels. Default: the camera's.")] = None,
    start: Annotated[float | None, typer.Option(help="The first frame's time in seconds. Default: 0.")] = None,
    end: Annotated[float | None, typer.Option(help="Where to stop, in seconds. Default: the bake's end.")] = None,
    program: Programs = None,
    engine: EngineOption = None,
    world: WorldOption = False,
    settle: Settle = 0.0,
    max_duration: MaxDuration = 120.0,
    plugins: Plugins = None,
    urls: UrlMapOption = None,
) -> None:
    """Bake the cell, and write what one of its cameras sees as a video. Needs no GPU and no display."""
    from botrail_usd.cli.capture import run_capture

    run_capture(
        stage,
        urls,
        camera,
        out,
        fps,
        resolution,
        (start, end),
        program,
        engine,
        world,
        settle,
        max_duration,
        listed(plugins),
    )


def studio(
    stage: StageArgument,
    engine: Annotated[str, typer.Option(help="What the Physics toggle runs: bullet, physx or auto.")] = "auto",
    world: Scope = True,
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1; 0 picks a free one.")] = 8080,
    max_duration: MaxDuration = 120.0,
    urls: UrlMapOption = None,
) -> None:
    """Show the cell in a browser: play it, run it under physics, and pull its bodies with the mouse."""
    from botrail_usd.cli.studio import run_studio

    run_studio(stage, urls, engine, world, port, max_duration)


def report(
    stage: StageArgument,
    out: Folder,
    program: Programs = None,
    engine: EngineOption = None,
    world: WorldOption = False,
    max_duration: MaxDuration = 120.0,
    seed: Seed = 0,
    scenario: Scenario = None,
    title: Annotated[str | None, typer.Option(help="The heading of report.html. Default: the stage's name.")] = None,
    verifies: Annotated[bool, typer.Option("--verify", help="Give report.html the verdict of verify.")] = False,
    urls: UrlMapOption = None,
) -> None:
    """Write a page for the customer, the bill of materials, requirements, I/O list, cycle times and timing chart."""
    from botrail_usd.cli.report import run_report

    run_report(stage, urls, out, program, engine, world, max_duration, seed, scenario, title, verifies)
