"""The state of the rigid bodies, by their place in the world."""

from functools import cached_property

import numpy as np

from botrail_usd.engines.physx.driver import Driver, Table
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose
from botrail_usd.usd.simulation.stage import SimulationStage


class BodyTables:
    """Every body that is not static has a row."""

    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        body_at = {stage.bodies[index]: index for index, body in enumerate(world.bodies) if body.kind != "static"}
        self._driver, self._paths = driver, list(body_at)
        if not body_at:
            return
        self._poses, self._velocities = self._table("POSE"), self._table("VELOCITY")
        self._bodies = np.array([body_at[path] for path in self._poses.paths], np.int64)
        self._rows = np.zeros(len(world.bodies), np.int64)
        self._rows[self._bodies] = np.arange(len(self._bodies))
        self._last = self._poses.read().copy()
        # Undoes the driver's warm-up. A link has no velocity of its own to set.
        lone = {
            robot.first_body
            for robot, paths in zip(world.articulations, stage.robots, strict=True)
            if paths.root is None
        }
        self.stop([index for index, body in enumerate(world.bodies) if body.kind == "dynamic" or index in lone])

    def read(self, free: Bools, poses: Floats, velocities: Floats, awake: Bools) -> None:
        """Fills in the rows of the bodies that are `free` and awake. PhysX zeroes a sleeper's velocity."""
        if not self._paths:
            return
        now, rates = self._poses.read(), self._velocities.read()
        stirring = np.zeros(len(now), dtype=bool)
        stirring[np.flatnonzero(now != self._last) // 7] = True
        stirring[np.flatnonzero(rates != 0.0) // 6] = True
        self._last[:] = now
        rows = np.flatnonzero(stirring & free[self._bodies])
        bodies = self._bodies[rows]
        poses[bodies], velocities[bodies], awake[bodies] = now[rows], rates[rows], True

    def put(self, body: int, pose: Pose) -> None:
        self._write(self._poses, body, pose)

    def stop(self, bodies: list[int]) -> None:
        if bodies:
            self._velocities.values[self._rows[bodies]] = 0.0
            self._velocities.write(self._rows[bodies])

    def set_simulated(self, body: int, simulated: bool) -> None:
        self._write(self._disabled, body, not simulated)

    def apply(self, body: int, wrench: Floats) -> None:
        """A force, a torque and the point where the force acts, for one substep."""
        self._write(self._wrenches, body, wrench)

    def wake(self, bodies: Ints) -> None:
        if len(bodies):
            self._poses.wake(self._rows[bodies])

    @cached_property
    def _disabled(self) -> Table:
        return self._table("DISABLE_SIMULATION")

    @cached_property
    def _wrenches(self) -> Table:
        return self._table("WRENCH")

    def _table(self, quantity: str) -> Table:
        return self._driver.table(f"RIGID_BODY_{quantity}", self._paths)

    def _write(self, table: Table, body: int, value: Floats | float) -> None:
        row = int(self._rows[body])
        table.values[row] = value
        table.write([row])
