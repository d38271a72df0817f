"""Every drive that a vehicle can make, from each place and heading at which it can come to stand."""

import math

import numpy as np

from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.routes import SAME_PLACE, Route
from botrail_usd.isaaclab.tables.context import Entry
from botrail_usd.sequencer.devices.vehicle_path import Stretch, VehiclePath

_NO_WAY = (0, -1)


def drive_tables(vehicle: Vehicle) -> Entry:
    """`drives` has, for each standing place and each station, the first stretch of the way and how many there are."""
    route = vehicle.route
    standing: list[tuple[int, float]] = []
    stretches: list[Stretch] = []
    drives = []

    def note(point: int, heading: float) -> None:
        first_visit = route.point_at(route.points[point])
        assert first_visit is not None
        if not any(
            at == first_visit and abs(math.remainder(turned - heading, math.tau)) < 1e-6 for at, turned in standing
        ):
            standing.append((first_visit, heading))

    note(route.stations[route.start], route.start_heading)
    # The list grows as it is gone through.
    for here, heading in standing:
        row = []
        for goal in route.stations.values():
            points = route.drive(here, goal)
            if points is None:
                row.append(_NO_WAY)
                continue
            path = VehiclePath(vehicle, points, heading)
            row.append((len(stretches), len(path.stretches)))
            stretches += path.stretches
            note(points[-1], path.heading)
        drives.append(row)
        for point in _above_and_below(route, here):
            note(point, heading)
    return {
        "stations": list(route.stations),
        "standing_places": [(*route.points[point].tolist(), heading) for point, heading in standing],
        "drives": drives,
        "stretches": _columns(stretches),
    }


def _above_and_below(route: Route, point: int) -> list[int]:
    """The points to which a lift could take the vehicle."""
    apart = np.linalg.norm(route.points[:, :2] - route.points[point, :2], axis=1)
    found: list[int] = np.flatnonzero(apart < SAME_PLACE).tolist()
    return found


def _columns(stretches: list[Stretch]) -> Entry:
    """Each stretch is filled up to the same length with its end. There is always one, so that any can be looked up."""
    most = max((len(each.marks) for each in stretches), default=2)
    return {
        "marks": [each.marks + each.marks[-1:] * (most - len(each.marks)) for each in stretches] or [[0.0, 1.0]],
        "places": [each.places + each.places[-1:] * (most - len(each.places)) for each in stretches]
        or np.zeros((1, 2, 4)),
        "speeds": [each.speed for each in stretches] or [1.0],
        "accelerations": [each.acceleration or math.inf for each in stretches] or [math.inf],
    }
