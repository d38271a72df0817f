"""Joint paths that keep the tool link on a straight line."""

import math

import numpy as np

from botrail_usd.errors import PlanningError
from botrail_usd.geometry.transforms import Floats, Pose, angle_between, interpolate
from botrail_usd.motion.ik import follow
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.shortcut import straight

# The line is solved at least this often, in metres and radians.
_STEP, _TURN_STEP = 0.005, 0.02
# How far off the line a solution may be, in metres and radians.
_OFF_LINE, _OFF_TURN = 1e-4, 1e-3
# A joint that moves more than this in one step makes the steps finer, and at the finest it has jumped.
_JOINT_STEP = 0.05
_REFINEMENTS = 3


def line_waypoints(kinematics: Kinematics, start: Floats, target: Pose, goal: Floats | None, label: str) -> Floats:
    """Evenly spaced solutions from `start` to the tool pose `target`, in the base frame, and to `goal` if given."""
    link = kinematics.model.tool_link
    origin = kinematics.link_pose(start, link)
    spans = [math.dist(origin[:3], target[:3]) / _STEP, angle_between(origin, target) / _TURN_STEP, 4.0]
    if goal is not None:
        spans.append(2 * np.abs(goal - start).max(initial=0.0) / _JOINT_STEP)
    steps = math.ceil(max(spans))
    for _ in range(_REFINEMENTS):
        waypoints = _traced(kinematics, start, (origin, target), goal, steps, label)
        jumps = np.abs(np.diff(waypoints, axis=0))
        if jumps.max(initial=0.0) <= _JOINT_STEP:
            return waypoints
        steps *= 3
    step, joint = np.unravel_index(jumps.argmax(), jumps.shape)
    raise PlanningError(
        f"{label}: joint {kinematics.model.joint_names[joint]!r} would jump by {jumps.max():.3g} at "
        f"{(step + 1) / len(jumps):.0%} of the straight line, as the arm flips to another branch or passes a "
        "singularity; teach the goal from the start's posture, or use a joint move"
    )


def smoothed(waypoints: Floats) -> list[Floats]:
    """Bezier curves that join smoothly at the midpoints between waypoints, and begin and end on the outer two."""
    moves = np.abs(np.diff(waypoints, axis=0)).max(axis=1, initial=0.0) > 1e-9
    if np.count_nonzero(moves) < 2:
        return straight(waypoints[0], waypoints[-1])
    waypoints = waypoints[np.append(True, moves)]
    joins = np.vstack([waypoints[0], (waypoints[1:-2] + waypoints[2:-1]) / 2, waypoints[-1]])
    return list(np.stack([joins[:-1], waypoints[1:-1], joins[1:]], axis=1))


def _traced(
    kinematics: Kinematics, start: Floats, line: tuple[Pose, Pose], goal: Floats | None, steps: int, label: str
) -> Floats:
    waypoints = [start]
    for step in range(1, steps + 1):
        # Leaning towards the goal spends a redundant arm's freedom, and moves the fingers, evenly along the way.
        seed = waypoints[-1] if goal is None else waypoints[-1] + (goal - waypoints[-1]) / (steps - step + 1)
        q, distance, angle = follow(kinematics, kinematics.model.tool_link, interpolate(*line, step / steps), seed)
        if distance > _OFF_LINE or angle > _OFF_TURN:
            raise PlanningError(
                f"{label}: the straight line is out of reach at {step / steps:.0%} of the way, by "
                f"{distance * 1000:.1f} mm and {angle:.3f} rad; move the goal, or use a joint move"
            )
        waypoints.append(q)
    return np.array(waypoints if goal is None else [*waypoints[:-1], goal])
