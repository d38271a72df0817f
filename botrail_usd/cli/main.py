"""The commands and their options. Each imports its work when it runs, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from botrail_usd.cli import commissioning
from botrail_usd.cli.options import (
    AngleTolerance,
    BaseRange,
    EngineOption,
    Engines,
    Folder,
    Json,
    LagTolerance,
    MaxDuration,
    Plugins,
    PositionTolerance,
    Powered,
    Processes,
    Programs,
    Replications,
    Scenario,
    Scheduler,
    Scope,
    Seed,
    Settle,
    SlipTolerance,
    StageArgument,
    TimeTolerance,
    UrlMapOption,
    WarmUp,
    WorldOption,
    listed,
)
from botrail_usd.errors import BotrailError
from botrail_usd.garbage import collect_seldom

app = typer.Typer(
    help="Bake robot work cells held in OpenUSD stages.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def demo(
    engine: Annotated[str, typer.Option(help="bullet, physx, or auto for the best one installed.")] = "auto",
    out: Annotated[Path, typer.Option(help="Where to write the animation.")] = Path("pick_cell_bake.usdc"),
) -> None:
    """Bake the bundled pick cell kinematically and under physics, write the animation, and give the verdict."""
    from botrail_usd.cli.demo import run_demo

    run_demo(engine, out)


@app.command()
def check(
    stage: StageArgument,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Report everything that is wrong with the stage, without baking it. Exits with 1 on an error."""
    from botrail_usd.cli.check import run_check

    if not run_check(stage, urls, json):
        raise typer.Exit(1)


@app.command()
def plan(
    stage: StageArgument,
    world: Scope = True,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Show what a physics bake will make of each rigid unit and robot."""
    from botrail_usd.cli.plan import run_plan

    run_plan(stage, urls, world, json)


@app.command()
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


@app.command()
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


@app.command()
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


@app.command()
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


@app.command()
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


@app.command()
def compare(
    stage: StageArgument,
    program: Programs = None,
    engine: Engines = None,
    world: Scope = True,
    powered: Powered = False,
    max_duration: MaxDuration = 120.0,
    time_tolerance: TimeTolerance = 0.1,
    position_tolerance: PositionTolerance = 0.01,
    angle_tolerance: AngleTolerance = 0.0873,
    slip_tolerance: SlipTolerance = 0.005,
    lag_tolerance: LagTolerance = 0.0175,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Bake kinematically and on each engine, and show where they part. Exits with 1 on that, or an incident."""
    from botrail_usd.cli.compare import run_compare
    from botrail_usd.folding.options import Physics

    tolerances = {
        "time_tolerance": time_tolerance,
        "position_tolerance": position_tolerance,
        "angle_tolerance": angle_tolerance,
        "slip_tolerance": slip_tolerance,
        "lag_tolerance": lag_tolerance,
    }
    physics = Physics(world=world, powered=powered or None, settle=1.0)
    if not run_compare(stage, urls, program, engine, physics, max_duration, tolerances, json):
        raise typer.Exit(1)


@app.command()
def verify(
    stage: StageArgument,
    program: Programs = None,
    max_cycle_time: Annotated[float | None, typer.Option(help="Seconds that the cycle may take. Default: any.")] = None,
    engine: Engines = None,
    world: Scope = True,
    powered: Powered = False,
    max_duration: MaxDuration = 120.0,
    time_tolerance: TimeTolerance = 0.1,
    position_tolerance: PositionTolerance = 0.01,
    angle_tolerance: AngleTolerance = 0.0873,
    slip_tolerance: SlipTolerance = 0.005,
    lag_tolerance: LagTolerance = 0.0175,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tests to this .xml file.")] = None,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Say whether the cell works: check it, bake it in every way, and compare. Exits with 1 on any failure."""
    from botrail_usd.cli.verify import run_verify
    from botrail_usd.folding.options import Physics

    settings = {
        "max_cycle_time": max_cycle_time,
        "max_duration": max_duration,
        "time_tolerance": time_tolerance,
        "position_tolerance": position_tolerance,
        "angle_tolerance": angle_tolerance,
        "slip_tolerance": slip_tolerance,
        "lag_tolerance": lag_tolerance,
    }
    physics = Physics(world=world, powered=powered or None, settle=1.0)
    if not run_verify(stage, urls, program, engine, physics, settings, junit, json):
        raise typer.Exit(1)


@app.command()
def doctor(json: Json = False) -> None:
    """Show the engines, the USD and the schema plugin that are found here. Exits with 1 if something is broken."""
    from botrail_usd.cli.doctor import run_doctor

    if not run_doctor(json):
        raise typer.Exit(1)


@app.command()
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


@app.command()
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


@app.command()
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


@app.command()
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


for command in (commissioning.serve, commissioning.io_list, commissioning.plcopen, commissioning.trace):
    app.command()(command)


def main() -> None:
    collect_seldom()
    try:
        app()
    except BotrailError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
