"""The whole table of a closed loop."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from botrail_usd.cell.indices import UnitIndex, as_unit
from botrail_usd.cell.mounts import OnLink
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, relative
from botrail_usd.isaaclab.planned import PlannedRun
from botrail_usd.isaaclab.tables.context import Entry, TableContext
from botrail_usd.isaaclab.tables.devices import device_entries
from botrail_usd.isaaclab.tables.programs import program_entry
from botrail_usd.isaaclab.tables.robots import robot_entry
from botrail_usd.isaaclab.tables.sensors import sensor_entry


def cell_table(context: TableContext, runs: Sequence[PlannedRun]) -> tuple[Entry, dict[str, Floats]]:
    """The contents of `programs.json` and of `motions.npz`. Raises for what cannot run in clones."""
    cell = context.cell
    _refuse_what_is_not_driven(context)
    robots = [robot_entry(context, robot, runs) for robot in cell.robots.values()]
    table = {
        "dt": context.start.clock.dt,
        "signals": {name: signal.initial for name, signal in cell.signals.items()},
        "variables": {name: variable.initial for name, variable in cell.variables.items()},
        "parts": [_part(context, unit) for unit in context.parts],
        "devices": list(device_entries(context)),
        "robots": [entry for entry, _ in robots],
        "sensors": [sensor_entry(context, sensor) for sensor in cell.sensors.values()],
        "programs": [program_entry(context, program) for program in context.programs],
    }
    return table, {entry["samples"]: samples for entry, samples in robots}


def as_json(table: Entry) -> str:
    """With `Infinity` where there is no limit, which Python's reader takes."""
    return json.dumps(table, indent=1, default=_plain) + "\n"


def _plain(value: np.ndarray | np.generic) -> Any:
    return value.tolist()


def _part(context: TableContext, index: UnitIndex) -> Entry:
    unit = context.fold.units[index]
    mount = None
    if isinstance(unit.mount, OnLink):
        link = context.fold.link_body(unit.mount.robot, unit.mount.link)
        mount = [context.robots[unit.mount.robot], context.layout.frame(link)]
    return {
        "key": context.layout.parts[index],
        "name": unit.name,
        "shapes": context.solid_shapes([index]),
        "origins": [relative(unit.pose, context.cell.tree.nodes[member].pose)[:3] for member in unit.members],
        "mount": mount,
    }


def _refuse_what_is_not_driven(context: TableContext) -> None:
    """A body that the bake moves, and that neither the engine nor a carrier would, must not stand still in silence."""
    fold = context.fold
    for fault in context.cell.faults.values():
        raise BotrailError(f"{fault.path}: the faults of a scenario do not run in clones; select the variant 'nominal'")
    for body in (as_unit(body) for body in context.layout.movers if body < len(fold.units)):
        unit = fold.units[body]
        if unit.mover:
            raise BotrailError(f"{unit.name!r} is a mover, which only a plugin or the caller can drive")
        if body not in context.start.riding.parents and (unit.solid or _is_watched(context, body)):
            context.part(body, "the bake carries")


def _is_watched(context: TableContext, unit: UnitIndex) -> bool:
    objects = context.start.solids.of_bodies([unit])
    return any(context.start.watched(sensor.watch)[objects].any() for sensor in context.cell.sensors.values())
