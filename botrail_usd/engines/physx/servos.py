"""The joints of one articulation, as joint vectors."""

import math

import numpy as np

from botrail_usd.cell.dynamics import STANDING_RATE
from botrail_usd.engines.physx.protocol import Driver
from botrail_usd.folding.world import Articulation, World
from botrail_usd.geometry.transforms import Floats
from botrail_usd.usd.simulation.gains import drive_gains
from botrail_usd.usd.simulation.robots import RobotPaths

# In the order of `Gains`.
_GAINS = ("STIFFNESS", "DAMPING", "MAX_FORCE", "MAX_VELOCITY", "ARMATURE")
_STATE = ("POSITION", "VELOCITY", "POSITION_TARGET", "VELOCITY_TARGET", "PROJECTED_JOINT_FORCE")


class Servos:
    """For an articulation with at least one moving joint."""

    def __init__(self, driver: Driver, world: World, articulation: Articulation, paths: RobotPaths) -> None:
        assert paths.root is not None
        self._world, self._articulation = world, articulation
        self._tables = {name: driver.table(f"ARTICULATION_DOF_{name}", [paths.root]) for name in (*_STATE, *_GAINS)}
        model, columns = articulation.model, self._tables["POSITION"].joint_names
        driven = list(drive_gains(world, articulation, powered=True))
        moving = [i for i, joint in enumerate(model.joints) if joint.kind != "fixed"]
        self._coupling = model.full_coupling[0][moving]
        self._coupled_offsets = model.full_coupling[1][moving]
        self._columns, self._driven, self._coordinates = (
            np.array([columns.index(paths.joints[joint].rpartition("/")[2]) for joint in joints], dtype=np.int64)
            for joints in (moving, driven, map(model.joints.index, model.coordinates))
        )
        self._matrix, self._offset = (part[driven] for part in model.coupling)
        self._powered = articulation.powered
        self._positions = np.array(articulation.positions, dtype=np.float64)
        self._velocities = np.zeros(model.dof)
        self._last_rates = np.zeros(model.dof)
        self._sent = True
        # A table is written whole, so it has to hold the targets of the passive joints' springs too.
        for joint, path in zip(model.joints, paths.joints, strict=True):
            if joint.spring:
                column = columns.index(path.rpartition("/")[2])
                self._tables["POSITION_TARGET"].values[0, column] = joint.spring.position
                self._tables["VELOCITY_TARGET"].values[0, column] = joint.spring.velocity
        # Undoes the driver's warm-up.
        self._tables["VELOCITY"].write()

    def reset(self, articulation: Articulation) -> None:
        """Stands at rest with the coordinates, the command and the power of `articulation`."""
        table = self._tables["POSITION"]
        table.values[0, self._columns] = self._coupling @ articulation.coordinates + self._coupled_offsets
        table.write()
        self.set_rates(np.zeros(len(self._coordinates)))
        self.set_powered(articulation.powered)
        self.command(articulation.positions, np.zeros(len(self._positions)))

    def command(self, positions: Floats, velocities: Floats) -> None:
        self._positions[:], self._velocities[:] = positions, velocities
        self._sent = False

    def set_rates(self, rates: Floats) -> None:
        table = self._tables["VELOCITY"]
        table.values[0, self._columns] = self._coupling @ rates
        table.write()
        self._last_rates = np.array(rates[: len(self._positions)], dtype=np.float64)

    def set_powered(self, powered: bool) -> None:
        if powered != self._powered:
            self._powered, self._sent = powered, False
            gains = np.array(list(drive_gains(self._world, self._articulation, powered).values()))
            for name, values in zip(_GAINS, gains.T, strict=True):
                self._tables[name].read()
                self._write(name, values)

    def before_substep(self, time_left: float) -> None:
        """`time_left` is what will remain of the tick after this substep."""
        if self._sent:
            return
        positions = self._positions - time_left * self._velocities if time_left else self._positions
        self._write("POSITION_TARGET", self._matrix.dot(positions) + self._offset)
        self._write("VELOCITY_TARGET", self._matrix.dot(self._velocities) if self._powered else 0.0)
        if time_left == 0.0:
            # The rate was for this tick. Left standing, it would hold the joint beyond its target.
            self._sent = not any(self._velocities.tolist())
            self._velocities.fill(0.0)

    def positions(self) -> Floats:
        return self._read("POSITION")

    def state(self) -> tuple[Floats, Floats]:
        return self._read("POSITION"), self._read("VELOCITY")

    def efforts(self, dt: float) -> Floats:
        """PhysX reports what the joint passes on to its link, which leaves out the rotor and the friction."""
        drives = self._articulation.drives
        rates, passed = (self._read(name)[: len(drives)] for name in ("VELOCITY", "PROJECTED_JOINT_FORCE"))
        armatures, caps = np.array([(drive.armature, drive.max_force) for drive in drives]).reshape(-1, 2).T
        efforts = passed + armatures * (rates - self._last_rates) / dt
        for index, drive in enumerate(drives):
            if any(drive.friction) and abs(rates[index]) > STANDING_RATE:
                efforts[index] += math.copysign(drive.friction.dynamic, rates[index])
                efforts[index] += drive.friction.viscous * rates[index]
        self._last_rates = rates
        capped: Floats = np.clip(efforts, -caps, caps)
        return capped

    def _read(self, name: str) -> Floats:
        return self._tables[name].read().take(self._coordinates).astype(np.float64)

    def _write(self, name: str, values: Floats | float) -> None:
        table = self._tables[name]
        table.values.put(self._driven, values)
        table.write()
