"""Plans a robot's motion through the world as it stands. The same inputs give the same trajectory, to the bit."""

import math
from collections.abc import Sequence

import numpy as np

from botrail_usd.cell.robot import LIMIT_TOLERANCE
from botrail_usd.errors import PlanningError
from botrail_usd.geometry.transforms import Floats, Pose, relative
from botrail_usd.motion.cartesian import line_waypoints, smoothed
from botrail_usd.motion.checker import Checker
from botrail_usd.motion.ik import ik_attempts, least_miss
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.problem import Carried, Segment, Surroundings
from botrail_usd.motion.rrt import connect
from botrail_usd.motion.shortcut import rounded, shortened, straight
from botrail_usd.motion.timing import least_time, timed
from botrail_usd.motion.trajectory import Spans, Trajectory

__all__ = ["Carried", "Segment", "Surroundings", "Trajectory", "plan_motion"]

# The search first keeps the whole margin and then none. Its budget is in distance checks, not seconds, so that the
# outcome is the same on every machine.
_SEARCHES = ((1.0, 150_000), (0.0, 450_000))
# Other detours are tried, and the quickest kept, while the search has done less work than this.
_DETOURS, _DETOUR_BUDGET = 4, 15_000
# A detour this close to the time that the slowest joint needs in any case leaves nothing to look for.
_QUICK_ENOUGH = 1.01
_GOALS_COMPARED = 6


def plan_motion(
    kinematics: Kinematics,
    surroundings: Surroundings,
    start: Floats,
    segments: Sequence[Segment],
    first_pose: Floats | None = None,
) -> Trajectory:
    """Comes to rest at the end of each segment. Raises PlanningError, saying why, if one cannot be done.

    `first_pose` is the joint vector that the robot has on the stage; by default `start`.
    """
    q = kinematics.vector(start)
    checker = Checker(kinematics, surroundings, q if first_pose is None else first_pose)
    if segments and (collision := checker.collision(q)):
        raise PlanningError(f"{segments[0].label}: the start is in collision: {collision}")
    spans: list[Spans] = []
    for segment in segments:
        goal = segment.joints
        if goal is not None and segment.kept is not None:
            goal = np.where(segment.kept, q, goal)
        if goal is not None:
            goal = _checked_goal(kinematics, checker, goal, segment.label)
            target = kinematics.link_pose(goal, kinematics.model.tool_link)
        elif segment.target is not None:
            target = relative(surroundings.base_pose, segment.target)
        else:
            raise PlanningError(f"{segment.label}: has neither joint values nor a target pose")
        if segment.kind == "cartesian_line":
            more, q = _line_move(kinematics, checker, q, target, goal, segment.label)
        else:
            goal = _solved_goal(kinematics, checker, q, target, segment.label) if goal is None else goal
            more, q = _joint_move(kinematics, checker, q, goal, segment.label), goal
        spans += more
    return Trajectory(spans, q)


def _checked_goal(kinematics: Kinematics, checker: Checker, joints: Floats, label: str) -> Floats:
    goal = kinematics.vector(joints)
    for joint, value in zip(kinematics.model.actuated, goal, strict=True):
        if not (math.isfinite(value) and joint.lower - LIMIT_TOLERANCE <= value <= joint.upper + LIMIT_TOLERANCE):
            raise PlanningError(
                f"{label}: the goal is outside the limits of joint {joint.name!r}: "
                f"{value:.6g} is not in [{joint.lower:.6g}, {joint.upper:.6g}]"
            )
    if collision := checker.collision(goal):
        raise PlanningError(f"{label}: the goal is in collision: {collision}")
    return goal


def _solved_goal(kinematics: Kinematics, checker: Checker, start: Floats, target: Pose, label: str) -> Floats:
    attempts, free = [], []
    for result in ik_attempts(kinematics, kinematics.model.tool_link, target[:3], target[3:], start):
        attempts.append(result)
        if result.converged and not checker.collision(np.array(result.q)):
            free.append(result.q)
            if len(free) == _GOALS_COMPARED:
                break
    if solutions := free or [result.q for result in attempts if result.converged]:
        nearest = np.array(min(solutions, key=lambda q: math.dist(q, start)))
        return _checked_goal(kinematics, checker, nearest, label)
    miss = least_miss(attempts)
    raise PlanningError(
        f"{label}: the target is out of reach, by {miss.pos_error:.3g} m and {miss.rot_error:.3g} rad; "
        "move it or the robot"
    )


def _line_move(
    kinematics: Kinematics, checker: Checker, start: Floats, target: Pose, goal: Floats | None, label: str
) -> tuple[list[Spans], Floats]:
    waypoints = line_waypoints(kinematics, start, target, goal, label)
    goal = _checked_goal(kinematics, checker, waypoints[-1], label)
    checker.prepare(start, goal, waypoints.min(axis=0), waypoints.max(axis=0))
    curves = smoothed(waypoints)
    for index, curve in enumerate(curves):
        if collision := checker.obstruction(curve, 0.0):
            raise PlanningError(
                f"{label}: the straight line is in collision at {index / len(curves):.0%} of the way: {collision}"
            )
    return _timed_runs(kinematics, [curves]), goal


def _joint_move(kinematics: Kinematics, checker: Checker, start: Floats, goal: Floats, label: str) -> list[Spans]:
    least, most = np.minimum(start, goal), np.maximum(start, goal)
    still = (most - least <= LIMIT_TOLERANCE) & ~kinematics.moved_by[kinematics.model.tool_link]
    low = np.where(still, least, np.clip(least - math.pi, kinematics.lower, kinematics.upper))
    high = np.where(still, most, np.clip(most + math.pi, kinematics.lower, kinematics.upper))
    checker.prepare(start, goal, np.minimum(low, least), np.maximum(high, most))
    direct = straight(start, goal)
    collision = checker.obstruction(direct[0], 0.0) if direct else None
    if collision is None:
        return _timed_runs(kinematics, [direct])

    rng, weights = np.random.default_rng(0), 1.0 / kinematics.max_velocity
    quick_enough = _QUICK_ENOUGH * least_time(goal - start, kinematics.max_velocity, kinematics.max_acceleration)
    for room, budget in _SEARCHES:
        detours: list[list[Spans]] = []
        enough = checker.work + _DETOUR_BUDGET
        while path := connect(checker, (start, goal), (low, high), weights, rng, room, budget):
            runs = rounded(checker, shortened(checker, path, weights, room), room)
            detours.append(_timed_runs(kinematics, runs))
            try_another = len(detours) < _DETOURS and _duration(detours[-1]) > quick_enough
            budget = enough - checker.work if try_another else 0
        if detours:
            return min(detours, key=_duration)
    raise PlanningError(f"{label}: no path found; on the direct way {collision}. Add a waypoint, or make more room")


def _timed_runs(kinematics: Kinematics, runs: list[list[Floats]]) -> list[Spans]:
    return [timed(curves, kinematics.max_velocity, kinematics.max_acceleration) for curves in runs if curves]


def _duration(spans: list[Spans]) -> float:
    return sum(run.durations.sum() for run in spans)
