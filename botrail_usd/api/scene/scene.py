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
from botrail_usd.usd import stages
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.document import Document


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
        self._document = Document(stages.new_stage())
        if robot is not None:
            self.add_robot(robot, name, base_position, base_quaternion)
        elif not (base_position is None and base_quaternion is None and name is None):
            raise BotrailError("base_position, base_quaternion and name are the robot's, and no robot is given")

    @classmethod
    def open(cls, source: PathLike | stages.Stage) -> "Scene":
        """Opens a private copy of a USD file, which only `save` writes; or shares a `Usd.Stage`."""
        scene = cls.__new__(cls)
        scene._document = Document(source if isinstance(source, stages.Stage) else stages.open_private(source))
        return scene

    @property
    def stage(self) -> stages.Stage:
        """The `Usd.Stage`. An edit to it reaches the next bake."""
        self._document.recompose()
        return self._document.stage

    def prim(self, name: str, kind: str | None = None) -> stages.Prim:
        """The `Usd.Prim` of anything that has a name.

        Where things share the name, `kind` tells them apart: `obstacle`, `sensor`, `signal`, `device`, `robot`,
        `camera`, `motion`, `program` or `link`.
        """
        return Editor(self._document).named_prim(values.name("the name", name), kind)

    def edit(self) -> AbstractContextManager[None]:
        """Makes many edits one change to the stage, which is much faster for thousands of obstacles."""
        return self._document.batch()

    def save(self, path: PathLike, *, flatten: bool | None = None) -> None:
        """Writes the stage, with the session layer's edits, as `.usda`, `.usdc`, `.usd` or `.usdz`.

        References to other files are kept when those are in or below the new file's folder, or when that is the
        folder that the stage came from. Otherwise the stage is flattened, so that it opens anywhere. `flatten`
        overrides that choice.
        """
        stages.save_stage(self.stage, path, flatten)
