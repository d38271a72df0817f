"""Devices as the stage states them, in world coordinates. Obstacles are given as nodes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.routes import Route
from botrail_usd.cell.sensors import Watch
from botrail_usd.cell.zones import Arc, Zone
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats, Pose, invert, transform_points


@dataclass(frozen=True, eq=False)
class Device:
    """`pose` is its frame at the start."""

    name: str
    path: str
    pose: Pose


@dataclass(frozen=True, eq=False)
class Conveyor(Device):
    """The zone's Z is its most upright axis. A straight belt runs along `direction`, a unit vector in the zone's
    axes; a curved one runs along `arc`, which is as high as the zone."""

    zone: Zone
    direction: Floats
    speed: float
    running: bool
    arc: Arc | None = None

    def surface_velocity(self, speed: float) -> tuple[Floats, Floats]:
        """Linear and angular, in the zone's axes and about its origin."""
        spin = speed / math.copysign(self.arc.radius, self.arc.angle) if self.arc else 0.0
        return self.direction * speed, np.array([0.0, 0.0, spin])

    def contains(self, points: Floats) -> Bools:
        if self.arc is None:
            return self.zone.contains(points)
        x, y, z = transform_points(invert(self.zone.pose), points).T
        along = np.arctan2(y * math.copysign(1, self.arc.angle), x) % math.tau
        across = np.abs(np.hypot(x, y) - self.arc.radius)
        return (along <= abs(self.arc.angle)) & (across <= self.arc.width / 2) & (np.abs(z) <= self.zone.size[2] / 2)


@dataclass(frozen=True, eq=False)
class Source(Device):
    """Member `i` parks at `park + pitch * i`, and is fed at the device's own position."""

    pool: tuple[int, ...]
    park: Floats
    pitch: Floats
    interval: float
    running: bool


@dataclass(frozen=True, eq=False)
class Sink(Device):
    zone: Zone
    source: str


@dataclass(frozen=True, eq=False)
class SuctionCup(Device):
    reach: float
    watch: Watch


@dataclass(frozen=True, eq=False)
class Carrier(Device):
    """A device that moves `objects` by name, and carries whatever loose is in `tray` while it moves."""

    objects: tuple[int, ...]
    speed: float
    tray: Zone | None


@dataclass(frozen=True, eq=False)
class LinearAxis(Carrier):
    """`position` is where the stage has it."""

    direction: Floats
    range: tuple[float, float]
    position: float
    stops: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Lift(LinearAxis):
    """Its tray is its capture zone."""


@dataclass(frozen=True, eq=False)
class Vehicle(Carrier):
    route: Route
    turn_speed: float
    allow_reverse: bool


def check_travel(what: str, travel: tuple[float, float], position: float, stops: Mapping[str, float]) -> None:
    low, high = travel
    if not low < high:
        raise BotrailError(f"{what}: the range {low:g} to {high:g} is empty")
    for label, value in (("the position", position), *((f"stop {name!r}", at) for name, at in stops.items())):
        if not low <= value <= high:
            raise BotrailError(f"{what}: {label} is at {value:g}, outside the range {low:g} to {high:g}")


def check_arc(what: str, arc: Arc) -> None:
    if not 0 < abs(arc.angle) <= math.tau + 1e-9:
        raise BotrailError(
            f"{what}: the angle is {arc.angle:g}; it must be in radians, up to a full turn, and not zero"
        )
    if not 0 < arc.width / 2 < arc.radius:
        raise BotrailError(
            f"{what}: the width {arc.width:g} must be above zero and under twice the radius {arc.radius:g}"
        )
