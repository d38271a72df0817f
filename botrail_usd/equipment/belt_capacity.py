"""How much of what can get onto a belt fits on it at once."""

from collections.abc import Callable, Iterable

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.equipment.belt_loads import BeltTraffic
from botrail_usd.equipment.demand import Demand, listed
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import IDENTITY


def belt_load(fold: Fold, belt: Conveyor, traffic: BeltTraffic, mass: Callable[[UnitIndex], float]) -> Demand:
    """The parts queue with no gap, each along its shorter side, and the heaviest for their length come first."""
    units = sorted(traffic.units)
    whole = Demand("load_kg", sum(map(mass, units)), f"all that can get onto it: {listed(fold, units)}")
    carriers = [unit for unit in units if fold.is_carrier(unit)]
    if carriers and len(carriers) < len(units):
        # The other parts may ride in those, so they take no room.
        return whole
    length, lanes = _length(belt), traffic.lanes
    sides = {unit: _shorter_side(fold, unit) for unit in units}
    fitting = _fitting(sorted(units, key=lambda unit: -mass(unit) / sides[unit]), sides, lanes * length, lanes)
    load = max(sum(map(mass, fitting)), sum(map(mass, traffic.at_start)))
    if load >= whole.required:
        return whole
    if load > sum(map(mass, fitting)):
        return Demand("load_kg", load, f"what is on it at the start: {listed(fold, sorted(traffic.at_start))}")
    rows = "one row" if lanes == 1 else f"{lanes} rows"
    basis = f"the {len(fitting)} of {len(units)} parts that fit on its {length:.3g} m, in {rows} with no gap"
    return Demand("load_kg", load, basis)


def _fitting(units: Iterable[UnitIndex], sides: dict[UnitIndex, float], room: float, lanes: int) -> list[UnitIndex]:
    """A part is on the belt while its origin is, so the last of each row may stand out."""
    found = []
    past_the_end = 0
    for unit in units:
        room -= sides[unit]
        past_the_end += room < -1e-9
        if past_the_end > lanes:
            break
        found.append(unit)
    return found


def _length(belt: Conveyor) -> float:
    if belt.arc:
        return abs(belt.arc.angle) * (belt.arc.radius + belt.arc.width / 2)
    return float(np.abs(belt.direction) @ belt.zone.size)


def _shorter_side(fold: Fold, index: UnitIndex) -> float:
    """Of its footprint. In its own axes, so that a part that starts turned does not seem larger."""
    unit = fold.units[index]
    colliders = fold.colliders(unit)
    low, high = bounds(colliders, unit.pose)
    own_low, own_high = bounds(colliders, IDENTITY)
    own = own_high - own_low
    upright = int(np.argmin(np.abs(own - (high - low)[2])))
    return max(min(float(np.delete(own, upright).min()), float((high - low)[:2].min())), 1e-6)
