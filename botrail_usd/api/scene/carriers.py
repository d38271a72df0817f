"""Linear axes, vehicles and lifts, and the robots that ride them."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.cell.devices.axes import check_travel
from botrail_usd.cell.routes import Route
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.geometry.transforms import Floats, Vector, compose, invert, make_pose, rotate, transform_points
from botrail_usd.usd.authoring import equipment, mounts, robots
from botrail_usd.usd.core import specs


class CarrierAuthoring(SceneBase):
    """Naming a group among what a device moves means everything in it."""

    def add_linear_axis(
        self,
        name: str,
        objects: Iterable[str],
        axis: Vector,
        speed: float,
        range: tuple[float, float],
        position: float = 0.0,
        stops: Mapping[str, float] | None = None,
        *,
        mount: str | None = None,
        tray_position: Vector | None = None,
        tray_size: Vector | None = None,
    ) -> None:
        """Adds an axis that moves `objects` along `axis`. They stand at `position` as they are now.

        Each of `stops` is a lane `<name>/<stop>`. A tray is a zone that moves with the axis and carries the loose
        parts in it. With `mount`, the axis rides that vehicle, axis or lift, in whose frame `axis` and the tray are
        then given. The axis's own frame starts at its first object.
        """
        what = f"linear axis {name!r}"
        low, high = values.vector(f"{what}: range", range, 2).tolist()
        named = values.named_numbers(f"{what}: stops", {} if stops is None else stops)
        check_travel(what, (low, high), values.number(f"{what}: position", position), named)
        direction, speed = values.nonzero(f"{what}: axis", axis), values.positive(f"{what}: speed", speed)
        tray, carrier = _tray(what, tray_position, tray_size), self._mount(what, mount)
        with self._editing() as editor:
            paths = editor.obstacles(objects, f"{what}: objects")
            pose = make_pose(editor.origin_of(paths[0]) if paths else carrier.pose[:3], carrier.pose[3:])
            spec = equipment.define_point(editor, name, "LinearAxis", pose)
            specs.set_ours(spec, "axis", objects=paths, direction=direction, speed=speed, range=(low, high))
            specs.set_ours(spec, "axis", position=position, stopNames=list(named), stopPositions=list(named.values()))
            if tray:
                centre = transform_points(compose(invert(pose), carrier.pose), tray[0])
                specs.set_ours(spec, "axis", trayPosition=centre, traySize=tray[1])
            mounts.set_mount(editor, editor.name_index.find("device", name), carrier)

    def add_vehicle(
        self,
        name: str,
        body: Iterable[str],
        path: Iterable[Vector],
        stations: Mapping[str, int],
        speed: float = 0.5,
        turn_speed: float = math.pi / 2,
        start: str | None = None,
        *,
        allow_reverse: bool = False,
        tray_position: Vector | None = None,
        tray_size: Vector | None = None,
        tray_quaternion: Vector | None = None,
    ) -> None:
        """Adds a vehicle that drives `body` along `path`, whose points are (x, y) or (x, y, z).

        `stations` names points of the path by index. The body stands at `start`, by default the first station. The
        vehicle's frame is at that point, with +X along its first leg; the tray, which carries the loose parts in
        it, is given in that frame. With `allow_reverse` it backs along a leg when that is the shorter turn.
        """
        what = f"vehicle {name!r}"
        named = values.named_numbers(f"{what}: stations", stations)
        indices = {key: values.whole(f"{what}: station {key!r}", stations[key]) for key in named}
        route = Route(_points(f"{what}: path", path), indices, next(iter(indices), "") if start is None else start)
        route.check(what)
        settings = {
            "speed": values.positive(f"{what}: speed", speed),
            "turnSpeed": values.positive(f"{what}: turn_speed", turn_speed),
            "allowReverse": values.flag(f"{what}: allow_reverse", allow_reverse),
        }
        tray, turn = _tray(what, tray_position, tray_size), values.pose(f"{what}: the tray", (0, 0, 0), tray_quaternion)
        with self._editing() as editor:
            paths = editor.obstacles(body, f"{what}: body")
            spec = equipment.define_line(editor, "device", name, "Vehicle", route.points)
            specs.set_ours(spec, "vehicle", stationNames=list(indices), stationIndices=list(indices.values()))
            specs.set_ours(spec, "vehicle", body=paths, start=route.start, **settings)
            if tray:
                specs.set_ours(spec, "vehicle", trayPosition=tray[0], traySize=tray[1], trayOrientation=turn[3:])

    def add_lift(
        self,
        name: str,
        car: Iterable[str],
        zone_position: Vector,
        zone_size: Vector,
        stops: Mapping[str, float],
        speed: float = 0.5,
        axis: Vector = (0.0, 0.0, 1.0),
        zone_quaternion: Vector | None = None,
        start: str | None = None,
    ) -> None:
        """Adds an elevator that moves `car` between `stops`, with what its zone holds when the ride is commanded.

        The car and the zone are now at the stop `start`: by default the one at 0, or else the first.
        """
        what = f"lift {name!r}"
        pose, sides = values.pose(what, zone_position, zone_quaternion), values.size(f"{what}: zone_size", zone_size)
        named, speed = values.named_numbers(f"{what}: stops", stops), values.positive(f"{what}: speed", speed)
        if len(set(named.values())) < 2:
            raise BotrailError(f"{what}: it needs at least two stops, apart from each other")
        if start is not None and values.name(f"{what}: start", start) not in named:
            raise unknown_name("stop", start, named, what)
        direction = rotate(invert(pose), values.nonzero(f"{what}: axis", axis))
        with self._editing() as editor:
            paths = editor.obstacles(car, f"{what}: car")
            spec = equipment.define_zone(editor, "device", name, "Lift", pose, sides)
            specs.set_ours(spec, "lift", car=paths, direction=direction, speed=speed, start=start)
            specs.set_ours(spec, "lift", stopNames=list(named), stopPositions=list(named.values()))

    def mount_robot(
        self,
        device: str,
        offset_position: Vector | None = None,
        offset_quaternion: Vector | None = None,
        robot: str | None = None,
    ) -> None:
        """Makes a robot ride a vehicle, a linear axis or a lift.

        With an offset, its base is put there in the device's frame. Without, it rides from where it stands.
        """
        placed, carrier = (
            self._robot(robot, "mount_robot"),
            self._mount("mount_robot", values.name("the device", device)),
        )
        offset = values.pose(
            "mount_robot", (0, 0, 0) if offset_position is None else offset_position, offset_quaternion
        )
        with self._editing() as editor:
            if offset_position is not None or offset_quaternion is not None:
                robots.set_base_pose(editor, placed, compose(carrier.pose, offset))
            mounts.set_mount(editor, editor.name_index.find("robot", placed.name), carrier)


def _points(what: str, path: Iterable[Vector]) -> Floats:
    listed = list(path) if isinstance(path, Iterable) else []
    if len(listed) < 2:
        raise BotrailError(f"{what} needs at least two points")
    flat = (hasattr(point, "__len__") and len(point) == 2 for point in listed)
    return np.array(
        [
            values.vector(f"each point of {what}", (*p, 0.0) if is_flat else p)
            for p, is_flat in zip(listed, flat, strict=True)
        ]
    )


def _tray(what: str, position: Vector | None, size: Vector | None) -> tuple[Floats, Floats] | None:
    if position is None and size is None:
        return None
    return values.vector(f"{what}: tray_position", position), values.size(f"{what}: tray_size", size)
