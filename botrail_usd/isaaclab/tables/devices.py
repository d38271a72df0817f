"""Devices as plain data."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from botrail_usd.cell.devices.axes import Axis, Lift, LinearAxis, RotaryTable
from botrail_usd.cell.devices.base import Carrier, Device
from botrail_usd.cell.devices.conveyor import SINKAGE, Conveyor
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.devices.supply import Sink, Source
from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.errors import BotrailError
from botrail_usd.folding.pools import pool_of
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import IDENTITY, invert, make_pose, relative, rotate
from botrail_usd.isaaclab.tables.context import Entry, TableContext
from botrail_usd.isaaclab.tables.drives import drive_tables
from botrail_usd.sequencer.devices.queue_kernels import BLOCKING_DEPTH

# The point of a vehicle by which a lift takes it is this far above its origin, in metres.
_MIDDLE = 0.1


def device_entries(context: TableContext) -> Iterator[Entry]:
    """In the order in which they move and react: a carrier comes after those that it rides."""
    devices = list(context.cell.devices.values())
    for device in devices:
        if type(device) not in _KINDS:
            raise BotrailError(f"{device.path}: a {device.noun} does not run in clones")

    def order(device: Device) -> tuple[int, int]:
        if not isinstance(device, Carrier):
            return 1, list(_KINDS).index(type(device))
        depth = len(context.start.frames.chain(context.start.riding.carrier_frame[device.name]))
        return 0, 0 if isinstance(device, Lift) else depth

    for device in sorted(devices, key=order):
        kind, entry = _KINDS[type(device)]
        yield {"name": device.name, "kind": kind} | entry(context, device)


def _belt(context: TableContext, belt: Conveyor) -> Entry:
    key = list(context.layout.belts.values())[context.cell.devices_of(Conveyor).index(belt)]
    return {"key": key, "speed": belt.speed, "running": belt.running, "acceleration": belt.acceleration or math.inf}


def _carrier(context: TableContext, carrier: Carrier) -> Entry:
    start = context.start
    frame = start.riding.carrier_frame[carrier.name]
    parent = start.riding.parents.get(frame, WORLD)
    if WORLD < parent < len(context.fold.body_names):
        raise BotrailError(f"{carrier.path}: it rides a robot's link, which a {carrier.noun} cannot do in clones")
    # The links of a robot that is not simulated are its own to move.
    bases = {robot.first_body for robot in context.layout.world.articulations}
    riders = {
        key: relative(carrier.pose, start.start_poses[body])
        for body, key in context.layout.movers.items()
        if start.riding.parents.get(body) == frame and (body < len(context.fold.units) or body in bases)  # type: ignore[call-overload]
    }
    return {
        "parent": None if parent == WORLD else start.riding.names[parent],
        "pose": carrier.pose,
        "in_parent": relative(IDENTITY if parent == WORLD else start.start_poses[parent], carrier.pose),
        "riders": riders,
        "tray": carrier.tray and {"pose": relative(carrier.pose, carrier.tray.pose), "size": carrier.tray.size},
    }


def _axis(context: TableContext, axis: Axis) -> Entry:
    return _carrier(context, axis) | {
        "turns": isinstance(axis, RotaryTable),
        "direction": axis.direction,
        "own_direction": rotate(invert(axis.pose), axis.direction),
        "position": axis.position,
        "range": axis.range,
        "speed": axis.speed,
        "acceleration": axis.acceleration or math.inf,
        "stops": {axis.stop_lane(name): at for name, at in axis.stops.items()},
        "vehicles": [each.name for each in context.cell.devices_of(Vehicle)] if isinstance(axis, Lift) else [],
    }


def _vehicle(context: TableContext, vehicle: Vehicle) -> Entry:
    lifts = [each.name for each in context.cell.devices_of(Lift)]
    return _carrier(context, vehicle) | drive_tables(vehicle) | {"lifts": lifts, "middle": _MIDDLE}


def _source(context: TableContext, source: Source) -> Entry:
    fold = context.fold
    offsets, _, parked = pool_of(fold, source)
    rooms = _rooms(context) if source.waits_for_room else {}
    members = []
    for unit, offset in offsets.items():
        pose = make_pose(source.pose[:3] + offset, fold.units[unit].pose[3:])
        members.append(
            {
                "part": context.part(unit, f"{source.path}: it feeds"),
                "turn": parked.index(unit) if unit in parked else -1,
                "pose": pose,
                "raised": [make_pose(pose[:3] + np.array([0.0, 0.0, rise]), pose[3:]) for rise in rooms],
            }
        )
    return {
        "members": members,
        "interval": source.interval,
        "running": source.running,
        "rooms": [{"others": shapes, "depth": BLOCKING_DEPTH} for shapes in rooms.values()],
    }


def _rooms(context: TableContext) -> dict[float, list[int]]:
    """The shapes that can take a feeder's room, by how far a member is raised for the test.

    A member may stand a little deep in a pallet, but not in another member or in a flat part.
    """
    rooms: dict[float, list[int]] = {}
    for body, each in enumerate(context.layout.world.bodies[: len(context.fold.body_names)]):
        if context.layout.frame(body) and each.colliders:
            low, high = bounds(each.colliders, each.pose)
            is_fed = body < len(context.fold.units) and context.fold.units[body].pool
            rise = CONTACT_DEPTH / 10 if is_fed or high[2] - low[2] <= SINKAGE else SINKAGE
            rooms.setdefault(rise, []).extend(context.solid_shapes([body]))
    return rooms


def _sink(context: TableContext, sink: Sink) -> Entry:
    return {
        "source": sink.source,
        "zone": {"pose": sink.zone.pose, "size": sink.zone.size},
        "trays": [carrier.name for carrier in context.cell.devices_of(Carrier) if carrier.tray],
    }


def _cup(context: TableContext, cup: SuctionCup) -> Entry:
    start = context.start
    on = start.riding.cup_link(cup)
    link = context.fold.link_body(on.robot, on.link)
    loose = [unit for unit in context.parts if context.fold.units[unit].can_ride]
    watched = start.watched(cup.watch) & start.solids.mask(start.solids.of_bodies(loose)) & start.solids.collides
    return {
        "holding_lane": cup.holding_lane,
        "delays": cup.delays,
        "robot": context.robots[on.robot],
        "link": context.layout.frame(link),
        "point": context.shapes.add_box(np.zeros(3), cup.pose, link),
        "reach": cup.reach,
        "watched": context.shapes.of_objects(np.flatnonzero(watched)),
        "grip_ticks": start.clock.ticks_in(cup.grip_time or 0.0),
        "release_ticks": start.clock.ticks_in(cup.release_time or 0.0),
    }


# The runtime's word for each kind, and what describes it.
_KINDS: dict[type[Device], tuple[str, Callable[[TableContext, Any], Entry]]] = {
    LinearAxis: ("axis", _axis),
    RotaryTable: ("axis", _axis),
    Lift: ("lift", _axis),
    Vehicle: ("vehicle", _vehicle),
    Conveyor: ("belt", _belt),
    Source: ("source", _source),
    SuctionCup: ("cup", _cup),
    Sink: ("sink", _sink),
}
