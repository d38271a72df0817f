"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StageArgument = Annotated[Path, typer.Argument(metavar="STAGE", help="The cell: a .usda, .usdc, .usd or .usdz file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Programs = Annotated[
    list[str] | None, typer.Option("--program", help="A program to run; repeat for more. Default: all.")
]
Scope = Annotated[bool, typer.Option("--world/--declared", help="The whole cell, or what is declared dynamic.")]
MaxDuration = Annotated[float, typer.Option(help="Seconds after which unfinished programs are a timeout.")]
EngineOption = Annotated[str | None, typer.Option(help="bullet, physx or auto. Default: kinematic.")]
WorldOption = Annotated[bool, typer.Option("--world", help="Give the engine the whole cell. Implies an engine.")]
Plugins = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Registered plugins to run, in this order.")]
Seed = Annotated[int, typer.Option(help="The whole number that decides random draws and breakdowns.")]
Scenario = Annotated[str | None, typer.Option(metavar="NAME", help="A scenario, whose faults the run then has.")]
Processes = Annotated[int | None, typer.Option(help="How many bake at once. Default: one for each core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Bake on this Dask cluster.")]
WarmUp = Annotated[float, typer.Option(help="Minutes at the start that the statistics leave out.")]
Replications = Annotated[int, typer.Option(help="How many runs, each with the next seed, for a mean and its interval.")]
Settle = Annotated[float, typer.Option(help="Seconds that physics may run on, until all is at rest.")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
Engines = Annotated[list[str] | None, typer.Option(help="An engine; repeat for more. Default: all installed.")]
Powered = Annotated[bool, typer.Option("--powered", help="Power the robots that no program drives, too.")]
TimeTolerance = Annotated[float, typer.Option(help="Seconds that a step may differ by, on top of 1%.")]
PositionTolerance = Annotated[float, typer.Option(help="Metres that a part may end from its place.")]
AngleTolerance = Annotated[float, typer.Option(help="Radians that a part may end turned by.")]
SlipTolerance = Annotated[float, typer.Option(help="Metres that a part may slip in the hand.")]
LagTolerance = Annotated[float, typer.Option(help="Radians that a joint may lag by.")]
BaseRange = Annotated[
    str | None,
    typer.Option(metavar="FROM:TO:STEP", help="The base's places in metres, or one. Default: where it stands."),
]
UrlMapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--url-map",
        metavar="PREFIX=FOLDER",
        help="Look for the URLs that start with PREFIX in FOLDER; repeat for more. Adds to BOTRAIL_URL_MAP.",
    ),
]


def listed(options: list[str] | None) -> list[str]:
    """An option that may be repeated, or hold several names with commas between."""
    return [name.strip() for option in options or () for name in option.split(",")]
