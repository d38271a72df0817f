"""PhysX as an `Engine`. It loads the simulation stage, and reaches the runtime only through a driver."""

import weakref
from collections.abc import Callable, Sequence

import numpy as np

from botrail_usd.engines.interface import NO_CONTACTS, Contacts, Engine
from botrail_usd.engines.physx.bases import Bases
from botrail_usd.engines.physx.bodies import BodyTables
from botrail_usd.engines.physx.driver import OvphysxDriver
from botrail_usd.engines.physx.grasps import PhysxGrasps
from botrail_usd.engines.physx.materials import Frictions
from botrail_usd.engines.physx.neighbours import Neighbours
from botrail_usd.engines.physx.props import PropLinks
from botrail_usd.engines.physx.protocol import Driver
from botrail_usd.engines.physx.readout import Readout
from botrail_usd.engines.physx.remote import RemoteDriver
from botrail_usd.engines.physx.runtime import is_old_ovphysx
from botrail_usd.engines.physx.servos import Servos
from botrail_usd.folding.world import Articulation, World
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats, Ints, Pose, interpolate
from botrail_usd.usd.simulation.mechanisms import articulated_joints
from botrail_usd.usd.simulation.stage import SCENE, spread_outside_forces, take_strengths, write_simulation_stage

# PhysX lets a slow body sleep 0.4 s after it was last woken.
_WAKE_INTERVAL = 0.2
_FALLING_SPEED = 0.15
# The energy that a swinging link gains falls in proportion.
_DRIVEN_PROP_SUBSTEPS = 4
# In one step, a gripper's linkage gives way under its own grip.
_LOOP_SUBSTEPS = 4


