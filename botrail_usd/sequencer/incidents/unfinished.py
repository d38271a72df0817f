"""Incidents of a run's end: a move that the programs leave on its way, and a program that an error cuts short."""

from collections.abc import Iterable

from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.programs import Program
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.programs.validation import program_driving


def note_unfinished_moves(plant: Plant, programs: Iterable[Program]) -> None:
    """To be called when the last program ends. What only the caller drives is the caller's own business.

    A move that a fault holds up is none that a program could have waited for.
    """
    log = plant.watch.log
    devices = [run for run in plant.devices.by_name.values() if isinstance(run.device, Carrier | Conveyor)]
    if not any(run.is_on_its_way for run in devices) and not any(robot.state.moves for robot in plant.robots.values()):
        return
    owners = program_driving(plant.world.cell, programs)
    for run in devices:
        name = run.name
        if name in owners and run.is_on_its_way and not plant.halts.has_fault("device", name):
            what = f"{run.device.noun} {name!r} is still on its way when the programs end"
            cure = f"wait for device_done({name!r}), or the cycle time leaves its move out"
            log.note(log.entry("unfinished", name, None, what, cure, (name,)))
    for name, robot in plant.robots.items():
        if name in owners and robot.state.moves and not plant.halts.has_fault("robot", name):
            what = f"robot {name!r} is still running {robot.state.moves[0].label} when the programs end"
            cure = f"wait for robot_done({name!r}), or the cycle time leaves its move out"
            log.note(log.entry("unfinished", name, None, what, cure, (name,)))


def note_error(plant: Plant, programs: Iterable[str], error: BotrailError) -> None:
    """So that the timeline of a run that raised is never `ok`. `programs` are those that had not ended."""
    log = plant.watch.log
    log.firing = None
    problem = " ".join(str(error).split())
    name = next(iter(programs), "the run")
    log.note(log.entry("unfinished", name, None, f"{type(error).__name__} ends the run", problem))
