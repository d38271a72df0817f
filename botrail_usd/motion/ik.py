"""Joint values that put a link at a pose, given in the frame of the robot's base."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats, Pose, Vector, make_pose
from botrail_usd.motion.descent import descend
from botrail_usd.motion.kinematics import Kinematics

RESTARTS = 64
# In metres and radians. USD keeps joint frames in single precision, so an arm of few joints can come no nearer.
_TOLERANCE = 1e-5
# How many metres a radian of error counts as: when both matter, and when the position comes first.
_TURN_WEIGHT, _SLIGHT_TURN_WEIGHT = 0.3, 0.03
# A solution with no joint farther than this from the seed is taken without looking for a nearer one.
_NEAR = math.pi / 2
_SOLUTIONS_COMPARED = 8


@dataclass(frozen=True)
class IkResult:
    """The result of inverse kinematics: the best joint positions that were found, and how far they miss the target.

    Attributes:
        q: The joint positions, in radians or metres, in the order of `joint_names`.
        converged: Whether they reach the target, to within 1e-5 m and 1e-5 radians.
        pos_error: The distance from the target position, in m.
        rot_error: The angle from the target orientation, in radians. It is 0 if no orientation was asked for.
        iters: The number of solver iterations, summed over all restarts.
    """

    q: list[float]
    converged: bool
    pos_error: float
    rot_error: float
    iters: int


def solve_ik(
    kinematics: Kinematics,
    link: int,
    position: Vector,
    quaternion: Vector | None,
    seed: Floats,
    *,
    max_iters: int = 100,
    restarts: int = RESTARTS,
) -> IkResult:
    """A solution near `seed`, or else the least miss. `max_iters` is for each attempt; `iters` counts them all."""
    attempts: list[IkResult] = []
    solutions: list[IkResult] = []
    for result in ik_attempts(kinematics, link, position, quaternion, seed, max_iters=max_iters, restarts=restarts):
        attempts.append(result)
        if result.converged:
            solutions.append(result)
            if len(solutions) == _SOLUTIONS_COMPARED or np.abs(np.subtract(result.q, seed)).max(initial=0.0) <= _NEAR:
                break
    best = min(solutions, key=lambda result: math.dist(result.q, seed)) if solutions else least_miss(attempts)
    return replace(best, iters=sum(result.iters for result in attempts))


def least_miss(attempts: list[IkResult]) -> IkResult:
    """The earliest attempt that is about as good as the best, since that one began nearest to the seed."""
    misses = [math.hypot(result.pos_error, _TURN_WEIGHT * result.rot_error) for result in attempts]
    return attempts[int(np.argmax(np.array(misses) <= 1.01 * min(misses)))]


def ik_attempts(
    kinematics: Kinematics,
    link: int,
    position: Vector,
    quaternion: Vector | None,
    seed: Floats,
    *,
    max_iters: int = 100,
    restarts: int = RESTARTS,
) -> Iterator[IkResult]:
    """A descent from the seed, and then from seeded random places ever farther from it."""
    target, seed = _target(position, quaternion), kinematics.vector(seed)
    if not np.isfinite(seed).all():
        raise BotrailError(f"the seed {seed.tolist()} must be finite")
    free = kinematics.moved_by[link]
    seed[free] = np.clip(seed, kinematics.lower, kinematics.upper)[free]
    low = np.where(free, np.maximum(kinematics.lower, seed - 2 * math.pi), seed)
    high = np.where(free, np.minimum(kinematics.upper, seed + 2 * math.pi), seed)
    weight = 0.0 if quaternion is None else _TURN_WEIGHT
    rng = np.random.default_rng(0)
    start = seed
    for attempt in range(1, restarts + 2):
        descent = descend(kinematics, link, target, start, weight, max_iters)
        angle = 0.0 if quaternion is None else descent.angle
        converged = max(descent.distance, angle) <= _TOLERANCE
        q = _unwound(kinematics, descent.q, seed)
        yield IkResult(q.tolist(), converged, descent.distance, angle, descent.steps)
        start = seed + min(attempt / 8, 1.0) * (rng.uniform(low, high) - seed)


def follow(kinematics: Kinematics, link: int, base_from_link: Pose, seed: Floats) -> tuple[Floats, float, float]:
    """The solution on the seed's own branch, with its position and rotation errors; cheap enough for every tick."""
    if kinematics.freedoms[link] >= 6:
        descent = descend(kinematics, link, base_from_link, seed, _TURN_WEIGHT, 50)
    else:
        roughly_turned = descend(kinematics, link, base_from_link, seed, _SLIGHT_TURN_WEIGHT, 50)
        descent = descend(kinematics, link, base_from_link, roughly_turned.q, 0.0, 50)
    return descent.q, descent.distance, descent.angle


def _target(position: Vector, quaternion: Vector | None) -> Pose:
    if np.shape(position) != (3,) or not np.isfinite(position).all():
        raise BotrailError(f"the target position must be three finite numbers, not {position!r}")
    if quaternion is None:
        return make_pose(position)
    if np.shape(quaternion) != (4,) or not 0.0 < math.hypot(*quaternion) < math.inf:
        raise BotrailError(f"the target quaternion must be four finite numbers, not all zero, not {quaternion!r}")
    return make_pose(position, quaternion)


def _unwound(kinematics: Kinematics, q: Floats, seed: Floats) -> Floats:
    """Takes out whole turns that lead away from the seed, where the limits allow."""
    for i in np.flatnonzero(np.abs(q - seed) > math.pi):
        value = seed[i] + math.remainder(q[i] - seed[i], 2 * math.pi)
        geared = np.count_nonzero(kinematics.gearing[:, i]) > 1
        turns = kinematics.model.actuated[i].kind == "revolute"
        if turns and not geared and kinematics.lower[i] <= value <= kinematics.upper[i]:
            q[i] = value
    return q
