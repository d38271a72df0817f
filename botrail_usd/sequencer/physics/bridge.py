"""Joins a run to an engine: what the sequencer moves goes in, and what the engine moves comes back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.indices import BodyIndex, UnitIndex, as_body, as_unit
from botrail_usd.engines.interface import NO_CONTACTS, Engine
from botrail_usd.engines.prop_joints import has_come_apart
from botrail_usd.engines.registry import choose_engine, open_engine
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.options import Physics
from botrail_usd.folding.world import GROUND
from botrail_usd.geometry.transforms import Floats, Ints, Pose
from botrail_usd.recording.contacts import EndedContacts, OpenContacts
from botrail_usd.recording.recording import Hold
from botrail_usd.recording.servos import ServoLog
from botrail_usd.sequencer.physics.changes import change_in_place, changed_bodies
from botrail_usd.sequencer.physics.forces import OutsideForces
from botrail_usd.sequencer.physics.readback import BLOWN_UP_SPEED, largest_change, take_poses
from botrail_usd.sequencer.physics.resume import (
    EnginePoses,
    Momentum,
    articulations_as_they_stand,
    at_centre,
    world_as_it_stands,
)
from botrail_usd.sequencer.physics.welds import Welds
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

_JOINT_REST_RATE = 0.005


@dataclass
class SentCommand:
    """The joint vector that a robot's servos were last given, and whether it came with a rate."""

    positions: Floats
    was_moving: bool = False


@dataclass
class BridgeState:
    """All that a fresh engine has to be told in order to go on, and what is kept of the engine's answers.

    Attributes:
        commands: What each articulation was last sent.
        belt_speeds: The speed of each belt that has run, in m/s.
        momentum: The engine's velocities when `note_momentum` was last called.
        last_motion: The last tick in which something that the engine moves was not at rest.
        broken: The names of the fixed joints that have broken.
        frictions: The friction of each body that the caller has given one.
    """

    commands: list[SentCommand]
    belt_speeds: dict[str, float] = field(default_factory=dict)
    welds: Welds = field(default_factory=Welds)
    forces: OutsideForces = field(default_factory=OutsideForces)
    contacts: OpenContacts = field(default_factory=OpenContacts)
    momentum: Momentum | None = None
    last_motion: int = 0
    broken: set[str] = field(default_factory=set)
    frictions: dict[BodyIndex, float] = field(default_factory=dict)


