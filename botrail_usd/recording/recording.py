"""All that one run left."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botrail_usd.cell.indices import FrameIndex, UnitIndex
from botrail_usd.cell.programs import Repeat
from botrail_usd.folding.options import Physics
from botrail_usd.folding.riding import WORLD, Riding
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import IDENTITY, Floats, Ints, Pose, compose, relative
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.recording.contacts import ContactEpisode
from botrail_usd.recording.incidents import Incident
from botrail_usd.recording.lanes import Lane
from botrail_usd.recording.motions import MotionRun
from botrail_usd.recording.servos import ServoLog
from botrail_usd.recording.spans import Span
from botrail_usd.recording.traces import Trace
from botrail_usd.recording.tracks import TICK_TOLERANCE, JointTrack, PoseTracks
from botrail_usd.sharing import Shared


@dataclass(frozen=True)
class Hold:
    """A robot's grasp of a unit.

    Attributes:
        link: The link that holds the unit, as its place among the robot's links.
        touch_links: The links that may touch the unit in a planned motion.
        by_friction: Whether only a gripper drive holds it, with no weld.
        start: The tick in which it began.
        end: The tick in which it ended, or None if it lasts.
    """

    unit: UnitIndex
    robot: str
    link: int
    touch_links: frozenset[int]
    by_friction: bool
    start: int
    end: int | None = None


@dataclass(frozen=True, eq=False)
class Production:
    """The events of a run that its statistics are made from. Times are in seconds.

    Attributes:
        seed: What its random numbers came from.
        draws: How many it drew.
        is_timed: Whether it ran for a given time, and not until its programs had ended.
        step_states: For each program, the state of each of its spans.
        pauses: For each program, when it was paused, named by the cause.
        passes: For each program, the passes of each of its loops that have ended.
        variables: The record of each variable.
        queues: For each accumulating conveyor, the record of how many parts are on it.
        deliveries: For each sink, when each part that it took had come into play, and when it was taken.
            A part that was never fed has a start of zero.
        standstill: What the programs wait for, if they are stuck at the end.
        unfinished: The programs that do not loop for ever, and have not ended.
    """

    seed: int
    draws: int
    is_timed: bool
    step_states: dict[str, list[str]]
    pauses: dict[str, list[Span]]
    passes: dict[str, dict[Repeat, list[Span]]]
    variables: dict[str, Trace]
    queues: dict[str, Trace]
    deliveries: dict[str, list[Span]]
    standstill: str | None
    unfinished: list[str]


@dataclass(frozen=True, eq=False)
class Recording(Shared):
    """What happened in one run, frozen. Times are in ticks, except in spans, lanes and contacts.

    Attributes:
        tracks: The poses of the units, the carriers and each robot's base link. Other links follow from `joints`.
        commands: For each robot that an engine moved, what its joints were commanded to.
        motions: The planned motions, in the order in which they began.
        busy: For each robot, the start and the end of each time that it moved.
        stowed_ticks: For each unit, the ticks in which it left play and came into play, in turn.
        contacts: Works out the contact episodes, which many bakes never ask for.
        production: What the statistics are made from.
    """

    fold: Fold
    dt: float
    ticks: int
    spans_by_program: dict[str, list[Span]]
    lanes: dict[str, Lane]
    tracks: PoseTracks
    joints: dict[str, JointTrack]
    commands: dict[str, JointTrack]
    motions: list[MotionRun]
    busy: dict[str, list[tuple[int, int]]]
    stowed_ticks: dict[UnitIndex, list[int]]
    holds: list[Hold]
    engine: str | None
    options: Physics | None
    servos: dict[str, ServoLog]
    contacts: Callable[[], list[ContactEpisode]]
    incidents: list[Incident]
    production: Production
    has_loads: bool = False

    @property
    def duration(self) -> float:
        return self.ticks * self.dt

    @cached_property
    def cycle_ticks(self) -> int:
        """The programs' part of the run."""
        return round(max((span.end for span in self.spans), default=0.0) / self.dt)

    @cached_property
    def spans(self) -> list[Span]:
        """With several programs, each step's name starts with its program's."""
        several = len(self.spans_by_program) > 1
        named = self.spans_by_program.items()
        return [
            span._replace(name=f"{name}/{span.name}") if several else span for name, spans in named for span in spans
        ]

    @cached_property
    def _kinematics(self) -> dict[str, Kinematics]:
        return {name: Kinematics(robot.model) for name, robot in self.fold.cell.robots.items()}

    def in_ticks(self, t: float) -> float:
        return min(max(t / self.dt, 0.0), self.ticks)

    @property
    def posed_seconds(self) -> tuple[float, float]:
        """The first and the last time that has poses. Raises if none has."""
        window = self.tracks.window
        if window and window.first > window.last:
            raise window.refusal("this needs poses")
        return (window.first * self.dt, window.last * self.dt) if window else (0.0, self.duration)

    def require_all_poses(self, what: str) -> None:
        if self.tracks.window:
            raise self.tracks.window.refusal(f"{what} needs those of the whole run")

    @cached_property
    def riding(self) -> Riding:
        return Riding(self.fold)

    def is_stowed(self, unit: UnitIndex, time_in_ticks: float) -> bool:
        return bisect_right(self.stowed_ticks.get(unit, ()), time_in_ticks + TICK_TOLERANCE) % 2 == 1

    def stowed_units(self, time_in_ticks: float) -> list[UnitIndex]:
        return [unit for unit in self.stowed_ticks if self.is_stowed(unit, time_in_ticks)]

    def body_poses(self, time_in_ticks: float) -> Floats:
        """Those of the units, and then of each robot's links."""
        poses = [self.frame_pose(FrameIndex(unit), time_in_ticks) for unit in range(len(self.fold.units))]
        poses += [pose for robot in self.fold.cell.robots for pose in self.link_poses(robot, time_in_ticks)]
        return np.array(poses)

    def frame_pose(self, frame: FrameIndex, time_in_ticks: float) -> Pose:
        for name, first in self.fold.first_link.items():
            if 0 < frame - first < len(self.fold.cell.robots[name].model.links):
                pose: Pose = self.link_poses(name, time_in_ticks)[frame - first]
                return pose
        return IDENTITY if frame == WORLD else self.tracks.at(frame, time_in_ticks)

    def moving_ticks(self, frame: FrameIndex) -> Ints:
        """The ticks in which a frame may have moved. For a link, they are those in which any of its robot did."""
        if frame == WORLD:
            return np.empty(0, np.int64)
        for name, first in self.fold.first_link.items():
            if 0 <= frame - first < len(self.fold.cell.robots[name].model.links):
                return np.union1d(self.tracks.samples(first)[0], self.joints[name].ticks)
        return self.tracks.samples(frame)[0]

    def riding_pose(self, path: str, start: Pose, time_in_ticks: float) -> Pose:
        """Where a sensor or a camera is that began at `start`."""
        frame = self.riding.frame_at(path)
        origin = IDENTITY if frame == WORLD else self.tracks.start[frame]
        return compose(self.frame_pose(frame, time_in_ticks), relative(origin, start))

    def link_poses(self, robot: str, time_in_ticks: float) -> Floats:
        base = self.tracks.at(self.fold.first_link[robot], time_in_ticks)
        return self._kinematics[robot].poses_at(self.joints[robot].coordinates_at(time_in_ticks), base)
