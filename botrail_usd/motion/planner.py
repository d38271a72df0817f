"""Plans a robot's motion through the world as it stands. The same inputs give the same trajectory, to the bit.

A motion goes through three stages: a path for each segment, the blends that join the paths, and the timing.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.robot import LIMIT_TOLERANCE
from botrail_usd.errors import PlanningError
from botrail_usd.geometry.transforms import Floats, Pose, invert, relative, transform_points
from botrail_usd.motion.blending import Leg, blended, is_skipped
from botrail_usd.motion.cartesian import smoothed, waypoints_along
from botrail_usd.motion.checker import Checker
from botrail_usd.motion.efforts import MovedMasses
from botrail_usd.motion.goals import check_configuration, checked_goal, pinned_posture, postures
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.limit_rows import MotionLimits
from botrail_usd.motion.path import JointPath, of_quadratics
from botrail_usd.motion.problem import Carried, Segment, Surroundings
from botrail_usd.motion.rrt import connect
from botrail_usd.motion.shortcut import rounded, shortened, straight
from botrail_usd.motion.timing import TooHeavyError, least_time, timed
from botrail_usd.motion.tool_paths import ToolArc, ToolLine
from botrail_usd.motion.trajectory import TimedPath, Trajectory

__all__ = ["Carried", "Segment", "Surroundings", "Trajectory", "plan_motion"]

# The search first keeps the whole margin and then none. Its budget is in distance checks, not seconds, so that the
# outcome is the same on every machine.
_SEARCHES = ((1.0, 150_000), (0.0, 450_000))
# Other detours are tried, and the quickest kept, while the search has done less work than this.
_DETOURS, _DETOUR_BUDGET = 4, 15_000
# A detour this close to the time that the slowest joint needs in any case leaves nothing to look for.
_QUICK_ENOUGH = 1.01


class _Way(NamedTuple):
    """The way through some segments: for each, its paths from rest to rest. The robot ends at `goal`."""

    paths: list[list[JointPath]]
    goal: Floats


def plan_motion(
    kinematics: Kinematics,
    surroundings: Surroundings,
    start: Floats,
    segments: Sequence[Segment],
    first_pose: Floats | None = None,
    masses: MovedMasses | None = None,
    lines_after: Callable[[], Iterable[Segment]] = tuple,
    earlier: Trajectory | None = None,
) -> Trajectory:
    """Raises PlanningError, saying why, if a segment cannot be done.

    `first_pose` is the joint vector that the robot has on the stage; by default `start`. `lines_after` gives the lines
    and arcs that the robot goes on with in its next motions. The `earlier` trajectory of the same motion is returned
    again if it has the very same path, which saves its timing.
    """
    q = kinematics.vector(start)
    checker = Checker(kinematics, surroundings, q if first_pose is None else first_pose)
    if segments and (collision := checker.collision(q)):
        raise PlanningError(f"{segments[0].label}: the start is in collision: {collision}")
    limits = MotionLimits(kinematics, [segment.settings for segment in segments], masses)
    planner = _Planner(checker, surroundings.base_pose, segments, limits)
    paths: list[list[JointPath]] = []
    while len(paths) < len(segments):
        more, q = planner.chain(q, len(paths), lines_after)
        paths += more
    runs = blended(kinematics, checker, _legs(segments, paths), gentle=limits.has_jerks)
    if earlier and masses is None and _follows(earlier, runs, q):
        return earlier
    return Trajectory([planner.timed(run) for run in runs], q, limits)


def _follows(trajectory: Trajectory, runs: list[JointPath], goal: Floats) -> bool:
    if len(runs) != len(trajectory.runs) or not np.array_equal(goal, trajectory.goal):
        return False
    return all(all(map(np.array_equal, path, run.path)) for path, run in zip(runs, trajectory.runs, strict=True))


def _legs(segments: Sequence[Segment], paths: list[list[JointPath]]) -> list[Leg]:
    legs: list[Leg] = []
    for segment, own in zip(segments, paths, strict=True):
        blend = segment.settings.blend
        if own:
            legs += [*(Leg(path, 0.0) for path in own[:-1]), Leg(own[-1], blend)]
        elif legs:
            # Two goals in one place: the robot keeps to the stricter.
            legs[-1] = legs[-1]._replace(blend=min(legs[-1].blend, blend))
    return legs


class _Planner:
    """Finds the paths of the segments of one motion, and times them."""

    def __init__(self, checker: Checker, base: Pose, segments: Sequence[Segment], limits: MotionLimits) -> None:
        self._kinematics = limits.kinematics
        self._checker = checker
        self._base = base
        self._segments = segments
        self._limits = limits
        self._timings: dict[int, TimedPath] = {}

    def timed(self, path: JointPath) -> TimedPath:
        if id(path) not in self._timings:
            try:
                self._timings[id(path)] = timed(path, self._limits)
            except TooHeavyError as error:
                raise PlanningError(f"{self._segments[error.segment].label}: {error}") from None
        return self._timings[id(path)]

    def chain(self, start: Floats, index: int, lines_after: Callable[[], Iterable[Segment]]) -> _Way:
        """The segment at `index`. If that is a joint move to a pose, also the lines and arcs that follow it."""
        segment = self._segments[index]
        if segment.kind != "joint":
            return self._lines(start, range(index, index + 1))
        goal, target = self._goal(start, segment)
        if goal is None and segment.configuration is not None:
            goal = pinned_posture(self._kinematics, self._checker, start, target, segment.configuration, segment.label)
        elif goal is not None:
            goal = checked_goal(self._kinematics, self._checker, goal, segment.label)
        if goal is not None and self._is_skipped(start, goal, index):
            return _Way([[]], start)
        if goal is not None:
            return _Way([self._joint_move(start, goal, index)], goal)
        end = index + 1
        while end < len(self._segments) and self._segments[end].kind != "joint":
            end += 1
        later = list(lines_after()) if end == len(self._segments) else []
        options = postures(self._kinematics, self._checker, start, target, segment.label)
        goal, lines = self._best_posture(options, range(index + 1, end), later)
        if not lines.paths and self._is_skipped(start, goal, index):
            return _Way([[]], start)
        return _Way([self._joint_move(start, goal, index), *lines.paths], lines.goal)

    def _best_posture(self, options: Iterable[Floats], lines: range, later: list[Segment]) -> tuple[Floats, _Way]:
        """The first from which all the lines can be run; or else the first from which this motion's own can."""
        errors = []
        usable = []
        for posture in options:
            try:
                usable.append((posture, self._lines(posture, lines)))
                q = usable[-1][1].goal
                for segment in later:
                    q = self._traced(q, segment)[1][-1]
            except PlanningError as error:
                errors.append(error)
            else:
                return usable[-1]
        if not usable:
            raise errors[0]
        return usable[0]

    def _is_skipped(self, start: Floats, goal: Floats, index: int) -> bool:
        is_last = index == len(self._segments) - 1
        return not is_last and is_skipped(self._kinematics, start, goal, self._segments[index].settings.blend)

    def _goal(self, start: Floats, segment: Segment) -> tuple[Floats | None, Pose]:
        """The goal's joint vector if it has one, and the tool's pose there in the base's frame."""
        goal = segment.joints
        if goal is None and segment.target is None:
            raise PlanningError(f"{segment.label}: has neither joint values nor a target pose")
        if goal is None:
            assert segment.target is not None
            return None, relative(self._base, segment.target)
        if segment.kept is not None:
            goal = np.where(segment.kept, start, goal)
        return goal, self._kinematics.link_pose(goal, self._kinematics.model.tool_link)

    def _traced(self, start: Floats, segment: Segment) -> tuple[ToolLine, Floats]:
        kinematics = self._kinematics
        goal, target = self._goal(start, segment)
        origin = kinematics.link_pose(start, kinematics.model.tool_link)
        way = ToolLine(origin, target)
        if segment.via is not None:
            way = ToolArc.through(origin, transform_points(invert(self._base), segment.via), target, segment.label)
        waypoints = waypoints_along(kinematics, start, way, goal, segment.label)
        if segment.configuration is not None:
            check_configuration(kinematics, waypoints[-1], segment.configuration, segment.label)
        return way, waypoints

    def _lines(self, start: Floats, indices: range) -> _Way:
        checker = self._checker
        paths: list[list[JointPath]] = []
        for index in indices:
            segment = self._segments[index]
            if segment.joints is not None:
                joints = segment.joints if segment.kept is None else np.where(segment.kept, start, segment.joints)
                checked_goal(self._kinematics, checker, joints, segment.label)
            way, waypoints = self._traced(start, segment)
            goal = checked_goal(self._kinematics, checker, waypoints[-1], segment.label)
            if segment.via is None and self._is_skipped(start, goal, index):
                paths.append([])
                continue
            checker.prepare(start, goal, waypoints.min(axis=0), waypoints.max(axis=0))
            path = smoothed(waypoints, index, gentle=self._limits.has_jerks or segment.via is not None)
            curves = list(path.quadratics()) if path else []
            for number, curve in enumerate(curves):
                if collision := checker.obstruction(curve, 0.0):
                    where = f"{number / len(curves):.0%} of the way"
                    raise PlanningError(f"{segment.label}: the {way.noun} is in collision at {where}: {collision}")
            paths.append([path] if path else [])
            start = goal
        return _Way(paths, start)

    def _joint_move(self, start: Floats, goal: Floats, index: int) -> list[JointPath]:
        kinematics = self._kinematics
        checker = self._checker
        least = np.minimum(start, goal)
        most = np.maximum(start, goal)
        still = (most - least <= LIMIT_TOLERANCE) & ~kinematics.moved_by[kinematics.model.tool_link]
        low = np.where(still, least, np.clip(least - math.pi, kinematics.lower, kinematics.upper))
        high = np.where(still, most, np.clip(most + math.pi, kinematics.lower, kinematics.upper))
        checker.prepare(start, goal, np.minimum(low, least), np.maximum(high, most))
        direct = straight(start, goal)
        collision = checker.obstruction(direct[0], 0.0) if direct else None
        if collision is None:
            return [of_quadratics(direct, index)] if direct else []
        if (detour := self._detour((start, goal), (low, high), index)) is None:
            raise PlanningError(
                f"{self._segments[index].label}: no path found; on the direct way {collision}. Add a waypoint, or make "
                "more room"
            )
        return detour

    def _detour(self, ends: tuple[Floats, Floats], box: tuple[Floats, Floats], index: int) -> list[JointPath] | None:
        checker = self._checker
        limits = self._limits
        gentle = limits.has_jerks
        rng = np.random.default_rng(0)
        weights = 1.0 / self._kinematics.max_velocity
        quick_enough = _QUICK_ENOUGH * least_time(
            ends[1] - ends[0], limits.velocities[index], limits.accelerations[index]
        )
        for room, budget in _SEARCHES:
            detours: list[list[JointPath]] = []
            enough = checker.work + _DETOUR_BUDGET
            while path := connect(checker, ends, box, weights, rng, room, budget):
                runs = rounded(checker, shortened(checker, path, weights, room), room, gentle=gentle)
                detours.append([of_quadratics(curves, index, gentle=gentle) for curves in runs if curves])
                try_another = len(detours) < _DETOURS and self._duration(detours[-1]) > quick_enough
                budget = enough - checker.work if try_another else 0
            if detours:
                return min(detours, key=self._duration)
        return None

    def _duration(self, paths: list[JointPath]) -> float:
        return sum(self.timed(path).duration for path in paths)
