"""One robot as it runs: what it is told to do, and where that puts its joints."""

from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar

import numpy as np

from botrail_usd.cell.devices import Vehicle
from botrail_usd.cell.programs import MotionPlan
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError, PlanningError
from botrail_usd.geometry.pose_kernels import load, store
from botrail_usd.geometry.transforms import Bools, Floats, Pose
from botrail_usd.geometry.vector_kernels import kernel
from botrail_usd.motion.kinematics import JointTables, Kinematics, forward
from botrail_usd.motion.planner import Carried, Segment, Surroundings, plan_motion
from botrail_usd.recording.tracks import JointTrack
from botrail_usd.sequencer.robots.joint_moves import JogMove, Move, PlannedMove, RampMove
from botrail_usd.sequencer.robots.tracking import Tracking
from botrail_usd.sequencer.world.world_state import WorldState

_STILL = 1e-9
# Moves are sampled for this many ticks at once, which costs little more than for one.
_TICKS_AHEAD = 128


class RobotRun:
    """Moves set the nominal joint vector, tracking turns that into `command`, and the joints are at `positions`:
    the command itself, or what the servos made of it."""

    STATE: ClassVar[tuple[str, ...]] = (
        "command",
        "positions",
        "_before",
        "_nominal",
        "moves",
        "tracking",
        "track",
        "busy",
        "powered",
        "power_cut",
    )

    def __init__(self, robot: PlacedRobot, world_state: WorldState) -> None:
        self.name, self.model, self.gripper = robot.name, robot.model, robot.gripper
        self.kinematics = Kinematics(robot.model)
        self.base = world_state.fold.first_link[robot.name]
        self.command: Floats = robot.positions.copy()
        self.positions: Floats = self.command
        self.servoed, self.powered = False, True
        self.power_cut = False
        self._before = (-1, self.positions)
        self.busy: list[tuple[int, int]] = []
        self.moves: list[Move] = []
        self.tracking: Tracking | None = None
        self.track = JointTrack(self.positions)
        self._nominal = self.command
        self._ahead: list[Floats] = []
        self._world_state = world_state
        self._link_poses = self.kinematics.link_poses(self.positions)

    @property
    def links(self) -> slice:
        return slice(self.base, self.base + len(self.model.links))

    @property
    def rates(self) -> Floats:
        """Of the joints, over the last tick."""
        (tick, before), clock = self._before, self._world_state.clock
        return (self.positions - before) / clock.dt * (tick == clock.tick)

    @property
    def follows_a_plan(self) -> bool:
        return any(isinstance(move, PlannedMove) for move in self.moves)

    def start_ramp(self, targets: Mapping[str, float], duration: float) -> Move:
        """It takes its joints over from any earlier ramp."""
        goal, joints, clock = self._nominal.copy(), np.zeros(self.model.dof, dtype=np.bool_), self._world_state.clock
        for name, target in targets.items():
            index = self.model.joint_index(name)
            goal[index], joints[index] = target, True
        self._take_over(joints, "a ramp")
        end = clock.tick + max(clock.ticks_in(duration), 1)
        return self._begin(RampMove("a ramp", joints, clock.tick, end, self._nominal, goal, duration))

    def jog(self, joints: Bools, goal: Floats, speeds: Floats) -> None:
        self._take_over(joints, "a joint command")
        clock, running = self._world_state.clock, joints & (speeds > 0)
        seconds = float((np.abs(goal - self._nominal)[running] / speeds[running]).max(initial=0.0))
        end = clock.tick + clock.ticks_in(seconds)
        self._begin(JogMove("a joint command", running, clock.tick, end, self._nominal, goal, speeds))

    def hold_here(self) -> None:
        """An idle robot is commanded to where it is, and not back to where it was last told to be."""
        if not self.moves and self.tracking is None:
            self.command = self._nominal = self.positions

    def forget(self) -> None:
        self.track, self.busy = JointTrack(self.positions), self.busy[-1:]

    def start_motion(self, motion: MotionPlan, carried: tuple[Carried, ...]) -> Move:
        world_state, label = self._world_state, f"motion {motion.name!r}"
        if self.tracking is not None:
            part = world_state.fold.units[self.tracking.unit].name
            raise BotrailError(f"{label} cannot be planned while {self.name!r} tracks {part!r}; untrack() first")
        for frame in world_state.moving.intersection(world_state.frames.chain(self.base)):
            if isinstance(world_state.cell.devices[vehicle := world_state.riding.names[frame]], Vehicle):
                raise BotrailError(
                    f"{label} cannot be planned while {vehicle!r} drives; use a ramp, or wait for device_done"
                )
        solids, first = world_state.solids, world_state.solids.first_link[self.name]
        mask = solids.collides & world_state.present
        mask[solids.links_of(self.name)] = False
        mask[[each.object for each in carried]] = False
        surroundings = Surroundings(
            solids.world, first, mask, carried, world_state.frames.world[self.base].copy(), solids.names
        )
        segments = [
            Segment(point.kind, point.joints, point.target, f"{label} of robot {self.name!r} ({point.path})")
            for point in motion.waypoints
        ]
        trajectory = plan_motion(self.kinematics, surroundings, self._nominal, segments)
        probes = trajectory.sample(np.linspace(0.0, trajectory.duration, 8 * len(segments) + 1))
        joints = np.abs(probes - self._nominal).max(axis=0) > _STILL
        self._refuse_busy(joints, label, self.moves)
        tick = world_state.clock.tick
        return self._begin(
            PlannedMove(label, joints, tick, tick + world_state.clock.ticks_in(trajectory.duration), trajectory)
        )

    def start_tracking(self, unit: int, link: int) -> None:
        if self.follows_a_plan:
            raise BotrailError(f"{self.name!r} cannot start tracking during a planned motion; wait for done() first")
        self.stop_tracking()
        world = self._world_state.frames.world
        self.tracking = Tracking(self.kinematics, link, unit, world[self.base], world[unit], self._nominal)

    def stop_tracking(self) -> None:
        if self.tracking is None:
            return
        self.tracking, self._nominal, self._ahead = None, self.command, []
        clock = self._world_state.clock
        for move in self.moves:
            if isinstance(move, RampMove):
                move.bend_through((clock.tick - move.start) * clock.dt, self.command)

    def advance(self, pose_ahead: Callable[[int], Pose]) -> None:
        """Works out the command for the end of this tick. `pose_ahead` says where a unit will be by then."""
        if not self.moves and self.tracking is None:
            return
        clock = self._world_state.clock
        if self.moves or (self.tracking and not self.tracking.frozen):
            continues = bool(self.busy) and self.busy[-1][1] == clock.tick - 1
            self.busy.append((self.busy.pop()[0] if continues else clock.tick - 1, clock.tick))
        if self.moves:
            self._ahead = self._ahead or self._sample_ahead()
            self._nominal = self._ahead.pop()
            if not self._ahead and any(move.end <= clock.tick for move in self.moves):
                self.moves = [move for move in self.moves if move.end > clock.tick]
                clock.events += 1
        self.command = self._nominal if self.tracking is None else self._tracked(self.tracking, pose_ahead)
        if not self.servoed:
            self.stand_at(self.command)

    def stand_at(self, positions: Floats) -> None:
        if positions.tobytes() != self.positions.tobytes():
            self._before, self.positions = (self._world_state.clock.tick, self.positions), positions
            self.track.add(self._world_state.clock.tick, positions)
            frames = self._world_state.frames
            _place_links(self.kinematics.tables, positions, self._link_poses, self.base, frames.local, frames.dirty)

    def _sample_ahead(self) -> list[Floats]:
        """The nominal joint vector for this tick and the next ones, latest first, until a move ends."""
        clock, nominal = self._world_state.clock, self._nominal
        # A joint command is likely to be replaced in the next tick.
        count = 1 if self.moves[-1].start == clock.tick - 1 and isinstance(self.moves[-1], JogMove) else _TICKS_AHEAD
        ticks = np.arange(min(clock.tick + count - 1, *(move.end for move in self.moves)), clock.tick - 1, -1.0)
        for move in self.moves:
            nominal = np.where(move.joints, move.sample((ticks - move.start) * clock.dt), nominal)
        return list(nominal)

    def _tracked(self, tracking: Tracking, pose_ahead: Callable[[int], Pose]) -> Floats:
        world_state = self._world_state
        world_state.frames.update()
        try:
            return tracking.solve(self._nominal, world_state.frames.world[self.base], pose_ahead(tracking.unit))
        except PlanningError as error:
            part = world_state.fold.units[tracking.unit].name
            raise PlanningError(f"robot {self.name!r} lost {part!r} {world_state.clock.when}: {error}") from None

    def _begin(self, move: Move) -> Move:
        self._ahead = []
        if move.end > move.start:
            self.moves.append(move)
        return move

    def _take_over(self, joints: Bools, label: str) -> None:
        self._refuse_busy(joints, label, [move for move in self.moves if isinstance(move, PlannedMove)])
        for earlier in self.moves:
            earlier.joints = earlier.joints & ~joints
        self.moves = [move for move in self.moves if move.joints.any() or not isinstance(move, JogMove)]
        self._world_state.clock.events += 1

    def _refuse_busy(self, joints: Bools, label: str, moves: Iterable[Move]) -> None:
        for move in moves:
            if (shared := np.flatnonzero(move.joints & joints)).size:
                raise BotrailError(
                    f"{label} cannot start: {move.label} still drives {self.model.joint_names[shared[0]]} of robot "
                    f"{self.name!r}; wait for done() first"
                )


@kernel
def _place_links(tables: JointTables, q: Floats, poses: Floats, base: int, local: Floats, dirty: Bools) -> None:
    """The links ride the base, so `poses`, which is only to work in, starts with the identity."""
    forward(tables, q, poses)
    for link in range(1, len(poses)):
        store(local, base + link, load(poses, link))
        dirty[base + link] = True
