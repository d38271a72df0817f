"""The plant: everything that controllers command and read. It is the running cell without its programs."""

from collections.abc import Collection, Mapping
from typing import Any, assert_never

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats, Ints, Pose
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.devices.device_set import DeviceSet
from botrail_usd.sequencer.halts import Throttle, ThrottlesState
from botrail_usd.sequencer.incidents.guards import Guards
from botrail_usd.sequencer.incidents.watch import Watchers
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.grasps import Grasps
from botrail_usd.sequencer.robots.joint_moves import Move
from botrail_usd.sequencer.robots.planning import Upcoming
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.state import State
from botrail_usd.sequencer.world.sensors import Sensors
from botrail_usd.sequencer.world.steered_bodies import SteeredBodies
from botrail_usd.sequencer.world.world_state import WorldState


class Plant:
    """The world, robots, devices and sensors of one run, and its engine if it has one."""

    def __init__(
        self,
        fold: Fold,
        dt: float,
        options: Physics | None,
        driven: Collection[str],
        pinned: Collection[UnitIndex] = (),
    ) -> None:
        """`driven` names the robots that a program moves. An engine takes the `pinned` units as kinematic bodies."""
        world = WorldState(fold, dt)
        self.world = world
        self.robots = {name: RobotRun(robot, world) for name, robot in fold.cell.robots.items()}
        self.physics = EngineBridge(world, self.robots, options, driven, pinned) if options else None
        self.watch = Watchers(world, self.robots, self.physics)
        self.grasps = Grasps(world, self.robots, self.physics, self.watch.hold_changed)
        self.devices = DeviceSet(world, self.robots, self.grasps, self.physics, self.watch.holding)
        self.movers = SteeredBodies(world, options.ground_height if options else None)
        self.throttles = ThrottlesState()
        self._guards = Guards(world, self.robots)
        world.record(jump=True)
        self.sensors = Sensors(world)
        for signal in fold.cell.signals.values():
            world.add_lane(signal.name, signal.initial)

    def states(self) -> dict[str, State]:
        """The running state of each part."""
        world = self.world
        states: dict[str, State] = {
            "clock": world.clock,
            "world": world.state,
            "frames": world.frames.state,
            "grasps": self.grasps.state,
            "sensors": self.sensors.state,
            "movers": self.movers.state,
            "throttles": self.throttles,
            **self.devices.states(),
            **self.watch.states(),
        }
        for name, lane in world.lanes.items():
            states[f"lane {name}"] = lane.state
        for name, robot in self.robots.items():
            states[f"robot {name}"] = robot.state
        if self.physics:
            states["physics"] = self.physics.state
        return states

    def start(self) -> None:
        if self.physics:
            self.physics.start()

    def resume(self, known: int) -> None:
        """Starts after its states have been loaded from a time when there were `known` units."""
        self.world.resume(known)
        self.devices.resume()
        self.sensors.look_again()
        self.watch.resume(known)
        if self.physics:
            self.physics.resume(known)
        self.start()

    def close(self) -> None:
        if self.physics:
            self.physics.close()

    def move(self, motion_inputs: Mapping[UnitIndex, Floats]) -> None:
        """The first half of a tick: movers, devices and robots move, are checked, and the engine steps."""
        world = self.world
        frames = world.frames
        watch = self.watch
        if world.state.placed:
            watch.after_jumps()
        world.clock.tick += 1
        frames.begin_tick()
        if self.movers.state.running:
            self.movers.advance(motion_inputs)
        self.devices.advance()
        if self.robots:
            self._advance_robots()
        frames.update()
        self.devices.check_ways()
        self._guards.check()
        if self.physics:
            watch.before_step()
            self.physics.step()
            watch.after_step()
        if frames.version != frames.tick_version:
            world.paths.measure()
            watch.after_motion()
            self.sensors.follow_motion()
        world.record()

    def react(self) -> None:
        """The second half of a tick: devices act on where things have got to, and the sensors are read."""
        self.devices.conclude()
        self.world.record(jump=True)
        if self.world.state.placed:
            self.watch.after_jumps()
        self.sensors.read()
        for lane in self.world.delayed_lanes:
            lane.catch_up()

    def fire(self, action: terms.Action, controller: str, upcoming: Upcoming = tuple) -> Move | None:
        """Carries out an action that has passed `validation.check_term`. Returns the move that it starts, if any."""
        match action:
            case terms.DeviceTerm():
                self.devices.by_name[action.device].command(action)
                if isinstance(action, terms.MoveTo):
                    self.watch.sent_to(action)
            case terms.SetSignal():
                self.world.lanes[action.name].set(action.value)
            case terms.Motion():
                motion = self.world.cell.motions[action.name]
                robot = self.robots[motion.robot]
                return robot.start_motion(motion, self.grasps.carried_by(robot), upcoming)
            case terms.Ramp():
                robot = self.robot(action.robot)
                ramp = robot.start_ramp(action.targets, action.duration)
                self.watch.speeds.look_at(robot)
                return ramp
            case terms.Attach():
                robot = self.robot(action.robot)
                link = robot.link(action.link)
                holds = self.grasps.attach(self._units(action.obj), robot.name, link, action.touch_links)
                self.watch.holding.attached(action.obj, holds)
            case terms.Detach():
                self.grasps.detach(self._units(action.obj))
            case terms.Track():
                robot = self.robot(action.robot)
                robot.start_tracking(self._units(action.obj)[0], robot.link(action.link))
                self.watch.speeds.look_at(robot)
            case terms.Untrack():
                robot = self.robot(action.robot)
                robot.stop_tracking()
                self.watch.speeds.look_at(robot)
            case terms.Halt() | terms.Resume() | terms.SetOverride():
                slowed = self._robot_or_device(action)
                throttles = self.throttles.devices if action.device else self.throttles.robots
                throttle = throttles.setdefault(slowed.name, Throttle())
                throttle.apply(action, controller)
                slowed.set_rate(throttle.rate)
            case terms.Abandon():
                self._robot_or_device(action).abandon()
            case _:
                assert_never(action)
        return None

    def robot(self, name: str | None) -> RobotRun:
        """A robot by its name or, for None, the only one."""
        return self.robots[self.world.cell.robot(name).name]

    def require_physics(self, what: str) -> EngineBridge:
        if self.physics is None:
            raise BotrailError(f"{what} needs physics, and this rollout is kinematic; open it with physics=")
        return self.physics

    def frames_velocities(self, frames: Ints) -> Floats:
        return self.world.frames.velocities(frames, self.world.clock.dt)

    def body_velocities(self) -> Floats:
        """(bodies, 6): the engine's own velocity for a body that it moves, and otherwise the last tick's mean."""
        world = self.world
        velocities = self.frames_velocities(np.arange(len(world.fold.body_names)))
        if self.physics:
            rides_nothing = world.frames.state.parent[: len(world.simulated)] == WORLD
            velocities[np.flatnonzero(world.simulated & rides_nothing)] = 0.0
            for unit, velocity in self.physics.velocities().items():
                velocities[unit] = velocity
        return velocities

    def _robot_or_device(self, action: terms.PaceAction) -> RobotRun | DeviceRun[Any, Any]:
        return self.devices.by_name[action.device] if action.device else self.robot(action.robot)

    def _advance_robots(self) -> None:
        speeds = self.watch.speeds
        ramps = speeds.watched_ramps() if speeds.state.commands or speeds.state.stops else None
        for robot in self.robots.values():
            robot.advance(self._pose_ahead)
        if ramps is not None:
            speeds.check(ramps)

    def _pose_ahead(self, unit: UnitIndex) -> Pose:
        return self.physics.pose_ahead(unit) if self.physics else self.world.frames.pose(unit)

    def _units(self, name: str) -> list[UnitIndex]:
        return self.world.fold.units_named(self.world.cell.tree.index[name])
