"""Sensors and signals."""

from collections.abc import Iterable

import numpy as np

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.scene.identity import optional
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Vector, compose
from botrail_usd.usd.authoring import equipment, mounts
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import specs

Names = Iterable[str] | None


class SensorAuthoring(SceneBase):
    """Each sensor and signal has a lane of the same name: an on/off value that programs read and timelines record."""

    def add_zone_sensor(
        self,
        name: str,
        position: Vector,
        size: Vector,
        quaternion: Vector | None = None,
        watch: Names = None,
        watch_robot: bool = False,
        watch_robots: Names = None,
        mount: str | None = None,
        *,
        robot: str | None = None,
        link: str | None = None,
        on_delay: float | None = None,
        off_delay: float | None = None,
        movable_only: bool = False,
    ) -> None:
        """Adds a zone sensor: a box that is on while a watched body overlaps it.

        Args:
            name: The sensor's name, by which a program reads it with `seq.signal` and a timeline with `signal`.
            position: The box's centre, (x, y, z) in m, in the world or, if it rides a device or a link, in the frame of
                what it rides.
            size: The side lengths along the box's own axes, (x, y, z) in m.
            quaternion: The box's orientation, (x, y, z, w), in the same frame as `position`; by default not turned.
            watch: The names of the obstacles or groups that trip the sensor. By default every obstacle that collides
                does, and with `[]` none does.
            watch_robot: Whether the links of every robot trip the sensor too.
            watch_robots: The names of the robots whose links trip the sensor too; by default none.
            mount: What the sensor rides: the name of a device that takes mounts, such as a vehicle, an axis or a lift.
                Without `mount`, `robot` or `link`, the sensor is fixed in the world.
            robot: The name of a robot for the sensor to ride, in place of `mount`.
            link: The link that the sensor rides, as `link` or `robot/link`. With `robot` alone, it is that robot's tool
                link.
            on_delay: The seconds for which it must be tripped before its lane goes on; by default none.
            off_delay: The seconds for which it must be clear before its lane goes off; by default none.
            movable_only: Whether it passes over the obstacles that cannot move, in place of a `watch` list.
        """
        what = f"zone sensor {name!r}"
        if values.flag(f"{what}: movable_only", movable_only) and watch is not None:
            raise BotrailError(f"{what}: give watch or movable_only, and not both")
        delays = _delays(what, on_delay, off_delay)
        pose, sides = values.pose(what, position, quaternion), values.size(f"{what}: size", size)
        carrier = self._mount(what, mount, robot, link)
        with self._editing() as editor:
            watched = _watched(editor, what, watch, watch_robot, watch_robots)
            spec = equipment.define_zone(editor, "sensor", name, "ZoneSensor", compose(carrier.pose, pose), sides)
            equipment.set_watch(spec, watched)
            specs.set_ours(spec, "sensor", watchMode="movable" if movable_only else None, **delays)
            mounts.set_mount(editor, editor.name_index.find("sensor", name), carrier)

    def add_beam_sensor(
        self,
        name: str,
        frm: Vector,
        to: Vector,
        radius: float = 0.005,
        watch: Names = None,
        watch_robot: bool = False,
        watch_robots: Names = None,
        mount: str | None = None,
        *,
        robot: str | None = None,
        link: str | None = None,
        on_delay: float | None = None,
        off_delay: float | None = None,
    ) -> None:
        """Adds a photoelectric beam: a sensor that is on while a watched body interrupts the line between two points.

        Args:
            name: The sensor's name, by which a program reads it with `seq.signal` and a timeline with `signal`.
            frm: One end of the beam, (x, y, z) in m, in the world or, if it rides a device or a link, in the frame of
                what it rides.
            to: The other end, (x, y, z) in m, in the same frame as `frm`.
            radius: The beam's radius in m.
            watch: The names of the obstacles or groups that trip the sensor. By default every obstacle that collides
                does, and with `[]` none does.
            watch_robot: Whether the links of every robot trip the sensor too.
            watch_robots: The names of the robots whose links trip the sensor too; by default none.
            mount: What the sensor rides: the name of a device that takes mounts, such as a vehicle, an axis or a lift.
                Without `mount`, `robot` or `link`, the sensor is fixed in the world.
            robot: The name of a robot for the sensor to ride, in place of `mount`.
            link: The link that the sensor rides, as `link` or `robot/link`. With `robot` alone, it is that robot's tool
                link.
            on_delay: The seconds for which it must be tripped before its lane goes on; by default none.
            off_delay: The seconds for which it must be clear before its lane goes off; by default none.
        """
        what = f"beam sensor {name!r}"
        delays = _delays(what, on_delay, off_delay)
        ends = np.array([values.vector(f"{what}: frm", frm), values.vector(f"{what}: to", to)])
        values.nonzero(f"{what}: the distance between frm and to", ends[1] - ends[0])
        radius, carrier = values.not_negative(f"{what}: radius", radius), self._mount(what, mount, robot, link)
        with self._editing() as editor:
            watched = _watched(editor, what, watch, watch_robot, watch_robots)
            spec = equipment.define_line(editor, "sensor", name, "BeamSensor", ends, carrier.pose)
            specs.set_ours(spec, "beam", radius=radius)
            equipment.set_watch(spec, watched)
            specs.set_ours(spec, "sensor", **delays)
            mounts.set_mount(editor, editor.name_index.find("sensor", name), carrier)

    def add_vision_sensor(
        self,
        name: str,
        camera: str,
        watch: Names = None,
        watch_robot: bool = False,
        watch_robots: Names = None,
        detect_range: tuple[float, float] | None = None,
        occlusion: bool = True,
        *,
        on_delay: float | None = None,
        off_delay: float | None = None,
    ) -> None:
        """Adds a vision sensor, which is on while a watched body overlaps a camera's field of view.

        The test is geometric: no picture is rendered.

        Args:
            name: The sensor's name, by which a program reads it with `seq.signal` and a timeline with `signal`.
            camera: The name of the camera to look through; see `add_camera`.
            watch: The names of the obstacles or groups that trip the sensor. By default every obstacle that collides
                does, and with `[]` none does.
            watch_robot: Whether the links of every robot trip the sensor too.
            watch_robots: The names of the robots whose links trip the sensor too; by default none.
            detect_range: The (nearest, farthest) depth at which a body counts, in m along the camera's line of sight.
                By default it is the camera's `near` and `far`.
            occlusion: Whether an obstacle on the line from the camera to a body's origin hides that body. Robot links
                hide nothing, and are never hidden.
            on_delay: The seconds for which it must be tripped before its lane goes on; by default none.
            off_delay: The seconds for which it must be clear before its lane goes off; by default none.
        """
        what = f"vision sensor {name!r}"
        delays = _delays(what, on_delay, off_delay)
        depths = None if detect_range is None else values.depths(f"{what}: detect_range", detect_range)
        occlusion = values.flag(f"{what}: occlusion", occlusion)
        with self._editing() as editor:
            watched = _watched(editor, what, watch, watch_robot, watch_robots)
            optics = editor.name_index.find("camera", camera, what)
            _, spec = editor.define_thing("sensor", name, "Scope", "BotrailVisionSensorAPI")
            specs.set_ours(spec, "vision", camera=[optics], range=depths, occlusion=occlusion)
            equipment.set_watch(spec, watched)
            specs.set_ours(spec, "sensor", **delays)

    def define_signal(self, name: str, initial: bool = False) -> None:
        """Adds an internal signal: an on/off flag that programs write with `seq.set_signal` and read with `seq.signal`.

        Args:
            name: The signal's name.
            initial: The signal's value at the start of a bake.
        """
        initial = values.flag(f"signal {name!r}: initial", initial)
        with self._editing() as editor:
            equipment.define_signal(editor, name, initial)

    @property
    def sensor_names(self) -> list[str]:
        """The names of all zone, beam and vision sensors."""
        return self._names("sensor")

    @property
    def signal_names(self) -> list[str]:
        """The names of the internal signals, without the lanes of sensors and devices."""
        return self._names("signal")

    def remove_sensor(self, name: str) -> None:
        """Removes a zone, beam or vision sensor.

        Args:
            name: The sensor's name.
        """
        self._remove("sensor", name)

    def remove_signal(self, name: str) -> None:
        """Removes an internal signal.

        Args:
            name: The signal's name.
        """
        self._remove("signal", name)


def _delays(what: str, on: float | None, off: float | None) -> dict[str, float | None]:
    return {
        "onDelay": optional(values.not_negative, f"{what}: on_delay", on),
        "offDelay": optional(values.not_negative, f"{what}: off_delay", off),
    }


def _watched(editor: Editor, what: str, watch: Names, all_robots: bool, robots: Names) -> equipment.Watched:
    return equipment.Watched(
        None if watch is None else editor.obstacles(watch, f"{what}: watch"),
        values.flag(f"{what}: watch_robot", all_robots),
        [editor.name_index.find("robot", robot, what) for robot in values.names(f"{what}: watch_robots", robots or ())],
    )
