"""The state of the rigid bodies, by their place in the world."""

from functools import cached_property

import numpy as np

from botrail_usd.engines.physx.protocol import Driver, Singles, Table
from botrail_usd.folding.world import World
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats, Ints, Pose
from botrail_usd.usd.simulation.bodies import principal_moments
from botrail_usd.usd.simulation.colliders import CONTACT_OFFSET
from botrail_usd.usd.simulation.stage import SimulationStage


class BodyTables:
    """Every body that is not static has a row: `bodies` has the body of each row, and `rows` the row of each body."""

    def __init__(self, driver: Driver, world: World, stage: SimulationStage) -> None:
        body_at = {stage.bodies[index]: index for index, body in enumerate(world.bodies) if body.kind != "static"}
        self._driver, self._paths = driver, list(body_at)
        self._world = world
        self._stage = stage
        self._changed: dict[int, Inertial] = {}
        self._looking = np.zeros(0, np.int64)
        self.bodies, self.rows = np.zeros(0, np.int64), np.zeros(len(world.bodies), np.int64)
        if not body_at:
            return
        self._poses, self._velocities = self._table("POSE"), self._table("VELOCITY")
        self.bodies = np.array([body_at[path] for path in self._poses.paths], np.int64)
        self.rows[self.bodies] = np.arange(len(self.bodies))
        # Undoes the driver's warm-up. A link has no velocity of its own to set.
        lone = {
            robot.first_body
            for robot, paths in zip(world.articulations, stage.robots, strict=True)
            if paths.root is None
        }
        links = stage.prop_links
        self._loose = [
            i for i, body in enumerate(world.bodies) if (body.kind == "dynamic" and i not in links) or i in lone
        ]
        self._kinematic = [i for i, body in enumerate(world.bodies) if body.kind == "kinematic"]
        self.stop(self._loose)

    def reset(self, poses: Floats) -> None:
        """Puts all but the links and the belts at their rows of `poses`, at rest and awake."""
        if not self._paths:
            return
        self.look_ahead(np.zeros(0, np.int64), np.zeros(0))
        if bodies := self._loose + self._kinematic:
            self._poses.values[self.rows[bodies]] = poses[bodies]
            self._poses.write(self.rows[bodies])
        self.stop(self._loose)
        self.wake(np.array(self._loose, np.int64))

    def read_poses(self) -> Singles:
        return self._poses.read() if self._paths else np.zeros((0, 7), np.float32)

    @property
    def looks_ahead(self) -> bool:
        return bool(len(self._looking))

    def look_ahead(self, bodies: Ints, distances: Floats) -> None:
        """Makes the contacts of `bodies` that much earlier, and those of all others as the stage says."""
        if len(bodies) or len(self._looking):
            rows, offsets = self.rows[bodies], self._offsets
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
            self._velocities.values[self.rows[bodies]] = 0.0
            self._velocities.write(self.rows[bodies])

    def set_inertial(self, body: int, inertial: Inertial) -> None:
        """PhysX works masses out again from the stage, so that has to have it. `inertial` is the loaded one, scaled."""
        loaded = self._world.bodies[body].inertial
        assert loaded is not None
        moments = principal_moments(loaded)[0] * (inertial.mass / loaded.mass)
        self._driver.edit(self._stage.bodies[body], {"physics:mass": inertial.mass, "physics:diagonalInertia": moments})
        self._changed[body] = inertial
        self._write_inertial(body)

    def set_simulated(self, body: int, simulated: bool) -> None:
        self._write(self._disabled, body, not simulated)
        if simulated and body in self._changed:
            self._write_inertial(body)

    def apply(self, body: int, wrench: Floats) -> None:
        """A force, a torque and the point where the force acts, for one substep."""
        self._write(self._wrenches, body, wrench)

    def wake(self, bodies: Ints) -> None:
        if len(bodies):
            self._poses.wake(self.rows[bodies])

    @cached_property
    def _disabled(self) -> Table:
        return self._table("DISABLE_SIMULATION")

    @cached_property
    def _wrenches(self) -> Table:
        return self._table("WRENCH")

    @cached_property
    def _offsets(self) -> Table:
        return self._table("CONTACT_OFFSET")

    @cached_property
    def _masses(self) -> Table:
        return self._table("MASS")

    @cached_property
    def _inertias(self) -> Table:
        return self._table("INERTIA")

    def _write_inertial(self, body: int) -> None:
        """The stage's mass counts only from within the next step, too late for a force. An absent body takes none."""
        self._write(self._masses, body, self._changed[body].mass)
        self._write(self._inertias, body, self._changed[body].inertia.ravel())

    def _table(self, quantity: str) -> Table:
        return self._driver.table(f"RIGID_BODY_{quantity}", self._paths)

    def _write(self, table: Table, body: int, value: Floats | float) -> None:
        row = int(self.rows[body])
        table.values[row] = value
        table.write([row])
