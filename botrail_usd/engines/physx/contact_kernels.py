"""Contact points summed into one force for each pair of bodies."""

import numpy as np

from botrail_usd.engines.physx.protocol import Singles
from botrail_usd.geometry.compiling import allocating_kernel
from botrail_usd.geometry.transforms import Floats, Ints

NO_SENSOR = -1
_MOST_SWEEPS = 100
_TOLERANCE = 1e-4


@allocating_kernel
def find_bodies(actors: Ints, known: Ints, known_bodies: Ints, bodies: Ints) -> bool:
    """Fills in the `bodies` (points, 2) of the `actors`. Returns False, with some left out, if one is not `known`.

    `known` is sorted, and ends in a number above all actors.
    """
    for point in range(len(actors)):
        for side in range(2):
            actor = actors[point, side]
            # The points of a pair come one after the other.
            if point and actor == actors[point - 1, side]:
                bodies[point, side] = bodies[point - 1, side]
                continue
            place = np.searchsorted(known, actor)
            if known[place] != actor:
                return False
            bodies[point, side] = known_bodies[place]
    return True


@allocating_kernel
def sum_pairs(
    bodies: Ints, forces: Singles, normals: Singles, points: Singles, friction: Singles, rows: Ints, share: float
) -> tuple[Ints, Floats, Floats]:
    """The fields of `Contacts`, from points whose force acts on the first of their two `bodies`.

    `friction` is the sum on each sensor, and `rows` has each body's place in it. Forces count for `share`.
    """
    first, second = bodies[:, 0], bodies[:, 1]
    keys = np.full(len(forces), -1)
    for point in range(len(forces)):
        a, b = first[point], second[point]
        # A point between two sensors comes twice.
        if forces[point] != 0.0 and (a < b or rows[b] == NO_SENSOR):
            keys[point] = (min(a, b) + 1) * len(rows) + max(a, b)
    kept = np.flatnonzero(keys >= 0)
    kept = kept[np.argsort(keys[kept], kind="mergesort")]
    count = 0
    for n in range(len(kept)):
        count += n == 0 or keys[kept[n]] != keys[kept[n - 1]]
    pairs, totals, centres = np.empty((count, 2), np.int64), np.zeros((count, 3)), np.zeros((count, 3))
    loads, grips = np.zeros(count), np.zeros((count, 3, 3))
    pair = -1
    for n in range(len(kept)):
        point = kept[n]
        pair += n == 0 or keys[point] != keys[kept[n - 1]]
        a, b, load = first[point], second[point], abs(np.float64(forces[point]))
        pairs[pair, 0], pairs[pair, 1] = min(a, b), max(a, b)
        loads[pair] += load
        for i in range(3):
            totals[pair, i] += (1.0 if a < b else -1.0) * forces[point] * normals[point, i]
            centres[pair, i] += (points[point, i] - centres[pair, i]) * load / loads[pair]
            for j in range(3):
                grips[pair, i, j] += load * ((i == j) - np.float64(normals[point, i]) * normals[point, j])
    # What is no sensor shares one spare row.
    ends = np.empty_like(pairs)
    for end in range(2 * count):
        row = rows[pairs[end // 2, end % 2]]
        ends[end // 2, end % 2] = len(friction) if row == NO_SENSOR else row
    _share_friction(ends, grips, friction, totals)
    for pair in range(count):
        for i in range(3):
            totals[pair, i] *= share
    return pairs, totals, centres


@allocating_kernel
def _share_friction(pairs: Ints, grips: Floats, friction: Singles, totals: Floats) -> None:
    """Adds friction to `totals`. PhysX gives it quickly only as a sum for each body.

    This finds the pair forces, each along its contact's surface, that make up those sums. Where several would,
    it shares them by normal force. `grips` holds each pair's normal force times the projection on its surface.
    """
    whole = np.zeros((len(friction) + 1, 3, 3))
    for pair in range(len(pairs)):
        for body in pairs[pair]:
            for i in range(3):
                for j in range(3):
                    whole[body, i, j] += grips[pair, i, j]
    # Each body's ends of pairs, as linked lists.
    heads, following = np.full(len(friction) + 1, -1), np.empty(2 * len(pairs), np.int64)
    for end in range(2 * len(pairs)):
        body = pairs[end // 2, end % 2]
        following[end], heads[body] = heads[body], end
    missing, step = np.zeros((len(friction) + 1, 3)), np.empty(3)
    for body in range(len(friction)):
        for i in range(3):
            missing[body, i] = friction[body, i]
    for _ in range(_MOST_SWEEPS):
        settled = True
        for body in range(len(friction)):
            if heads[body] < 0:
                continue
            _solve(whole[body], missing[body], step)
            end = heads[body]
            while end >= 0:
                pair, sign = end // 2, 1.0 - 2.0 * (end % 2)
                least = _TOLERANCE * (grips[pair, 0, 0] + grips[pair, 1, 1] + grips[pair, 2, 2])
                for i in range(3):
                    force = sign * (grips[pair, i, 0] * step[0] + grips[pair, i, 1] * step[1])
                    force += sign * grips[pair, i, 2] * step[2]
                    totals[pair, i] += force
                    missing[pairs[pair, 0], i] -= force
                    missing[pairs[pair, 1], i] += force
                    settled &= abs(force) <= least
                end = following[end]
        if settled:
            return


@allocating_kernel
def _solve(matrix: Floats, vector: Floats, result: Floats) -> None:
    """For a symmetric 3x3 matrix, damped because it is singular along a lone contact's normal."""
    damping = 1e-3 * (matrix[0, 0] + matrix[1, 1] + matrix[2, 2])
    a, b, c = matrix[0, 0] + damping, matrix[1, 1] + damping, matrix[2, 2] + damping
    d, e, f = matrix[0, 1], matrix[0, 2], matrix[1, 2]
    xx, xy, xz, yy, yz, zz = b * c - f * f, e * f - d * c, d * f - e * b, a * c - e * e, d * e - a * f, a * b - d * d
    determinant = a * xx + d * xy + e * xz
    result[0] = (xx * vector[0] + xy * vector[1] + xz * vector[2]) / determinant
    result[1] = (xy * vector[0] + yy * vector[1] + yz * vector[2]) / determinant
    result[2] = (xz * vector[0] + yz * vector[1] + zz * vector[2]) / determinant
