"""Finds out why a robot cannot follow a line or an arc any further."""

import math
from copy import copy

import numpy as np

from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.motion.ik import follow, ik_attempts
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.link_rates import link_rates

# An arm whose weakest direction is this small a share of its strongest is at a singularity.
_SINGULAR = 0.02
_SINGULAR_CURE = "start or end it in another posture, move the way a little, or use a joint move"


def limit_in_the_way(kinematics: Kinematics, before: Floats, pose: Pose, tolerances: tuple[float, float]) -> str | None:
    """The cause and the cure, if only a joint's limit keeps the tool from going on from `before` to `pose`."""
    unlimited = copy(kinematics)
    unlimited.lower = np.full_like(kinematics.lower, -math.inf)
    unlimited.upper = np.full_like(kinematics.upper, math.inf)
    q, distance, angle = follow(unlimited, kinematics.model.tool_link, pose, before)
    beyond = np.maximum(kinematics.lower - q, q - kinematics.upper)
    if distance > tolerances[0] or angle > tolerances[1] or beyond.max() <= 0.0:
        return None
    index = int(beyond.argmax())
    joint = kinematics.model.actuated[index]
    limit = kinematics.upper[index] if q[index] > kinematics.upper[index] else kinematics.lower[index]
    return (
        f"joint {joint.name!r} reaches its limit of {limit:.4g} {'rad' if joint.kind == 'revolute' else 'm'}; start "
        "from a posture in which it has more room, move the goal, or use a joint move"
    )


def singularity_in_the_way(kinematics: Kinematics, before: Floats, pose: Pose) -> str | None:
    """The cause and the cure, if the arm could reach `pose` but is singular at `before`."""
    where = singularity_at(kinematics, before)
    attempts = ik_attempts(kinematics, kinematics.model.tool_link, pose[:3], pose[3:], before)
    if where is None or not any(attempt.converged for attempt in attempts):
        return None
    return f"the arm is at {where}; {_SINGULAR_CURE}"


def singularity_at(kinematics: Kinematics, q: Floats) -> str | None:
    """The singularity that the arm is at or near, if any."""
    model = kinematics.model
    arm = np.flatnonzero(kinematics.moved_by[model.tool_link])
    if not len(arm):
        return None
    tangents = np.eye(model.dof)[arm]
    rates = link_rates(kinematics, np.array([model.tool_link]), np.tile(q, (len(arm), 1)), tangents, 0.0 * tangents)
    axes = rates.spin[:, 0]
    joints, strengths, _ = np.linalg.svd(np.hstack([rates.velocity[:, 0], 0.3 * axes]), full_matrices=False)
    if strengths[-1] > _SINGULAR * strengths[0]:
        return None
    names = [model.joint_names[index] for index in arm]
    if len(arm) >= 6 and abs(axes[-3] @ axes[-1]) > 0.98:
        return f"its wrist singularity, where the axes of {names[-3]!r} and {names[-1]!r} line up"
    if len(arm) == 6 and abs(joints[0, -1]) > 0.3:
        return f"its shoulder singularity, where turning {names[0]!r} does not move the wrist aside"
    return "its elbow singularity, stretched out or folded up"
