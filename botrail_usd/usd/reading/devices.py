"""Reads devices."""

import math

from botrail_usd.cell import values
from botrail_usd.cell.devices import Conveyor, Device
from botrail_usd.geometry.transforms import invert, rotate
from botrail_usd.usd.reading.source import Source


def read_device(source: Source) -> Device:
    if source.has("Conveyor"):
        return _conveyor(source)
    raise source.error("this kind of device is not supported yet")


def _conveyor(source: Source) -> Conveyor:
    zone = source.zone()
    velocity = rotate(invert(zone.pose), source.world_vector("conveyor:velocity", values.nonzero))
    speed = math.hypot(*velocity)
    return Conveyor(source.name, source.path, zone, velocity / speed, speed, bool(source.get("conveyor:running")))
