"""Takes the slack out of a path, and rounds its corners."""

from itertools import pairwise

import numpy as np

from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.checker import Checker
from botrail_usd.motion.path import of_quadratics

_PASSES = 2
_ROUNDING_TRIES = 6


def shortened(checker: Checker, path: list[Floats], weights: Floats, room: float) -> list[Floats]:
    """Drops the waypoints that it can, and pulls the rest towards the line between their neighbours."""
    # A shorter path seldom folds the robot into itself, so that is looked at only once there is one.
    with checker.ignoring_itself():
        quick = _shortened(checker, path, weights, room)
    if all(checker.is_free(start, end, room) for start, end in pairwise(quick)):
        return quick
    return _shortened(checker, path, weights, room)


def _shortened(checker: Checker, path: list[Floats], weights: Floats, room: float) -> list[Floats]:
    path = _pruned(checker, path, room)
    for _ in range(_PASSES):
        for i in range(1, len(path) - 1):
            path[i] = _pulled(checker, path[i - 1], path[i], path[i + 1], weights, room)
        path = _pruned(checker, path, room)
    return path


def _pruned(checker: Checker, path: list[Floats], room: float) -> list[Floats]:
    kept = [0]
    while (last := kept[-1]) < len(path) - 1:
        reachable = (i for i in range(len(path) - 1, last + 1, -1) if checker.is_free(path[last], path[i], room))
        kept.append(next(reachable, last + 1))
    return [path[i] for i in kept]


def _pulled(checker: Checker, before: Floats, corner: Floats, after: Floats, weights: Floats, room: float) -> Floats:
    """Goes joint by joint, since mostly one or two of them clear the obstacle and the others only wander."""
    first, second = np.linalg.norm((corner - before) * weights), np.linalg.norm((after - corner) * weights)
    slack = before + first / (first + second) * (after - before) - corner
    seconds = np.abs(slack) * weights
    for joint in np.argsort(-seconds, kind="stable")[: np.count_nonzero(seconds > 0.01 * (first + second))]:
        for share in (1.0, 0.5, 0.25):
            trial = corner.copy()
            trial[joint] += share * slack[joint]
            # An obstacle is likeliest near the corner, so both checks begin there.
            if checker.is_free(trial, before, room) and checker.is_free(trial, after, room):
                corner = trial
                break
    return corner


def rounded(checker: Checker, path: list[Floats], room: float, *, gentle: bool = False) -> list[list[Floats]]:
    """The path as runs of Bezier curves that join smoothly. A run ends at a corner that cannot be rounded.

    `gentle` is that of `of_quadratics`, which is to make a path of them.
    """

    def is_free(curve: Floats) -> bool:
        pieces = of_quadratics([curve], 0, gentle=True).quadratics() if gentle else [curve]
        return all(checker.obstruction(piece, room / 2) is None for piece in pieces)

    runs: list[list[Floats]] = [[]]
    here = path[0]
    for i in range(1, len(path) - 1):
        corner, back, ahead = path[i], here - path[i], (path[i + 1] - path[i]) * (1.0 if i == len(path) - 2 else 0.5)
        blends = (np.array([corner + back / 2**k, corner, corner + ahead / 2**k]) for k in range(_ROUNDING_TRIES))
        blend = next(filter(is_free, blends), None)
        runs[-1] += straight(here, corner if blend is None else blend[0])
        if blend is None:
            runs.append([])
        else:
            runs[-1].append(blend)
        here = corner if blend is None else blend[2]
    runs[-1] += straight(here, path[-1])
    return runs


def straight(start: Floats, end: Floats) -> list[Floats]:
    """The curve of a straight move; none if there is no way to go."""
    return [np.array([start, (start + end) / 2, end])] if np.abs(end - start).max(initial=0.0) > 1e-12 else []
