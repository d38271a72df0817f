"""Devices as the stage states them, in world coordinates."""

from dataclasses import dataclass

from botrail_usd.cell.zones import Zone
from botrail_usd.geometry.transforms import Floats


@dataclass(frozen=True, eq=False)
class Device:
    name: str
    path: str


@dataclass(frozen=True, eq=False)
class Conveyor(Device):
    """The zone's Z is its most upright axis. `direction` is a unit vector in the zone's axes."""

    zone: Zone
    direction: Floats
    speed: float
    running: bool
