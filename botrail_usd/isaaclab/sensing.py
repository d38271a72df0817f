"""Sensors as data: a volume, and the convex shapes that it watches."""

from typing import Any, NamedTuple

import numpy as np

from botrail_usd.cell.sensors import Sensor, VisionSensor
from botrail_usd.geometry.shapes import Box, Capsule, Sphere
from botrail_usd.geometry.transforms import Floats, compose, relative
from botrail_usd.isaaclab.layout import Layout
from botrail_usd.isaaclab.shapes import ShapeTable
from botrail_usd.isaaclab.tape import Tape


class SensorView(NamedTuple):
    """The `body` that a sensor rides, and what it sees.

    What moves no more than the sensor does is judged once: if any of that touches it, it is `always_on`. `objects` are
    the others.
    """

    body: int
    objects: list[int]
    always_on: bool


class Sensing:
    """The observation terms of zones and beams. `volumes` goes into the config, and `arrays` into `cycle.npz`."""

    def __init__(self, layout: Layout, tape: Tape, shapes: ShapeTable) -> None:
        self.volumes: dict[str, dict[str, Any]] = {}
        self.arrays: dict[str, Any] = {}
        for sensor in filter(has_term, layout.fold.cell.sensors.values()):
            key = layout.new_key(sensor.name)
            watched = watched_by(sensor, shapes)
            frame, origin = shapes.placed(watched.body)
            half_size, radius = rounded_box(sensor)
            self.volumes[key] = {
                "frame": frame,
                "pose": relative(origin, compose(sensor.pose, sensor.volume.pose)),
                "half_size": half_size,
                "radius": radius,
                "always_on": watched.always_on,
            }
            self.arrays[f"watched/{key}"] = np.array(shapes.of_objects(watched.objects), dtype=np.int64)
            self.arrays[f"signal/{key}"] = np.array(tape.levels[sensor.name])


def has_term(sensor: Sensor) -> bool:
    return isinstance(sensor.volume.shape, Box | Capsule | Sphere) and not isinstance(sensor, VisionSensor)


def rounded_box(sensor: Sensor) -> tuple[Floats, float]:
    """The half size of a box, and the radius by which that is grown, for a sensor that `has_term`."""
    shape = sensor.volume.shape
    if isinstance(shape, Box):
        return np.array(shape.size) / 2, 0.0
    assert isinstance(shape, Capsule | Sphere)
    return np.array((0.0, 0.0, shape.length / 2 if isinstance(shape, Capsule) else 0.0)), shape.radius


def watched_by(sensor: Sensor, shapes: ShapeTable) -> SensorView:
    world = shapes.start
    body = shapes.body_on(world.riding.sensor_frame(sensor), sensor.path)
    watched = np.flatnonzero(world.watched(sensor.watch)).tolist()
    is_fixed = shapes.placed(body)[0] is None
    moving = [index for index in watched if not is_fixed or shapes.placed(int(world.solids.body[index]))[0]]
    touching = _touched_at_start(sensor, shapes, sorted(set(watched) - set(moving)))
    if isinstance(sensor, VisionSensor) and sensor.occlusion:
        # Something may come to hide it.
        return SensorView(body, [*moving, *touching], False)
    return SensorView(body, moving, bool(touching))


def _touched_at_start(sensor: Sensor, shapes: ShapeTable, objects: list[int]) -> list[int]:
    solids = shapes.start.solids
    probe = solids.first_probe + list(shapes.start.cell.sensors).index(sensor.name)
    found: list[int] = solids.world.overlaps(probe, solids.mask(np.array(objects, dtype=np.int64)), 0.0).tolist()
    return found
