"""Reads devices."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pxr import Usd

from botrail_usd.cell import values
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.axes import Lift, LinearAxis, RotaryTable, check_travel, turning_range
from botrail_usd.cell.devices.base import Carrier, Device
from botrail_usd.cell.devices.conveyor import Conveyor, SurfaceBody, check_arc
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.devices.supply import Sink, Source
from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.routes import SAME_PLACE, Route
from botrail_usd.cell.zones import Arc, Zone
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.geometry.transforms import Floats, Pose, compose, invert, make_pose, rotate, transform_points
from botrail_usd.usd.core.schema import applied_schemas
from botrail_usd.usd.reading.sensors import read_delays, read_watch
from botrail_usd.usd.reading.source import PrimSource

_HALF_TURN = make_pose(quaternion=(0.0, 0.0, 1.0, 0.0))
# The group of properties of each kind of device that moves.
_GROUPS: dict[type[Device], str] = {
    Conveyor: "conveyor",
    LinearAxis: "axis",
    Lift: "lift",
    RotaryTable: "table",
    Vehicle: "vehicle",
}


def device_kind(prim: Usd.Prim) -> type[Device] | None:
    """The kind of device that a prim's schemas make it, if any."""
    applied = applied_schemas(prim)
    return next((kind for kind in READERS if kind.schema in applied), None)


def read_device(source: PrimSource) -> Device:
    kind = device_kind(source.prim)
    assert kind is not None, f"{source.path}: its kind of device has no reader"
    device = READERS[kind](source)
    if isinstance(device, Carrier):
        device = replace(device, speed_is_stated=source.stated(values.positive, f"{_GROUPS[kind]}:speed") is not None)
    if isinstance(device, Carrier | Conveyor):
        device = replace(device, acceleration=source.stated(values.limit, f"{_GROUPS[kind]}:acceleration"))
    if isinstance(device, Conveyor):
        device = replace(device, accumulates=bool(source.get("conveyor:accumulate")))
    return device


def read_frame(source: PrimSource) -> Pose:
    """The frame of a device at the start, which needs nothing else of the cell."""
    kind = device_kind(source.prim)
    if kind is Vehicle:
        return read_route(source).start_pose
    return source.zone().pose if kind and kind.is_zone else source.placement.pose


def read_route(source: PrimSource) -> Route:
    stations = {
        name: int(index) for name, index in source.table("vehicle:stationNames", "vehicle:stationIndices").items()
    }
    points = transform_points(source.placement.pose, source.points())
    route = Route(points, stations, source.get("vehicle:start") or next(iter(stations), ""))
    route.check(source.path)
    return route


def check_lift_edges(cell: Cell) -> None:
    lifts = cell.devices_of(Lift)
    for vehicle in cell.devices_of(Vehicle):
        for edge in vehicle.route.lift_edges:
            low, high = vehicle.route.points[list(edge)]
            if not any(_serves(lift, low, high) for lift in lifts):
                raise BotrailError(
                    f"{vehicle.path}: points {edge[0]} and {edge[1]} of the path are one above the other, at z = "
                    f"{low[2]:g} and {high[2]:g}, and no lift has its zone over both at two stops that far apart"
                )


def _serves(lift: Lift, a: Floats, b: Floats) -> bool:
    assert lift.tray is not None
    shifts = [lift.direction * (stop - lift.position) for stop in lift.stops.values()]
    return any(
        lift.tray.contains(a - start, SAME_PLACE) and math.dist(end - start, b - a) < SAME_PLACE
        for start in shifts
        for end in shifts
    )


def _conveyor(source: PrimSource) -> Device:
    zone, running = source.zone(), bool(source.get("conveyor:running"))
    bodies = source.nodes("conveyor:body")
    if len(bodies) > 1 or (bodies and not source.tree.solids_of_body(bodies[0])):
        raise source.error("botrail:conveyor:body must name one obstacle that collides")
    body = SurfaceBody(bodies[0]) if bodies else None
    if source.checked(values.not_negative, "conveyor:curveRadius"):
        arc = Arc(*(source.checked(values.number, f"conveyor:curve{key}") for key in ("Radius", "Width", "Angle")))
        check_arc(source.path, arc)
        if not (speed := source.checked(values.number, "conveyor:curveSpeed")):
            raise source.error("botrail:conveyor:curveSpeed must not be zero")
        if source.placement.is_mirrored:
            # The arc starts from the other side, and runs the other way round.
            zone = Zone(compose(zone.pose, _HALF_TURN), zone.size)
            arc = replace(arc, angle=-arc.angle)
        return Conveyor(source.name, source.path, zone.pose, zone, np.zeros(3), speed, running, arc, body)
    velocity = rotate(invert(zone.pose), source.world_vector("conveyor:velocity", values.nonzero))
    speed = math.hypot(*velocity)
    return Conveyor(source.name, source.path, zone.pose, zone, velocity / speed, speed, running, body=body)


def _source(source: PrimSource) -> Device:
    pose, pool = source.placement.pose, source.nodes("source:pool")
    if not pool:
        raise source.error("botrail:source:pool is empty")
    park, pitch = pose[:3] + source.world_vector("source:park"), source.world_vector("source:pitch")
    interval, running = source.checked(values.not_negative, "source:interval"), bool(source.get("source:running"))
    waits = bool(source.get("source:waitForRoom"))
    return Source(source.name, source.path, pose, pool, park, pitch, interval, running, waits)


