"""The commands for working with a PLC."""

from pathlib import Path
from typing import Annotated

import typer

from botrail_usd.cli.options import (
    EngineOption,
    Json,
    MaxDuration,
    Plugins,
    Programs,
    Scenario,
    Seed,
    StageArgument,
    UrlMapOption,
    WorldOption,
    listed,
)

_ScanPeriod = Annotated[float, typer.Option(help="The scan period in seconds.")]


def serve(
    stage: StageArgument,
    program: Programs = None,
    no_programs: Annotated[bool, typer.Option("--no-programs", help="Leave the whole cell to the PLC.")] = False,
    engine: EngineOption = None,
    world: WorldOption = False,
    plugins: Plugins = None,
    stepped: Annotated[bool, typer.Option("--stepped", help="Tick when a client says so, not in real time.")] = False,
    port: Annotated[int, typer.Option(help="The TCP port of the JSON protocol; 0 picks a free one.")] = 0,
    modbus: Annotated[int | None, typer.Option(metavar="PORT", help="Serve Modbus TCP on this port.")] = None,
    opcua: Annotated[int | None, typer.Option(metavar="PORT", help="Serve OPC UA on this port.")] = None,
    host: Annotated[str, typer.Option(help="Where to listen. Anyone who reaches it can drive the cell.")] = "127.0.0.1",
    connect: Annotated[
        str | None, typer.Option(metavar="URL", help="A PLC's server: modbus://HOST:PORT/UNIT or opc.tcp://HOST:PORT.")
    ] = None,
    tags: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV of each port's tag in that server.")] = None,
    poll: Annotated[float, typer.Option(help="Seconds between two exchanges with that server.")] = 0.02,
    watchdog: Annotated[float, typer.Option(help="Seconds of silence that drop a PLC's outputs; 0 for never.")] = 3.0,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the run and its verdict here.")] = None,
    duration: Annotated[float | None, typer.Option(help="Stop at this time of the cell, in seconds.")] = None,
    dt: _ScanPeriod = 0.01,
    max_duration: Annotated[float | None, typer.Option(help="The programs' cap in seconds. Default: none.")] = None,
    seed: Seed = 0,
    scenario: Scenario = None,
    urls: UrlMapOption = None,
) -> None:
    """Run the cell for a PLC or another controller: over JSON lines, Modbus TCP or OPC UA."""
    from botrail_usd.cli.serve import run_serve

    plc = {"modbus": modbus, "opcua": opcua, "connect": connect, "tags": tags, "poll": poll, "watchdog": watchdog}
    server = {"host": host, "port": port, "stepped": stepped, "duration": duration, "plugins": listed(plugins) or None}
    run = {"dt": dt, "max_duration": max_duration, "seed": seed, "scenario": scenario}
    if not run_serve(stage, urls, program, no_programs, engine, world, record, **plc, **server, **run):
        raise typer.Exit(1)


def io_list(
    stage: StageArgument,
    out: Annotated[Path | None, typer.Option(help="Write the list to this .csv, .json or .md file.")] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Pin every address and job number, and save the stage.")] = False,
    urls: UrlMapOption = None,
) -> None:
    """Show every port that a PLC can be wired to, with its address, and the robots' jobs."""
    from botrail_usd.cli.wiring import run_io_list

    run_io_list(stage, urls, out, pin)


def plcopen(
    stage: StageArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .xml file to write.")],
    program: Programs = None,
    mean_times: Annotated[bool, typer.Option("--mean-times", help="Give a random wait its mean time.")] = False,
    dt: _ScanPeriod = 0.01,
    urls: UrlMapOption = None,
) -> None:
    """Write the programs as sequential function charts in PLCopen XML."""
    from botrail_usd.cli.wiring import run_plcopen

    run_plcopen(stage, urls, out, program, mean_times, dt)


def trace(
    stage: StageArgument,
    file: Annotated[Path, typer.Argument(metavar="TRACE", help="A CSV of timed signal changes.")],
    program: Programs = None,
    tolerance: Annotated[float, typer.Option(help="Seconds that an edge may be early or late by.")] = 0.1,
    offset: Annotated[
        float | None, typer.Option(help="The trace's time at the bake's start. Default: by the first edge.")
    ] = None,
    engine: EngineOption = None,
    world: WorldOption = False,
    dt: _ScanPeriod = 0.01,
    max_duration: MaxDuration = 120.0,
    seed: Seed = 0,
    scenario: Scenario = None,
    out: Annotated[Path | None, typer.Option(help="Write every edge to this .csv, .json or .md file.")] = None,
    json: Json = False,
    urls: UrlMapOption = None,
) -> None:
    """Compare a trace of a served run, or of the real machine, with the bake. Exits with 1 if they differ."""
    from botrail_usd.cli.trace import run_trace

    run = {"dt": dt, "max_duration": max_duration, "seed": seed, "scenario": scenario}
    if not run_trace(stage, urls, file, program, engine, world, out, json, tolerance=tolerance, offset=offset, **run):
        raise typer.Exit(1)
