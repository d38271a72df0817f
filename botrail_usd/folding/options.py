"""How a cell is handed to a physics engine."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from botrail_usd.cell import values


@dataclass(frozen=True)
class Physics:
    """Options of a physics bake.

    Attributes:
        engine: `bullet`, `physx`, `isaacsim` (inside Isaac Sim), or `auto` for the best one installed.
        world: Whether the engine gets the whole cell, or only what is declared dynamic.
        ground: Height of the ground plane, or False for none. By default the world scope has one at z = 0, and
            the declared scope has none.
        anchored: Whether equipment is bolted down by its category.
        gravity: In m/s², Z up.
        powered: Whether the servos are on, for all robots or by name. By default a robot is powered if a running
            program drives it.
        settle: How many seconds the world may run on after the programs, until it is at rest.
        substeps: Engine steps in a tick; by default the engine's own choice.
        record_loads: Whether each joint's effort and wrench are logged, for `timeline.joint_loads`.
    """

    engine: str = "auto"
    _: KW_ONLY
    world: bool = False
    ground: float | Literal[False] | None = None
    anchored: bool = True
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)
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
        object.__setattr__(self, "gravity", tuple(values.vector("Physics: gravity", self.gravity).tolist()))
        if self.ground is not None and self.ground is not False:
            values.number("Physics: ground", self.ground)
        for state in self.powered.values() if isinstance(self.powered, Mapping) else [self.powered]:
            if state is not None:
                values.flag("Physics: powered", state)
        if self.substeps is not None:
            values.whole("Physics: substeps", self.substeps, 1)

    def power_of(self, robot: str) -> bool | None:
        """What `powered` says of one robot."""
        state = self.powered.get(robot) if isinstance(self.powered, Mapping) else self.powered
        return None if state is None else bool(state)

    @property
    def scope(self) -> str:
        """`world` or `declared`."""
        return "world" if self.world else "declared"

    @property
    def ground_height(self) -> float | None:
        """Where the ground plane is once the scope's default is applied, or None for no ground."""
        if self.ground is None:
            return 0.0 if self.world else None
        return None if self.ground is False else float(self.ground)
