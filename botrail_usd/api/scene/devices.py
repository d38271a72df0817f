"""Devices."""

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.geometry.transforms import Vector, invert, rotate
from botrail_usd.usd import specs
from botrail_usd.usd.authoring import equipment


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

    @property
    def device_names(self) -> list[str]:
        return self._names("device")

    def remove_device(self, name: str) -> None:
        self._remove("device", name)
