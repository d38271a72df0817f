"""Sums Bullet's contact points into one row for each pair of bodies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from botrail_usd.engines.interface import Contacts


def summed_contacts(substeps: Sequence[Sequence[Any]], body_of: Mapping[tuple[int, int], int]) -> Contacts:
    """The mean force over `substeps`, each a result of `getContactPoints`, and the centre of pressure."""
    sums: dict[tuple[int, int], list[float]] = {}
    for points in substeps:
        for _, id_a, id_b, link_a, link_b, point, _, normal, _, push, drag, along, side_drag, across in points:
            if push > 0.0:
                a, b = body_of[id_a, link_a], body_of[id_b, link_b]
                pair, sign = ((a, b), 1.0) if a < b else ((b, a), -1.0)
                row = sums.setdefault(pair, [0.0] * 7)
                for k in range(3):
                    row[k] += sign * (push * normal[k] + drag * along[k] + side_drag * across[k])
                    row[3 + k] += push * point[k]
                row[6] += push
    pairs = sorted(sums)
    rows = np.array([sums[pair] for pair in pairs]).reshape(-1, 7)
    bodies = np.array(pairs, dtype=np.int64).reshape(-1, 2)
    return Contacts(bodies, rows[:, :3] / max(len(substeps), 1), rows[:, 3:6] / rows[:, 6:])
