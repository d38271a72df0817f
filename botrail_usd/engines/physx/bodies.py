"""The state of the rigid bodies, by their place in the world."""

from functools import cached_property

import numpy as np

from botrail_usd.engines.physx.protocol import Driver, Table
from botrail_usd.folding.world import World
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose
from botrail_usd.usd.simulation.colliders import CONTACT_OFFSET
from botrail_usd.usd.simulation.stage import SimulationStage

_STILL = 1e-6
_PHANTOM_SPEED = 0.03


class BodyTables:
    """Every body that is not static has a row."""

    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        body_at = {stage.bodies[index]: index for index, body in enumerate(world.bodies) if body.kind != "static"}
        self._driver, self._paths = driver, list(body_at)
        self._looking = np.zeros(0, np.int64)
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
        links = stage.prop_links
        self.stop(
            [i for i, body in enumerate(world.bodies) if (body.kind == "dynamic" and i not in links) or i in lone]
        )

    def read(self, free: Bools, poses: Floats, velocities: Floats, awake: Bools) -> None:
        """Fills in the rows of the bodies that are `free` and awake. PhysX zeroes a sleeper's velocity."""
        if not self._paths:
            return
        now, rates = self._poses.read(), self._velocities.read()
        stirring = np.zeros(len(now), dtype=bool)
        stirring[np.flatnonzero(now != self._last) // 7] = True
        stirring[np.flatnonzero(rates != 0.0) // 6] = True
        rows = np.flatnonzero(stirring & free[self._bodies])
        bodies, new, rates = self._bodies[rows], now[rows], rates[rows]
        # The solver can leave a velocity on a resting body that never moves it.
        still = np.abs(new - self._last[rows]).max(axis=1) < _STILL
        rates[still & (np.abs(rates).max(axis=1) < _PHANTOM_SPEED)] = 0.0
        poses[bodies], velocities[bodies], awake[bodies] = new, rates, True
        self._last[:] = now

    def look_ahead(self, bodies: Ints, distances: Floats) -> None:
        """Makes the contacts of `bodies` that much earlier, and those of all others as the stage says."""
        if len(bodies) or len(self._looking):
            rows, offsets = self._rows[bodies], self._offsets
            offsets.values[self._looking] = CONTACT_OFFSET
            offsets.values[rows] = distances[:, None]
            offsets.write(np.union1d(self._looking, rows))
            self._looking = rows

    def put(self, body: int, pose: Pose) -> None:
        self._write(self._poses, body, pose)

    def set_velocity(self, body: int, velocity: Floats) -> None:
        self._write(self._velocities, body, velocity)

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

    @cached_property
    def _offsets(self) -> Table:
        return self._table("CONTACT_OFFSET")

    def _table(self, quantity: str) -> Table:
        return self._driver.table(f"RIGID_BODY_{quantity}", self._paths)

    def _write(self, table: Table, body: int, value: Floats | float) -> None:
        row = int(self._rows[body])
        table.values[row] = value
        table.write([row])
