"""The joint values with which a robot reaches a goal."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from botrail_usd.cell.robot import LIMIT_TOLERANCE
from botrail_usd.errors import PlanningError
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.motion.checker import Checker
from botrail_usd.motion.ik import IkResult, ik_attempts, least_miss
from botrail_usd.motion.kinematics import Kinematics

_GOALS_COMPARED = 6
_MOST_POSTURES = 48
# Solutions that differ by less than this in every joint, in radians or metres, are one posture.
_SAME_POSTURE = 0.1
# A pinned configuration holds if no joint ends further than this from it, in radians.
_PINNED_WITHIN = math.pi / 2


def checked_goal(kinematics: Kinematics, checker: Checker, joints: Floats, label: str) -> Floats:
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


def postures(kinematics: Kinematics, checker: Checker, start: Floats, target: Pose, label: str) -> Iterator[Floats]:
    """The free joint vectors that reach `target`, nearest first. All but the first are sought only if asked for."""
    search = ik_attempts(kinematics, kinematics.model.tool_link, target[:3], target[3:], start)
    attempts = []
    free = []
    for result in search:
        attempts.append(result)
        if result.converged and not checker.collision(np.array(result.q)):
            free.append(result.q)
            if len(free) == _GOALS_COMPARED:
                break
    solutions = free or [result.q for result in attempts if result.converged]
    if not solutions:
        raise _out_of_reach(attempts, label)
    nearest = np.array(min(solutions, key=lambda q: math.dist(q, start)))
    yield checked_goal(kinematics, checker, nearest, label)

    found = [*free, *(result.q for result in search if result.converged)]
    others = (wound for q in found for wound in _windings(kinematics, np.array(q)))
    seen = [nearest]
    for q in sorted(others, key=lambda q: math.dist(q, start)):
        if len(seen) < _MOST_POSTURES and np.abs(np.array(seen) - q).max(axis=1).min() > _SAME_POSTURE:
            seen.append(q)
            if not checker.collision(q):
                yield q


def pinned_posture(
    kinematics: Kinematics, checker: Checker, start: Floats, target: Pose, configuration: Floats, label: str
) -> Floats:
    """The joint vector near `configuration` that reaches `target`. Fingers stay as they are at `start`."""
    tool = kinematics.model.tool_link
    seed = np.where(kinematics.moved_by[tool], configuration, start)
    attempts = list(ik_attempts(kinematics, tool, target[:3], target[3:], seed))
    solutions = [result.q for result in attempts if result.converged]
    if not solutions:
        raise _out_of_reach(attempts, label)
    nearest = np.array(min(solutions, key=lambda q: math.dist(q, seed)))
    check_configuration(kinematics, nearest, configuration, label)
    return checked_goal(kinematics, checker, nearest, label)


def check_configuration(kinematics: Kinematics, q: Floats, configuration: Floats, label: str) -> None:
    model = kinematics.model
    turns = np.array([joint.kind == "revolute" for joint in model.actuated]) & kinematics.moved_by[model.tool_link]
    apart = np.abs(q - configuration) * turns
    if apart.max(initial=0.0) > _PINNED_WITHIN:
        joint = int(apart.argmax())
        raise PlanningError(
            f"{label}: the goal cannot be reached in its pinned configuration: joint {model.joint_names[joint]!r} "
            f"would be at {q[joint]:.3g}, not near {configuration[joint]:.3g}; pin another, or leave it out"
        )


def _windings(kinematics: Kinematics, q: Floats) -> Iterator[Floats]:
    """`q`, and the same posture with a whole turn more or less in each joint that has the range for it."""
    choices = []
    for index, joint in enumerate(kinematics.model.actuated):
        is_geared = np.count_nonzero(kinematics.gearing[:, index]) > 1
        has_stops = math.isfinite(kinematics.upper[index] - kinematics.lower[index])
        turns = (-math.tau, math.tau) if joint.kind == "revolute" and has_stops and not is_geared else ()
        wound = [q[index] + turn for turn in turns]
        choices.append([q[index], *(at for at in wound if kinematics.lower[index] <= at <= kinematics.upper[index])])
    return map(np.array, itertools.islice(itertools.product(*choices), 256))


def _out_of_reach(attempts: list[IkResult], label: str) -> PlanningError:
    miss = least_miss(attempts)
    return PlanningError(
        f"{label}: the target is out of reach, by {miss.pos_error:.3g} m and {miss.rot_error:.3g} rad; "
        "move it or the robot"
    )
