"""Damped least squares towards a link's target pose, within the joint limits."""

import math
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.compiling import inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import composed, inverted, load, turn
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose
from botrail_usd.geometry.vector_kernels import cross, dot, minus, row, scaled
from botrail_usd.motion.joint_tables import FIXED, KIND, MULTIPLIER, PARENT, REVOLUTE, SOURCE, NamedJoints
from botrail_usd.motion.kinematics import JointTables, Kinematics, forward
from botrail_usd.motion.loop_kernels import CLOSED, LoopTables, NamedLoops, find_gains

_EXACT = 1e-10
# Short steps keep the descent on the branch where it began.
_LONGEST_STEP = 0.3


class Descent(NamedTuple):
    """The outcome of one descent.

    `q` (dof,): the joint values, in rad or m.
    `distance`: how far the link is from its target, in m.
    `angle`: how far it is turned from its target, in rad.
    `steps`: how many steps were taken.
    """

    q: Floats
    distance: float
    angle: float
    steps: int


def descend(
    kinematics: Kinematics, link: int, target: Pose, seed: Floats, turn_weight: float, max_iters: int
) -> Descent:
    """Moves `link` from where `seed` has it towards `target`. A radian of error counts as `turn_weight` metres."""
    q = kinematics.vector(seed)
    poses = np.empty((len(kinematics.carries), 7))
    poses[0] = IDENTITY
    goal = tuple(np.asarray(target, dtype=np.float64).tolist())
    work = np.empty((15, max(len(kinematics.model.coordinates), 6)))
    distance, angle, steps = _descend(
        kinematics.tables,
        kinematics.lower,
        kinematics.upper,
        int(link),
        goal,
        turn_weight,
        int(max_iters),
        q,
        poses,
        work,
    )
    return Descent(q, distance, angle, steps)


@inner_kernel
def _jacobian(tables: JointTables, poses: Floats, link: int, turn_weight: float, out: Floats) -> None:
    joints = NamedJoints(*tables[:4])
    for i in range(6):
        for j in range(out.shape[1]):
            out[i, j] = 0.0
    tip = row(poses, link)
    while link:
        k = link - 1
        link = joints.wiring[k, PARENT]
        if joints.wiring[k, KIND] != FIXED:
            frame = composed(load(poses, link), load(joints.parent_from_joint, k))
            x, y, z = row(joints.motions, k)
            axis = scaled(turn(frame, x, y, z), joints.motions[k, MULTIPLIER])
            linear = axis
            angular = (0.0, 0.0, 0.0)
            if joints.wiring[k, KIND] == REVOLUTE:
                linear = cross(axis, minus(tip, frame[:3]))
                angular = scaled(axis, turn_weight)
            for i in range(3):
                out[i, joints.wiring[k, SOURCE]] += linear[i]
                out[i + 3, joints.wiring[k, SOURCE]] += angular[i]


@inner_kernel
def _fold_passive(loops: LoopTables | None, dof: int, jacobian: Floats) -> None:
    """Moves the columns of the passive joints into those of the joints that they follow."""
    if loops is not None:
        find_gains(loops)
        gains = NamedLoops(*loops).gains
        for passive in range(dof, min(len(gains), jacobian.shape[1])):
            for i in range(6):
                for k in range(dof):
                    jacobian[i, k] += jacobian[i, passive] * gains[passive, k]
                jacobian[i, passive] = 0.0


@inner_kernel
def _damped_step(jacobian: Floats, error: tuple[float, ...], damping: float, system: Floats, step: Floats) -> None:
    """`step = J' (J J' + damping)^-1 error`. The matrix is positive definite, so elimination needs no pivoting."""
    for i in range(6):
        system[6, i] = error[i]
        for j in range(6):
            system[i, j] = damping if i == j else 0.0
            for k in range(len(step)):
                system[i, j] += jacobian[i, k] * jacobian[j, k]
    for i in range(6):
        for other in range(6):
            if other != i:
                factor = system[other, i] / system[i, i]
                system[6, other] -= factor * system[6, i]
                for j in range(i, 6):
                    system[other, j] -= factor * system[i, j]
    for k in range(len(step)):
        step[k] = 0.0
        for i in range(6):
            step[k] += jacobian[i, k] * system[6, i] / system[i, i]


@kernel
def _descend(
    tables: JointTables,
    lower: Floats,
    upper: Floats,
    link: int,
    target: tuple[float, ...],
    turn_weight: float,
    max_iters: int,
    q: Floats,
    poses: Floats,
    work: Floats,
) -> tuple[float, float, int]:
    """Improves `q` in place. Returns the `distance`, `angle` and `steps` of a `Descent`."""
    jacobian = work[:6]
    system = work[6:13]
    step = work[13]
    trial = work[14]
    for k in range(len(q)):
        trial[k] = q[k]
    cost = math.inf
    distance = math.inf
    angle = math.inf
    damping = 0.1
    steps = 0
    error = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    while True:
        closes = forward(tables, trial, poses) == CLOSED
        if not (closes or steps):
            return distance, angle, steps
        offset = minus((target[0], target[1], target[2]), row(poses, link))
        rest = composed(target, inverted(load(poses, link)))
        sine = math.sqrt(dot(rest[3:6], rest[3:6]))
        turned = 2.0 * math.atan2(sine, abs(rest[6]))
        spin = scaled(rest[3:6], math.copysign(turn_weight * turned / max(sine, 1e-300), rest[6]))
        trial_cost = dot(offset, offset) + dot(spin, spin)
        stalled = closes and abs(cost - trial_cost) <= 1e-9 * trial_cost
        if closes and trial_cost < cost:
            cost = trial_cost
            distance = math.sqrt(dot(offset, offset))
            angle = turned
            error = offset + spin
            damping = max(damping / 3.0, 1e-4)
            for k in range(len(q)):
                q[k] = trial[k]
        else:
            damping *= 10.0
            forward(tables, q, poses)
        if cost <= _EXACT**2 or stalled or steps >= max_iters:
            return distance, angle, steps
        steps += 1
        _jacobian(tables, poses, link, turn_weight, jacobian)
        _fold_passive(tables[4], len(q), jacobian)
        # A joint that presses on its limit is taken out, and the others make up for it.
        blocked = True
        longest = _LONGEST_STEP
        while blocked:
            _damped_step(jacobian, error, damping * math.sqrt(cost) + 1e-12, system, step)
            blocked = False
            longest = _LONGEST_STEP
            for k in range(len(q)):
                longest = max(longest, abs(step[k]))
                if (step[k] < 0.0 and q[k] <= lower[k]) or (step[k] > 0.0 and q[k] >= upper[k]):
                    blocked = True
                    for i in range(6):
                        jacobian[i, k] = 0.0
        for k in range(len(q)):
            # A seed that is outside a limit may stay there, but goes no farther out.
            trial[k] = min(max(q[k] + step[k] * _LONGEST_STEP / longest, min(lower[k], q[k])), max(upper[k], q[k]))
