"""The bases of the robots that are not bolted to the world."""

from functools import cached_property

from botrail_usd.engines.physx.protocol import Driver, Table
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Floats
from botrail_usd.usd.simulation.stage import SimulationStage


class Bases:
    """`bodies` are those that are the root of an articulation. A robot of one loose link has none."""

    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        self._driver = driver
        self._roots: dict[int, str] = {}
        self._anchors: dict[int, str] = {}
        for articulation, robot in zip(world.articulations, stage.robots, strict=True):
            if articulation.base != "fixed" and robot.root is not None:
                self._roots[articulation.first_body] = robot.root
            if robot.anchor is not None:
                self._anchors[articulation.first_body] = robot.anchor
        self.bodies = set(self._roots)
        self._velocities = {
            body: driver.table("ARTICULATION_ROOT_VELOCITY", [root]) for body, root in self._roots.items()
        }
        # Undoes the driver's warm-up.
        self._stop()

    def set_velocity(self, body: int, velocity: Floats) -> None:
        self._velocities[body].values[0] = velocity
        self._velocities[body].write()

    def take_poses(self, poses: Floats) -> None:
        """Puts each base, and the anchor that carries it, at rest at its row of `poses`."""
        for body, table in self._poses:
            table.values[0] = poses[body]
            table.write()
        self._stop()

    @cached_property
    def _poses(self) -> list[tuple[int, Table]]:
        table = self._driver.table
        roots = [(body, table("ARTICULATION_ROOT_POSE", [root])) for body, root in self._roots.items()]
        anchors = [(body, table("RIGID_BODY_POSE", [anchor])) for body, anchor in self._anchors.items()]
        return roots + anchors

    def _stop(self) -> None:
        for table in self._velocities.values():
            table.values.fill(0.0)
            table.write()
