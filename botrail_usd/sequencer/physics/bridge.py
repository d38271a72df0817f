"""Joins the floor to an engine: what the sequencer moves goes in, and what the engine moves comes back."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from botrail_usd.cell.devices import Conveyor
from botrail_usd.engines.interface import NO_CONTACTS, Engine
from botrail_usd.engines.registry import choose_engine, open_engine
from botrail_usd.errors import BotrailError
from botrail_usd.folding.build_world import PhysicalFold
from botrail_usd.folding.options import Physics
from botrail_usd.folding.world import GROUND
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.recording.contacts import ContactLog
from botrail_usd.recording.recording import Hold
from botrail_usd.recording.servos import ServoLog
from botrail_usd.sequencer.physics.forces import OutsideForces
from botrail_usd.sequencer.physics.readback import BLOWN_UP_SPEED, largest_change, take_poses
from botrail_usd.sequencer.physics.resume import Momentum, at_centre, world_as_it_stands
from botrail_usd.sequencer.physics.welds import Welds
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

_JOINT_REST_RATE = 0.005


class EngineBridge:
    """`last_motion` is the last tick in which something that the engine owns was not at rest.

    Until `start`, there is no engine, and calls here only note what `start` will have to tell it.
    """

    STATE: ClassVar[tuple[str, ...]] = (
        "last_motion",
        "forces",
        "servo_logs",
        "contacts",
        "momentum",
        "_commands",
        "_welds",
        "_belt_speeds",
    )

    def __init__(
        self,
        world_state: WorldState,
        robots: Mapping[str, RobotRun],
        options: Physics,
        driven: Collection[str],
        pinned: Collection[int],
    ) -> None:
        self.options, self.engine_name = options, choose_engine(options.engine)
        self.last_motion = 0
        self.forces = OutsideForces()
        self.servo_logs: dict[str, ServoLog] = {}
        self._world_state, self._robots = world_state, robots
        physical = PhysicalFold(world_state.fold, options, world_state.solids, pinned)
        self.world = world = physical.world(driven)
        bodies = len(world_state.fold.body_names)
        self._belts = {belt.name: (bodies + index, belt) for index, belt in enumerate(physical.belts)}
        self.belt_beds = {
            body: int(world_state.solids.body[slab.beds[0]]) if slab.beds else GROUND
            for body, slab in enumerate(physical.slabs, bodies)
        }
        self._belt_speeds: dict[str, float] = {}
        self.last_contacts = NO_CONTACTS
        kinds = np.array([body.kind for body in world.bodies[:bodies]], dtype=str)
        self._mirrored = (kinds == "kinematic") & np.array(
            [bool(body.colliders) for body in world.bodies[:bodies]], bool
        )
        self._owned = np.append(kinds == "dynamic", np.zeros(len(physical.belts), dtype=np.bool_))
        self._still_awake = np.zeros_like(self._owned)
        world_state.simulated[:] = self._owned[: len(world_state.simulated)]
        world_state.free &= ~world_state.simulated
        self._servoed = [robots[articulation.name] for articulation in world.articulations]
        self._commands = [(robot.command, False) for robot in self._servoed]
        for robot, articulation in zip(self._servoed, world.articulations, strict=True):
            robot.servoed, robot.powered = True, articulation.powered
            robot.power_cut = options.power_of(robot.name) is False
            self._mirrored[robot.base] = articulation.base == "carried"
            self._owned[robot.base] = articulation.base == "floating"
        self._sent_version, self._has_mirrors = world_state.frames.version, bool(self._mirrored.any())
        self._welds = Welds()
        self.contacts = ContactLog([body.name for body in world.bodies], world_state.clock.dt)
        self._engine: Engine | None = None
        self._momentum: Momentum | None = None
        if options.record_loads:
            self.watch_servos()

    @property
    def engine(self) -> Engine:
        assert self._engine is not None
        return self._engine

    @property
    def momentum(self) -> Momentum | None:
        if self._engine is None:
            return self._momentum
        return Momentum.of(self._engine, self.world, len(self._world_state.fold.units))

    @momentum.setter
    def momentum(self, momentum: Momentum | None) -> None:
        self._momentum = momentum

    def start(self) -> None:
        """Loads the engine with the floor as it stands, which after a restore is in mid-run."""
        world_state = self._world_state
        world = world_as_it_stands(self.world, world_state, self._servoed)
        self._engine = engine = open_engine(self.engine_name, world, world_state.clock.dt, self.options.substeps)
        self._sent_version = world_state.frames.version
        for unit in filter(world_state.is_stowed, world_state.stowed_ticks):
            engine.set_present(unit, False)
        if self._momentum:
            self._momentum.give(engine, world, self._owned)
        for index, (command, _) in enumerate(self._commands):
            engine.drive(index, command, np.zeros(len(command)))
        for unit, robot in self._welds.parting:
            engine.set_ignored(unit, robot, True)
        for hold in world_state.held.values():
            if not hold.by_friction:
                self.grasp(hold)
        for name, speed in self._belt_speeds.items():
            self.set_belt_speed(self._belts[name][1], speed)

    def resume(self, known: int) -> None:
        """After its state has been loaded from a time when there were `known` units."""
        added = self._world_state.fold.body_names[known : len(self._world_state.fold.units)]
        self.contacts.widen(known, added)
        self.forces.widen(known, len(added))

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = self._momentum = None

    def set_belt_speed(self, belt: Conveyor, speed: float) -> None:
        self._belt_speeds[belt.name] = speed
        if self._engine:
            self._engine.set_surface_velocity(self._belts[belt.name][0], *belt.surface_velocity(speed))

    def set_gravity(self, gravity: Floats) -> None:
        self.options = replace(self.options, gravity=tuple(gravity.tolist()))
        self.world = replace(self.world, gravity=self.options.gravity)
        self.engine.set_gravity(self.options.gravity)

    def set_powered(self, robot: RobotRun, powered: bool) -> None:
        if powered == robot.powered:
            return
        index, robot.powered = self._servoed.index(robot), powered
        self._world_state.changes += 1
        self.engine.set_powered(index, powered)
        if powered:
            robot.hold_here()
            self._commands[index] = (robot.command, True)

    def set_velocity(self, body: int, velocity: Floats) -> None:
        """`velocity` is that of the body's origin."""
        self.engine.set_velocity(
            body, at_centre(self.world.bodies[body], self._world_state.frames.world[body], velocity, 1.0)
        )

    def velocities(self) -> dict[int, Floats]:
        """Of the origins of the units that the engine moves."""
        if (momentum := self.momentum) is None:
            return {}
        bodies, poses = self.world.bodies, self._world_state.frames.world
        units = np.flatnonzero(self._owned[: len(momentum.units)] & momentum.units.any(axis=1)).tolist()
        return {unit: at_centre(bodies[unit], poses[unit], momentum.units[unit], -1.0) for unit in units}

    def step(self) -> None:
        world_state, engine = self._world_state, self.engine
        if self._has_mirrors:
            self._send_mirrors()
        self._send_commands()
        self.forces.apply(engine, self.world, world_state.frames.world, world_state.clock.dt, self.can_pull)
        engine.step()
        self._read_bodies()
        for index, robot in enumerate(self._servoed):
            self._read_joints(robot, engine.joint_positions(index))
            if log := self.servo_logs.get(robot.name):
                efforts = engine.joint_efforts(index)
                if robot.powered:
                    log.add(world_state.clock.tick, robot.command, robot.positions, efforts)
        world_state.frames.update()
        self.last_contacts = engine.contacts()
        self.contacts.add(world_state.clock.tick, *self.last_contacts, self._still_awake)
        if self._welds.parting:
            self._welds.part_ways(engine, world_state)

    def watch_servos(self) -> None:
        """From now on logs the lag and effort of each robot while it is powered, which costs a read in every tick."""
        self.servo_logs = {each.name: ServoLog(each.drives) for each in self.world.articulations}

    def can_pull(self, body: int) -> bool:
        """Whether a force on the body would move it."""
        world_state = self._world_state
        for robot in self._servoed:
            if body in range(robot.base, robot.links.stop):
                return bool(self._owned[robot.base] or robot.model.rigid_root(body - robot.base))
        return bool(self._owned[body]) and body not in world_state.held and not world_state.is_stowed(body)

    def pose_ahead(self, unit: int) -> Pose:
        """Where the unit will be after the coming step, if it goes on as it is going."""
        pose = self._world_state.frames.world[unit].copy()
        if self._owned[unit] and self.engine.awake[unit]:
            pose[:3] += self.engine.velocities[unit, :3] * self._world_state.clock.dt
        return pose

    def grasp(self, hold: Hold) -> None:
        if self._engine is None:
            return
        robot = self._robots[hold.robot]
        self._welds.begin(self._engine, self._world_state, hold, robot)
        if self._world_state.simulated[hold.unit] and not robot.servoed:
            self._owned[hold.unit], self._mirrored[hold.unit], self._has_mirrors = False, True, True

    def release(self, hold: Hold) -> None:
        self._welds.end(self.engine, self._world_state, hold.unit, self._robots[hold.robot])
        if self._world_state.simulated[hold.unit]:
            self._owned[hold.unit], self._mirrored[hold.unit] = True, False

    def put(self, unit: int, pose: Pose, *, stowed: bool) -> None:
        if self._engine is None:
            return
        self.engine.set_present(unit, False)
        self.engine.place(unit, pose)
        self.engine.set_present(unit, not stowed)
        self.contacts.end_all_of(unit)

    def _send_mirrors(self) -> None:
        frames = self._world_state.frames
        moved = frames.moved_since(self._sent_version, self._mirrored)
        self._sent_version = frames.version
        if len(moved):
            self.engine.move(moved, frames.world[moved])

    def _send_commands(self) -> None:
        for index, robot in enumerate(self._servoed):
            last, was_moving = self._commands[index]
            moving = robot.command is not last
            if moving or was_moving:
                self.engine.drive(index, robot.command, (robot.command - last) / self._world_state.clock.dt)
                self._commands[index] = (robot.command, moving)

    def _read_bodies(self) -> None:
        world_state, engine, frames = self._world_state, self.engine, self._world_state.frames
        thrown, moving = take_poses(
            engine.poses,
            engine.velocities,
            engine.awake,
            self._owned,
            world_state.clock.dt,
            frames.world,
            frames.local,
            frames.dirty,
            self._still_awake,
        )
        if thrown >= 0:
            raise self._blown_up(world_state.fold.body_names[thrown])
        if moving:
            self.last_motion = world_state.clock.tick

    def _read_joints(self, robot: RobotRun, positions: Floats) -> None:
        clock = self._world_state.clock
        rate = largest_change(robot.positions, positions) / clock.dt
        if not rate < BLOWN_UP_SPEED:
            raise self._blown_up(robot.name)
        if rate > _JOINT_REST_RATE:
            self.last_motion = clock.tick
        robot.stand_at(positions)

    def _blown_up(self, name: str) -> BotrailError:
        return BotrailError(
            f"{name!r} blew up {self._world_state.clock.when} on {self.engine_name}: "
            "its motion is no longer finite or sane. "
            "Look in physics_plan() for overlapping bodies and extreme masses, or raise Physics(substeps=)"
        )
