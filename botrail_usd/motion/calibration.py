"""Fits a robot's acceleration limits to the times that some motions really take."""

import math
from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Bools, Floats
from botrail_usd.motion.timing import timed
from botrail_usd.motion.trajectory import Trajectory

# The accelerations are sought within this factor of the present ones, either way.
_WIDEST = math.log(1e4)
# A joint keeps to the factor that all share, unless changing it by a factor e mends a time by more than this share.
_STIFFNESS = 0.002


class TimedMotion(NamedTuple):
    """A motion as it is planned now, and the `seconds` that it really takes."""

    trajectory: Trajectory
    seconds: float


def retimed(trajectory: Trajectory, accelerations: Floats) -> Trajectory:
    """Along the same path."""
    kinematics = copy(trajectory.limits.kinematics)
    kinematics.max_acceleration = accelerations
    limits = replace(trajectory.limits, kinematics=kinematics)
    return Trajectory([timed(run.path, limits) for run in trajectory.runs], trajectory.goal, limits)


def fitted_accelerations(motions: Mapping[str, TimedMotion], free: Bools) -> Floats:
    """Scales the limits of the `free` joints by one factor, and then each by its own as far as the times call for."""
    from scipy.optimize import brentq, least_squares

    present = next(iter(motions.values())).trajectory.limits.kinematics.max_acceleration

    def scaled(logarithms: Floats | float) -> Floats:
        accelerations = present.copy()
        accelerations[free] *= np.exp(logarithms)
        return accelerations

    def misses(logarithms: Floats | float) -> Floats:
        accelerations = scaled(logarithms)
        return np.log([retimed(each.trajectory, accelerations).duration / each.seconds for each in motions.values()])

    for name, motion in motions.items():
        _refuse_out_of_range(name, motion, scaled(_WIDEST), scaled(-_WIDEST))
    shared = brentq(lambda logarithm: misses(logarithm).sum(), -_WIDEST, _WIDEST, xtol=1e-7)
    if len(motions) == 1:
        return scaled(shared)
    count = np.count_nonzero(free)

    def fitted_from(start: Floats) -> tuple[float, Floats]:
        # The solver's difference steps are relative to its unknowns, so those are kept near one.
        fit = least_squares(
            lambda own: np.append(misses(shared + 10 * (own - 1)), _STIFFNESS * 10 * (own - 1)),
            np.clip(1 + (start - shared) / 10, 0.31, 1.69),
            bounds=(0.3, 1.7),
            diff_step=1e-4,
            jac="3-point",
            max_nfev=40,
        )
        return fit.cost, shared + 10 * (fit.x - 1)

    def lowest(joint: int) -> float:
        """The lowest limit of one joint that makes no motion too slow by itself."""

        def worst_miss(logarithm: float) -> float:
            return float(misses(np.where(np.arange(count) == joint, logarithm, _WIDEST)).max())

        return float(brentq(worst_miss, -_WIDEST, _WIDEST, xtol=1e-4) if worst_miss(-_WIDEST) > 0 else shared)

    best = fitted_from(np.full(count, shared))
    if np.abs(misses(best[1])).max() > _STIFFNESS:
        # The solver cannot feel a joint that binds no motion yet. From here, each joint binds one.
        best = min(best, fitted_from(np.array([lowest(joint) for joint in range(count)])), key=lambda fit: fit[0])
    return scaled(best[1])


def _refuse_out_of_range(name: str, motion: TimedMotion, highest: Floats, lowest: Floats) -> None:
    fastest = retimed(motion.trajectory, highest)
    if not fastest.duration:
        raise BotrailError(f"calibrate_robot: {name} goes nowhere from the robot's start pose; time one that moves")
    if fastest.duration >= motion.seconds:
        limits = fastest.binding_limits(fastest.at(fastest.duration * np.linspace(0.01, 0.99, 99)))
        raise BotrailError(
            f"calibrate_robot: no acceleration makes {name} take {motion.seconds:g} s. It takes at least "
            f"{fastest.duration:.4g} s, bound by {fastest.limit_name(Counter(limits).most_common(1)[0][0])}; correct "
            "that limit or the measured time"
        )
    if retimed(motion.trajectory, lowest).duration <= motion.seconds:
        raise BotrailError(
            f"calibrate_robot: no plausible acceleration makes {name} take {motion.seconds:g} s; give it in seconds"
        )
