"""A vehicle's way from one point of its route to another: straight runs, and pivots between them."""

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import NamedTuple

from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.routes import vehicle_pose
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.sequencer.devices.profile import Profile, profile
from botrail_usd.sharing import Shared

# Turns that differ by less are equal, so that rounding in a turned station does not decide which way to go.
_TIE = 1e-6


class PathPlace(NamedTuple):
    """A position in metres, and a heading in radians."""

    x: float
    y: float
    z: float
    heading: float


class Stretch(NamedTuple):
    """A pivot or a straight run, from rest to rest. `marks` are how far along it each of its `places` is."""

    marks: list[float]
    places: list[PathPlace]
    speed: float
    acceleration: float | None

    def pose_at(self, along: float) -> Pose:
        marks = self.marks
        index = bisect_left(marks, along, 1, len(marks) - 1)
        share = (along - marks[index - 1]) / (marks[index] - marks[index - 1])
        a = self.places[index - 1]
        b = self.places[index]
        return vehicle_pose(
            a.x + share * (b.x - a.x),
            a.y + share * (b.y - a.y),
            a.z + share * (b.z - a.z),
            a.heading + share * (b.heading - a.heading),
        )


class Progress(NamedTuple):
    """How far a vehicle has got: its stretch, how far along that, and how fast it goes."""

    stretch: int = 0
    along: float = 0.0
    velocity: float = 0.0


class VehiclePath(Shared):
    """A drive through some `points` of a vehicle's route. It never changes.

    Attributes:
        destination: (3,): where it ends.
        heading: The vehicle's heading there, in radians.
    """

    def __init__(self, vehicle: Vehicle, points: list[int], heading: float) -> None:
        route = vehicle.route
        self.stretches: list[Stretch] = []
        for a, b in pairwise(points):
            turn = _shortest(route.heading(a, b) - heading)
            if vehicle.allow_reverse and abs(turn) > math.pi / 2 + _TIE:
                turn = _shortest(turn + math.pi)
            start = _place(route.points[a], heading + turn)
            if abs(turn) > _TIE:
                places = [_place(route.points[a], heading), start]
                self.stretches.append(Stretch([0.0, abs(turn)], places, vehicle.turn_speed, vehicle.pivot_acceleration))
            heading += turn
            if abs(turn) > _TIE or not self._goes_on_to(route.points[b]):
                self.stretches.append(Stretch([0.0], [start], vehicle.speed, vehicle.acceleration))
            run = self.stretches[-1]
            run.marks.append(run.marks[-1] + math.dist(route.points[a], route.points[b]))
            run.places.append(_place(route.points[b], heading))
        self.destination: Floats = route.points[points[-1]]
        self.heading = heading

    def _goes_on_to(self, point: Floats) -> bool:
        """Whether the last run leads on to the point, and the vehicle does not have to back up to it."""
        if not self.stretches:
            return False
        before, last = self.stretches[-1].places[-2:]
        return bool((last.x - before.x) * (point[0] - last.x) + (last.y - before.y) * (point[1] - last.y) > 0)


class Timetable(Shared):
    """The rest of a drive, at a share `rate` of the vehicle's speeds. At a rate of zero it only brakes."""

    def __init__(self, path: VehiclePath, start: Progress, rate: float) -> None:
        self._path = path
        self._first = start.stretch
        self._arrives = rate > 0
        self._moves: list[Profile] = []
        self._starts = [0.0]
        _, along, velocity = start
        for stretch in path.stretches[self._first : None if rate else self._first + 1]:
            self._moves.append(profile(along, velocity, stretch.marks[-1], stretch.speed * rate, stretch.acceleration))
            self._starts.append(self._starts[-1] + self._moves[-1].duration)
            along = 0.0
            velocity = 0.0
        self.duration = self._starts[-1]

    def progress_at(self, seconds: float) -> Progress:
        index = self._move_at(seconds)
        return Progress(self._first + index, *self._moves[index].at(seconds - self._starts[index]))

    def pose_at(self, seconds: float) -> Pose:
        if self._arrives and seconds >= self.duration:
            return vehicle_pose(*self._path.stretches[-1].places[-1])
        index = self._move_at(seconds)
        along, _ = self._moves[index].at(seconds - self._starts[index])
        return self._path.stretches[self._first + index].pose_at(along)

    def _move_at(self, seconds: float) -> int:
        return bisect_right(self._starts, seconds, 0, len(self._moves)) - 1


def _place(position: Floats, heading: float) -> PathPlace:
    x, y, z = position.tolist()
    return PathPlace(x, y, z, heading)


def _shortest(angle: float) -> float:
    """The same turn, by the shorter way. A half turn goes anticlockwise."""
    return (angle + math.pi - _TIE) % math.tau - math.pi + _TIE
