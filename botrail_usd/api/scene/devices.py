"""Conveyors, sources, sinks and suction grippers."""

from collections.abc import Iterable

import numpy as np

from botrail_usd.api.scene.base import SceneBase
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
    """A device's name is a lane, which is on while it runs or moves."""

    def add_conveyor(
        self,
        name: str,
        zone_position: Vector,
        zone_size: Vector,
        velocity: Vector,
        zone_quaternion: Vector | None = None,
        running: bool = True,
    ) -> None:
        """Adds a transport zone: while it runs, whatever loose has its origin inside moves at the world `velocity`."""
        what = f"conveyor {name!r}"
        pose, sides = values.pose(what, zone_position, zone_quaternion), values.size(f"{what}: zone_size", zone_size)
        own_velocity = rotate(invert(pose), values.nonzero(f"{what}: velocity", velocity))
        running = values.flag(f"{what}: running", running)
        with self._editing() as editor:
            spec = equipment.define_zone(editor, "device", name, "Conveyor", pose, sides)
            specs.set_ours(spec, "conveyor", velocity=own_velocity, running=running)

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
    ) -> None:
        """Adds a transport zone that is an arc about `center`, and turns its load as it goes.

        The arc starts at `start_angle` from +X and sweeps `angle`, anticlockwise if that is positive. `radius` and
        `speed` are those of its centre line, and `center` is halfway up the zone's `height`.
        """
        what = f"conveyor {name!r}"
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
            specs.set_ours(spec, "conveyor", **curve, running=running)

    def add_source(
        self,
        name: str,
        pool: Iterable[str],
        park: Vector,
        position: Vector,
        pitch: Vector | None = None,
        interval: float = 0.0,
        running: bool = False,
    ) -> None:
        """Adds a feeder that puts the members of `pool` at `position`: one for each `start`, or one every `interval`.

        Member `i` waits, out of play, at `park + pitch * i`. One that does not start there starts out on the line.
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
        }
        with self._editing() as editor:
            paths = editor.obstacles(members, f"{what}: pool")
            specs.set_ours(equipment.define_point(editor, name, "Source", pose), "source", pool=paths, **settings)

    def add_sink(
        self, name: str, zone_position: Vector, zone_size: Vector, source: str, zone_quaternion: Vector | None = None
    ) -> None:
        """Adds a zone that returns the members of `source` to its magazine."""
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
    ) -> None:
        """Adds a cup at `position` in the frame of `link`, by default the tool link.

        From `start(name)` to `stop(name)` it holds the nearest loose part, of those in `watch`, whose surface comes
        within `reach`. The lane `<name>/holding` is on while it has one.
        """
        what = f"suction gripper {name!r}"
        offset, reach = values.pose(what, position), values.positive(f"{what}: reach", reach)
        mount = self._mount(what, None, self._robot(robot, what).name if link is None else robot, link)
        with self._editing() as editor:
            watched = equipment.Watched(None if watch is None else editor.obstacles(watch, f"{what}: watch"), False, [])
            spec = equipment.define_point(editor, name, "SuctionGripper", compose(mount.pose, offset))
            specs.set_ours(spec, "suction", reach=reach)
            equipment.set_watch(spec, watched)
            mounts.set_mount(editor, editor.name_index.find("device", name), mount)

    @property
    def device_names(self) -> list[str]:
        """The names of all devices, axes, vehicles and lifts included."""
        return self._names("device")

    def remove_device(self, name: str) -> None:
        """Removes a device, and leaves what it moves."""
        self._remove("device", name)
