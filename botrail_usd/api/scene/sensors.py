"""Sensors and signals."""

from collections.abc import Iterable

import numpy as np

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.geometry.transforms import Vector, compose
from botrail_usd.usd.authoring import equipment, mounts
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import specs

Names = Iterable[str] | None


class SensorAuthoring(SceneBase):
    """A sensor's name is a read-only lane.

    `watch` lists the obstacles or groups that trip it, by default every obstacle. `watch_robot=True` adds the links
    of every robot, and `watch_robots` those of the robots that it names. A sensor that rides a device (`mount`) or a
    link (`robot`, `link`) is given in that frame.
    """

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
    ) -> None:
        """Adds a box that is on while a watched body overlaps it."""
        what = f"zone sensor {name!r}"
        pose, sides = values.pose(what, position, quaternion), values.size(f"{what}: size", size)
        carrier = self._mount(what, mount, robot, link)
        with self._editing() as editor:
            watched = _watched(editor, what, watch, watch_robot, watch_robots)
            spec = equipment.define_zone(editor, "sensor", name, "ZoneSensor", compose(carrier.pose, pose), sides)
            equipment.set_watch(spec, watched)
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
    ) -> None:
        """Adds a photoelectric beam that is on while a watched body interrupts it."""
        what = f"beam sensor {name!r}"
        ends = np.array([values.vector(f"{what}: frm", frm), values.vector(f"{what}: to", to)])
        values.nonzero(f"{what}: the distance between frm and to", ends[1] - ends[0])
        radius, carrier = values.not_negative(f"{what}: radius", radius), self._mount(what, mount, robot, link)
        with self._editing() as editor:
            watched = _watched(editor, what, watch, watch_robot, watch_robots)
            spec = equipment.define_line(editor, "sensor", name, "BeamSensor", ends, carrier.pose)
            specs.set_ours(spec, "beam", radius=radius)
            equipment.set_watch(spec, watched)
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
    ) -> None:
        """Adds an input that is on while a watched body overlaps the camera's view, within `detect_range` of depth.

        With `occlusion`, a body is hidden by any obstacle on the line from the camera to its origin. Links neither
        hide nor are hidden. Nothing is rendered.
        """
        what = f"vision sensor {name!r}"
        depths = None if detect_range is None else values.depths(f"{what}: detect_range", detect_range)
        occlusion = values.flag(f"{what}: occlusion", occlusion)
        with self._editing() as editor:
            watched = _watched(editor, what, watch, watch_robot, watch_robots)
            optics = editor.name_index.find("camera", camera, what)
            _, spec = editor.define_thing("sensor", name, "Scope", "BotrailVisionSensorAPI")
            specs.set_ours(spec, "vision", camera=[optics], range=depths, occlusion=occlusion)
            equipment.set_watch(spec, watched)

    def define_signal(self, name: str, initial: bool = False) -> None:
        """Adds an internal signal, which a program sets with `set_signal`."""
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
        """Removes a sensor."""
        self._remove("sensor", name)

    def remove_signal(self, name: str) -> None:
        """Removes an internal signal."""
        self._remove("signal", name)


def _watched(editor: Editor, what: str, watch: Names, all_robots: bool, robots: Names) -> equipment.Watched:
    return equipment.Watched(
        None if watch is None else editor.obstacles(watch, f"{what}: watch"),
        values.flag(f"{what}: watch_robot", all_robots),
        [editor.name_index.find("robot", robot, what) for robot in values.names(f"{what}: watch_robots", robots or ())],
    )
