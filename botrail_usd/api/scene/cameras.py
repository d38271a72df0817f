"""Cameras."""

import math

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.cell.cameras import looking_at
from botrail_usd.cell.cell import look_up
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Vector, compose
from botrail_usd.usd.authoring import cameras, mounts


class CameraAuthoring(SceneBase):
    def add_camera(
        self,
        name: str,
        position: Vector = (0.0, 0.0, 0.0),
        quaternion: Vector | None = None,
        look_at: Vector | None = None,
        fov: float | None = None,
        resolution: tuple[int, int] | None = None,
        near: float | None = None,
        far: float | None = None,
        mount: str | None = None,
        robot: str | None = None,
        link: str | None = None,
    ) -> None:
        """Adds a `UsdGeom.Camera`, which looks along its -Z with +Y up. It changes nothing in a bake.

        `fov` is horizontal and in degrees, by default 60. The resolution is by default 1280 by 720, and the range
        0.05 to 30 m. On a device (`mount`) or a link, `position`, `quaternion` and `look_at` are in that frame.
        """
        what = f"camera {name!r}"
        offset = values.pose(what, position, quaternion)
        if look_at is not None:
            if quaternion is not None:
                raise BotrailError(f"{what}: give look_at or quaternion, not both")
            offset = looking_at(what, offset[:3], values.vector(f"{what}: look_at", look_at))
        fov = values.positive(f"{what}: fov", 60.0 if fov is None else fov)
        if fov >= 180:
            raise BotrailError(f"{what}: fov is {fov:g}; it must be under 180 degrees")
        pixels = (1280, 720) if resolution is None else resolution
        values.vector(f"{what}: resolution", pixels, 2)
        width, height = (values.whole(f"{what}: resolution", count, 1) for count in pixels)
        depths = values.depths(f"{what}: near and far", (0.05 if near is None else near, 30.0 if far is None else far))
        carrier = self._mount(what, mount, robot, link)
        with self._editing() as editor:
            path = cameras.define_camera(
                editor, name, compose(carrier.pose, offset), math.radians(fov), (width, height), depths
            )
            mounts.set_mount(editor, path, carrier)

    @property
    def camera_names(self) -> list[str]:
        return self._names("camera")

    def camera_pose(self, name: str) -> PosePair:
        """The camera's world pose at the start."""
        return as_pair(look_up(self._document.reader.cameras, "camera", name).pose)

    def remove_camera(self, name: str) -> None:
        self._remove("camera", name)