class PhysxEngine(Engine):
    """One substep is the default: the solver divides each step again by itself."""

    def __init__(self, world: World, dt: float, substeps: int | None = None) -> None:
        driven = [joint.second for joint in articulated_joints(world).values()]
        self._world, self._dt, self._substeps = world, dt, substeps or (_DRIVEN_PROP_SUBSTEPS if driven else 1)
        if substeps is None and any(robot.model.loops for robot in world.articulations):
            self._substeps = _LOOP_SUBSTEPS
        driver_class = self._driver_class()
        stage = write_simulation_stage(world, articulate=True, leave_repeats=driver_class is OvphysxDriver)
        self._stage = stage
        spread_outside_forces(stage)
        # The driver's warm-up step is so short that a rounding error in a joint's frames would break the joint.
        strengths = take_strengths(stage)
        driver = OvphysxDriver(stage.text(), stage.repeats) if stage.repeats else driver_class(stage.text())
        self._driver = driver
        weakref.finalize(self, driver.close)
        for path, limits in strengths.items():
            driver.edit(path, {**limits})

        count = len(world.bodies)
        self.poses = np.array([body.pose for body in world.bodies], dtype=np.float64).reshape(count, 7)
        self.velocities = np.zeros((count, 6))
        self._links = np.array([body.kind == "link" for body in world.bodies], dtype=bool)
        self._links[driven] = True
        # The bodies that PhysX moves at present: not absent, and not held.
        self._free = np.array([body.kind in ("dynamic", "link") for body in world.bodies], dtype=bool)
        self.awake = self._free.copy()

        self._tables = BodyTables(driver, world, stage)
        self._readout = Readout(driver, world, stage, self._tables, self._substeps)
        self._neighbours = Neighbours(world)
        self._props = PropLinks(driver, world, stage)
        self._grasps = PhysxGrasps(driver, world, stage)
        self._frictions = Frictions(driver, world, stage)
        self._bases = Bases(driver, world, stage)
        self._servos: dict[int, Servos] = {}
        self._target_paths = list(stage.bodies)
        for index, (articulation, robot) in enumerate(zip(world.articulations, stage.robots, strict=True)):
            if articulation.model.coordinates:
                self._servos[index] = Servos(driver, world, articulation, robot)
            if robot.anchor is not None:
                self._target_paths[articulation.first_body] = robot.anchor

        # Where each kinematic body, held body and carried base was last sent, and where it goes in the next step.
        self._sent = self.poses.copy()
        self._targets: dict[int, Pose] = {}
        self._wrenches: dict[int, Floats] = {}
        self._surfaces: dict[int, tuple[float, ...]] = {}
        self._absent: set[int] = set()
        self._ticks = 0
        self._fall = 0.0
        self._contacts = NO_CONTACTS
        # An edit takes milliseconds, and most belts are started again after a reset. So stopping waits for the step.
        self._belts_to_stop: set[int] = set()
        self._is_all_awake = False

    def step(self) -> None:
        while self._belts_to_stop:
            self.set_surface_velocity(min(self._belts_to_stop), np.zeros(3), np.zeros(3))
        self._grasps.finish_reset()
        self._is_all_awake = False
        if self._ticks % max(1, int(_WAKE_INTERVAL / self._dt)) == 0:
            for belt in self._surfaces:
                self._wake_near(belt)
        self._ticks += 1
        moved = sorted(self._targets)
        self._readout.begin_tick()
        if self._fall > _FALLING_SPEED or self._tables.looks_ahead:
            self._anticipate_landings()
        for left in reversed(range(self._substeps)):
            if moved:
                self._send_targets(moved, left)
            for servos in self._servos.values():
                servos.before_substep(left * self._dt / self._substeps)
            for body, wrench in self._wrenches.items():
                self._tables.apply(body, wrench)
            self._driver.step(self._dt / self._substeps)
            if left:
                self._readout.contacts.sample()

        self._fall = self._readout.read(self._free, self._links, self.poses, self.velocities, self.awake)
        self._readout.contacts.sample()
        self._contacts = self._readout.contacts.total(self._substeps)
        for body in self._surfaces:
            self.awake[body] = True
        for body in moved:
            self.poses[body], self.awake[body] = self._targets[body], True
        self._targets.clear()
        self._wrenches.clear()

    def reset(self, poses: Floats, articulations: Sequence[Articulation]) -> None:
        self._grasps.reset()
        self._belts_to_stop = set(self._surfaces)
        self._targets.clear()
        self._wrenches.clear()
        for body in sorted(self._absent):
            self._tables.set_simulated(body, True)
        self._absent.clear()
        self._free[:] = [body.kind in ("dynamic", "link") for body in self._world.bodies]
        self.awake[:] = self._free
        self.poses[:] = poses
        self._sent[:] = self.poses
        self.velocities.fill(0.0)
        self._tables.reset(self.poses)
        self._props.take_poses(self.poses)
        self._bases.take_poses(self.poses)
        for index, servos in self._servos.items():
            servos.reset(articulations[index])
        self._readout.reset()
        self._ticks = 0
        self._fall = 0.0
        self._contacts = NO_CONTACTS
        self._is_all_awake = True

    def contacts(self) -> Contacts:
        return self._contacts

    def move(self, bodies: Ints, poses: Floats) -> None:
        for body, pose in zip(np.asarray(bodies).tolist(), np.array(poses, dtype=np.float64), strict=True):
            if body in self._absent:
                self.place(body, pose)
            elif pose.tolist() == self._sent[body].tolist():
                # A target would keep everything that touches the body awake.
                self._targets.pop(body, None)
            else:
                self._targets[body] = pose

    def place(self, body: int, pose: Pose) -> None:
        if body not in self._absent:
            self._wake_near(body)
        self._targets.pop(body, None)
        self._tables.put(body, pose)
        self.poses[body] = self._sent[body] = pose
        self.velocities[body] = 0.0
        if self._free[body]:
            self._tables.stop([body])
        if body not in self._absent:
            self._wake_near(body)

    def set_velocity(self, body: int, velocity: Floats) -> None:
        if not self._free[body]:
            return
        self.velocities[body], self.awake[body] = velocity, True
        self._fall = max(self._fall, -velocity[2])
        if body in self._bases.bodies:
            self._bases.set_velocity(body, velocity)
        elif body in self._stage.prop_links:
            self._props.take_velocity(body, self.poses, self.velocities)
        else:
            self._tables.set_velocity(body, velocity)
            self._wake(np.array([body]))

    def set_gravity(self, gravity: tuple[float, float, float]) -> None:
        strength = float(np.linalg.norm(gravity))
        direction = np.array(gravity) / strength if strength else np.array([0.0, 0.0, -1.0])
        self._driver.edit(SCENE, {"physics:gravityDirection": direction, "physics:gravityMagnitude": strength})
        self._wake(np.flatnonzero(self._free))

    def set_inertial(self, body: int, inertial: Inertial) -> None:
        self._tables.set_inertial(body, inertial)
        self._wake_near(body)

    def set_friction(self, body: int, friction: float) -> None:
        self._frictions.set(body, friction)
        self._wake_near(body)

    def set_present(self, body: int, present: bool) -> None:
        if present == (body not in self._absent):
            return
        self._absent ^= {body}
        self._tables.set_simulated(body, present)
        self._free[body] = present and self._world.bodies[body].kind == "dynamic" and body not in self._grasps.held
        self.velocities[body] = 0.0
        if self._free[body]:
            self._tables.stop([body])
        self._wrenches.pop(body, None)
        self._wake_near(body)
        if body in self._targets:
            self.place(body, self._targets[body])

    def set_surface_velocity(self, belt: int, linear: Floats, angular: Floats) -> None:
        self._belts_to_stop.discard(belt)
        surface, at_rest = (*map(float, linear), *map(float, angular)), (0.0,) * 6
        if surface == self._surfaces.get(belt, at_rest):
            return
        self._driver.edit(
            self._stage.bodies[belt],
            {
                "physxSurfaceVelocity:surfaceVelocity": np.array(surface[:3]),
                "physxSurfaceVelocity:surfaceAngularVelocity": np.degrees(surface[3:]),
            },
        )
        self._surfaces[belt] = surface
        if surface == at_rest:
            del self._surfaces[belt]
        self._wake_near(belt)

    def push(self, body: int, force: Floats, point: Floats) -> None:
        if self._free[body]:
            wrench = self._wrenches.setdefault(body, np.concatenate([np.zeros(6), point]))
            wrench[:3] += force
            wrench[3:6] += np.cross(point - wrench[6:], force)
            self._wake(np.array([body]))

    def twist(self, body: int, torque: Floats) -> None:
        if self._free[body]:
            self.push(body, np.zeros(3), self.poses[body, :3])
            self._wrenches[body][3:6] += torque

    def set_joint_rates(self, articulation: int, rates: Floats) -> None:
        if articulation in self._servos:
            self._servos[articulation].set_rates(rates)

    def drive(self, articulation: int, positions: Floats, velocities: Floats) -> None:
        if articulation in self._servos:
            self._servos[articulation].command(positions, velocities)

    def set_powered(self, articulation: int, powered: bool) -> None:
        if articulation in self._servos:
            self._servos[articulation].set_powered(powered)

    def joint_state(self, articulation: int) -> tuple[Floats, Floats]:
        return self._servos[articulation].state() if articulation in self._servos else (np.zeros(0), np.zeros(0))

    def joint_positions(self, articulation: int) -> Floats:
        return self._servos[articulation].positions() if articulation in self._servos else np.zeros(0)

    def joint_efforts(self, articulation: int) -> Floats:
        return self._servos[articulation].efforts(self._dt) if articulation in self._servos else np.zeros(0)

    def grasp(self, body: int, carrier: int, carrier_from_body: Pose) -> None:
        self.release(body)
        self._grasps.begin(body, carrier, carrier_from_body)
        if body in self._grasps.held:
            self._free[body], self._sent[body] = False, self.poses[body]
            self._wrenches.pop(body, None)
        else:
            self._wake(np.array([body]))

    def release(self, body: int) -> None:
        if body in self._grasps.held:
            self._free[body] = body not in self._absent
            self._targets.pop(body, None)
        self._grasps.end(body)
        self._wake(np.array([body]))

    def set_ignored(self, body: int, group: str, ignored: bool) -> None:
        if self._grasps.set_ignored(body, group, ignored):
            self._wake(np.array([body]))

    def close(self) -> None:
        self._driver.close()

    def _driver_class(self) -> Callable[[str], Driver]:
        return RemoteDriver if is_old_ovphysx() else OvphysxDriver

    def _anticipate_landings(self) -> None:
        """Contacts are made only on touching, which would let a falling part sink in by a step's travel."""
        falling = np.flatnonzero((self.velocities[:, 2] < -_FALLING_SPEED) & self._free & ~self._links)
        self._tables.look_ahead(falling, (_FALLING_SPEED - self.velocities[falling, 2]) * self._dt / self._substeps)

    def _send_targets(self, bodies: list[int], substeps_left: int) -> None:
        poses = np.array([self._targets[body] for body in bodies])
        if substeps_left:
            share = 1.0 / (substeps_left + 1)
            poses = np.array([interpolate(self._sent[b], pose, share) for b, pose in zip(bodies, poses, strict=True)])
        turning = False
        for body, pose in zip(bodies, poses, strict=True):
            turning |= pose.tolist()[3:] != self._sent[body].tolist()[3:]
            self._sent[body] = pose
        self._driver.set_kinematic_targets(tuple(self._target_paths[body] for body in bodies), poses, turning=turning)

    def _wake_near(self, body: int) -> None:
        if not self._is_all_awake:
            self._wake(self._neighbours.near(body, self.poses))

    def _wake(self, bodies: Ints) -> None:
        self._tables.wake(bodies[self._free[bodies] & ~self._links[bodies]])
