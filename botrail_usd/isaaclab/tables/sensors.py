"""Sensors as plain data."""

import numpy as np

from botrail_usd.cell.sensors import Sensor, VisionSensor
from botrail_usd.geometry.transforms import compose, relative
from botrail_usd.isaaclab.sensing import SensorView, has_term, rounded_box, watched_by
from botrail_usd.isaaclab.tables.context import Entry, TableContext

_NO_BODY = -1


def sensor_entry(context: TableContext, sensor: Sensor) -> Entry:
    shapes = context.shapes
    watched = watched_by(sensor, shapes)
    radius = 0.0
    if has_term(sensor):
        half_size, radius = rounded_box(sensor)
        volume = shapes.add_box(half_size, compose(sensor.pose, sensor.volume.pose), watched.body)
    else:
        volume = shapes.add(sensor.volume, sensor.pose, watched.body)
    has_sight = isinstance(sensor, VisionSensor) and sensor.occlusion and watched.objects
    return {
        "name": sensor.name,
        "delays": sensor.delays,
        "volume": volume,
        "radius": radius,
        "is_fixed": shapes.placed(watched.body)[0] is None,
        "always_on": watched.always_on,
        "watched": shapes.of_objects(watched.objects),
        "sight": _sight(context, sensor, watched) if has_sight else None,
    }


def _sight(context: TableContext, sensor: Sensor, watched: SensorView) -> Entry | None:
    """None if nothing could hide anything."""
    shapes = context.shapes
    solids = context.start.solids
    opaque = np.flatnonzero(solids.collides & solids.mask(solids.obstacles)).tolist()
    if not opaque:
        return None

    def origin(index: int) -> list[float]:
        found: list[float] = relative(shapes.placed(int(solids.body[index]))[1], solids.start_poses[index])[:3].tolist()
        return found

    def body(index: int) -> int:
        return int(solids.body[index]) if index < len(solids.nodes) else _NO_BODY

    return {
        "eye": relative(shapes.placed(watched.body)[1], sensor.pose)[:3],
        "origins": [origin(index) for index in watched.objects for _ in shapes.of_object(index)],
        "watched_bodies": [body(index) for index in watched.objects for _ in shapes.of_object(index)],
        "opaque": shapes.of_objects(opaque),
        "opaque_bodies": [body(index) for index in opaque for _ in shapes.of_object(index)],
    }
