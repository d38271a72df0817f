"""The commands that say whether a cell, or the installation, works."""

from pathlib import Path
from typing import Annotated

import typer

from botrail_usd.cli.options import (
    AngleTolerance,
    Engines,
    Json,
    LagTolerance,
    MaxDuration,
    PositionTolerance,
    Powered,
    Programs,
    Scope,
    SlipTolerance,
    StageArgument,
    TimeTolerance,
    UrlMapOption,
)


def check(
    stage: StageArgument,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Report everything that is wrong with the stage, without baking it. Exits with 1 on an error."""
    from botrail_usd.cli.check import run_check

    if not run_check(stage, urls, json):
        raise typer.Exit(1)


def plan(
    stage: StageArgument,
    world: Scope = True,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Show what a physics bake will make of each rigid unit and robot."""
    from botrail_usd.cli.plan import run_plan

    run_plan(stage, urls, world, json)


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


def doctor(json: Json = False) -> None:
    """Show the engines, the USD and the schema plugin that are found here. Exits with 1 if something is broken."""
    from botrail_usd.cli.doctor import run_doctor

    if not run_doctor(json):
        raise typer.Exit(1)
