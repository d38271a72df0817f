"""Sums Bullet's contact points into one row for each pair of bodies."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from botrail_usd.engines.interface import NO_CONTACTS, Contacts

_NOTHING_YET = (0.0,) * 7
# The two bodies of a point, and then their links. Bullet lists the points of a pair together.
_HANDLES = itemgetter(1, 2, 3, 4)


def summed_contacts(substeps: Sequence[Sequence[Any]], body_of: Mapping[tuple[int, int], int]) -> Contacts:
    """The mean force over `substeps`, each a result of `getContactPoints`, and the centre of pressure."""
    sums: dict[tuple[int, int], tuple[float, ...]] = {}
    for points in substeps:
        for (id_a, id_b, link_a, link_b), touching in groupby(points, _HANDLES):
            a, b = body_of[id_a, link_a], body_of[id_b, link_b]
            pair, sign = ((a, b), 1.0) if a < b else ((b, a), -1.0)
            fx, fy, fz, x, y, z, total = sums.get(pair, _NOTHING_YET)
            for _, _, _, _, _, point, _, normal, _, push, drag, along, side_drag, across in touching:
                if push > 0.0:
                    fx += sign * (push * normal[0] + drag * along[0] + side_drag * across[0])
                    fy += sign * (push * normal[1] + drag * along[1] + side_drag * across[1])
                    fz += sign * (push * normal[2] + drag * along[2] + side_drag * across[2])
                    x += push * point[0]
                    y += push * point[1]
                    z += push * point[2]
                    total += push
            if total:
                sums[pair] = fx, fy, fz, x, y, z, total
    if not sums:
        return NO_CONTACTS
    pairs = sorted(sums)
    rows = np.array([sums[pair] for pair in pairs])
    return Contacts(np.array(pairs, dtype=np.int64), rows[:, :3] / len(substeps), rows[:, 3:6] / rows[:, 6:])
