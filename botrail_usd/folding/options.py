"""How a cell is handed to a physics engine."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from botrail_usd.cell import values
from botrail_usd.cell.dynamics import EARTH_GRAVITY, Triple


class _NotGiven(tuple[float, float, float]):
    """The default of `gravity`. It reads as the Earth's, and gives way to the stage's."""

    __slots__ = ()


@dataclass(frozen=True)
class Physics:
    """The options of a physics bake, in which an engine moves the cell's bodies under gravity and contact.

    Attributes:
        engine: `bullet`, `physx`, or `isaacsim` (only inside Isaac Sim). `auto` takes the best one that is installed.
        world: True has the engine simulate the whole cell, which is called the world scope. False is the declared
            scope: the engine simulates only what `set_physics`, `set_robot_physics` or the stage declares dynamic, and
            the rest moves as commanded.
        ground: The height of the ground plane in m, or False for no ground. By default the world scope has a ground at
            z = 0, and the declared scope has none.
        anchored: Whether parts of an equipment category, such as `conveyor` or `rack`, are bolted down.
        gravity: The acceleration of gravity, (x, y, z) in m/s², in world axes. If it is not given, it is that of the
            stage's `PhysicsScene`, or else the Earth's.
        powered: Whether the robots' servos are on: one value for all, or `{robot: value}`. A robot without power folds
            under gravity. By default a robot is powered if a running program drives it.
        settle: The most seconds that the bake runs on after the programs have ended. It ends sooner once all is at
            rest.
        substeps: The number of engine steps in each tick; by default the engine's own choice.
        record_loads: Whether the load on each joint is recorded, for `timeline.joint_loads`.
    """

    engine: str = "auto"
    _: KW_ONLY
    world: bool = False
    ground: float | Literal[False] | None = None
    anchored: bool = True
    gravity: tuple[float, float, float] = _NotGiven(EARTH_GRAVITY)
    powered: bool | Mapping[str, bool | None] | None = None
    settle: float = 0.0
    substeps: int | None = None
    record_loads: bool = False

    def __post_init__(self) -> None:
        values.name("Physics: engine", self.engine)
        values.flag("Physics: world", self.world)
        values.flag("Physics: anchored", self.anchored)
        values.flag("Physics: record_loads", self.record_loads)
        values.not_negative("Physics: settle", self.settle)
        if self.gravity is None:
            object.__setattr__(self, "gravity", _NotGiven(EARTH_GRAVITY))
        if not isinstance(self.gravity, _NotGiven):
            object.__setattr__(self, "gravity", tuple(values.vector("Physics: gravity", self.gravity).tolist()))
        if self.ground is not None and self.ground is not False:
            values.number("Physics: ground", self.ground)
        for state in self.powered.values() if isinstance(self.powered, Mapping) else [self.powered]:
            if state is not None:
                values.flag("Physics: powered", state)
        if self.substeps is not None:
            values.whole("Physics: substeps", self.substeps, 1)

    def gravity_over(self, stated: Triple) -> Triple:
        """Returns the gravity of a bake: `gravity` if it was given, and otherwise the stage's.

        Args:
            stated: The gravity that the stage states.
        """
        return stated if isinstance(self.gravity, _NotGiven) else self.gravity

    def power_of(self, robot: str) -> bool | None:
        """Returns whether `powered` has a robot's servos on, or None if it leaves that to the programs.

        Args:
            robot: The robot's name.
        """
        state = self.powered.get(robot) if isinstance(self.powered, Mapping) else self.powered
        return None if state is None else bool(state)

    @property
    def scope(self) -> str:
        """`world` if the engine simulates the whole cell, or `declared` if only what is declared dynamic."""
        return "world" if self.world else "declared"

    @property
    def ground_height(self) -> float | None:
        """The height of the ground plane in m, with the scope's default applied, or None if there is no ground."""
        if self.ground is None:
            return 0.0 if self.world else None
        return None if self.ground is False else float(self.ground)
