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
from botrail_usd.usd.authoring import assets, cad, obstacles
from botrail_usd.usd.cad.files import read_cad

ORIGIN = (0.0, 0.0, 0.0)


class GeometryAuthoring(SceneBase):
    """An obstacle is any solid that is not part of a robot: a fixture, a fence or a workpiece.

    Its name is a path, such as `pallet/deck`, in which `pallet` is a group. Poses are in the world, whatever the name.
    """

    def add_box(
        self,
        name: str,
        size: Vector,
        position: Vector = ORIGIN,
        quaternion: Vector | None = None,
        color: Vector | None = None,
    ) -> str:
        """Adds a box as an obstacle, and returns its name.

        Args:
            name: The obstacle's name. A path, such as `pallet/deck`, puts it in the group `pallet`.
            size: The side lengths along the box's own axes, (x, y, z) in m.
            position: The box's centre, (x, y, z) in m, in the world.
            quaternion: The box's orientation, (x, y, z, w), in the world; by default not turned.
            color: (red, green, blue), each from 0 to 1. By default the obstacle has no colour of its own.
        """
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
        """Adds a sphere as an obstacle, and returns its name.

        Args:
            name: The obstacle's name. A path, such as `pallet/deck`, puts it in the group `pallet`.
            radius: The radius in m.
            position: The sphere's centre, (x, y, z) in m, in the world.
            quaternion: The sphere's orientation, (x, y, z, w), in the world; by default not turned.
            color: (red, green, blue), each from 0 to 1. By default the obstacle has no colour of its own.
        """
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
        """Adds a cylinder as an obstacle, and returns its name. Its axis is its own Z.

        Args:
            name: The obstacle's name. A path, such as `pallet/deck`, puts it in the group `pallet`.
            radius: The radius in m.
            length: The whole length along the axis, in m.
            position: The cylinder's centre, (x, y, z) in m, in the world.
            quaternion: The cylinder's orientation, (x, y, z, w), in the world. By default it stands upright.
            color: (red, green, blue), each from 0 to 1. By default the obstacle has no colour of its own.
        """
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
        """Adds a mesh file as an obstacle, and returns its name. The triangles are copied into the stage.

        Args:
            name: The obstacle's name. A path, such as `pallet/deck`, puts it in the group `pallet`.
            path: An STL, OBJ or DAE file.
            position: Where the mesh's origin goes, (x, y, z) in m, in the world.
            scale: The factor that takes the file's lengths to metres, such as 0.001 for millimetres: one number, or
                (x, y, z) along the mesh's own axes. By default it is 1. A DAE file's own unit is applied first.
            quaternion: The mesh's orientation, (x, y, z, w), in the world; by default not turned.
            color: (red, green, blue), each from 0 to 1. By default the mesh keeps the colours of the file.
        """
        pose, rgb = _placed(name, position, quaternion, color)
        given = 1.0 if scale is None else scale
        factors = values.vector(f"mesh {name!r}: scale", [given] * 3 if isinstance(given, Real) else given)
        if not np.all(factors):
            raise BotrailError(f"mesh {name!r}: scale must not be zero along any axis")
        with self._editing() as editor:
            obstacles.add_mesh(editor, name, path, pose, factors, rgb)
        return name

    def load_usd(self, path: PathLike, prefix: str | None = None) -> list[str]:
        """Adds a USD file to the cell by reference, and returns the names of its obstacles.

        The file's units of length and mass and its up axis are converted to the cell's. Its robots, devices and
        programs come with it.

        Args:
            path: The USD file, or its URL. The scene's `url_map` finds that, and any URL inside the file.
            prefix: The name of the group that holds the file's contents, which starts each of their names. By default
                it is the file's name without its suffix.
        """
        name = as_path(path).stem if prefix is None else values.name("load_usd: prefix", prefix).removesuffix("/")
        with self._editing() as editor:
            return assets.load_asset(editor, path, name)

    def load_cad(
        self,
        path: PathLike,
        prefix: str | None = None,
        position: Vector = ORIGIN,
        quaternion: Vector | None = None,
        *,
        tolerance: float = 0.0005,
        up: str | None = None,
        scale: float | None = None,
    ) -> list[str]:
        """Copies a STEP or glTF assembly into the cell, as one rigid group, and returns the names of its obstacles.

        It keeps its tree, its names, its colours and its size. A part that is used several times is instanced.

        Args:
            path: A `.step`, `.stp`, `.gltf` or `.glb` file. STEP needs the extra `cad`.
            prefix: The name of the group, which starts the name of each part. By default it is the file's name without
                its suffix.
            position: Where the assembly's origin goes, (x, y, z) in m, in the world.
            quaternion: Its orientation, (x, y, z, w), in the world; by default not turned.
            tolerance: How far the triangles may be from a curved face of a STEP file, in m.
            up: The file's upward axis, `"Y"` or `"Z"`; by default Z for STEP, and Y for glTF.
            scale: A factor on the file's own size, such as 0.001 for a glTF file that is in millimetres.
        """
        name = as_path(path).stem if prefix is None else values.name("load_cad: prefix", prefix).removesuffix("/")
        pose, _ = _placed(name, position, quaternion, None)
        if not 1e-6 <= values.positive("load_cad: tolerance", tolerance) <= 0.05:
            raise BotrailError(f"load_cad: tolerance is {tolerance:g} m; it must be from 1e-06 to 0.05, in metres")
        if up not in (None, "Y", "Z"):
            raise BotrailError(f"load_cad: up must be 'Y' or 'Z', not {up!r}")
        tops = read_cad(path, tolerance, up, None if scale is None else values.positive("load_cad: scale", scale))
        with self._editing() as editor:
            return cad.add_assembly(editor, name, tops, pose)

    def add_frame(self, name: str, position: Vector = ORIGIN, quaternion: Vector | None = None) -> str:
        """Adds a frame, which is a named pose with no geometry, and returns its name.

        Args:
            name: The frame's name. A path, such as `pallet/corner`, puts it in that group.
            position: The frame's origin, (x, y, z) in m, in the world.
            quaternion: The frame's orientation, (x, y, z, w), in the world; by default not turned.
        """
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
        """Returns a frame's world pose, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            name: The frame's name. A frame can still be looked up after obstacles have been added below it.
        """
        geometry = self._document.reader.geometry
        groups = {node.name: node.pose for node in geometry.tree.nodes if node.placed and not node.collider}
        return as_pair(look_up(groups | geometry.frames, "frame", name))

    def obstacle_pose(self, name: str) -> PosePair:
        """Returns an obstacle's world pose at the start of a bake, as `((x, y, z), (qx, qy, qz, qw))`.

        Args:
            name: The name of the obstacle or group. A group with no transform of its own stands at the middle of its
                members.
        """
        tree = self._document.reader.geometry.tree
        return as_pair(tree.pose_of(tree.find(name)))

    def set_obstacle_pose(self, name: str, position: Vector, quaternion: Vector | None = None) -> None:
        """Moves an obstacle or a group, together with everything below it.

        Args:
            name: The name of the obstacle or group.
            position: The new position, (x, y, z) in m, in the world.
            quaternion: The new orientation, (x, y, z, w), in the world. By default the orientation is kept.
        """
        tree = self._document.reader.geometry.tree
        now = tree.pose_of(tree.find(name))
        wanted = values.pose(f"obstacle {name!r}", position, now[3:] if quaternion is None else quaternion)
        with self._editing() as editor:
            obstacles.set_pose(editor, editor.obstacle(name), now, wanted)

    def remove_obstacle(self, name: str) -> None:
        """Removes an obstacle or a group, together with everything below it.

        Sensors stop watching it. It is an error if something else, such as an axis that moves it, still refers to it.

        Args:
            name: The name of the obstacle or group.
        """
        self._document.reader.geometry.tree.find(name)
        with self._editing() as editor:
            obstacles.remove_obstacle(editor, editor.obstacle(name))

    def remove_frame(self, name: str) -> None:
        """Removes a frame.

        Args:
            name: The frame's name.
        """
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
