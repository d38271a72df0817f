"""Everything that programs command and read: the cell without its programs."""

from collections.abc import Callable, Collection

from botrail_usd.cell import terms
from botrail_usd.folding.options import Physics
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Pose
from botrail_usd.sequencer.devices.fleet import Devices
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.grasps import Grasps
from botrail_usd.sequencer.guards import Guards
from botrail_usd.sequencer.moves import Move
from botrail_usd.sequencer.physics import PhysicsLink
from botrail_usd.sequencer.robot import RobotRun
from botrail_usd.sequencer.sensors import Sensors


class Plant:
    """`driven` names the robots that a running program moves. `on_moved` is called in each tick once everything
    has moved, and before the devices react to that."""

    def __init__(self, fold: Fold, dt: float, options: Physics | None, driven: Collection[str]) -> None:
        self.on_moved: Callable[[], None] | None = None
        self.floor = floor = Floor(fold, dt)
        self.robots = {name: RobotRun(robot, floor) for name, robot in fold.cell.robots.items()}
        self.physics = PhysicsLink(floor, self.robots, options, driven) if options else None
        self.grasps = Grasps(floor, self.robots, self.physics)
        self.devices = Devices(floor, self.robots, self.grasps, self.physics)
        self._guards = Guards(floor, self.robots)
        floor.record(jump=True)
        self.sensors = Sensors(floor)
        for signal in fold.cell.signals.values():
            floor.add_lane(signal.name, "signal", signal.initial)

    def advance(self) -> None:
        """One tick: devices, robots and the engine, and then the sensors."""
        floor = self.floor
        floor.clock.tick += 1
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
            self.physics.engine.close()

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
