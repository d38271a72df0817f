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
        """Adds a camera, as a `UsdGeom.Camera` that looks along its own -Z with +Y up.

        A camera alone changes nothing in a bake. A vision sensor looks through it, and `bt.capture` records video from
        it.

        Args:
            name: The camera's name.
            position: Where the camera is, (x, y, z) in m, in the world or, if it rides a device or a link, in the frame
                of what it rides.
            quaternion: The camera's orientation, (x, y, z, w), in the same frame as `position`. By default it is not
                turned, and so looks along that frame's -Z.
            look_at: A point to aim at in place of `quaternion`, (x, y, z) in m, in the same frame as `position`. That
                frame's Z is then up in the picture.
            fov: The horizontal field of view in degrees, under 180; by default 60.
            resolution: The picture's (width, height) in pixels; by default (1280, 720).
            near: The least depth that the camera sees, in m; by default 0.05.
            far: The greatest depth that the camera sees, in m; by default 30.
            mount: What the camera rides: the name of a device that takes mounts, such as a vehicle, an axis or a lift.
                Without `mount`, `robot` or `link`, the camera is fixed in the world.
            robot: The name of a robot for the camera to ride, in place of `mount`.
            link: The link that the camera rides, as `link` or `robot/link`. With `robot` alone, it is that robot's tool
                link.
            from_catalog: The id of a real camera in a catalog, or `id@revision`. Its specs replace the defaults of
                `fov`, `resolution`, `near` and `far`. The pose then places its mounting face, and its maker and model
                are copied to the stage.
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
        """Returns a camera's world pose at the start of a bake, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            name: The camera's name.
        """
        return as_pair(look_up(self._document.reader.cameras, "camera", name).pose)

    def remove_camera(self, name: str) -> None:
        """Removes a camera. It is an error if a vision sensor looks through the camera.

        Args:
            name: The camera's name.
        """
        self._remove("camera", name)
