"""Linear axes, rotary tables, vehicles and lifts, and the robots that ride them."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.scene.identity import optional
from botrail_usd.cell import values
from botrail_usd.cell.devices.axes import check_travel, turning_range
from botrail_usd.cell.routes import Route
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.geometry.transforms import Floats, Vector, compose, invert, make_pose, rotate, transform_points
from botrail_usd.usd.authoring import equipment, mounts, robots
from botrail_usd.usd.core import specs


class CarrierAuthoring(SceneBase):
    """These devices move the obstacles that they name. Naming a group means every obstacle in the group."""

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
        acceleration: float | None = None,
    ) -> None:
        """Adds a linear axis: a device that slides obstacles along a straight line, as a door or a gantry does.

        A program moves it with `seq.move_to`. The axis's own frame, in which things are mounted on it, has its origin
        at the first of `objects`.

        Args:
            name: The axis's name. A lane (an on/off signal) of this name is on while the axis moves.
            objects: The names of the obstacles or groups that the axis moves.
            axis: The direction of positive travel, (x, y, z) of any length, in world axes or, with `mount`, in that
                device's axes.
            speed: The speed of travel in m/s.
            range: The (lowest, highest) position that the axis can reach, in m.
            position: The axis's position at the start, in m. The objects are at this position as they now stand.
            stops: Named positions within `range`, as `{stop: position in m}`. Each stop has a lane, `<name>/<stop>`,
                that is on while the axis stands there. By default there are none.
            mount: What the axis rides: the name of a device that takes mounts, such as a vehicle, an axis or a lift. By
                default the axis rides the device that also moves all its objects, if there is one.
            tray_position: The centre of the tray, (x, y, z) in m, in the world or, with `mount`, in that device's
                frame. The tray is a box that moves with the axis and carries the loose parts inside it. By default
                there is no tray.
            tray_size: The tray's side lengths, (x, y, z) in m. Give it together with `tray_position`.
            acceleration: How hard it speeds up and brakes, in m/s². By default the axis starts and stops at once.
        """
        what = f"linear axis {name!r}"
        acceleration = optional(values.limit, f"{what}: acceleration", acceleration)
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
            specs.set_ours(spec, "axis", acceleration=acceleration)
            specs.set_ours(spec, "axis", position=position, stopNames=list(named), stopPositions=list(named.values()))
            if tray:
                centre = transform_points(compose(invert(pose), carrier.pose), tray[0])
                specs.set_ours(spec, "axis", trayPosition=centre, traySize=tray[1])
            mounts.set_mount(editor, editor.name_index.find("device", name), carrier)

    def add_rotary_table(
        self,
        name: str,
        objects: Iterable[str],
        center: Vector,
        speed: float,
        stops: Mapping[str, float] | None = None,
        axis: Vector = (0.0, 0.0, 1.0),
        range: tuple[float, float] | None = None,
        *,
        position: float = 0.0,
        mount: str | None = None,
        tray_position: Vector | None = None,
        tray_size: Vector | None = None,
        acceleration: float | None = None,
    ) -> None:
        """Adds a rotary table: a device that turns obstacles about a line, as a turntable or a positioner does.

        A program turns it with `seq.move_to`. Angles are absolute and do not wrap, so from 3π/2 it turns back to 0 and
        on to 2π. The table's own frame, in which things are mounted on it, has its origin at `center`.

        Args:
            name: The table's name. A lane (an on/off signal) of this name is on while the table turns.
            objects: The names of the obstacles or groups that the table turns.
            center: A point on the line about which it turns, (x, y, z) in m, in the world or, with `mount`, in that
                device's frame.
            speed: The speed of a turn in rad/s.
            stops: Named angles within `range`, as `{stop: angle in rad}`. Each stop has a lane, `<name>/<stop>`, that
                is on while the table stands at that very angle. By default there are none.
            axis: The direction of the line, (x, y, z) of any length, in world axes or, with `mount`, in that device's
                axes. Seen from its tip, a positive angle is anticlockwise.
            range: The (lowest, highest) angle that the table can reach, in rad. By default it turns without end.
            position: The table's angle at the start, in rad. The objects are at this angle as they now stand.
            mount: What the table rides: the name of a device that takes mounts, such as an axis or another table. By
                default the table rides the device that also moves all its objects, if there is one.
            tray_position: The centre of the tray, (x, y, z) in m, in the world or, with `mount`, in that device's
                frame. The tray is a box that turns with the table and carries the loose parts inside it. By default
                there is no tray.
            tray_size: The tray's side lengths, (x, y, z) in m. Give it together with `tray_position`.
            acceleration: How hard it speeds up and brakes, in rad/s². By default the table starts and stops at once.
        """
        what = f"rotary table {name!r}"
        acceleration = optional(values.limit, f"{what}: acceleration", acceleration)
        travel = (-math.inf, math.inf) if range is None else turning_range(f"{what}: range", range)
        named = values.named_numbers(f"{what}: stops", {} if stops is None else stops)
        check_travel(what, travel, values.number(f"{what}: position", position), named)
        centre = values.vector(f"{what}: center", center)
        direction = values.nonzero(f"{what}: axis", axis)
        speed = values.positive(f"{what}: speed", speed)
        tray = _tray(what, tray_position, tray_size)
        carrier = self._mount(what, mount)
        with self._editing() as editor:
            paths = editor.obstacles(objects, f"{what}: objects")
            spec = equipment.define_point(editor, name, "RotaryTable", compose(carrier.pose, make_pose(centre)))
            specs.set_ours(spec, "table", objects=paths, direction=direction, speed=speed, range=travel)
            specs.set_ours(spec, "table", acceleration=acceleration)
            specs.set_ours(spec, "table", position=position, stopNames=list(named), stopPositions=list(named.values()))
            if tray:
                specs.set_ours(spec, "table", trayPosition=tray[0] - centre, traySize=tray[1])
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
        acceleration: float | None = None,
        turn_acceleration: float | None = None,
    ) -> None:
        """Adds a vehicle: a device that drives obstacles along a fixed path, as an AGV does.

        A program sends it to a station with `seq.goto`. It drives straight from point to point, and pivots at the
        corners. The vehicle's own frame has its origin at the start station, and +X along the first leg of its path.

        Args:
            name: The vehicle's name. A lane (an on/off signal) of this name is on while the vehicle moves.
            body: The names of the obstacles or groups that make up the vehicle. As they now stand, they are at `start`.
            path: Two or more points in the world, each (x, y, z) in m, or (x, y) for z = 0.
            stations: The places to drive to, as `{station: index of its point in the path}`.
            speed: The driving speed in m/s.
            turn_speed: The speed of a pivot in rad/s.
            start: The station at which the vehicle starts; by default the first of `stations`.
            allow_reverse: Whether the vehicle backs along a leg when that needs the shorter turn.
            tray_position: The centre of the tray, (x, y, z) in m, in the vehicle's frame. The tray is a box that moves
                with the vehicle and carries the loose parts inside it. By default there is no tray.
            tray_size: The tray's side lengths, (x, y, z) in m. Give it together with `tray_position`.
            tray_quaternion: The tray's orientation, (x, y, z, w), in the vehicle's frame; by default not turned.
            acceleration: How hard it speeds up and brakes, in m/s². By default the vehicle starts and stops at once.
            turn_acceleration: The same for a pivot, in rad/s². By default a pivot gets up to speed in the same time as
                a drive.
        """
        what = f"vehicle {name!r}"
        named = values.named_numbers(f"{what}: stations", stations)
        indices = {key: values.whole(f"{what}: station {key!r}", stations[key]) for key in named}
        route = Route(_points(f"{what}: path", path), indices, next(iter(indices), "") if start is None else start)
        route.check(what)
        settings = {
            "speed": values.positive(f"{what}: speed", speed),
            "turnSpeed": values.positive(f"{what}: turn_speed", turn_speed),
            "acceleration": optional(values.limit, f"{what}: acceleration", acceleration),
            "turnAcceleration": optional(values.limit, f"{what}: turn_acceleration", turn_acceleration),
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
        *,
        acceleration: float | None = None,
    ) -> None:
        """Adds a lift: an elevator whose car travels between named stops.

        A program moves it with `seq.move_to`. The lift carries the loose parts and the vehicles that are in its zone
        when that command is given. The lift's own frame, in which things are mounted on it, is the zone's.

        Args:
            name: The lift's name. A lane (an on/off signal) of this name is on while the lift moves.
            car: The names of the obstacles or groups that make up the car.
            zone_position: The centre of the box that holds the cargo, (x, y, z) in m, in the world. It moves with the
                car.
            zone_size: The side lengths of the zone along its own axes, (x, y, z) in m.
            stops: The floors, as `{stop: position along the axis in m}`. At least two must differ.
            speed: The speed of travel in m/s.
            axis: The direction of positive travel, (x, y, z) of any length, in world axes.
            zone_quaternion: The zone's orientation, (x, y, z, w), in the world; by default not turned.
            start: The stop at which the car and the zone now stand. By default it is the stop at 0, or else the first.
            acceleration: How hard it speeds up and brakes, in m/s². By default the lift starts and stops at once.
        """
        what = f"lift {name!r}"
        acceleration = optional(values.limit, f"{what}: acceleration", acceleration)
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
            specs.set_ours(
                spec, "lift", car=paths, direction=direction, speed=speed, acceleration=acceleration, start=start
            )
            specs.set_ours(spec, "lift", stopNames=list(named), stopPositions=list(named.values()))

    def mount_robot(
        self,
        device: str,
        offset_position: Vector | None = None,
        offset_quaternion: Vector | None = None,
        robot: str | None = None,
    ) -> None:
        """Makes a robot ride a device, such as a rail or a vehicle.

        With either offset, the robot's base is first moved to that pose. With neither, it rides from where it stands.

        Args:
            device: The name of a device that takes mounts, such as a vehicle, an axis or a lift.
            offset_position: Where to put the base, (x, y, z) in m, in the device's frame. It is the frame's origin if
                only `offset_quaternion` is given.
            offset_quaternion: The base's orientation, (x, y, z, w), in the device's frame. The base is not turned in
                that frame if only `offset_position` is given.
            robot: The robot's name. It may be left out if the cell has only one robot.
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
