"""Reads sensors and signals."""

import math

from botrail_usd.cell import values
from botrail_usd.cell.sensors import InternalSignal, Sensor, Watch
from botrail_usd.geometry.shapes import Box, Capsule, Collider
from botrail_usd.geometry.transforms import make_pose, turning_z_to
from botrail_usd.usd.reading.source import Source


def read_signal(source: Source) -> InternalSignal:
    return InternalSignal(source.name, source.path, bool(source.get("signal:initial")))


def read_sensor(source: Source) -> Sensor:
    if source.has("ZoneSensor"):
        zone = source.zone()
        return Sensor(source.name, source.path, zone.pose, Collider(Box(zone.size)), _watch(source))
    if source.has("BeamSensor"):
        return Sensor(source.name, source.path, source.placement.pose, _beam(source), _watch(source))
    raise source.error("this kind of sensor is not supported yet")


def _beam(source: Source) -> Collider:
    points = source.points()
    if len(points) != 2 or not (length := math.dist(*points)):
        raise source.error("a beam needs exactly two points, apart from each other")
    shape = Capsule(source.checked(values.not_negative, "beam:radius"), length)
    return Collider(shape, make_pose(points.mean(axis=0), turning_z_to(points[1] - points[0])[3:]))


def _watch(source: Source) -> Watch:
    listed = source.get("sensor:watchMode") == "listed"
    if not listed and source.targets("sensor:watch"):
        raise source.error('it lists obstacles to watch, but its botrail:sensor:watchMode is "all"; set it to "listed"')
    robots = source.things("sensor:watchRobots", "robot")
    if source.get("sensor:watchAllRobots"):
        robots = tuple(source.directory.paths["robot"])
    return Watch(source.nodes("sensor:watch") if listed else None, robots)
