"""A vehicle's way from one point of its route to another: straight legs, and pivots between them."""

import math
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.routes import vehicle_pose
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.sharing import Shared

# Turns that differ by less are equal, so that rounding in a turned station does not decide which way to go.
_TIE = 1e-6


class _Place(NamedTuple):
    """A position in metres, and a heading in radians."""

    x: float
    y: float
    z: float
    heading: float


class VehiclePath(Shared):
    """A drive through some `points` of a vehicle's route, with its timing. It never changes.

    Attributes:
        duration: In seconds.
        destination: (3,): where it ends.
        heading: The vehicle's heading there, in radians.
    """

    def __init__(self, vehicle: Vehicle, points: list[int], heading: float) -> None:
        route = vehicle.route
        self._times = [0.0]
        self._places = [_place(route.points[points[0]], heading)]
        for a, b in pairwise(points):
            turn = _shortest(route.heading(a, b) - heading)
            if vehicle.allow_reverse and abs(turn) > math.pi / 2 + _TIE:
                turn = _shortest(turn + math.pi)
            heading += turn
            self._then(abs(turn) / vehicle.turn_speed, _place(route.points[a], heading))
            self._then(math.dist(route.points[a], route.points[b]) / vehicle.speed, _place(route.points[b], heading))
        self.duration = self._times[-1]
        self.destination: Floats = route.points[points[-1]]
        self.heading = heading

    def pose_at(self, seconds: float) -> Pose:
        if seconds >= self.duration:
            return vehicle_pose(*self._places[-1])
        phase = max(bisect_left(self._times, seconds), 1)
        start = self._times[phase - 1]
        share = (seconds - start) / (self._times[phase] - start)
        a = self._places[phase - 1]
        b = self._places[phase]
        return vehicle_pose(
            a.x + share * (b.x - a.x),
            a.y + share * (b.y - a.y),
            a.z + share * (b.z - a.z),
            a.heading + share * (b.heading - a.heading),
        )

    def _then(self, seconds: float, place: _Place) -> None:
        self._times.append(self._times[-1] + seconds)
        self._places.append(place)


def _place(position: Floats, heading: float) -> _Place:
    x, y, z = position.tolist()
    return _Place(x, y, z, heading)


def _shortest(angle: float) -> float:
    """The same turn, by the shorter way. A half turn goes anticlockwise."""
    return (angle + math.pi - _TIE) % math.tau - math.pi + _TIE
