"""What can get onto each belt."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.equipment.robot_work import WorkPoint
from botrail_usd.equipment.stacks import Stacks
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.geometry.transforms import Floats, invert, transform_points

# How far past a belt's end the next belt's zone is looked for, in m. A part bridges a gap between the two.
_HAND_OVERS = (0.01, 0.05, 0.15)
# Parts that come onto a belt this near to each other, across it and in height, form one row, in m.
_SAME_LANE = 0.002


class BeltTraffic(NamedTuple):
    """The `units` that can get onto a belt, and in how many `lanes` they come."""

    units: set[UnitIndex]
    at_start: set[UnitIndex]
    lanes: int


def belt_speeds(cell: Cell, belt: Conveyor) -> list[tuple[float, str]]:
    """Its own speed and each that a step sets, signed, with where it is said."""
    said = [(belt.speed, "its own speed"), *_speeds_set(cell, belt)]
    computed = next((where for speed, where in said if isinstance(speed, terms.Expr)), None)
    note = f"; the speed that {computed} works out is not counted" if computed else ""
    return [(speed, where + note) for speed, where in said if not isinstance(speed, terms.Expr)]


def _speeds_set(cell: Cell, belt: Conveyor) -> list[tuple[terms.Amount, str]]:
    return [
        (action.speed, f"step {program.name}/{step.name}")
        for program in cell.programs.values()
        for step in program.every_step()
        for action in step.actions
        if isinstance(action, terms.SetSpeed) and action.device == belt.name
    ]


def belt_traffic(
    physical: PhysicalFold, work: Mapping[str, Sequence[WorkPoint]], stacks: Stacks
) -> dict[str, BeltTraffic]:
    """The units that start on a belt, that a source feeds or a robot lets go onto it, or that come from upstream."""
    fold, cell = physical.fold, physical.fold.cell
    pooled = {unit for unit, each in enumerate(fold.units) if each.pool}
    flow = nx.DiGraph()
    for belt, in_zone in zip(physical.belts, physical.riders, strict=True):
        riders = {*in_zone, *stacks.standing_in(belt)}
        riders |= stacks.on(riders - pooled)
        units = set(riders)
        entries = [fold.units[unit].pose[:3] for unit in riders if unit not in pooled]
        for source in cell.devices_of(Source):
            if belt.contains(source.pose[None, :3]).any():
                units.update(unit for member in source.pool for unit in fold.units_named(member))
                entries.append(source.pose[:3])
        for moment in (moment for moments in work.values() for moment in moments if moment.released):
            if over := [pose[:3] for pose in moment.places if _is_over(belt, pose[:3])]:
                units |= moment.released
                entries += over
        lanes = len({_lane(belt, entry) for entry in entries})
        flow.add_node(belt.name, traffic=BeltTraffic(units, set(riders), lanes))
        signs = {math.copysign(1, speed) for speed, _ in belt_speeds(cell, belt)}
        exits = np.vstack([_exit(belt, sign, past) for sign in signs for past in _HAND_OVERS])
        flow.add_edges_from((belt.name, other.name) for other in physical.belts if other.contains(exits).any())
    found = {}
    for name, own in flow.nodes(data="traffic"):
        feeding = [flow.nodes[each]["traffic"] for each in {name, *nx.ancestors(flow, name)}]
        units = set().union(*(each.units for each in feeding))
        found[name] = BeltTraffic(units, own.at_start, max(sum(each.lanes for each in feeding), 1))
    return found


def _lane(belt: Conveyor, point: Floats) -> tuple[int, int]:
    x, y, z = transform_points(invert(belt.zone.pose), point).tolist()
    across = math.hypot(x, y) if belt.arc else float(y * belt.direction[0] - x * belt.direction[1])
    return round(across / _SAME_LANE), round(z / _SAME_LANE)


def _is_over(belt: Conveyor, point: Floats) -> bool:
    x, y, z = transform_points(invert(belt.zone.pose), point)
    level = transform_points(belt.zone.pose, np.array([[x, y, 0.0]]))
    return bool(z >= -belt.zone.size[2] / 2 and belt.contains(level).any())


def _exit(belt: Conveyor, sign: float, past: float) -> Floats:
    """Points up the middle of the face through which its load leaves, and just past it."""
    if belt.arc:
        turn = math.copysign(past / belt.arc.radius, belt.arc.angle)
        angle = belt.arc.angle + turn if sign > 0 else -turn
        middle = belt.arc.radius * np.array([math.cos(angle), math.sin(angle), 0.0])
    else:
        along = min(side / 2 / abs(part) for side, part in zip(belt.zone.size, belt.direction, strict=True) if part)
        middle = sign * belt.direction * (along + past)
    heights = np.linspace(-0.45, 0.45, 5) * belt.zone.size[2]
    return transform_points(belt.zone.pose, middle + np.outer(heights, (0, 0, 1)))
