"""A vehicle's way from one point of its route to another: straight legs, and pivots between them."""

import math
from bisect import bisect_left
from itertools import pairwise

from botrail_usd.cell.devices import Vehicle
from botrail_usd.cell.routes import vehicle_pose
from botrail_usd.geometry.transforms import Floats, Pose

# Turns that differ by less are equal, so that rounding in a turned station does not decide which way to go.
_TIE = 1e-6


class VehiclePath:
    def __init__(self, vehicle: Vehicle, points: list[int], heading: float) -> None:
        route = vehicle.route
        self._times, self._states = [0.0], [(*route.points[points[0]].tolist(), heading)]
        for a, b in pairwise(points):
            turn = _shortest(route.heading(a, b) - heading)
            if vehicle.allow_reverse and abs(turn) > math.pi / 2 + _TIE:
                turn = _shortest(turn + math.pi)
            heading += turn
            self._then(abs(turn) / vehicle.turn_speed, route.points[a], heading)
            self._then(math.dist(route.points[a], route.points[b]) / vehicle.speed, route.points[b], heading)
        self.duration, self.destination, self.heading = self._times[-1], route.points[points[-1]], heading

    def pose_at(self, seconds: float) -> Pose:
        if seconds >= self.duration:
            return vehicle_pose(*self._states[-1])
        phase = max(bisect_left(self._times, seconds), 1)
        start, end = self._times[phase - 1], self._times[phase]
        share = (seconds - start) / (end - start)
        (x, y, z, facing), (to_x, to_y, to_z, turned) = self._states[phase - 1], self._states[phase]
        return vehicle_pose(
            x + share * (to_x - x), y + share * (to_y - y), z + share * (to_z - z), facing + share * (turned - facing)
        )

    def _then(self, seconds: float, position: Floats, heading: float) -> None:
        self._times.append(self._times[-1] + seconds)
        self._states.append((*position.tolist(), heading))


def _shortest(angle: float) -> float:
    """A half turn goes anticlockwise."""
    return (angle + math.pi - _TIE) % math.tau - math.pi + _TIE