def _sink(source: PrimSource) -> Device:
    zone, feeder = source.zone(), source.one_thing("sink:source", "device")
    if not source.at(source.targets("sink:source")[0]).has("Source"):
        raise source.error(f"botrail:sink:source names {feeder!r}, which is no source")
    return Sink(source.name, source.path, zone.pose, zone, feeder)


def _suction_cup(source: PrimSource) -> Device:
    return SuctionCup(
        source.name,
        source.path,
        source.placement.pose,
        reach=source.checked(values.positive, "suction:reach"),
        watch=read_watch(source),
        grip_time=source.stated(values.not_negative, "suction:gripTime"),
        release_time=source.stated(values.not_negative, "suction:releaseTime"),
        holding_force=source.stated(values.limit, "suction:holdingForce"),
        delays=read_delays(source),
    )


def _axis(source: PrimSource) -> Device:
    pose, stops = source.placement.pose, _stops(source, "axis")
    low, high = values.vector(f"{source.path}: botrail:axis:range", source.get("axis:range"), 2).tolist()
    position = source.checked(values.number, "axis:position")
    check_travel(source.path, (low, high), position, stops)
    objects, speed = source.nodes("axis:objects"), source.checked(values.positive, "axis:speed")
    tray, direction = _axis_tray(source, "axis"), _direction(source, "axis")
    return LinearAxis(source.name, source.path, pose, objects, speed, tray, direction, (low, high), position, stops)


def _rotary_table(source: PrimSource) -> Device:
    pose = source.placement.pose
    travel = source.checked(turning_range, "table:range")
    position = source.checked(values.number, "table:position")
    stops = _stops(source, "table")
    check_travel(source.path, travel, position, stops)
    # The mirror image of an anticlockwise turn is clockwise.
    sense = -1.0 if source.placement.is_mirrored else 1.0
    return RotaryTable(
        source.name,
        source.path,
        pose,
        objects=source.nodes("table:objects"),
        speed=source.checked(values.positive, "table:speed"),
        tray=_axis_tray(source, "table"),
        direction=sense * _direction(source, "table"),
        range=travel,
        position=position,
        stops=stops,
    )


def _lift(source: PrimSource) -> Device:
    zone, stops = source.zone(), _stops(source, "lift")
    travel = (min(stops.values(), default=0.0), max(stops.values(), default=0.0))
    if travel[0] == travel[1]:
        raise source.error("a lift needs at least two stops, apart from each other")
    start = source.get("lift:start") or min(stops, key=lambda name: stops[name] != 0)
    if start not in stops:
        raise unknown_name("stop", start, stops, source.path)
    car, speed = source.nodes("lift:car"), source.checked(values.positive, "lift:speed")
    direction = _direction(source, "lift")
    return Lift(source.name, source.path, zone.pose, car, speed, zone, direction, travel, stops[start], stops)


def _vehicle(source: PrimSource) -> Device:
    route = read_route(source)
    return Vehicle(
        source.name,
        source.path,
        route.start_pose,
        source.nodes("vehicle:body"),
        source.checked(values.positive, "vehicle:speed"),
        _vehicle_tray(source, route.start_pose),
        route,
        source.checked(values.positive, "vehicle:turnSpeed"),
        bool(source.get("vehicle:allowReverse")),
        source.stated(values.limit, "vehicle:turnAcceleration"),
    )


def _stops(source: PrimSource, group: str) -> dict[str, float]:
    stops = source.table(f"{group}:stopNames", f"{group}:stopPositions")
    return values.named_numbers(f"{source.path}: botrail:{group}:stopPositions", stops)


def _direction(source: PrimSource, group: str) -> Floats:
    direction = source.world_vector(f"{group}:direction", values.nonzero)
    return direction / np.linalg.norm(direction)


def _axis_tray(source: PrimSource, group: str) -> Zone | None:
    if not (size := _tray_size(source, group)):
        return None
    return Zone(compose(source.placement.pose, make_pose(source.own_vector(f"{group}:trayPosition"))), size)


def _vehicle_tray(source: PrimSource, frame: Pose) -> Zone | None:
    if not (size := _tray_size(source, "vehicle")):
        return None
    turn = source.get("vehicle:trayOrientation")
    pose = values.pose(f"{source.path}: the tray", source.get("vehicle:trayPosition"), (*turn.imaginary, turn.real))
    if source.placement.is_mirrored:
        # A vehicle's +X is along its path and its +Z is up, so a mirror swaps its left and its right.
        pose = pose * (1, -1, 1, -1, 1, -1, 1)
    return Zone(compose(frame, pose), size)


def _tray_size(source: PrimSource, group: str) -> tuple[float, float, float] | None:
    if not any(source.get(f"{group}:traySize")):
        return None
    x, y, z = source.checked(values.size, f"{group}:traySize").tolist()
    return x, y, z


READERS: dict[type[Device], Callable[[PrimSource], Device]] = {
    Conveyor: _conveyor,
    Source: _source,
    Sink: _sink,
    SuctionCup: _suction_cup,
    LinearAxis: _axis,
    Lift: _lift,
    RotaryTable: _rotary_table,
    Vehicle: _vehicle,
}
