"""Cameras."""

import math
from typing import Any

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.cell.cameras import aimed_mount, rated_optics
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.geometry.transforms import IDENTITY, Vector, compose
from botrail_usd.usd.authoring import cameras, identity, mounts
from botrail_usd.usd.catalog import find_entry

_USUAL: dict[str, Any] = {"fov": 60.0, "resolution": (1280, 720), "near": 0.05, "far": 30.0}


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
        *,
        from_catalog: str | None = None,
    ) -> None:
        """Adds a `UsdGeom.Camera`, which looks along its -Z with +Y up. It changes nothing in a bake.

        `fov` is horizontal and in degrees, by default 60. The resolution is by default 1280 by 720, and the range
        0.05 to 30 m. On a device (`mount`) or a link, `position`, `quaternion` and `look_at` are in that frame.

        `from_catalog` is an entry's id, or `id@revision`. Its specs are the optics that are not given, the pose places
        its mount face, and its identity is copied to the stage.
        """
        what = f"camera {name!r}"
        offset = values.pose(what, position, quaternion)
        entry = None if from_catalog is None else find_entry(values.name(f"{what}: from_catalog", from_catalog))
        mount_from_optics = entry.mount_from_optics if entry else IDENTITY
        if look_at is not None:
            if quaternion is not None:
                raise BotrailError(f"{what}: give look_at or quaternion, not both")
            offset = aimed_mount(what, offset[:3], values.vector(f"{what}: look_at", look_at), mount_from_optics)
        given = {"fov": fov, "resolution": resolution, "near": near, "far": far}
        optics = _USUAL | (rated_optics(entry.file, entry.part) if entry else {})
        optics |= {key: value for key, value in given.items() if value is not None}
        fov = values.positive(f"{what}: fov", optics["fov"])
        if fov >= 180:
            raise BotrailError(f"{what}: fov is {fov:g}; it must be under 180 degrees")
        pixels = optics["resolution"]
        values.vector(f"{what}: resolution", pixels, 2)
        width, height = (values.whole(f"{what}: resolution", count, 1) for count in pixels)
        depths = values.depths(f"{what}: near and far", (optics["near"], optics["far"]))
        carrier = self._mount(what, mount, robot, link)
        with self._editing() as editor:
            pose = compose(compose(carrier.pose, offset), mount_from_optics)
            path = cameras.define_camera(editor, name, pose, math.radians(fov), (width, height), depths)
            mounts.set_mount(editor, path, carrier)
            if entry:
                identity.copy_part(editor, path, entry.part)

    @property
    def camera_names(self) -> list[str]:
        """The names of all cameras."""
        return self._names("camera")

    def camera_pose(self, name: str) -> PosePair:
        """The camera's world pose at the start."""
        return as_pair(look_up(self._document.reader.cameras, "camera", name).pose)

    def remove_camera(self, name: str) -> None:
        """Removes a camera, unless a vision sensor looks through it."""
        self._remove("camera", name)
