"""Incidents of a robot's joints: a command past a limit, and a servo that falls behind its command."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.motion.link_rates import tool_points
from botrail_usd.recording.incidents import IncidentKind, LogEntry
from botrail_usd.sequencer.incidents.bodies import FINGER_GAP, Bodies
from botrail_usd.sequencer.incidents.log import IncidentLog
from botrail_usd.sequencer.incidents.pair_tests import PairTests
from botrail_usd.sequencer.robots.joint_moves import RampMove
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# A speed may pass its limit by this share, which covers limits that were rounded when they were stored.
_SPEED_TOLERANCE = 0.01
# A servo that is further behind than this, in rad or m, has a following error.
_MOST_LAG = {"revolute": 0.035, "prismatic": 0.01}
# A joint command starts and stops at once, which no servo can. So it gets this many seconds to catch up.
_TIME_TO_CATCH_UP = 0.5


def _entry(log: IncidentLog, kind: IncidentKind, robot: RobotRun, joint: int, what: str, cure: str) -> LogEntry:
    name = f"{robot.name}/{robot.model.joint_names[joint]}"
    return log.entry(kind, name, None, f"joint {name!r} {what}", cure, (robot.name,))


def _ramps(robot: RobotRun) -> list[RampMove]:
    return [move for move in robot.state.moves if isinstance(move, RampMove)]


def _unit(robot: RobotRun, joint: int) -> str:
    return "rad" if robot.model.actuated[joint].kind == "revolute" else "m"


@dataclass
class SpeedsState:
    """The robots that need a look in every tick.

    Attributes:
        commands: For each robot that tracks or has too fast a ramp, its command in the last tick.
        stops: For each robot that runs at commanded velocities, the end stop that each joint is heading for, or NaN.
    """

    commands: dict[str, Floats] = field(default_factory=dict)
    stops: dict[str, Floats] = field(default_factory=dict)


class Speeds:
    """Checks ramps, tracking and joint commands against the velocity limits that the robot states."""

    def __init__(self, world: WorldState, robots: Mapping[str, RobotRun], bodies: Bodies, log: IncidentLog) -> None:
        self.state = SpeedsState()
        self._world = world
        self._robots = robots
        self._bodies = bodies
        self._log = log
        self._limits = {name: _stated_limits(robot) for name, robot in robots.items()}
        self._steps = {name: limits * world.clock.dt for name, limits in self._limits.items()}

    def look_at(self, robot: RobotRun) -> None:
        """To be called when a robot begins a ramp, or begins or ends tracking."""
        limits = self._limits[robot.name] * (1 + _SPEED_TOLERANCE)
        ramps = _ramps(robot)
        is_always_watched = robot.state.tracking or robot.model.tool_speed < math.inf
        if is_always_watched or any((ramp.peak_speeds(0.0, ramp.duration) > limits).any() for ramp in ramps):
            self.state.commands.setdefault(robot.name, robot.state.command)
        elif not self.has_open_entry():
            self.state.commands.pop(robot.name, None)

    def commanded(self, robot: RobotRun, joints: Bools, rates: Floats | None) -> None:
        """To be called with a joint command. `rates` is None for one that gives positions."""
        stops = self.state.stops.pop(robot.name, np.full(len(joints), np.nan))
        stops = np.where(joints, np.nan, stops)
        if rates is not None:
            limits = self._limits[robot.name]
            for joint in np.flatnonzero(joints & (np.abs(rates) > limits * (1 + _SPEED_TOLERANCE))).tolist():
                self._log.note(self._too_fast(robot, joint, abs(rates[joint]), "command a lower velocity"))
            # A gripper is meant to run to its stop.
            running = joints & (rates != 0) & ~self._bodies.fingers(robot).joints
            stops = np.where(running, np.where(rates > 0, robot.kinematics.upper, robot.kinematics.lower), stops)
        if np.isfinite(stops).any():
            self.state.stops[robot.name] = stops

    def jumped(self, robot: RobotRun, joints: Bools) -> None:
        """To be called when these joints were put somewhere at once, which has no speed."""
        self.commanded(robot, joints, None)
        if robot.name in self.state.commands:
            self.state.commands[robot.name] = robot.state.command

    def watched_ramps(self) -> dict[str, list[RampMove]]:
        """The ramps of the watched robots. Call it before they advance, since a ramp that ends is dropped."""
        robots = self._robots
        return {name: _ramps(robots[name]) for name in self.state.commands}

    def check(self, ramps: Mapping[str, list[RampMove]]) -> None:
        commands = self.state.commands
        for name, own in ramps.items():
            state = self._robots[name].state
            is_quiet = state.tracking and not self.has_open_entry()
            is_quiet = is_quiet and self._robots[name].model.tool_speed == math.inf
            if is_quiet and furthest_apart(state.command, commands[name], self._steps[name]) < 0:
                commands[name] = state.command
            else:
                self._check_speeds(self._robots[name], own)
        for name, stops in list(self.state.stops.items()):
            self._check_stops(self._robots[name], stops)

    def has_open_entry(self) -> bool:
        entries = self._log.state.open
        return bool(entries) and any(key[0] == "speed" for key in entries)

    def _check_speeds(self, robot: RobotRun, ramps: list[RampMove]) -> None:
        clock = self._world.clock
        state = robot.state
        limits = self._limits[robot.name]
        speeds = np.abs(state.command - self.state.commands[robot.name]) / clock.dt
        if state.tracking is None:
            speeds[:] = 0.0
            for ramp in ramps:
                before, now = ramp.time_at(np.array([clock.tick - 1, clock.tick]), clock.dt).tolist()
                speeds = np.maximum(speeds, ramp.peak_speeds(before, now) * (now - before) / clock.dt)
        if robot.model.tool_speed < math.inf:
            self._check_tool_speed(robot)
        self.state.commands[robot.name] = state.command
        too_fast = speeds > limits * (1 + _SPEED_TOLERANCE)
        for joint in np.flatnonzero(too_fast).tolist():
            speed = speeds[joint]
            cure = "track the part further from a singularity, slow the belt, or give the ramp more time"
            for ramp in ramps:
                peaks = ramp.peak_speeds(0.0, ramp.duration)
                if peaks[joint] > limits[joint]:
                    speed = peaks[joint]
                    needed = (peaks / limits).max() * ramp.duration
                    cure = f"give the ramp at least {needed:.3g} s, or use a planned motion"
            entry = self._too_fast(robot, joint, speed, cure)
            self._log.begin(("speed", robot.name, str(joint)), replace(entry, t=clock.t - clock.dt))
        is_over = not (state.tracking or state.moves)
        for key in [key for key in self._log.state.open if key[:2] == ("speed", robot.name)]:
            if not too_fast[int(key[2])]:
                self._log.finish(key, clock.t - clock.dt)
            elif is_over:
                self._log.finish(key, clock.t)
        if is_over:
            del self.state.commands[robot.name]

    def _check_tool_speed(self, robot: RobotRun) -> None:
        """Each tick of one excess is noted, and the notes are merged into one incident later."""
        before, now = tool_points(robot.kinematics, np.array([self.state.commands[robot.name], robot.state.command]))
        speed = math.dist(before, now) / self._world.clock.dt
        most = robot.model.tool_speed
        if speed > most * (1 + _SPEED_TOLERANCE):
            tool = f"{robot.name}/{robot.model.link_names[robot.model.tool_link]}"
            what = f"the tool link {tool!r} passes its speed limit of {most:g} m/s"
            cure = "give the ramp more time, use a planned motion, or slow the belt that it tracks"
            self._log.note(self._log.entry("over_speed", tool, None, what, cure, (robot.name,)))

    def _check_stops(self, robot: RobotRun, stops: Floats) -> None:
        reached = robot.state.nominal == stops
        for joint in np.flatnonzero(reached).tolist():
            what = f"is run into the end of its range, {stops[joint]:g} {_unit(robot, joint)},"
            self._log.note(_entry(self._log, "over_limit", robot, joint, what, "stop it before it gets there"))
        self.state.stops[robot.name] = np.where(reached, np.nan, stops)
        if not robot.state.moves:
            del self.state.stops[robot.name]

    def _too_fast(self, robot: RobotRun, joint: int, speed: float, cure: str) -> LogEntry:
        unit = _unit(robot, joint)
        what = f"is driven at {speed:.3g} {unit}/s, over its limit of {self._limits[robot.name][joint]:.3g} {unit}/s,"
        return _entry(self._log, "over_speed", robot, joint, what, cure)


def _stated_limits(robot: RobotRun) -> Floats:
    """(dof,): the velocity limits. One that is only a default is no ground for an incident, so it is infinite here."""
    limits = np.full(robot.model.dof, np.inf)
    for joint in robot.model.joints:
        gearing = abs(joint.mimic.multiplier) if joint.mimic else 1.0
        if joint.velocity_is_stated and gearing and joint.leader in robot.model.joint_names and joint.kind != "fixed":
            index = robot.model.joint_names.index(joint.leader)
            limits[index] = min(limits[index], joint.max_velocity / gearing)
    return limits


@dataclass
class FollowingState:
    """The state of the following check, by robot.

    Attributes:
        in_use: The robots that have had power or a command. The others only stand about, and fold.
        behind_since: The tick from which a robot has been behind its command, for those that are.
    """

    in_use: set[str] = field(default_factory=set)
    behind_since: dict[str, int] = field(default_factory=dict)


class Following:
    """Checks that each servoed joint keeps up with its command."""

    def __init__(
        self, world: WorldState, robots: Mapping[str, RobotRun], bodies: Bodies, tests: PairTests, log: IncidentLog
    ) -> None:
        self.state = FollowingState()
        self._world = world
        self._bodies = bodies
        self._tests = tests
        self._log = log
        self._servoed = [(robot, _most_lags(robot)) for robot in robots.values() if robot.servoed]

    def check(self) -> None:
        state = self.state
        clock = self._world.clock
        for robot, most in self._servoed:
            if robot.state.powered or robot.state.busy_from is not None:
                state.in_use.add(robot.name)
            elif robot.name not in state.in_use:
                continue
            joint = furthest_apart(robot.state.command, robot.state.positions, most)
            if joint >= 0 and self._bodies.fingers(robot).joints[joint] and self._grips(robot):
                arm_only = np.where(self._bodies.fingers(robot).joints, np.inf, most)
                joint = furthest_apart(robot.state.command, robot.state.positions, arm_only)
            if joint >= 0:
                self._fall_behind(robot, joint, most[joint])
            elif state.behind_since.pop(robot.name, None) is not None:
                self._log.finish(("lag", robot.name), clock.t)

    def _fall_behind(self, robot: RobotRun, joint: int, most: float) -> None:
        clock = self._world.clock
        since = self.state.behind_since.setdefault(robot.name, clock.tick)
        if robot.state.is_jogged and robot.state.powered and (clock.tick - since) * clock.dt < _TIME_TO_CATCH_UP:
            return
        if ("lag", robot.name) in self._log.state.open:
            return
        cure = "clear its way, lighten the load, slow the move, or raise max_force if the servo is stronger"
        if not robot.state.powered:
            cure = "the robot has no power, so restore that before it moves"
        what = f"falls more than {most:g} {_unit(robot, joint)} behind its command"
        entry = _entry(self._log, "following_error", robot, joint, what, cure)
        self._log.begin(("lag", robot.name), replace(entry, t=since * clock.dt, subject=frozenset([robot.name])))

    def _grips(self, robot: RobotRun) -> bool:
        """Fingers that close on something are meant to stall there. If that is no part, it is a collision."""
        solids = self._world.solids
        others = np.flatnonzero(solids.collides & self._world.present & solids.mask(solids.obstacles))
        return self._tests.gap(self._bodies.fingers(robot).objects, others, 2 * FINGER_GAP) < FINGER_GAP


def _most_lags(robot: RobotRun) -> Floats:
    """A gripper drive presses with a force, wherever that leaves its fingers."""
    driven = robot.gripper.joints if robot.gripper else ()
    return np.array([np.inf if joint.name in driven else _MOST_LAG[joint.kind] for joint in robot.model.actuated])


@kernel
def furthest_apart(first: Floats, second: Floats, most: Floats) -> int:
    """The joint in which two joint vectors differ furthest past its `most`, or -1."""
    worst = 1.0
    found = -1
    for joint in range(len(most)):
        share = abs(first[joint] - second[joint]) / most[joint]
        if share > worst:
            worst = share
            found = joint
    return found
