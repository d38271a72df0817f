"""A cell: one USD stage."""

from contextlib import AbstractContextManager

from botrail_usd.api.robot import Robot
from botrail_usd.api.scene.cameras import CameraAuthoring
from botrail_usd.api.scene.carriers import CarrierAuthoring
from botrail_usd.api.scene.devices import DeviceAuthoring
from botrail_usd.api.scene.documents import Documents
from botrail_usd.api.scene.geometry import GeometryAuthoring
from botrail_usd.api.scene.handoff import Handoff
from botrail_usd.api.scene.identity import IdentityAuthoring
from botrail_usd.api.scene.robots import RobotAuthoring
from botrail_usd.api.scene.sensors import SensorAuthoring
from botrail_usd.api.scene.servos import ServoAuthoring
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike
from botrail_usd.geometry.transforms import Vector
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.stage import opening
from botrail_usd.usd.stage.document import Document
from botrail_usd.usd.stage.save_batch import SaveReport


class Scene(
    GeometryAuthoring,
    IdentityAuthoring,
    RobotAuthoring,
    ServoAuthoring,
    SensorAuthoring,
    CameraAuthoring,
    DeviceAuthoring,
    CarrierAuthoring,
    Documents,
    Handoff,
):
    """A robot work cell. Its methods write prims to the stage's edit target, and every bake reads the stage.

    Everything is in metres, kilograms, seconds and radians, with Z up and quaternions in xyzw order.

    Args:
        robot: A first robot, if any.
        base_position: Where its base stands.
        base_quaternion: How its base is turned.
        name: Its name in the cell; by default the model's.
    """

    def __init__(
        self,
        robot: Robot | None = None,
        base_position: Vector | None = None,
        base_quaternion: Vector | None = None,
        name: str | None = None,
    ) -> None:
        self._document = Document(opening.new_stage())
        if robot is not None:
            self.add_robot(robot, name, base_position, base_quaternion)
        elif not (base_position is None and base_quaternion is None and name is None):
            raise BotrailError("base_position, base_quaternion and name are the robot's, and no robot is given")

    @classmethod
    def open(cls, source: PathLike | opening.Stage) -> "Scene":
        """Opens a private copy of a USD file and its sublayers, which only `save` writes; or shares a `Usd.Stage`."""
        scene = cls.__new__(cls)
        Scene._hold(scene, source)
        return scene

    def _hold(self, source: PathLike | opening.Stage) -> None:
        if isinstance(source, opening.Stage):
            self._document = Document(source)
        else:
            self._document = Document(opening.open_private(source), just_read=True)

    @property
    def stage(self) -> opening.Stage:
        """The `Usd.Stage`. An edit to it reaches the next bake."""
        self._document.recompose()
        self._document.files.copy_unedited_files()
        return self._document.stage

    def prim(self, name: str, kind: str | None = None) -> opening.Prim:
        """The `Usd.Prim` of anything that has a name.

        Where things share the name, `kind` tells them apart: `obstacle`, `sensor`, `signal`, `device`, `robot`,
        `camera`, `motion`, `program` or `link`.
        """
        return Editor(self._document).named_prim(values.name("the name", name), kind)

    def edit(self, layer: opening.Layer | PathLike | None = None) -> AbstractContextManager[None]:
        """Makes many edits one change to the stage, which is much faster for thousands of obstacles.

        An edit that a stronger layer hides gives a `BotrailWarning` when the block ends.

        Args:
            layer: The layer that takes the block's edits: a sublayer's path, file name or stem, `"root"`,
                `"session"`, or an `Sdf.Layer`. By default, the stage's edit target.
        """
        return self._document.batch(layer)

    def save(self, path: PathLike | None = None, *, flatten: bool | None = None) -> SaveReport:
        """Saves the stage with the session layer's edits, and returns which files it wrote.

        In place, each edited layer goes to its own file, all or none, and no other file is touched. If a file has
        comments, or was changed by someone else, its old version is kept beside it as `<name>.backup<n>`.

        Args:
            path: A `.usda`, `.usdc`, `.usd` or `.usdz` file. Without it, or with the opened file, the save is in place.
            flatten: Whether to write the composed stage as one layer. By default a save in place never does, and a
                save elsewhere does, with a `BotrailWarning`, if the new file would not find all that the stage has.
        """
        self._document.recompose()
        return self._document.saver.save(path, None if flatten is None else bool(flatten))

    def collect(self, path: PathLike) -> SaveReport:
        """Copies the cell whole to `path`: with its edits, and with every layer and texture that it refers to.

        Layers stay layers, and all paths become relative, so the new folder can be moved or sent. The scene goes on
        saving to its own files.

        Args:
            path: The new root layer; the other files go into its folder. A `.usdz` holds them all.
        """
        self._document.recompose()
        return self._document.saver.collect(path)
