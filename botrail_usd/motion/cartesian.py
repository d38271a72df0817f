"""Joint paths that keep the tool link on a straight line or an arc."""

import math

import numpy as np

from botrail_usd.errors import PlanningError
from botrail_usd.geometry.transforms import Floats, Pose, angle_between
from botrail_usd.motion.ik import follow
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.line_faults import limit_in_the_way, singularity_at, singularity_in_the_way
from botrail_usd.motion.path import JointPath, of_quadratics, spline_through
from botrail_usd.motion.shortcut import straight
from botrail_usd.motion.tool_paths import ToolLine

# The way is solved at least this often, in metres and radians.
_STEP, _TURN_STEP = 0.005, 0.02
_ARC_STEP = 0.05
# How far off the way a solution may be, in metres and radians.
_OFF_LINE, _OFF_TURN = 1e-4, 1e-3
# A joint that moves more than this in one step makes the steps finer, and at the finest it has jumped.
_JOINT_STEP = 0.05
_REFINEMENTS = 3


def waypoints_along(kinematics: Kinematics, start: Floats, way: ToolLine, goal: Floats | None, label: str) -> Floats:
    """Evenly spaced solutions from `start` along the tool's `way`, in the base frame, and to `goal` if given."""
    spans = [way.length / _STEP, angle_between(way.start, way.end) / _TURN_STEP, way.swept_angle / _ARC_STEP, 4.0]
    if goal is not None:
        spans.append(2 * np.abs(goal - start).max(initial=0.0) / _JOINT_STEP)
    steps = math.ceil(max(spans))
    for _ in range(_REFINEMENTS):
        waypoints = _traced(kinematics, start, way, goal, steps, label)
        jumps = np.abs(np.diff(waypoints, axis=0))
        if jumps.max(initial=0.0) <= _JOINT_STEP:
            return waypoints
        steps *= 3
    step, joint = np.unravel_index(jumps.argmax(), jumps.shape)
    singularity = singularity_at(kinematics, waypoints[step])
    raise PlanningError(
        f"{label}: joint {kinematics.model.joint_names[joint]!r} would jump by {jumps.max():.3g} at "
        f"{(step + 1) / len(jumps):.0%} of the {way.noun}, as the arm flips to another branch or passes a "
        f"singularity{f': it is at {singularity}' if singularity else ''}; teach the goal from the start's posture, "
        "or use a joint move"
    )


def smoothed(waypoints: Floats, segment: int, *, gentle: bool) -> JointPath | None:
    """A path that begins and ends on the outer two waypoints; None if they are all one.

    A `gentle` path goes through them all, and its curvature never jumps. The other is quicker to make.
    """
    moves = np.abs(np.diff(waypoints, axis=0)).max(axis=1, initial=0.0) > 1e-9
    if np.count_nonzero(moves) < 2:
        curves = straight(waypoints[0], waypoints[-1])
        return of_quadratics(curves, segment) if curves else None
    waypoints = waypoints[np.append(True, moves)]
    if gentle:
        return spline_through(waypoints, segment)
    joins = (waypoints[:-1] + waypoints[1:]) / 2
    bends = np.stack([joins[:-1], waypoints[1:-1], joins[1:]], axis=1)
    return of_quadratics([*straight(waypoints[0], joins[0]), *bends, *straight(joins[-1], waypoints[-1])], segment)


def _traced(
    kinematics: Kinematics, start: Floats, way: ToolLine, goal: Floats | None, steps: int, label: str
) -> Floats:
    waypoints = [start]
    for step in range(1, steps + 1):
        # Leaning towards the goal spends a redundant arm's freedom, and moves the fingers, evenly along the way.
        seed = waypoints[-1] if goal is None else waypoints[-1] + (goal - waypoints[-1]) / (steps - step + 1)
        pose = way.pose_at(step / steps)
        q, distance, angle = follow(kinematics, kinematics.model.tool_link, pose, seed)
        if distance > _OFF_LINE or angle > _OFF_TURN:
            where = f"at {step / steps:.0%} of the way"
            if cause := _cause(kinematics, waypoints[-1], pose):
                raise PlanningError(f"{label}: the {way.noun} cannot be followed {where}: {cause}")
            raise PlanningError(
                f"{label}: the {way.noun} is out of reach {where}, by {distance * 1000:.1f} mm and {angle:.3f} rad; "
                "move the goal, or use a joint move"
            )
        waypoints.append(q)
    return np.array(waypoints if goal is None else [*waypoints[:-1], goal])


def _cause(kinematics: Kinematics, before: Floats, pose: Pose) -> str | None:
    singularity = singularity_in_the_way(kinematics, before, pose)
    return singularity or limit_in_the_way(kinematics, before, pose, (_OFF_LINE, _OFF_TURN))
