"""Reads sensors, cameras and signals."""

import math
from collections.abc import Mapping
from dataclasses import replace

from pxr import Usd, UsdGeom

from botrail_usd.cell import values
from botrail_usd.cell.cameras import Camera, frustum
from botrail_usd.cell.implied import trigger_volume
from botrail_usd.cell.sensors import Delays, InternalSignal, Sensor, Variable, VisionSensor, Watch
from botrail_usd.geometry.shapes import Box, Capsule, Collider
from botrail_usd.geometry.transforms import make_pose, turning_z_to
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.core.units import as_written
from botrail_usd.usd.reading.physics import UNBOUND
from botrail_usd.usd.reading.shapes import SOLID_TYPES, read_collider
from botrail_usd.usd.reading.source import PrimSource


def read_signal(source: PrimSource) -> InternalSignal:
    return InternalSignal(source.name, source.path, bool(source.get("signal:initial")))


def read_variable(source: PrimSource) -> Variable:
    return Variable(source.name, source.path, source.checked(values.number, "variable:initial"))


def read_sensor(source: PrimSource, cameras: Mapping[str, Camera]) -> Sensor:
    return replace(_prompt_sensor(source, cameras), delays=read_delays(source))


def read_delays(source: PrimSource) -> Delays | None:
    on = source.stated(values.not_negative, "sensor:onDelay")
    off = source.stated(values.not_negative, "sensor:offDelay")
    return None if on is None and off is None else Delays(on or 0.0, off or 0.0)


def _prompt_sensor(source: PrimSource, cameras: Mapping[str, Camera]) -> Sensor:
    if source.has("ZoneSensor") and is_shaped_trigger(source.prim):
        if (collider := read_collider(source.prim, source.traits.kind, source.placement, UNBOUND)) is None:
            raise source.error("its mesh has no faces")
        return Sensor(source.name, source.path, source.placement.pose, trigger_volume(collider), read_watch(source))
    if source.has("ZoneSensor"):
        zone = source.zone()
        return Sensor(source.name, source.path, zone.pose, Collider(Box(zone.size)), read_watch(source))
    if source.has("BeamSensor"):
        return Sensor(source.name, source.path, source.placement.pose, _beam(source), read_watch(source))
    camera = cameras[source.one_thing("vision:camera", "camera")]
    if camera.fov is None:
        raise source.error(f"its camera {camera.path} needs a perspective projection, a focal length and an aperture")
    near, far = values.vector(f"{source.path}: botrail:vision:range", source.get("vision:range"), 2).tolist()
    near, far = values.depths(source.path, (camera.near, camera.far) if near == far == 0 else (near, far))
    view, occlusion = Collider(frustum(camera.fov, camera.resolution, near, far)), bool(source.get("vision:occlusion"))
    watch = read_watch(source)
    return VisionSensor(source.name, source.path, camera.pose, view, watch, camera.name, occlusion, (near, far))


def is_shaped_trigger(prim: Usd.Prim) -> bool:
    """Whether it is a trigger volume other than a cube. That can be a zone sensor too."""
    return prim.GetTypeName() in SOLID_TYPES - {"Cube"} and "PhysxTriggerAPI" in applied_schemas(prim)


def read_camera(source: PrimSource) -> Camera:
    """Stages carry cameras of all sorts, so a strange one is a fault only for what looks through it."""
    optics = UsdGeom.Camera(source.prim).GetCamera(Usd.TimeCode.EarliestTime())
    fov, width, height = None, 1280, 720
    if min(optics.focalLength, optics.horizontalAperture, optics.verticalAperture) > 0:
        height = max(round(width / optics.aspectRatio), 1)
        if optics.projection == optics.Perspective:
            fov = 2 * math.atan(optics.horizontalAperture / (2 * optics.focalLength))
    if source.has("Camera"):
        what = f"{source.path}: botrail:camera:resolution"
        width, height = (values.whole(what, pixels, 1) for pixels in source.get("camera:resolution"))
    metres = abs(source.placement.stretch[2, 2])
    near, far = (as_written(depth) * metres for depth in (optics.clippingRange.min, optics.clippingRange.max))
    return Camera(source.name, source.path, source.placement.pose, fov, (width, height), near, far)


def _beam(source: PrimSource) -> Collider:
    points = source.points()
    if len(points) != 2 or not (length := math.dist(*points)):
        raise source.error("a beam needs exactly two points, apart from each other")
    shape = Capsule(source.checked(values.not_negative, "beam:radius"), length)
    return Collider(shape, make_pose(points.mean(axis=0), turning_z_to(points[1] - points[0])[3:]))


def read_watch(source: PrimSource) -> Watch:
    mode = source.get("sensor:watchMode")
    listed = mode == "listed"
    if not listed and source.targets("sensor:watch"):
        raise source.error(
            f'it lists obstacles to watch, but its botrail:sensor:watchMode is "{mode}"; set it to "listed"'
        )
    robots = source.things("sensor:watchRobots", "robot")
    if source.get("sensor:watchAllRobots"):
        robots = tuple(source.name_index.paths["robot"])
    nodes = source.nodes("sensor:watch", empty_groups_allowed=True) if listed else None
    return Watch(nodes, robots, movable_only=mode == "movable")
