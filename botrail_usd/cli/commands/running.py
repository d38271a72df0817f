"""The commands that run a cell, or hand it off to be run."""

from pathlib import Path
from typing import Annotated

import typer

from botrail_usd.cli.options import (
    EngineOption,
    Folder,
    Json,
    MaxDuration,
    Plugins,
    Processes,
    Programs,
    Replications,
    Scenario,
    Scheduler,
    Scope,
    Seed,
    Settle,
    StageArgument,
    UrlMapOption,
    WarmUp,
    WorldOption,
    listed,
)


def demo(
    engine: Annotated[str, typer.Option(help="bullet, physx, or auto for the best one installed.")] = "auto",
    out: Annotated[Path, typer.Option(help="Where to write the animation.")] = Path("pick_cell_bake.usdc"),
) -> None:
    """Bake the bundled pick cell kinematically and under physics, write the animation, and give the verdict."""
    from botrail_usd.cli.demo import run_demo

    run_demo(engine, out)


def bake(
    stage: StageArgument,
    program: Programs = None,
    engine: EngineOption = None,
    world: WorldOption = False,
    settle: Settle = 0.0,
    max_duration: MaxDuration = 120.0,
    out: Annotated[Path | None, typer.Option(help="Write the animation to this .usda or .usdc file.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Write the timing chart to this .svg or .png file.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write an offline page that plays the cycle to this file.")] = None,
    plugins: Plugins = None,
    strict: Annotated[bool, typer.Option("--strict", help="Stop at the first incident, and exit with 1.")] = False,
    seed: Seed = 0,
    scenario: Scenario = None,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Run the cell's programs, and show when each step ran, and any incident."""
    from botrail_usd.cli.bake import run_bake

    run_bake(
        stage,
        urls,
        program,
        engine,
        world,
        settle,
        max_duration,
        out,
        chart,
        html,
        listed(plugins),
        json,
        strict,
        seed,
        scenario,
    )


def shift(
    stage: StageArgument,
    hours: Annotated[float, typer.Option(help="How long to run, in simulated hours.")] = 8.0,
    warm_up: WarmUp = 0.0,
    seed: Seed = 0,
    replications: Replications = 1,
    scenario: Scenario = None,
    program: Programs = None,
    engine: EngineOption = None,
    world: WorldOption = False,
    record: Annotated[
        str, typer.Option(help="Poses to keep: events for none, START:END in seconds, or all.")
    ] = "events",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the tables and the chart here.")] = None,
    processes: Processes = None,
    scheduler: Scheduler = None,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Run the cell for hours, and show its throughput and states. Exits with 1 on an incident or a standstill."""
    from botrail_usd.cli.bake import chosen_physics
    from botrail_usd.cli.shift import ShiftOptions, run_shift

    physics = chosen_physics(engine, world, 0.0)
    options = ShiftOptions(program, hours, warm_up, seed, scenario, physics, record, replications, processes, scheduler)
    if not run_shift(stage, urls, options, out, json):
        raise typer.Exit(1)


def handoff(
    stage: StageArgument,
    out: Folder,
    program: Programs = None,
    engine: Annotated[str, typer.Option(help="What bakes the cycle: bullet, physx or auto.")] = "auto",
    world: Scope = True,
    max_duration: MaxDuration = 120.0,
    closed_loop: Annotated[
        bool, typer.Option("--closed-loop", help="Fail if the programs cannot run in clones.")
    ] = False,
    policy: Annotated[str | None, typer.Option(metavar="ROBOT", help="Leave this robot to a learning agent.")] = None,
    success: Annotated[
        str | None,
        typer.Option(metavar="CONDITION", help="What ends an episode with success, such as signal('placed')."),
    ] = None,
    urls: UrlMapOption = None,
) -> None:
    """Write the cell for Isaac Lab: its stage, its scene config, its programs, and scripts that run or train."""
    from botrail_usd.cli.handoff import run_handoff, task_of
    from botrail_usd.folding.options import Physics

    physics = Physics(engine, world=world, settle=1.0)
    run_handoff(stage, urls, out, program, physics, max_duration, closed_loop, task_of(policy, success, program))
