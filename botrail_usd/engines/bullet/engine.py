"""The PyBullet engine."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from botrail_usd.engines.bullet.belt_slip import BeltSlip
from botrail_usd.engines.bullet.body_forces import BodyForces, centre_state
from botrail_usd.engines.bullet.body_sleep import BodySleep
from botrail_usd.engines.bullet.breaking import BreakingJoints
from botrail_usd.engines.bullet.client import Client
from botrail_usd.engines.bullet.contacts import summed_contacts
from botrail_usd.engines.bullet.friction_modes import FrictionModes, has_friction_modes
from botrail_usd.engines.bullet.grasps import BulletGrasps
from botrail_usd.engines.bullet.kernels import store_states
from botrail_usd.engines.bullet.kinematic_bodies import KinematicBodies
from botrail_usd.engines.bullet.loading import LoadedWorld
from botrail_usd.engines.bullet.multibody import Multibody
from botrail_usd.engines.bullet.robot_sleep import RobotSleep, finish_waking, is_cheap_to_wake
from botrail_usd.engines.interface import Contacts, Engine
from botrail_usd.folding.world import GROUND, Articulation, World
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats, Ints, Pose, make_pose
from botrail_usd.quiet import silenced

_DEFAULT_SUBSTEPS = 1
# Absent bodies are parked far away, each in its own place, because a pair that was once ignored no longer
# obeys filters.
_PARKING_DISTANCE = 1e5
_PARKING_PITCH = 100.0


class BulletEngine(Engine):
    """Takes more than `substeps` in a tick where a fast part nears something, a tall stack or a linkage is awake,
    or light and heavy parts queue on a belt."""

    def __init__(self, world: World, dt: float, substeps: int | None = None) -> None:
        count = len(world.bodies)
        self._world, self._dt, self._substeps = world, dt, substeps or _DEFAULT_SUBSTEPS
        self.poses = np.array([body.pose for body in world.bodies], dtype=float).reshape(-1, 7)
        self.velocities = np.zeros((count, 6))
        self.awake = np.zeros(count, dtype=bool)
        self._body_sleep = BodySleep(world, self.poses, self.velocities, dt)
        with silenced():
            self._client = Client(world.gravity)
            self._open = True
            try:
                self._loaded = loaded = LoadedWorld(self._client, world)
            except BaseException:
                self.close()
                raise
        self._kinematic_bodies = KinematicBodies(loaded, world, self.poses, self.velocities, dt)
        self._belt_slip = BeltSlip(self._client, loaded, self._kinematic_bodies, self.poses, self.velocities, dt)
        self._grasps = BulletGrasps(self._client, loaded, world)
        self._forces = BodyForces(self._client, loaded, world)
        self._breaking = BreakingJoints(self._client, loaded, world)
        self._friction_modes = FrictionModes(self._client, loaded, world) if has_friction_modes(world) else None
        self._absent: set[int] = set()
        self._reweighed: set[int] = set()
        self._pushes: list[tuple[int, list[float], list[float]]] = []
        self._twists: list[tuple[int, list[float]]] = []
        self._new_gravity: tuple[float, float, float] | None = None
        self._points: list[Any] = []
        # What an edit has touched since the last step.
        self._edited = np.zeros(count, dtype=bool)
        self._mobile_links = np.zeros(count, dtype=bool)
        for robot in loaded.robots:
            self._mobile_links[robot.bodies] = robot.mobile
        self._mobile_links[self._body_sleep.jointed] = True
        self._links = np.array([body for robot in loaded.robots for body in robot.bodies], dtype=np.int64)
        self._disturbers, self._effort = np.zeros(count, dtype=bool), (0, 0)
        self._is_cheap_to_wake = is_cheap_to_wake(world)
        self._robot_sleeps = [
            RobotSleep(self._client, robot, self._body_sleep.boxes)
            for robot in (loaded.robots if self._is_cheap_to_wake else ())
            if robot.articulation.base == "fixed" and set(robot.bodies).isdisjoint(self._body_sleep.jointed)
        ]
        self._bound_jointed()

    def step(self) -> None:
        body_sleep, rigids, robots = self._body_sleep, self._loaded.rigids, self._loaded.robots
        for body in body_sleep.settle():
            rigids[body].freeze()
            self.velocities[body] = 0.0
        disturbers = np.logical_or(self._edited, self._mobile_links, out=self._disturbers)
        self._edited.fill(False)
        for body in (*self._grasps.welded, *self._kinematic_bodies.begin_tick(self._absent)):
            disturbers[body] = True
        if driven := [body for body in self._kinematic_bodies.driven if body in rigids]:
            body_sleep.update_boxes(np.array(driven, dtype=np.int64))
        for body in body_sleep.wake(disturbers, self.awake):
            rigids[body].free()

        free = body_sleep.free.nonzero()[0]
        self._belt_slip.begin_tick(free, body_sleep.boxes, self._points)
        self._points = []
        if len(free) or robots or body_sleep.jointed:
            substeps, iterations = body_sleep.effort(free, self._belt_slip.sliding)
            may_sleep = not self._grasps.welded
            woken = sum(robot_sleep.begin_tick(self.awake, may_sleep=may_sleep) for robot_sleep in self._robot_sleeps)
            if self._has_new_inertia() or woken:
                finish_waking(self._client)
            robots = [robot for robot in robots if not robot.asleep]
            for robot in robots:
                substeps = max(substeps, robot.substeps(self._dt, iterations))
            self._simulate(robots, max(self._substeps, substeps), iterations)
            self._read([*free.tolist(), *body_sleep.floating, *body_sleep.jointed])
            body_sleep.update_boxes(free)
            self._bound_jointed()
        self._pushes.clear()
        self._twists.clear()
        self._kinematic_bodies.end_tick()
        if robots:
            for robot in robots:
                robot.place_links(self.poses)
            body_sleep.update_boxes(self._links)

    def reset(self, poses: Floats, articulations: Sequence[Articulation]) -> None:
        loaded = self._loaded
        for body in (*self._grasps.welded, *self._grasps.held):
            self._grasps.end(body)
        self._grasps.ignore_nothing()
        self._kinematic_bodies.halt_all()
        self._absent.clear()
        self._pushes.clear()
        self._twists.clear()
        self._points = []
        self.poses[:] = poses
        self.velocities.fill(0.0)
        self.awake.fill(False)
        for body, rigid in loaded.rigids.items():
            if body != GROUND and self._world.bodies[body].kind in ("dynamic", "kinematic"):
                rigid.set_pose(self.poses[body])
                self._assign(body)
                rigid.forget_contacts()
        for mechanism in loaded.mechanisms:
            mechanism.take_poses(self.poses)
        for robot, articulation in zip(loaded.robots, articulations, strict=True):
            robot.reset(articulation, self.poses[articulation.first_body])
        self._body_sleep.reset()
        self._edited.fill(False)
        self._bound_jointed()
        if self._friction_modes:
            self._friction_modes.reset()

    def contacts(self) -> Contacts:
        return summed_contacts(self._points, self._loaded.body_of)

    def move(self, bodies: Ints, poses: Floats) -> None:
        self._kinematic_bodies.aim(bodies, poses)

    def place(self, body: int, pose: Pose) -> None:
        self._wake_around(body)
        self._kinematic_bodies.halt(body)
        self.poses[body], self.velocities[body] = pose, 0.0
        if body not in self._absent:
            self._put(body, pose)
        self._body_sleep.update_boxes(np.array([body]))

    def set_velocity(self, body: int, velocity: Floats) -> None:
        if body in self._absent or body in self._grasps.held:
            return
        self._wake_around(body)
        self.velocities[body] = velocity
        self._body_sleep.disturb(body)
        if body in self._loaded.jointed:
            self._loaded.jointed[body].take_velocities(self.poses, self.velocities)
        else:
            bullet_body = self._loaded.rigids.get(body) or next(r for r in self._loaded.robots if r.bodies[0] == body)
            bullet_body.set_velocity(self.velocities[body, :3], self.velocities[body, 3:])

    def set_gravity(self, gravity: tuple[float, float, float]) -> None:
        self._new_gravity = self._grasps.gravity = gravity
        self._kinematic_bodies.gravity[:] = gravity
        self._forces.gravity[:] = gravity
        self._edited |= self._body_sleep.free | self._body_sleep.asleep
        for articulation in range(len(self._loaded.robots)):
            self._active_robot(articulation)

    def set_inertial(self, body: int, inertial: Inertial) -> None:
        self._wake_around(body)
        rigid = self._loaded.rigids[body]
        rigid.set_mass(inertial.mass)
        if self._body_sleep.free[body]:
            rigid.free()
        self._body_sleep.masses[body] = inertial.mass
        if self._is_cheap_to_wake:
            self._reweighed.add(body)
        self._belt_slip.weigh(body)
        self._forces.set_inertial(body, inertial)

    def set_friction(self, body: int, friction: float) -> None:
        self._wake_around(body)
        self._disturb(body)
        for handle in self._loaded.handles[body]:
            self._client.changeDynamics(*handle, lateralFriction=math.sqrt(friction))
        # A contact point keeps the friction that it was made with.
        self._loaded.forget_contacts(body)
        if self._friction_modes:
            self._friction_modes.set_friction(self._loaded.handles[body], friction)

    def set_present(self, body: int, present: bool) -> None:
        if present == (body not in self._absent):
            return
        if body in self._grasps.welded:
            self.release(body)
        self._wake_around(body)
        self._kinematic_bodies.halt(body)
        self.velocities[body] = 0.0
        self._absent ^= {body}
        self._put(body, self.poses[body] if present else _parking_pose(body))
        self._body_sleep.update_boxes(np.array([body]))
        self._assign(body)

    def set_surface_velocity(self, belt: int, linear: Floats, angular: Floats) -> None:
        self._kinematic_bodies.run_belt(belt, linear, angular)

    def push(self, body: int, force: Floats, point: Floats) -> None:
        self._disturb(body)
        self._pushes.append((body, np.asarray(force).tolist(), np.asarray(point).tolist()))

    def twist(self, body: int, torque: Floats) -> None:
        self._disturb(body)
        self._twists.append((body, np.asarray(torque).tolist()))

    def set_joint_rates(self, articulation: int, rates: Floats) -> None:
        self._active_robot(articulation).set_rates(rates)

    def drive(self, articulation: int, positions: Floats, velocities: Floats) -> None:
        self._active_robot(articulation).servo.command(positions, velocities)

    def set_powered(self, articulation: int, powered: bool) -> None:
        self._active_robot(articulation).servo.powered = powered

    def joint_state(self, articulation: int) -> tuple[Floats, Floats]:
        robot = self._loaded.robots[articulation]
        return robot.positions.copy(), robot.velocities.copy()

    def joint_positions(self, articulation: int) -> Floats:
        return self._loaded.robots[articulation].positions

    def joint_efforts(self, articulation: int) -> Floats:
        return self._loaded.robots[articulation].efforts()

    def grasp(self, body: int, carrier: int, carrier_from_body: Pose) -> None:
        self.release(body)
        self._disturb(carrier)
        self._grasps.begin(body, carrier, carrier_from_body)
        if body in self._grasps.held:
            self.velocities[body] = 0.0
        self._assign(body)

    def release(self, body: int) -> None:
        if self._grasps.end(body):
            self._kinematic_bodies.halt(body)
            self._assign(body)
            self._loaded.rigids[body].set_velocity(self.velocities[body, :3], self.velocities[body, 3:])

    def set_ignored(self, body: int, group: str, ignored: bool) -> None:
        self._edited[body] = True
        self._grasps.set_ignored(body, group, ignored)

    def close(self) -> None:
        if self._open:
            self._open = False
            with silenced():
                self._client.disconnect()

    def _simulate(self, robots: list[Multibody], substeps: int, iterations: int) -> None:
        client, step = self._client, self._dt / substeps
        if (substeps, iterations) != self._effort:
            self._effort = substeps, iterations
            client.setPhysicsEngineParameter(fixedTimeStep=step, numSolverIterations=iterations)
        if self._new_gravity is not None:
            # Every tick, since Bullet tells only the bodies that are active at the time.
            client.setGravity(*self._new_gravity)
        # By hand, since Bullet's own substeps multiply the motors' force caps.
        for done in range(substeps):
            self._kinematic_bodies.begin_substep(step, done == 0)
            self._belt_slip.begin_substep()
            self._grasps.begin_substep(step)
            for robot in robots:
                robot.set_motors(step, (substeps - done) * step)
            for mechanism in self._loaded.mechanisms:
                mechanism.begin_substep(step)
            self._forces.begin_substep(step, self._body_sleep.free)
            for body, force, point in self._pushes:
                for handle in self._loaded.handles[body]:
                    client.applyExternalForce(*handle, force, point, client.WORLD_FRAME)
            for body, torque in self._twists:
                for handle in self._loaded.handles[body]:
                    client.applyExternalTorque(*handle, torque, client.WORLD_FRAME)
            client.stepSimulation()
            self._points.append(client.getContactPoints())
            self._breaking.end_substep()
            if self._friction_modes:
                self._friction_modes.follow(self._points[-1])
            for robot in robots:
                robot.read_joints()
        for robot in robots:
            robot.servo.end_tick()

    def _has_new_inertia(self) -> bool:
        """Whether a body is free for the first time since its mass changed. Bullet takes its inertia a step late."""
        if not self._reweighed:
            return False
        freed = {body for body in self._reweighed if self._body_sleep.free[body]}
        self._reweighed -= freed
        return bool(freed)

    def _read(self, bodies: list[int]) -> None:
        states = [centre_state(self._client, *self._loaded.handles[body][0]) for body in bodies]
        if states:
            store_states(np.array(bodies), np.array(states), self._loaded.centres, self.poses, self.velocities)

    def _bound_jointed(self) -> None:
        for body in self._body_sleep.jointed:
            if self._world.bodies[body].colliders:
                low, high = self._client.getAABB(*self._loaded.handles[body][0])
                self._body_sleep.boxes[body] = low + high

    def _active_robot(self, articulation: int) -> Multibody:
        """The articulation's multibody, marked as just used so that it wakes or stays awake."""
        robot = self._loaded.robots[articulation]
        robot.idle_ticks = 0
        return robot

    def _disturb(self, body: int) -> None:
        self._edited[body] = True
        for articulation, robot in enumerate(self._loaded.robots):
            if body in robot.bodies:
                self._active_robot(articulation)

    def _wake_around(self, body: int) -> None:
        """Wakes what is near the body before it goes, and what will be near it at the next step."""
        self._edited[body] = True
        if body not in self._absent:
            for woken in self._body_sleep.wake_near(body):
                self._loaded.rigids[woken].free()

    def _put(self, body: int, pose: Pose) -> None:
        self._loaded.rigids[body].set_pose(pose)
        self._loaded.rigids[body].forget_contacts()
        self._belt_slip.forget(body)

    def _assign(self, body: int) -> None:
        """Frees or freezes a body that has come or gone, or been taken or let go."""
        present = body not in self._absent
        free = present and self._world.bodies[body].kind == "dynamic" and body not in self._grasps.held
        self._edited[body], self._body_sleep.free[body], self._body_sleep.asleep[body] = True, free, False
        if free:
            self._loaded.rigids[body].free()
        else:
            self._loaded.rigids[body].freeze(present)


def _parking_pose(body: int) -> Pose:
    return make_pose((_PARKING_DISTANCE + _PARKING_PITCH * body, 0.0, _PARKING_DISTANCE))
