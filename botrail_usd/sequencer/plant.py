"""The plant: everything that controllers command and read. It is the running cell without its programs."""

from collections.abc import Callable, Collection, Mapping
from typing import assert_never

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.cell.programs import MotionPlan
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats, Ints, Pose
from botrail_usd.sequencer.devices.device_set import DeviceSet
from botrail_usd.sequencer.devices.suction import SuctionRun
from botrail_usd.sequencer.faults import Faults, take_out_missing_parts
from botrail_usd.sequencer.halts import Halts
from botrail_usd.sequencer.incidents.guards import Guards
from botrail_usd.sequencer.incidents.watch import Watchers
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.ports.latest_commands import LatestCommands
from botrail_usd.sequencer.programs.variables import Variables
from botrail_usd.sequencer.robots.fingers import parts_between
from botrail_usd.sequencer.robots.grasps import Grasps
from botrail_usd.sequencer.robots.joint_moves import Move, PlannedMove
from botrail_usd.sequencer.robots.planning import Upcoming, in_world
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.state import State
from botrail_usd.sequencer.world.sensors import Sensors
from botrail_usd.sequencer.world.steered_bodies import SteeredBodies
from botrail_usd.sequencer.world.world_state import WorldState

# Is told of each motion that has been planned, with its goals in the world.
PlanListener = Callable[[WorldState, MotionPlan, PlannedMove], None]
# The actions that command no robot and no device.
_WRITES = (terms.SetSignal, terms.Assign)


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
        self.on_plan: PlanListener | None = None
        self.on_fire: Callable[[terms.Action], None] | None = None
        self.robots = {name: RobotRun(robot, world) for name, robot in fold.cell.robots.items()}
        self.physics = EngineBridge(world, self.robots, options, driven, pinned) if options else None
        self.watch = Watchers(world, self.robots, self.physics)
        self.grasps = Grasps(world, self.robots, self.physics, self.watch.hold_changed)
        self.devices = DeviceSet(world, self.robots, self.grasps, self.physics, self.watch.holding)
        self.movers = SteeredBodies(world, options.ground_height if options else None)
        self.halts = Halts(world, self.robots, self.devices.by_name)
        self.variables = Variables(world)
        self.commands = LatestCommands()
        self.faults = Faults(world, self.halts)
        self._guards = Guards(world, self.robots)
        take_out_missing_parts(world, self.devices)
        world.record(jump=True)
        self.devices.queues.count()
        self.sensors = Sensors(world)
        for signal in fold.cell.signals.values():
            world.add_lane(signal.name, signal.initial)
        self.faults.update()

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
            "halts": self.halts.state,
            "variables": self.variables.state,
            "faults": self.faults.state,
            "commands": self.commands,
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

    def sense_edit(self) -> None:
        """Brings the sensors and the queues' lengths up to date with what the caller has just changed."""
        self.sensors.read_after_edit()
        self.devices.queues.count()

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
        if world.state.jumped:
            # The watchers look only at what moves. What has jumped may be inside something, and stand still.
            frames.stir(list(world.state.jumped))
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
            world.state.jumped.clear()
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
        if self.world.clock.tick >= self.faults.state.next_change:
            self.faults.update()

    def quiet_until(self, is_still: bool) -> int:
        """After a tick in which nothing happened but motion: the first tick in which anything else is due.

        Whether that motion leads to anything is not looked at.
        """
        for robot in self.robots.values():
            if not robot.stands:
                return 0
        return self.next_due(is_still)

    def next_due(self, is_still: bool) -> int:
        """The same, with the robots left out."""
        speeds = self.watch.speeds.state
        if self.movers.state.running or self.sensors.state.queued or speeds.stops or self.watch.speeds.has_open_entry():
            return 0
        if not (is_still or self.watch.is_quiet()):
            return 0
        until = min(self.devices.quiet_until(is_still), self.faults.state.next_change)
        for lane in self.world.delayed_lanes:
            until = min(until, lane.next_change)
        return until

    def start_recording(self) -> None:
        """Logs the poses from this instant on, after a time in which they were not."""
        self.world.recorder.keeps_poses = True
        self.world.record(jump=True)
        for robot in self.robots.values():
            robot.record_posture()

    def fire(self, action: terms.Action, controller: str, upcoming: Upcoming = tuple) -> Move | None:
        """Carries out an action that has passed `validation.check_term`, and that has no expression.

        Returns the move that it starts, if any.
        """
        if self.on_fire:
            self.on_fire(action)
        if not isinstance(action, _WRITES):
            self.world.clock.commanded_in = self.world.clock.tick
            self.commands.note(action, self.world.cell)
        match action:
            case terms.DeviceTerm():
                self.devices.by_name[action.device].command(action)
                if isinstance(action, terms.MoveTo):
                    self.watch.sent_to(action)
            case terms.SetSignal():
                self.world.lanes[action.name].set(bool(action.value))
            case terms.Assign():
                self.variables.assign(action.name, terms.known(action.value))
            case terms.Motion():
                motion = in_world(self.world, action)
                robot = self.robots[motion.robot]
                move = robot.start_motion(motion, self.grasps.carried_by(robot), upcoming)
                if self.on_plan:
                    self.on_plan(self.world, motion, move)
                return move
            case terms.Ramp():
                robot = self.robot(action.robot)
                targets = {joint: terms.known(target) for joint, target in action.targets.items()}
                ramp = robot.start_ramp(targets, terms.known(action.duration))
                self.watch.speeds.look_at(robot)
                return ramp
            case terms.Attach():
                self._attach(action)
            case terms.Detach():
                self.grasps.detach(self._units(action.obj) if action.obj else self.attached_to(action.robot))
            case terms.Track():
                robot = self.robot(action.robot)
                robot.start_tracking(self._units(action.obj)[0], robot.link(action.link))
                self.watch.speeds.look_at(robot)
            case terms.Untrack():
                robot = self.robot(action.robot)
                robot.stop_tracking()
                self.watch.speeds.look_at(robot)
            case terms.Halt() | terms.Resume() | terms.SetOverride():
                self.halts.apply(action, controller)
            case terms.Abandon():
                (self.devices.by_name[action.device] if action.device else self.robot(action.robot)).abandon()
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

    def _attach(self, action: terms.Attach) -> None:
        robot = self.robot(action.robot)
        if action.obj:
            units = self._units(action.obj)
        else:
            units = parts_between(self.world, self.watch.bodies.fingers(robot).objects)
        holds = self.grasps.attach(units, robot.name, robot.link(action.link), action.touch_links)
        if units:
            self.watch.holding.attached(action.obj or self.world.fold.units[units[0]].name, holds)
        else:
            self.watch.holding.fingers_took_nothing(robot)

    def attached_to(self, robot: str | None) -> list[UnitIndex]:
        """What a robot holds, less what its suction cups do, and what the stage mounts on it for good."""
        name = self.robot(robot).name
        on_cups = {run.state.unit for run in self.devices.by_name.values() if isinstance(run, SuctionRun)}
        held = [unit for unit, hold in self.world.state.held.items() if hold.robot == name and unit not in on_cups]
        return [unit for unit in held if not self.world.fold.units[unit].mount]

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
