"""A cell: one USD stage."""

from collections.abc import Mapping
from contextlib import AbstractContextManager

from botrail_usd.api.robot import Robot
from botrail_usd.api.scene.cameras import CameraAuthoring
from botrail_usd.api.scene.carriers import CarrierAuthoring
from botrail_usd.api.scene.commissioning import Commissioning
from botrail_usd.api.scene.devices import DeviceAuthoring
from botrail_usd.api.scene.geometry import GeometryAuthoring
from botrail_usd.api.scene.handoff import Handoff
from botrail_usd.api.scene.identity import IdentityAuthoring
from botrail_usd.api.scene.motions import MotionAuthoring
from botrail_usd.api.scene.quoting import Quoting
from botrail_usd.api.scene.robot_limits import RobotLimits
from botrail_usd.api.scene.robots import RobotAuthoring
from botrail_usd.api.scene.sensors import SensorAuthoring
from botrail_usd.api.scene.servos import ServoAuthoring
from botrail_usd.api.scene.shifts import Shifts
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.geometry.transforms import Vector
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.stage import opening
from botrail_usd.usd.stage.document import Document
from botrail_usd.usd.stage.save_batch import SaveReport
from botrail_usd.usd.stage.url_map import UrlMap


class Scene(
    GeometryAuthoring,
    IdentityAuthoring,
    RobotAuthoring,
    MotionAuthoring,
    RobotLimits,
    ServoAuthoring,
    SensorAuthoring,
    CameraAuthoring,
    DeviceAuthoring,
    CarrierAuthoring,
    Shifts,
    Quoting,
    Handoff,
    Commissioning,
):
    """A robot work cell: its obstacles, robots, sensors, devices and programs, held in one USD stage.

    The methods write prims to the stage's edit target, and every bake (a recorded run of the cell) reads the stage.
    Everything is in metres, kilograms, seconds and radians, with Z up and quaternions in xyzw order.

    Args:
        robot: A first robot, such as `Robot.from_urdf(path)`. By default the cell starts empty.
        base_position: Where that robot's base stands, (x, y, z) in m, in the world; by default at the origin.
        base_quaternion: The base's orientation, (x, y, z, w), in the world; by default not turned.
        name: That robot's name in the cell; by default the model's name.
        url_map: Local folders for the URLs that `load_usd` meets, as in `Scene.open`.
    """

    def __init__(
        self,
        robot: Robot | None = None,
        base_position: Vector | None = None,
        base_quaternion: Vector | None = None,
        name: str | None = None,
        *,
        url_map: Mapping[str, PathLike] | None = None,
    ) -> None:
        self._document = Document(opening.new_stage(UrlMap.given(url_map)), is_private=True)
        if robot is not None:
            self.add_robot(robot, name, base_position, base_quaternion)
        elif not (base_position is None and base_quaternion is None and name is None):
            raise BotrailError("base_position, base_quaternion and name are the robot's, and no robot is given")

    @classmethod
    def open(cls, source: PathLike | opening.Stage, *, url_map: Mapping[str, PathLike] | None = None) -> "Scene":
        """Opens an existing cell.

        Args:
            source: A USD file, or a `Usd.Stage`. A file and its sublayers are opened as a private copy, and change on
                disk only with `save`. A stage is shared, so the scene's edits show in it at once.
            url_map: Local folders that stand for URLs, as `{prefix: folder}`, such as
                `{"omniverse://localhost/NVIDIA/": "~/assets"}`. It adds to the environment variable `BOTRAIL_URL_MAP`.
                Nothing is fetched, and the files keep their URLs. It cannot be given with a `Usd.Stage`.
        """
        scene = cls.__new__(cls)
        Scene._hold(scene, source, url_map)
        return scene

    def _hold(self, source: PathLike | opening.Stage, url_map: Mapping[str, PathLike] | None) -> None:
        if isinstance(source, opening.Stage):
            if url_map:
                raise BotrailError("url_map cannot change how an open Usd.Stage finds its assets; give the file's path")
            self._document = Document(source)
        else:
            stage = opening.open_private(source, UrlMap.given(url_map))
            self._document = Document(stage, just_read=True, is_private=True)

    @property
    def stage(self) -> opening.Stage:
        """The cell's `Usd.Stage`. An edit that is made to it directly takes effect in the next bake."""
        self._document.share()
        self._document.recompose()
        self._document.files.copy_unedited_files()
        return self._document.stage

    def prim(self, name: str, kind: str | None = None) -> opening.Prim:
        """Returns the `Usd.Prim` of anything in the cell that has a name.

        Args:
            name: The thing's name.
            kind: Which thing is meant, if several share the name: `obstacle`, `sensor`, `signal`, `device`, `robot`,
                `camera`, `motion`, `program`, `variable`, `pattern`, `fault` or `link`.
                By default every kind is searched.
        """
        self._document.share()
        return Editor(self._document).named_prim(values.name("the name", name), kind)

    def edit(self, layer: opening.Layer | PathLike | None = None) -> AbstractContextManager[None]:
        """Returns a context manager that makes all the edits in its `with` block one change to the stage.

        That is much faster for thousands of obstacles. An edit that a stronger layer hides gives a `BotrailWarning`
        when the block ends.

        Args:
            layer: The layer that takes the block's edits: a sublayer's path, file name or stem, `"root"`, `"session"`,
                or an `Sdf.Layer`. By default it is the stage's edit target.
        """
        return self._document.batch(layer)

    def save(self, path: PathLike | None = None, *, flatten: bool | None = None) -> SaveReport:
        """Saves the stage, with the session layer's edits, and returns a report of the files that were written.

        A save in place writes each edited layer to its own file, and touches no other file. Either all are written or
        none is. If a file has comments, or was changed by someone else, its old version is kept beside it as
        `<name>.backup<n>`.

        Args:
            path: A `.usda`, `.usdc`, `.usd` or `.usdz` file. Without a path, or with the path that was opened, the save
                is in place.
            flatten: Whether to write the composed stage as one layer. By default a save in place never flattens. A save
                elsewhere flattens, with a `BotrailWarning`, if the new file could not find all that the stage refers
                to.
        """
        self._document.take_copies()
        self._document.recompose()
        return self._document.saver.save(path, None if flatten is None else bool(flatten))

    def collect(self, path: PathLike) -> SaveReport:
        """Copies the cell, with its edits and every layer and texture that it refers to, into one folder.

        Layers stay layers, and all paths become relative, so the folder can be moved or sent. The scene goes on saving
        to its own files. The result is a report of the files that were written.

        Args:
            path: The new root layer. The other files go into its folder or, for a `.usdz`, into the file itself.
        """
        self._document.take_copies()
        self._document.recompose()
        return self._document.saver.collect(path)
