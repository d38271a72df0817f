"""Obstacles and frames."""

from numbers import Real

import numpy as np

from botrail_usd.api.poses import PosePair, as_pair
from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.files import PathLike, as_path
from botrail_usd.geometry.shapes import Box, Cylinder, Sphere
from botrail_usd.geometry.transforms import Pose, Vector
from botrail_usd.usd.authoring import assets, obstacles

ORIGIN = (0.0, 0.0, 0.0)


class GeometryAuthoring(SceneBase):
    """An obstacle's name is its path, such as `pallet/deck`. Poses are in the world, whatever the name."""

    def add_box(
        self,
        name: str,
        size: Vector,
        position: Vector = ORIGIN,
        quaternion: Vector | None = None,
        color: Vector | None = None,
    ) -> str:
        """Adds a box centred on `position`, and returns its name. `color` is RGB, each from 0 to 1."""
        x, y, z = values.size(f"box {name!r}: size", size).tolist()
        return self._add_primitive(name, Box((x, y, z)), position, quaternion, color)

    def add_sphere(
        self,
        name: str,
        radius: float,
        position: Vector = ORIGIN,
        quaternion: Vector | None = None,
        color: Vector | None = None,
    ) -> str:
        """Adds a sphere, and returns its name."""
        shape = Sphere(values.positive(f"sphere {name!r}: radius", radius))
        return self._add_primitive(name, shape, position, quaternion, color)

    def add_cylinder(
        self,
        name: str,
        radius: float,
        length: float,
        position: Vector = ORIGIN,
        quaternion: Vector | None = None,
        color: Vector | None = None,
    ) -> str:
        """Adds a cylinder along its own Z and centred on `position`, and returns its name."""
        what = f"cylinder {name!r}"
        shape = Cylinder(values.positive(f"{what}: radius", radius), values.positive(f"{what}: length", length))
        return self._add_primitive(name, shape, position, quaternion, color)

    def add_mesh(
        self,
        name: str,
        path: PathLike,
        position: Vector = ORIGIN,
        scale: Vector | float | None = None,
        quaternion: Vector | None = None,
        color: Vector | None = None,
    ) -> str:
        """Copies an STL, OBJ or DAE file into the stage, and returns its name. `scale` takes it to metres."""
        pose, rgb = _placed(name, position, quaternion, color)
        given = 1.0 if scale is None else scale
        factors = values.vector(f"mesh {name!r}: scale", [given] * 3 if isinstance(given, Real) else given)
        if not np.all(factors):
            raise BotrailError(f"mesh {name!r}: scale must not be zero along any axis")
        with self._editing() as editor:
            obstacles.add_mesh(editor, name, path, pose, factors, rgb)
        return name

    def load_usd(self, path: PathLike, prefix: str | None = None) -> list[str]:
        """References a USD file as the group `prefix`, by default the file's name, and returns its obstacles' names.

        Its units of length and mass and its up axis are corrected. Its robots, devices and programs come with it.
        """
        name = as_path(path).stem if prefix is None else values.name("load_usd: prefix", prefix).removesuffix("/")
        with self._editing() as editor:
            return assets.load_asset(editor, path, name)

    def add_frame(self, name: str, position: Vector = ORIGIN, quaternion: Vector | None = None) -> str:
        """Adds a named pose with no geometry, and returns its name."""
        pose, _ = _placed(name, position, quaternion, None)
        with self._editing() as editor:
            obstacles.add_frame(editor, name, pose)
        return name

    @property
    def obstacle_names(self) -> list[str]:
        """The names of all obstacles, without the groups that hold them."""
        tree = self._document.reader.geometry.tree
        return [tree.nodes[index].name for index in tree.obstacles]

    @property
    def frame_names(self) -> list[str]:
        """The names of all frames."""
        return list(self._document.reader.geometry.frames)

    def frame(self, name: str) -> PosePair:
        """The frame's world pose: `(position, quaternion)`. It keeps it when obstacles are added below it."""
        geometry = self._document.reader.geometry
        groups = {node.name: node.pose for node in geometry.tree.nodes if node.placed and not node.collider}
        return as_pair(look_up(groups | geometry.frames, "frame", name))

    def obstacle_pose(self, name: str) -> PosePair:
        """The world pose of an obstacle. A group with no transform of its own stands at the middle of its members."""
        tree = self._document.reader.geometry.tree
        return as_pair(tree.pose_of(tree.find(name)))

    def set_obstacle_pose(self, name: str, position: Vector, quaternion: Vector | None = None) -> None:
        """Moves an obstacle or a group, with all below it. Without `quaternion` it keeps its orientation."""
        tree = self._document.reader.geometry.tree
        now = tree.pose_of(tree.find(name))
        wanted = values.pose(f"obstacle {name!r}", position, now[3:] if quaternion is None else quaternion)
        with self._editing() as editor:
            obstacles.set_pose(editor, editor.obstacle(name), now, wanted)

    def remove_obstacle(self, name: str) -> None:
        """Removes an obstacle or a group, with all below it. Sensors stop watching it."""
        self._document.reader.geometry.tree.find(name)
        with self._editing() as editor:
            obstacles.remove_obstacle(editor, editor.obstacle(name))

    def remove_frame(self, name: str) -> None:
        """Removes a frame."""
        look_up(self._document.reader.geometry.frames, "frame", name)
        with self._editing() as editor:
            obstacles.remove(editor, editor.obstacle(name))

    def _add_primitive(
        self, name: str, shape: Box | Sphere | Cylinder, position: Vector, turn: Vector | None, color: Vector | None
    ) -> str:
        pose, rgb = _placed(name, position, turn, color)
        with self._editing() as editor:
            obstacles.add_primitive(editor, name, shape, pose, rgb)
        return name


def _placed(name: str, position: Vector, turn: Vector | None, color: Vector | None) -> tuple[Pose, list[float] | None]:
    what = repr(values.name("the name", name))
    return values.pose(what, position, turn), None if color is None else values.color(f"{what}: color", color)
