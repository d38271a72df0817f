"""One robot as it runs: what it is told to do, and where that puts its joints."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.cell.programs import MotionPlan
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError, PlanningError
from botrail_usd.geometry.compiling import RepeatedCall, kernel
from botrail_usd.geometry.pose_kernels import load, store
from botrail_usd.geometry.transforms import Bools, Floats, Pose
from botrail_usd.motion.kinematics import JointTables, Kinematics, forward
from botrail_usd.motion.planner import Carried, Trajectory
from botrail_usd.recording.history import History
from botrail_usd.recording.motions import MotionRun
from botrail_usd.recording.recorder import BusySpan
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.robots.joint_moves import JogMove, Move, PlannedMove, RampMove
from botrail_usd.sequencer.robots.planning import Upcoming, plan
from botrail_usd.sequencer.robots.tracking import Tracking
from botrail_usd.sequencer.world.world_state import WorldState

# Moves are sampled for this many ticks at once, which costs little more than for one.
_TICKS_AHEAD = 128


@dataclass
class RobotState:
    """The state of one robot. Each joint vector is (dof,), and is replaced and never changed in place.

    Attributes:
        nominal: The joint vector that the moves give.
        command: That vector after tracking has offset it.
        positions: Where the joints are: at the command, or where the servos have got to.
        coordinates: The `positions`, and then where the passive joints of the robot's loops are.
        previous: Where the joints were before they last moved.
        moved_in: The tick in which they last moved.
        moves: The ramps, motions and joint commands that are running.
        ahead: (ticks, dof): the nominal joint vectors of the next ticks, the latest first, if they have been sampled.
        tracking: The part that it follows, if any.
        latest_plan: The planned motion that it last started, if any.
        is_jogged: Whether its latest move is a caller's joint command.
        busy_from: The tick at which it last began to move or follow; None if it never has.
        busy_until: The last tick in which it did.
        rate: The share of its speed that a halt or an override leaves it.
        powered: Whether its servos have power.
        power_cut: Whether the power was cut on purpose, so that no command restores it.
    """

    nominal: Floats
    command: Floats
    positions: Floats
    coordinates: Floats
    previous: Floats
    moved_in: int = -1
    moves: list[Move] = field(default_factory=list)
    ahead: Floats | None = None
    tracking: Tracking | None = None
    latest_plan: PlannedMove | None = None
    is_jogged: bool = False
    busy_from: int | None = None
    busy_until: int = 0
    rate: float = 1.0
    powered: bool = True
    power_cut: bool = False


class RobotRun:
    """Runs one robot's moves.

    Attributes:
        base: The body of its base link. Its other links follow in order.
        servoed: Whether an engine moves its joints. Otherwise they are always at the command.
    """

    def __init__(self, robot: PlacedRobot, world: WorldState) -> None:
        start = robot.positions.copy()
        self.kinematics = Kinematics(robot.model)
        coordinates = self.kinematics.coordinates(start)
        self.state = RobotState(nominal=start, command=start, positions=start, coordinates=coordinates, previous=start)
        self.name = robot.name
        self.model = robot.model
        self.gripper = robot.gripper
        self.base = world.fold.first_link[robot.name]
        self.servoed = False
        self._world = world
        self._trajectories: dict[tuple[str, int | None], Trajectory] = {}
        self._link_poses = self.kinematics.link_poses(start)
        self._place_links = RepeatedCall(_place_links)
        world.recorder.joints[robot.name] = History()
        world.recorder.joints[robot.name].append((0, coordinates))
        world.recorder.commands[robot.name] = History()
        world.recorder.commands[robot.name].append((0, start))

    @property
    def rates(self) -> Floats:
        """(dof,): how fast the joints moved over the last tick."""
        state = self.state
        clock = self._world.clock
        return (state.positions - state.previous) / clock.dt * (state.moved_in == clock.tick)

    @property
    def follows_a_plan(self) -> bool:
        return any(isinstance(move, PlannedMove) for move in self.state.moves)

    @property
    def stands(self) -> bool:
        """Whether it stays as it is until it is told otherwise."""
        return self.state.tracking is None and self.is_idle

    @property
    def is_idle(self) -> bool:
        """Whether it has no move, or a halt has brought its moves to rest. It may still track a part."""
        state = self.state
        return not state.moves or (
            not state.rate and all(move.end == NEVER for move in state.moves) and not self._is_braking()
        )

    def record_posture(self) -> None:
        """Logs where its joints are now, for a recording that begins in mid-run."""
        self._world.recorder.joints[self.name].append((self._world.clock.tick, self.state.coordinates))
        self._record_command()

    def link(self, name: str | None) -> int:
        """A link's place among the robot's links; for None, the tool link's."""
        return self.model.tool_link if name is None else self.model.link_index(name)

    def start_ramp(self, targets: Mapping[str, float], duration: float) -> Move:
        """The ramp takes its joints over from any earlier ramp."""
        clock = self._world.clock
        nominal = self.state.nominal
        goal = nominal.copy()
        joints = np.zeros(self.model.dof, dtype=np.bool_)
        for name, target in targets.items():
            index = self.model.joint_index(name)
            goal[index] = target
            joints[index] = True
        self._take_over(joints, "a ramp")
        end = clock.tick + max(clock.ticks_in(duration), 1)
        return self._begin(
            RampMove("a ramp", joints, clock.tick, end, duration, nominal, goal, self.kinematics.max_acceleration)
        )

    def jog(self, joints: Bools, goal: Floats, speeds: Floats) -> None:
        """Runs each of the chosen `joints` at its own speed, until it is at its goal."""
        self._take_over(joints, "a joint command")
        clock = self._world.clock
        nominal = self.state.nominal
        running = joints & (speeds > 0)
        seconds = float((np.abs(goal - nominal)[running] / speeds[running]).max(initial=0.0))
        end = clock.tick + clock.ticks_in(seconds)
        self._begin(JogMove("a joint command", running, clock.tick, end, seconds, nominal, goal, speeds))

    def jump(self, joints: Bools, goal: Floats) -> None:
        """Puts the chosen `joints` and their command at `goal`, at once. If it raises, it has changed nothing."""
        state = self.state
        if state.tracking is not None:
            part = self._world.fold.units[state.tracking.unit].name
            raise BotrailError(f"the joints of {self.name!r} cannot be set while it tracks {part!r}; untrack() first")
        coordinates = self.kinematics.coordinates(np.where(joints, goal, state.positions))
        self._take_over(joints, "set_joint_state")
        self.state.ahead = None
        if self._world.recorder.keeps_poses:
            # So that the recording has a jump, and no motion over the last tick.
            self.record_posture()
        state.nominal = np.where(joints, goal, state.nominal)
        state.command = state.nominal
        if self.servoed:
            self._record_command()
        self.stand_at(coordinates)

    def hold_here(self) -> None:
        """Commands an idle robot to where it is, and not back to where it was last told to be."""
        state = self.state
        if not state.moves and state.tracking is None:
            state.nominal = state.positions
            state.command = state.positions
            self._record_command()

    def start_motion(self, motion: MotionPlan, carried: tuple[Carried, ...], upcoming: Upcoming = tuple) -> PlannedMove:
        """Plans around the world as it stands now, with the objects that the robot has `carried`."""
        label = f"motion {motion.name!r}"
        self._refuse_unplannable(label)
        earlier = self._trajectories.get((motion.name, motion.place))
        trajectory = plan(self._world, self.kinematics, motion, self.state.nominal, carried, upcoming, earlier)
        self._trajectories[motion.name, motion.place] = trajectory
        joints = trajectory.moved_joints()
        self._refuse_busy(joints, label, self.state.moves)
        clock = self._world.clock
        end = clock.tick + clock.ticks_in(trajectory.duration)
        self.state.latest_plan = PlannedMove(
            label, joints, clock.tick, end, trajectory.duration, trajectory, motion.name
        )
        self._begin(self.state.latest_plan)
        return self.state.latest_plan

    def set_rate(self, rate: float) -> None:
        """Goes on at this share of its speed, or brakes along its path at zero."""
        self.state.rate = rate
        for move in self.state.moves:
            move.set_rate(rate, self._world.clock)
        self._moves_changed()

    def abandon(self) -> None:
        for move in self.state.moves:
            move.abandon(self._world.clock)
        self._moves_changed()

    def motion_runs(self, moves: Iterable[Move]) -> list[MotionRun]:
        """The planned motions among `moves`, as far as they have run."""
        tick = self._world.clock.tick
        planned = (move for move in moves if isinstance(move, PlannedMove) and move.start < tick)
        return [MotionRun(self.name, each.motion, each.start, tick, each.trajectory, each.paces) for each in planned]

    def start_tracking(self, unit: UnitIndex, link: int) -> None:
        if self.follows_a_plan:
            raise BotrailError(f"{self.name!r} cannot start tracking during a planned motion; wait for done() first")
        self.stop_tracking()
        frames = self._world.frames
        tracking = Tracking(self.kinematics, link, unit, frames.pose(self.base), frames.pose(unit), self.state.nominal)
        # Following a part that is already in the hand would chase its own motion.
        hold = self._world.hold_of(unit)
        tracking.frozen = hold is not None and hold.robot == self.name
        self.state.tracking = tracking

    def stop_tracking(self) -> None:
        """The robot stays where it is, and a ramp that is running goes on from there."""
        state = self.state
        if state.tracking is None:
            return
        state.tracking = None
        state.nominal = state.command
        self.state.ahead = None
        clock = self._world.clock
        for move in state.moves:
            if isinstance(move, RampMove):
                move.bend_through(float(move.time_at(clock.tick, clock.dt)), state.command)

    def advance(self, pose_ahead: Callable[[UnitIndex], Pose]) -> None:
        """Works out the command for the end of this tick. `pose_ahead` says where a unit will be by then."""
        state = self.state
        tracking = state.tracking
        if not state.moves and tracking is None:
            return
        clock = self._world.clock
        is_moving = bool(state.moves) and (state.rate > 0 or self._is_braking())
        if is_moving or (tracking and not tracking.frozen and state.rate):
            if state.busy_from is None or state.busy_until != clock.tick - 1:
                self._begin_busy_span(clock.tick - 1)
            state.busy_until = clock.tick
        if state.moves:
            ahead = self._sample_ahead() if state.ahead is None else state.ahead
            state.nominal = ahead[-1]
            state.ahead = ahead[:-1] if len(ahead) > 1 else None
            if state.ahead is None and any(move.end <= clock.tick for move in state.moves):
                for run in self.motion_runs(move for move in state.moves if move.end <= clock.tick):
                    self._world.recorder.add_motion(run)
                state.moves = [move for move in state.moves if move.end > clock.tick]
                clock.events += 1
        state.command = state.nominal if tracking is None else self._tracked(tracking, pose_ahead)
        coordinates = state.command
        if self.model.loops:
            # A command that the loops cannot follow is refused under physics too, where the servo would only stall.
            coordinates = self.kinematics.coordinates(state.command, f" {clock.when}")
        if self.servoed:
            self._record_command()
        else:
            self.stand_at(coordinates)

    def stand_at(self, coordinates: Floats) -> None:
        state = self.state
        if coordinates.tobytes() == state.coordinates.tobytes():
            return
        world = self._world
        state.previous = state.positions
        state.positions = coordinates[: self.model.dof] if self.model.loops else coordinates
        state.coordinates = coordinates
        state.moved_in = world.clock.tick
        if world.recorder.keeps_poses:
            world.recorder.joints[self.name].append((state.moved_in, coordinates))
        frames = world.frames
        tables = self.kinematics.tree_tables
        self._place_links.call(tables, coordinates, self._link_poses, self.base, frames.state.local, frames.dirty)

    def _is_braking(self) -> bool:
        clock = self._world.clock
        return any(clock.tick <= move.at_rest_from(clock) for move in self.state.moves)

    def _own_times(self, move: Move, ticks: Floats) -> Floats:
        """A move that has been slowed is at its goal in its last tick, whatever the rounding."""
        times = move.time_at(ticks, self._world.clock.dt)
        return np.where(ticks >= move.end, move.duration, times) if move.paces and move.rate else times

    def _record_command(self) -> None:
        if self._world.recorder.keeps_poses:
            self._world.recorder.commands[self.name].append((self._world.clock.tick, self.state.command))

    def _moves_changed(self) -> None:
        self.state.ahead = None
        self._world.clock.events += 1

    def _begin_busy_span(self, tick: int) -> None:
        state = self.state
        if state.busy_from is not None:
            self._world.recorder.busy.append(BusySpan(self.name, state.busy_from, state.busy_until))
        state.busy_from = tick

    def _refuse_unplannable(self, label: str) -> None:
        world = self._world
        if self.state.tracking is not None:
            part = world.fold.units[self.state.tracking.unit].name
            raise BotrailError(f"{label} cannot be planned while {self.name!r} tracks {part!r}; untrack() first")
        for frame in world.state.moving.intersection(world.frames.chain(self.base)):
            carrier = world.riding.names[frame]
            if isinstance(world.cell.devices[carrier], Vehicle):
                raise BotrailError(
                    f"{label} cannot be planned while {carrier!r} drives; use a ramp, or wait for device_done"
                )

    def _sample_ahead(self) -> Floats:
        """The nominal joint vectors of this tick and the next ones, the latest first, until a move ends."""
        clock = self._world.clock
        moves = self.state.moves
        # A joint command is likely to be replaced in the next tick.
        is_fresh_jog = moves[-1].start == clock.tick - 1 and isinstance(moves[-1], JogMove)
        count = 1 if is_fresh_jog else _TICKS_AHEAD
        last = min(clock.tick + count - 1, *(move.end for move in moves))
        ticks = np.arange(last, clock.tick - 1, -1.0)
        nominal = self.state.nominal
        for move in moves:
            nominal = np.where(move.joints, move.sample(self._own_times(move, ticks)), nominal)
        return nominal

    def _tracked(self, tracking: Tracking, pose_ahead: Callable[[UnitIndex], Pose]) -> Floats:
        world = self._world
        world.frames.update()
        base = world.frames.pose(self.base)
        ahead = pose_ahead(tracking.unit)
        try:
            if self.state.rate:
                tracking.last_seen = None
            else:
                tracking.follow_to_rest(base, ahead, world.clock.t)
            return tracking.solve(self.state.nominal, base, ahead)
        except PlanningError as error:
            part = world.fold.units[tracking.unit].name
            raise PlanningError(f"robot {self.name!r} lost {part!r} {world.clock.when}: {error}") from None

    def _begin(self, move: Move) -> Move:
        self.state.ahead = None
        self.state.is_jogged = isinstance(move, JogMove)
        if move.end > move.start:
            move.set_rate(self.state.rate, self._world.clock)
            self.state.moves.append(move)
        return move

    def _take_over(self, joints: Bools, label: str) -> None:
        """Takes these joints from the ramps and joint commands that are running. A planned motion keeps its own.

        So does a move that is braking, or its joints would stop dead.
        """
        state = self.state
        self._refuse_busy(joints, label, [move for move in state.moves if isinstance(move, PlannedMove)])
        clock = self._world.clock
        self._refuse_busy(
            joints, label, [move for move in state.moves if clock.tick < move.at_rest_from(clock) < NEVER]
        )
        for earlier in state.moves:
            earlier.joints = earlier.joints & ~joints
        state.moves = [move for move in state.moves if move.joints.any() or not isinstance(move, JogMove)]
        self._world.clock.events += 1

    def _refuse_busy(self, joints: Bools, label: str, moves: Iterable[Move]) -> None:
        for move in moves:
            if (shared := np.flatnonzero(move.joints & joints)).size:
                raise BotrailError(
                    f"{label} cannot start: {move.label} still drives {self.model.joint_names[shared[0]]} of robot "
                    f"{self.name!r}; wait for done() first"
                )


@kernel
def _place_links(tables: JointTables, q: Floats, poses: Floats, base: int, local: Floats, dirty: Bools) -> None:
    """Sets the links' poses in the base, which they ride. `poses` is room to work in, and starts with the identity."""
    forward(tables, q, poses)
    for link in range(1, len(poses)):
        store(local, base + link, load(poses, link))
        dirty[base + link] = True
