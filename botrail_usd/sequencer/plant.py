"""Everything that programs command and read: the cell without its programs."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Floats, Ints, Pose
from botrail_usd.sequencer.devices.fleet import Devices
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.grasps import Grasps
from botrail_usd.sequencer.guards import Guards
from botrail_usd.sequencer.movers import Movers
from botrail_usd.sequencer.moves import Move
from botrail_usd.sequencer.physics import PhysicsLink
from botrail_usd.sequencer.robot import RobotRun
from botrail_usd.sequencer.sensors import Sensors
from botrail_usd.sequencer.state import Stateful


class Plant:
    """`driven` names the robots that a running program moves. `on_moved` is called in each tick once everything
    has moved, and before the devices react to that."""

    def __init__(
        self, fold: Fold, dt: float, options: Physics | None, driven: Collection[str], pinned: Collection[int] = ()
    ) -> None:
        self.on_moved: Callable[[], None] | None = None
        self.floor = floor = Floor(fold, dt)
        self.robots = {name: RobotRun(robot, floor) for name, robot in fold.cell.robots.items()}
        self.physics = PhysicsLink(floor, self.robots, options, driven, pinned) if options else None
        self.grasps = Grasps(floor, self.robots, self.physics)
        self.devices = Devices(floor, self.robots, self.grasps, self.physics)
        self.movers = Movers(floor, options.ground_height if options else None)
        self._guards = Guards(floor, self.robots)
        floor.record(jump=True)
        self.sensors = Sensors(floor)
        for signal in fold.cell.signals.values():
            floor.add_lane(signal.name, "signal", signal.initial)

    def parts(self) -> dict[str, Stateful]:
        """Everything that has running state."""
        floor = self.floor
        parts: dict[str, Stateful] = {"clock": floor.clock, "floor": floor, "frames": floor.frames}
        parts |= {"grasps": self.grasps, "sensors": self.sensors, "movers": self.movers}
        parts |= {"devices": self.devices, "transport": self.devices.transport, "strokes": self.devices.strokes}
        parts |= {f"lane {name}": lane for name, lane in floor.lanes.items()}
        parts |= {f"robot {name}": robot for name, robot in self.robots.items()}
        parts |= {f"device {name}": device for name, device in self.devices.by_name.items()}
        return parts | {"physics": self.physics} if self.physics else parts

    def start(self) -> None:
        if self.physics:
            self.physics.start()

    def resume(self, known: int) -> None:
        """Starts after its state has been loaded from a time when there were `known` units."""
        self.floor.resume(known)
        self.devices.transport.resume()
        self.sensors.look_again()
        if self.physics:
            self.physics.resume(known)
        self.start()

    def forget(self) -> None:
        """Drops the history, and keeps the state."""
        self.floor.forget()
        self.grasps.forget()
        for robot in self.robots.values():
            robot.forget()
        if self.physics:
            self.physics.contacts.forget()

    def frames_velocities(self, frames: Ints) -> Floats:
        return self.floor.frames.velocities(frames, self.floor.clock.dt)

    def body_velocities(self) -> Floats:
        """The engine's own for what it moves, and otherwise the mean over the last tick."""
        velocities = self.frames_velocities(np.arange(len(self.floor.fold.body_names)))
        if self.physics:
            velocities[
                np.flatnonzero(self.floor.simulated & (self.floor.frames.parent[: len(self.floor.free)] < 0))
            ] = 0.0
            for unit, velocity in self.physics.velocities().items():
                velocities[unit] = velocity
        return velocities

    def advance(self, motion_inputs: Mapping[int, Floats]) -> None:
        """One tick: movers, devices, robots and the engine, and then the sensors."""
        floor = self.floor
        floor.clock.tick += 1
        floor.frames.begin_tick()
        if self.movers.running:
            self.movers.advance(motion_inputs)
        self.devices.advance()
        for robot in self.robots.values():
            robot.advance(self._pose_ahead)
        floor.frames.update()
        self.devices.check_aisles()
        self._guards.check()
        if self.physics:
            self.physics.step()
        floor.record()
        if self.on_moved:
            self.on_moved()
        self.devices.conclude()
        floor.record(jump=True)
        self.sensors.read()

    def fire(self, action: terms.Action) -> Move | None:
        """Carries out an action that has passed `check_programs`, and returns the move that it starts."""
        match action:
            case terms.DeviceCommand():
                self.devices.by_name[action.device].command(action)
            case terms.SetSignal():
                self.floor.lanes[action.name].set(action.value)
            case terms.Motion():
                motion = self.floor.cell.motions[action.name]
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
        if robot.tracking and unit in self.floor.held and self.floor.held[unit].robot == robot.name:
            robot.tracking.frozen = True

    def _pose_ahead(self, unit: int) -> Pose:
        return self.physics.pose_ahead(unit) if self.physics else self.floor.frames.world[unit]

    def _units(self, name: str) -> list[int]:
        return self.floor.fold.units_named(self.floor.cell.tree.index[name])

    def _link(self, robot: str, link: str | None) -> int:
        model = self.robots[robot].model
        return model.tool_link if link is None else model.link_index(link)
