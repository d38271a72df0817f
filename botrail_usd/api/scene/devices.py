"""Conveyors, sources, sinks and suction grippers."""

from collections.abc import Iterable

import numpy as np

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.scene.identity import optional
from botrail_usd.cell import values
from botrail_usd.cell.devices.conveyor import check_arc
from botrail_usd.cell.devices.supply import Source
from botrail_usd.cell.routes import UP
from botrail_usd.cell.zones import Arc
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Vector, about_axis, compose, invert, rotate
from botrail_usd.usd.authoring import equipment, mounts
from botrail_usd.usd.core import specs


class DeviceAuthoring(SceneBase):
    """Each device has a lane (an on/off signal) of the same name, which is on while the device runs or moves."""

    def add_conveyor(
        self,
        name: str,
        zone_position: Vector,
        zone_size: Vector,
        velocity: Vector,
        zone_quaternion: Vector | None = None,
        running: bool = True,
        *,
        acceleration: float | None = None,
        accumulate: bool = False,
    ) -> None:
        """Adds a conveyor. While it runs, each loose part whose origin is in the zone moves at `velocity`.

        The zone is a box with no geometry of its own; add the belt's bed as an obstacle. Under physics, a moving
        surface at the top of that bed carries the parts by friction.

        Args:
            name: The conveyor's name. A lane (an on/off signal) of this name is on while the conveyor runs.
            zone_position: The centre of the zone, (x, y, z) in m, in the world.
            zone_size: The side lengths of the zone along its own axes, (x, y, z) in m.
            velocity: The belt's velocity, (x, y, z) in m/s, in world axes. It must not be zero.
            zone_quaternion: The zone's orientation, (x, y, z, w), in the world; by default not turned.
            running: Whether the conveyor runs when the bake starts. A program switches it with `seq.start` and
                `seq.stop`.
            acceleration: How hard it speeds up and brakes, in m/s². By default the belt starts and stops at once.
            accumulate: Whether a part stops at what blocks it, such as an end stop, a gate or another part, and moves
                up when that clears. Under physics every conveyor does so. By default, in a kinematic bake, the part
                goes through, which is an incident.
        """
        what = f"conveyor {name!r}"
        settings = _belt_settings(what, acceleration, accumulate)
        pose, sides = values.pose(what, zone_position, zone_quaternion), values.size(f"{what}: zone_size", zone_size)
        own_velocity = rotate(invert(pose), values.nonzero(f"{what}: velocity", velocity))
        running = values.flag(f"{what}: running", running)
        with self._editing() as editor:
            spec = equipment.define_zone(editor, "device", name, "Conveyor", pose, sides)
            specs.set_ours(spec, "conveyor", velocity=own_velocity, running=running, **settings)

    def add_curved_conveyor(
        self,
        name: str,
        center: Vector,
        radius: float,
        angle: float,
        speed: float,
        *,
        width: float = 0.4,
        height: float = 0.2,
        start_angle: float = 0.0,
        running: bool = True,
        acceleration: float | None = None,
        accumulate: bool = False,
    ) -> None:
        """Adds a conveyor whose zone is a level arc.

        While it runs, each loose part in the zone travels and turns with it.

        Args:
            name: The conveyor's name. A lane (an on/off signal) of this name is on while the conveyor runs.
            center: The centre of the arc's circle, (x, y, z) in m, in the world. Its z is halfway up the zone.
            radius: The radius of the belt's centre line, in m.
            angle: The angle that the arc sweeps, in radians, up to a full turn. Positive is anticlockwise from above.
            speed: The speed on the centre line in m/s, from the arc's start towards its end. Negative runs backwards.
            width: The belt's width in m, under twice the radius.
            height: The zone's height in m.
            start_angle: Where the arc starts, in radians anticlockwise from the world's +X.
            running: Whether the conveyor runs when the bake starts. A program switches it with `seq.start` and
                `seq.stop`.
            acceleration: How hard it speeds up and brakes, in m/s². By default the belt starts and stops at once.
            accumulate: Whether a part stops at what blocks it, such as an end stop, a gate or another part, and moves
                up when that clears. Under physics every conveyor does so. By default, in a kinematic bake, the part
                goes through, which is an incident.
        """
        what = f"conveyor {name!r}"
        settings = _belt_settings(what, acceleration, accumulate)
        pose = values.pose(what, center, about_axis(UP, values.number(f"{what}: start_angle", start_angle))[3:])
        arc = Arc(
            values.positive(f"{what}: radius", radius),
            values.positive(f"{what}: width", width),
            values.number(f"{what}: angle", angle),
        )
        check_arc(what, arc)
        if not values.number(f"{what}: speed", speed):
            raise BotrailError(f"{what}: speed must not be zero")
        across = 2 * arc.radius + arc.width
        sides = np.array([across, across, values.positive(f"{what}: height", height)])
        running = values.flag(f"{what}: running", running)
        with self._editing() as editor:
            spec = equipment.define_zone(editor, "device", name, "Conveyor", pose, sides)
            curve = {"curveRadius": arc.radius, "curveWidth": arc.width, "curveAngle": arc.angle, "curveSpeed": speed}
            specs.set_ours(spec, "conveyor", **curve, running=running, **settings)

    def add_source(
        self,
        name: str,
        pool: Iterable[str],
        park: Vector,
        position: Vector,
        pitch: Vector | None = None,
        interval: float = 0.0,
        running: bool = False,
        *,
        wait_for_room: bool = False,
    ) -> None:
        """Adds a source: a feeder that puts parts into the cell one at a time.

        The parts are existing obstacles, called the pool. They wait in a magazine, where they are hidden and touch
        nothing. A member that does not stand on its slot in the magazine starts in play. A sink returns members to the
        magazine.

        Args:
            name: The source's name, for `seq.start` and `seq.stop`.
            pool: The names of the obstacles or groups to feed, in order. A group is one member.
            park: The first slot of the magazine, (x, y, z) in m, in the world. Member `i` waits at `park + pitch * i`.
            position: Where a member is put when it is fed, (x, y, z) in m, in the world.
            pitch: The step from one slot to the next, (x, y, z) in m, in world axes. By default all slots are at
                `park`.
            interval: The seconds between feeds while the source runs. With 0, each `seq.start` feeds one member.
            running: Whether the source is started when the bake starts.
            wait_for_room: Whether a member is held back while a part, a robot or a piece of a device stands where it
                would be put. The next `interval` then counts from its feed.
        """
        what = f"source {name!r}"
        pose, members = values.pose(what, position), values.names(f"{what}: pool", pool)
        if not members or len(set(members)) < len(members):
            raise BotrailError(f"{what}: the pool must name at least one member, and none twice")
        settings = {
            "park": values.vector(f"{what}: park", park) - pose[:3],
            "pitch": None if pitch is None else values.vector(f"{what}: pitch", pitch),
            "interval": values.not_negative(f"{what}: interval", interval),
            "running": values.flag(f"{what}: running", running),
            "waitForRoom": values.flag(f"{what}: wait_for_room", wait_for_room) or None,
        }
        with self._editing() as editor:
            paths = editor.obstacles(members, f"{what}: pool")
            specs.set_ours(equipment.define_point(editor, name, "Source", pose), "source", pool=paths, **settings)

    def add_sink(
        self, name: str, zone_position: Vector, zone_size: Vector, source: str, zone_quaternion: Vector | None = None
    ) -> None:
        """Adds a sink: a zone that takes a source's parts out of play, and returns them to its magazine.

        A part is taken when its origin is in the zone, unless a robot holds it or a moving tray carries it.

        Args:
            name: The sink's name.
            zone_position: The centre of the zone, (x, y, z) in m, in the world.
            zone_size: The side lengths of the zone along its own axes, (x, y, z) in m.
            source: The name of the source whose parts the sink takes.
            zone_quaternion: The zone's orientation, (x, y, z, w), in the world; by default not turned.
        """
        what = f"sink {name!r}"
        pose, sides = values.pose(what, zone_position, zone_quaternion), values.size(f"{what}: zone_size", zone_size)
        with self._editing() as editor:
            feeder = equipment.device_with(editor, source, [Source], what)
            specs.set_ours(equipment.define_zone(editor, "device", name, "Sink", pose, sides), "sink", source=[feeder])

    def add_suction_gripper(
        self,
        name: str,
        link: str | None = None,
        robot: str | None = None,
        *,
        reach: float = 0.01,
        position: Vector = (0.0, 0.0, 0.0),
        watch: Iterable[str] | None = None,
        grip_time: float | None = None,
        release_time: float | None = None,
        holding_force: float | None = None,
    ) -> None:
        """Adds a suction cup to a robot's link.

        From `seq.start(name)` to `seq.stop(name)`, the cup holds the nearest loose part that comes within reach.

        Args:
            name: The cup's name. The lane (on/off signal) `<name>/holding` is on while the cup has a part.
            link: The link that carries the cup, as `link` or `robot/link`; by default the robot's tool link.
            robot: The robot's name. It may be left out if the cell has only one robot.
            reach: How near to the cup a part's surface must come, in m.
            position: Where the cup is, (x, y, z) in m, in the link's frame.
            watch: The names of the obstacles or groups that the cup may pick up; by default any loose part.
            grip_time: The seconds for which a part must be within reach before the vacuum holds it; by default none.
                `seq.device_done` waits for that, and for the release.
            release_time: The seconds for which the vacuum still holds after `seq.stop`; by default none.
            holding_force: The most that a part's weight and acceleration may pull with, in N. Past that the part tears
                off, which is an incident. By default there is no limit.
        """
        what = f"suction gripper {name!r}"
        offset, reach = values.pose(what, position), values.positive(f"{what}: reach", reach)
        settings = {
            "gripTime": optional(values.not_negative, f"{what}: grip_time", grip_time),
            "releaseTime": optional(values.not_negative, f"{what}: release_time", release_time),
            "holdingForce": optional(values.limit, f"{what}: holding_force", holding_force),
        }
        mount = self._mount(what, None, self._robot(robot, what).name if link is None else robot, link)
        with self._editing() as editor:
            watched = equipment.Watched(None if watch is None else editor.obstacles(watch, f"{what}: watch"), False, [])
            spec = equipment.define_point(editor, name, "SuctionGripper", compose(mount.pose, offset))
            specs.set_ours(spec, "suction", reach=reach, **settings)
            equipment.set_watch(spec, watched)
            mounts.set_mount(editor, editor.name_index.find("device", name), mount)

    @property
    def device_names(self) -> list[str]:
        """The names of all devices, axes, vehicles and lifts included."""
        return self._names("device")

    def remove_device(self, name: str) -> None:
        """Removes a device, and leaves the obstacles that it moves.

        It is an error if something is mounted on the device.

        Args:
            name: The device's name.
        """
        self._remove("device", name)


def _belt_settings(what: str, acceleration: float | None, accumulate: bool) -> dict[str, float | None]:
    return {
        "acceleration": optional(values.limit, f"{what}: acceleration", acceleration),
        "accumulate": values.flag(f"{what}: accumulate", accumulate) or None,
    }
