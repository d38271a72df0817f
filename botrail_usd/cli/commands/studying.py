"""The commands that bake a cell many times over."""

from pathlib import Path
from typing import Annotated

import typer

from botrail_usd.cli.options import (
    BaseRange,
    EngineOption,
    Json,
    MaxDuration,
    Plugins,
    Processes,
    Programs,
    Replications,
    Scenario,
    Scheduler,
    Seed,
    Settle,
    StageArgument,
    UrlMapOption,
    WarmUp,
    WorldOption,
    listed,
)


def place(
    stage: StageArgument,
    x: BaseRange = None,
    y: BaseRange = None,
    z: BaseRange = None,
    robot: Annotated[str | None, typer.Option(metavar="NAME", help="The robot. Default: the only one.")] = None,
    along: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="What moves with the base; repeat for more.")
    ] = None,
    program: Programs = None,
    reach_only: Annotated[bool, typer.Option("--reach-only", help="Bake nothing.")] = False,
    max_duration: MaxDuration = 120.0,
    processes: Processes = None,
    out: Annotated[Path | None, typer.Option(help="Write the table to this .csv, .json or .md file.")] = None,
    map_file: Annotated[Path | None, typer.Option("--map", help="Write the map to this .svg or .png file.")] = None,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Try a robot's base on a grid, for reach, joint margin and cycle time. Exits with 1 if no place will do."""
    from botrail_usd.cli.placement import run_place

    what = {"along": along or (), "programs": [] if reach_only else program or None}
    how = {"max_duration": max_duration, "processes": processes}
    if not run_place(stage, urls, (x, y, z), robot, out, map_file, json, **what, **how):
        raise typer.Exit(1)


def sweep(
    stage: StageArgument,
    settings: Annotated[
        list[str],
        typer.Option("--set", metavar="KEY=A,B", help="Values of prim.attribute or prim{variantSet}; repeat for more."),
    ],
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="cycle_time (the default), duration, incidents[:KIND], contacts, min_clearance[:OBSTACLE], "
            "utilization[:ROBOT], step:STEP, count:LANE, on_time:LANE, variable:NAME, throughput:NAME, part_time:SINK, "
            "queue:NAME, state:PROGRAM/STATE, availability:PROGRAM or statistics; repeat for more.",
        ),
    ] = None,
    program: Programs = None,
    engine: EngineOption = None,
    world: WorldOption = False,
    settle: Settle = 0.0,
    max_duration: MaxDuration = 120.0,
    plugins: Plugins = None,
    hours: Annotated[float | None, typer.Option(help="Run each point for so long. Default: to its end.")] = None,
    warm_up: WarmUp = 0.0,
    replications: Replications = 1,
    seed: Seed = 0,
    scenario: Scenario = None,
    processes: Processes = None,
    scheduler: Scheduler = None,
    store: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep finished rows for later sweeps.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the table to this .csv, .json or .md file.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Write the plot to this .svg or .png file.")] = None,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Bake the cell over attribute values and variants. Run it again to go on after an interruption."""
    from botrail_usd.cli.sweep import run_sweep

    what = {"metrics": metric or None, "programs": program or None, "plugins": listed(plugins)}
    how = {"max_duration": max_duration, "processes": processes, "scheduler": scheduler, "store": store}
    runs = {
        "duration": None if hours is None else hours * 3600,
        "warm_up": warm_up * 60,
        "replications": None if replications == 1 else replications,
        "seed": seed,
        "scenario": scenario,
    }
    if not run_sweep(stage, urls, settings, engine, world, settle, out, plot, json, **what, **how, **runs):
        raise typer.Exit(1)