class EngineBridge:
    """Keeps an engine and the world in step. Until `start` there is no engine, and calls only change the state.

    A body is *owned* if the engine moves it, and *mirrored* if the sequencer moves it and the engine is told.

    Attributes:
        engine_world: The bodies, articulations and joints that the engine loads. The belts are its last bodies.
        belt_beds: For the body of each belt, the body that it lies on.
        last_contacts: The contacts of the latest step.
    """

    def __init__(
        self,
        world: WorldState,
        robots: Mapping[str, RobotRun],
        options: Physics,
        driven: Collection[str],
        pinned: Collection[UnitIndex],
    ) -> None:
        self.options = options
        self.engine_name = choose_engine(options.engine)
        physical = PhysicalFold(world.fold, options, world.solids, pinned)
        self.engine_world = physical.without_covered_beds(physical.world(driven))
        self._stated_bodies = self.engine_world.bodies
        self._poses = EnginePoses(self.engine_world, world)
        self.last_contacts = NO_CONTACTS
        self._world = world
        self._robots = robots
        self._engine: Engine | None = None
        first_belt = len(world.fold.body_names)
        self._belts = {belt.name: (body, belt) for body, belt in enumerate(physical.belts, first_belt)}
        self.belt_beds = {
            body: int(world.solids.body[slab.beds[0]]) if slab.beds else GROUND
            for body, slab in enumerate(physical.slabs, first_belt)
        }
        self._servoed = [robots[articulation.name] for articulation in self.engine_world.articulations]
        self._breakable = [joint for joint in self.engine_world.joints if joint.freedom.strength]
        for robot, articulation in zip(self._servoed, self.engine_world.articulations, strict=True):
            robot.servoed = True
            robot.state.powered = articulation.powered
            robot.state.power_cut = options.power_of(robot.name) is False
        self._share_out_bodies()
        self._sent_version = world.frames.version
        self.state = BridgeState([SentCommand(robot.state.command) for robot in self._servoed])
        if options.record_loads:
            self.watch_servos()

    def _share_out_bodies(self) -> None:
        world = self._world
        bodies = self.engine_world.bodies
        self._owned = np.array([body.kind == "dynamic" for body in bodies], dtype=np.bool_)
        followed = bodies[: len(world.fold.body_names)]
        self._mirrored = np.array([body.kind == "kinematic" and bool(body.colliders) for body in followed], np.bool_)
        self._still_awake = np.zeros_like(self._owned)
        world.simulated[:] = self._owned[: len(world.simulated)]
        world.state.free &= ~world.simulated
        for robot, articulation in zip(self._servoed, self.engine_world.articulations, strict=True):
            self._mirrored[robot.base] = articulation.base == "carried"
            self._owned[robot.base] = articulation.base == "floating"
        self._has_mirrors = bool(self._mirrored.any())

    @property
    def engine(self) -> Engine:
        assert self._engine is not None
        return self._engine

    def note_momentum(self) -> None:
        """Brings the state up to date with the velocities, which only the engine has."""
        self.state.momentum = self._momentum()

    def start(self) -> None:
        """Gives the engine the world as it stands, which after a restore is in mid-run.

        An engine that is running is reset. A joint that has broken cannot be mended, so where any can break, the
        engine is loaded again.
        """
        world = self._world
        state = self.state
        if self._breakable:
            self.close()
        self._take_changes()
        self._share_out_bodies()
        self.last_contacts = NO_CONTACTS
        if self._engine:
            self._engine.reset(self._poses.now(), articulations_as_they_stand(self.engine_world, self._servoed))
        else:
            unbroken = tuple(joint for joint in self.engine_world.joints if joint.name not in state.broken)
            loaded = world_as_it_stands(replace(self.engine_world, joints=unbroken), world, self._servoed)
            self._engine = open_engine(self.engine_name, loaded, world.clock.dt, self.options.substeps)
        engine = self._engine
        self._sent_version = world.frames.version
        for unit in world.stowed_units():
            # A static body that a hook has removed stays until the tick's end, when the engine is loaded again.
            if self.engine_world.bodies[unit].kind != "static":
                engine.set_present(unit, False)
        if state.momentum:
            state.momentum.give(engine, self.engine_world, self._owned)
        else:
            for body, twist in self.engine_world.launches:
                engine.set_velocity(body, np.ravel(twist))
        for index, sent in enumerate(state.commands):
            engine.drive(index, sent.positions, np.zeros(len(sent.positions)))
        for unit, robot in state.welds.parting:
            engine.set_ignored(unit, robot, True)
        for hold in world.state.held.values():
            if not hold.by_friction:
                self.grasp(hold)
        for name, speed in state.belt_speeds.items():
            self.set_belt_speed(self._belts[name][1], speed)

    def resume(self, known: int) -> None:
        """Catches up with a state that was loaded from a time when there were `known` units."""
        added = len(self._world.fold.units) - known
        self.state.contacts.add_units(known, added)
        self.state.forces.add_units(known, added)
        frictions = self.state.frictions.items()
        self.state.frictions = {as_body(body + added * (body >= known)): friction for body, friction in frictions}

    def take_options(self, options: Physics) -> None:
        """Goes back to the options of an earlier time, which differ at most in gravity."""
        gravity = options.gravity_over(self._world.cell.gravity)
        if gravity != self.engine_world.gravity:
            self.set_gravity(np.array(gravity))
        self.options = options

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = None

    def set_belt_speed(self, belt: Conveyor, speed: float) -> None:
        self.state.belt_speeds[belt.name] = speed
        if self._engine:
            self._engine.set_surface_velocity(self._belts[belt.name][0], *belt.surface_velocity(speed))

    def set_gravity(self, gravity: Floats) -> None:
        self.options = replace(self.options, gravity=tuple(gravity.tolist()))
        self.engine_world = replace(self.engine_world, gravity=self.options.gravity)
        self.engine.set_gravity(self.options.gravity)

    def set_physics(self, body: BodyIndex, mass: float | None, friction: float | None) -> None:
        """Only a unit that the engine moves may be given a mass."""
        if mass is not None:
            self._world.state.masses[as_unit(body)] = mass
        if friction is not None:
            self.state.frictions[body] = friction
        self.note_momentum()
        self._take_changes()
        if self._engine is None:
            self.start()

    def move_robot(self, robot: RobotRun, jumped: Ints, rates: Floats) -> None:
        """Tells the engine that the frames `jumped` are elsewhere now, with the robot's joints at these `rates`."""
        self.note_momentum()
        momentum = self.state.momentum
        assert momentum is not None
        momentum.units[jumped[jumped < len(momentum.units)]] = 0.0
        if robot.servoed:
            index = self._servoed.index(robot)
            momentum.robots[index] = momentum.robots[index]._replace(joints=rates)
            self.state.commands[index] = SentCommand(robot.state.command)
        self.start()

    def coordinate_rates(self, robot: RobotRun) -> Floats:
        """How fast each coordinate of a servoed robot moves now."""
        return self.engine.joint_state(self._servoed.index(robot))[1]

    def set_powered(self, robot: RobotRun, powered: bool) -> None:
        if powered == robot.state.powered:
            return
        index = self._servoed.index(robot)
        robot.state.powered = powered
        self._world.changes += 1
        self.engine.set_powered(index, powered)
        if powered:
            robot.hold_here()
            self.state.commands[index] = SentCommand(robot.state.command, was_moving=True)

    def set_velocity(self, body: BodyIndex, velocity: Floats) -> None:
        """`velocity` is (6,): that of the body's origin, and then the angular one."""
        pose = self._world.frames.pose(body)
        self.engine.set_velocity(body, at_centre(self.engine_world.bodies[body], pose, velocity, 1.0))

    def velocities(self) -> dict[UnitIndex, Floats]:
        """The velocity of the origin of each owned unit that is moving."""
        momentum = self._momentum()
        if momentum is None:
            return {}
        bodies = self.engine_world.bodies
        poses = self._world.frames.poses
        moving = np.flatnonzero(self._owned[: len(momentum.units)] & momentum.units.any(axis=1))
        units = map(as_unit, moving.tolist())
        return {unit: at_centre(bodies[unit], poses[unit], momentum.units[unit], -1.0) for unit in units}

    def step(self) -> None:
        world = self._world
        clock = world.clock
        state = self.state
        engine = self.engine
        if self._has_mirrors:
            self._send_mirrors()
        self._send_commands()
        state.forces.apply(engine, self.engine_world, world.frames.poses, clock.dt, self.can_pull)
        engine.step()
        self._read_bodies()
        for index, robot in enumerate(self._servoed):
            self._read_joints(index, robot)
        world.frames.update()
        for joint in self._breakable:
            if joint.name not in state.broken and has_come_apart(self.engine_world, joint, world.frames.poses):
                state.broken.add(joint.name)
        self.last_contacts = engine.contacts()
        ended = state.contacts.add(clock.tick, clock.dt, *self.last_contacts, self._still_awake)
        if ended is not None:
            world.recorder.contacts.append(EndedContacts(len(world.fold.units), ended))
        if state.welds.parting:
            state.welds.part_ways(engine, world)

    def watch_servos(self) -> None:
        """From now on logs the lag and effort of each robot while it is powered, which costs a read in every tick."""
        self._world.recorder.servos = {each.name: ServoLog(each.drives) for each in self.engine_world.articulations}

    def can_pull(self, body: BodyIndex) -> bool:
        """Whether a force on the body would move it."""
        for robot in self._servoed:
            link = body - robot.base
            if 0 <= link < len(robot.model.links):
                return bool(self._owned[robot.base] or robot.model.rigid_root(link))
        world = self._world
        return bool(self._owned[body]) and world.hold_of(body) is None and not world.is_stowed(as_unit(body))

    def pose_ahead(self, unit: UnitIndex) -> Pose:
        """Where the unit will be after the coming step, if it goes on as it is going."""
        pose = self._world.frames.pose(unit).copy()
        if self._owned[unit] and self.engine.awake[unit]:
            pose[:3] += self.engine.velocities[unit, :3] * self._world.clock.dt
        return pose

    def grasp(self, hold: Hold) -> None:
        if self._engine is None:
            return
        robot = self._robots[hold.robot]
        self.state.welds.begin(self._engine, self._world, hold, robot)
        if self._world.simulated[hold.unit] and not robot.servoed:
            self._owned[hold.unit] = False
            self._mirrored[hold.unit] = True
            self._has_mirrors = True

    def release(self, hold: Hold) -> None:
        self.state.welds.end(self.engine, self._world, hold.unit, self._robots[hold.robot])
        if self._world.simulated[hold.unit]:
            self._owned[hold.unit] = True
            self._mirrored[hold.unit] = False

    def put(self, unit: UnitIndex, pose: Pose, *, stowed: bool) -> None:
        """Places a unit at once and at rest, in play or out of it."""
        if self._engine is None:
            return
        self._engine.set_present(unit, False)
        self._engine.place(unit, pose)
        self._engine.set_present(unit, not stowed)
        self.state.contacts.taken_out.append(unit)

    def _take_changes(self) -> None:
        """Brings masses and frictions up to date with the states. An engine that cannot take them is closed."""
        frictions = dict(self.state.frictions)
        for belt, bed in self.belt_beds.items():
            # A belt is of its bed's material.
            if as_body(bed) in frictions:
                frictions[as_body(belt)] = frictions[as_body(bed)]
        bodies = changed_bodies(self._stated_bodies, self._world.state.masses, frictions)
        if bodies is self.engine_world.bodies:
            return
        if self._engine and not change_in_place(self._engine, self.engine_world, bodies):
            self.close()
        self.engine_world = replace(self.engine_world, bodies=bodies)

    def _momentum(self) -> Momentum | None:
        if self._engine is None:
            return None
        return Momentum.of(self._engine, self.engine_world, len(self._world.fold.units))

    def _send_mirrors(self) -> None:
        frames = self._world.frames
        moved = frames.moved_since(self._sent_version, self._mirrored)
        self._sent_version = frames.version
        if len(moved):
            self.engine.move(moved, frames.poses[moved])

    def _send_commands(self) -> None:
        for index, robot in enumerate(self._servoed):
            sent = self.state.commands[index]
            command = robot.state.command
            is_moving = command is not sent.positions
            if is_moving or sent.was_moving:
                self.engine.drive(index, command, (command - sent.positions) / self._world.clock.dt)
                sent.positions = command
                sent.was_moving = is_moving

    def _read_bodies(self) -> None:
        world = self._world
        engine = self.engine
        frames = world.frames
        thrown, moving = take_poses(
            engine.poses,
            engine.velocities,
            engine.awake,
            self._owned,
            world.clock.dt,
            frames.poses,
            frames.state.local,
            frames.dirty,
            self._still_awake,
        )
        if thrown >= 0:
            raise self._blown_up(world.fold.body_names[thrown])
        if moving:
            self.state.last_motion = world.clock.tick

    def _read_joints(self, articulation: int, robot: RobotRun) -> None:
        clock = self._world.clock
        positions = self.engine.joint_positions(articulation)
        rate = largest_change(robot.state.coordinates, positions) / clock.dt
        if not rate < BLOWN_UP_SPEED:
            raise self._blown_up(robot.name)
        if rate > _JOINT_REST_RATE:
            self.state.last_motion = clock.tick
        robot.stand_at(positions)
        if log := self._world.recorder.servos.get(robot.name):
            # The engine's efforts hold only if they are read after every step.
            efforts = self.engine.joint_efforts(articulation)
            if robot.state.powered:
                log.add(clock.tick, robot.state.command, robot.state.positions, efforts)

    def _blown_up(self, name: str) -> BotrailError:
        return BotrailError(
            f"{name!r} blew up {self._world.clock.when} on {self.engine_name}: its motion is no longer finite or sane. "
            "Look in physics_plan() for overlapping bodies and extreme masses, or raise Physics(substeps=)"
        )
