"""Conveyors."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.zones import Arc, Zone
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats, invert, transform_points

ConveyorCommand = terms.Start | terms.Stop | terms.SetSpeed | terms.Advance

# The zone of a belt that is a body begins this far below the body's surface, in metres.
SINKAGE = 0.02


@dataclass(frozen=True, eq=False)
class SurfaceBody:
    """The body whose own surface a belt is.

    Attributes:
        twist: (2, 3): the velocity and the spin of that surface while the belt runs at 1 m/s, in the zone's axes and
            about its origin. If it is None, they follow from the belt's direction or its arc.
    """

    node: NodeIndex
    twist: Floats | None = None


@dataclass(frozen=True, eq=False)
class Conveyor(Device):
    """A belt, straight or curved. While it runs, it moves each loose part whose origin is in its zone.

    Attributes:
        zone: Where it takes hold. The zone's Z is its most upright axis.
        direction: (3,): the unit vector along which a straight belt runs, in the zone's axes.
        speed: In m/s; for a curved belt, along the centre line.
        running: Whether it runs at the start.
        arc: The band of a curved belt, which is as high as the zone.
        body: The body whose surface it is, if any. It then carries only what stands on it, and no scenery.
        acceleration: In m/s². If it is not stated it is None, and the belt starts and stops at once.
        accumulates: Whether a part stops at what blocks it, while the belt runs on below.
    """

    schema = "BotrailConveyorAPI"
    noun = "conveyor"
    category = "conveyor"
    commands = get_args(ConveyorCommand)
    is_zone = True
    can_be_slowed = True
    can_abandon = True

    zone: Zone
    direction: Floats
    speed: float
    running: bool
    arc: Arc | None = None
    body: SurfaceBody | None = None
    acceleration: float | None = None
    accumulates: bool = False

    def sample_commands(self) -> list[terms.DeviceCommand]:
        return [terms.Start(self.name), terms.SetSpeed(self.name, self.speed), terms.Advance(self.name, 0.0)]

    def surface_velocity(self, speed: float) -> tuple[Floats, Floats]:
        """The linear and the angular velocity of the surface, in the zone's axes and about its origin."""
        if self.body and self.body.twist is not None:
            return self.body.twist[0] * speed, self.body.twist[1] * speed
        spin = speed / math.copysign(self.arc.radius, self.arc.angle) if self.arc else 0.0
        return self.direction * speed, np.array([0.0, 0.0, spin])

    def contains(self, points: Floats) -> Bools:
        """Which of the (n, 3) world points are on the belt."""
        if self.arc is None:
            return self.zone.contains(points)
        x, y, z = transform_points(invert(self.zone.pose), points).T
        along = np.arctan2(y * math.copysign(1, self.arc.angle), x) % math.tau
        across = np.abs(np.hypot(x, y) - self.arc.radius)
        inside: Bools = along <= abs(self.arc.angle)
        inside &= across <= self.arc.width / 2
        inside &= np.abs(z) <= self.zone.size[2] / 2
        return inside


def check_arc(what: str, arc: Arc) -> None:
    if not 0 < abs(arc.angle) <= math.tau + 1e-9:
        raise BotrailError(
            f"{what}: the angle is {arc.angle:g}; it must be in radians, up to a full turn, and not zero"
        )
    if not 0 < arc.width / 2 < arc.radius:
        raise BotrailError(
            f"{what}: the width {arc.width:g} must be above zero and under twice the radius {arc.radius:g}"
        )
