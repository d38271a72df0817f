"""Everything that programs command and read: the cell without its programs."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats, Ints, Pose
from botrail_usd.sequencer.devices.device_set import DeviceSet
from botrail_usd.sequencer.incidents.collisions import Guards
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.robots.grasps import Grasps
from botrail_usd.sequencer.robots.joint_moves import Move
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.state import Stateful
from botrail_usd.sequencer.world.sensors import Sensors
from botrail_usd.sequencer.world.steered_bodies import SteeredBodies
from botrail_usd.sequencer.world.world_state import WorldState


class Plant:
    """`driven` names the robots that a running program moves. `on_moved` is called in each tick once everything
    has moved, and before the devices react to that."""

    def __init__(
        self, fold: Fold, dt: float, options: Physics | None, driven: Collection[str], pinned: Collection[int] = ()
    ) -> None:
        self.on_moved: Callable[[], None] | None = None
        self.world_state = world_state = WorldState(fold, dt)
        self.robots = {name: RobotRun(robot, world_state) for name, robot in fold.cell.robots.items()}
        self.physics = EngineBridge(world_state, self.robots, options, driven, pinned) if options else None
        self.grasps = Grasps(world_state, self.robots, self.physics)
        self.devices = DeviceSet(world_state, self.robots, self.grasps, self.physics)
        self.movers = SteeredBodies(world_state, options.ground_height if options else None)
        self._guards = Guards(world_state, self.robots)
        world_state.record(jump=True)
        self.sensors = Sensors(world_state)
        for signal in fold.cell.signals.values():
            world_state.add_lane(signal.name, "signal", signal.initial)

    def parts(self) -> dict[str, Stateful]:
        """Everything that has running state."""
        world_state = self.world_state
        parts: dict[str, Stateful] = {"clock": world_state.clock, "floor": world_state, "frames": world_state.frames}
        parts |= {"grasps": self.grasps, "sensors": self.sensors, "movers": self.movers}
        parts |= {
            "devices": self.devices,
            "belt motion": self.devices.belt_motion,
            "axis motion": self.devices.axis_motion,
        }
        parts |= {f"lane {name}": lane for name, lane in world_state.lanes.items()}
        parts |= {f"robot {name}": robot for name, robot in self.robots.items()}
        parts |= {f"device {name}": device for name, device in self.devices.by_name.items()}
        return parts | {"physics": self.physics} if self.physics else parts

    def start(self) -> None:
        if self.physics:
            self.physics.start()

    def resume(self, known: int) -> None:
        """Starts after its state has been loaded from a time when there were `known` units."""
        self.world_state.resume(known)
        self.devices.belt_motion.resume()
        self.sensors.look_again()
        if self.physics:
            self.physics.resume(known)
        self.start()

    def forget(self) -> None:
        """Drops the history, and keeps the state."""
        self.world_state.forget()
        self.grasps.forget()
        for robot in self.robots.values():
            robot.forget()
        if self.physics:
            self.physics.contacts.forget()

    def frames_velocities(self, frames: Ints) -> Floats:
        return self.world_state.frames.velocities(frames, self.world_state.clock.dt)

    def body_velocities(self) -> Floats:
        """The engine's own for what it moves, and otherwise the mean over the last tick."""
        velocities = self.frames_velocities(np.arange(len(self.world_state.fold.body_names)))
        if self.physics:
            velocities[
                np.flatnonzero(
                    self.world_state.simulated & (self.world_state.frames.parent[: len(self.world_state.free)] < 0)
                )
            ] = 0.0
            for unit, velocity in self.physics.velocities().items():
                velocities[unit] = velocity
        return velocities

    def advance(self, motion_inputs: Mapping[int, Floats]) -> None:
        """One tick: movers, devices, robots and the engine, and then the sensors."""
        world_state = self.world_state
        world_state.clock.tick += 1
        world_state.frames.begin_tick()
        if self.movers.running:
            self.movers.advance(motion_inputs)
        self.devices.advance()
        for robot in self.robots.values():
            robot.advance(self._pose_ahead)
        world_state.frames.update()
        self.devices.check_aisles()
        self._guards.check()
        if self.physics:
            self.physics.step()
        world_state.record()
        if self.on_moved:
            self.on_moved()
        self.devices.conclude()
        world_state.record(jump=True)
        self.sensors.read()

    def fire(self, action: terms.Action) -> Move | None:
        """Carries out an action that has passed `check_programs`, and returns the move that it starts."""
        match action:
            case terms.DeviceCommand():
                self.devices.by_name[action.device].command(action)
            case terms.SetSignal():
                self.world_state.lanes[action.name].set(action.value)
            case terms.Motion():
                motion = self.world_state.cell.motions[action.name]
                robot = self.robots[motion.robot]
                return robot.start_motion(motion, self.grasps.carried_by(robot))
            case terms.Ramp(robot=str(name)):
                return self.robots[name].start_ramp(action.targets, action.duration)
            case terms.Attach(robot=str(name)):
                link = self._link(name, action.link)
                self.grasps.attach(self._units(action.obj), name, link, action.touch_links)
            case terms.Detach():
                self.grasps.detach(self._units(action.obj))
            case terms.Track(robot=str(name)):
                self._track(self.robots[name], self._units(action.obj)[0], self._link(name, action.link))
            case terms.Untrack(robot=str(name)):
                self.robots[name].stop_tracking()
        return None

    def close(self) -> None:
        if self.physics:
            self.physics.close()

    def _track(self, robot: RobotRun, unit: int, link: int) -> None:
        robot.start_tracking(unit, link)
        # Following a part that is already in the hand would chase its own motion.
        if robot.tracking and unit in self.world_state.held and self.world_state.held[unit].robot == robot.name:
            robot.tracking.frozen = True

    def _pose_ahead(self, unit: int) -> Pose:
        return self.physics.pose_ahead(unit) if self.physics else self.world_state.frames.world[unit]

    def _units(self, name: str) -> list[int]:
        return self.world_state.fold.units_named(self.world_state.cell.tree.index[name])

    def _link(self, robot: str, link: str | None) -> int:
        model = self.robots[robot].model
        return model.tool_link if link is None else model.link_index(link)
