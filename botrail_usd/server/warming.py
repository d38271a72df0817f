"""Loads the compiled code that a cell will need before any PLC is waiting for an answer."""

from contextlib import suppress

from botrail_usd.api.live import LiveRollout, parts_of
from botrail_usd.cell import terms
from botrail_usd.cell.wiring.jobs import robot_jobs
from botrail_usd.errors import BotrailError


def warm_up(live: LiveRollout) -> None:
    """Gives one command of each kind to each kind of equipment, in a run that is then thrown away."""
    rollout = parts_of(live).rollout
    cell = rollout.plant.world.cell
    samples: dict[tuple[object, type], terms.Action] = {}
    for device in cell.devices.values():
        for command in device.sample_commands():
            # The last of an axis's stops, or of a vehicle's stations, is the likeliest to be somewhere else.
            if isinstance(command, terms.Start | terms.Goto) or isinstance(getattr(command, "position", 0), str):
                samples[type(device), type(command)] = command
    for robot in cell.robots:
        for job in reversed(robot_jobs(cell, robot).values()):
            if isinstance(job, terms.Motion) and job.name in cell.motions:
                samples[robot, type(job)] = terms.Motion(job.name, 0 if cell.motions[job.name].patterns else None)
            elif not job.expressions:
                samples[robot, type(job)] = job
    for action in samples.values():
        with suppress(BotrailError):
            live.fire(action)
        with suppress(BotrailError):
            live.tick(3)
