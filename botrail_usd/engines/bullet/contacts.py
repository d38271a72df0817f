"""Sums Bullet's contact points into one row for each pair of bodies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from botrail_usd.engines.interface import NO_CONTACTS, Contacts


def summed_contacts(substeps: Sequence[Sequence[Any]], body_of: Mapping[tuple[int, int], int]) -> Contacts:
    """The mean force over `substeps`, each a result of `getContactPoints`, and the centre of pressure."""
    sums: dict[tuple[int, int], list[float]] = {}
    for points in substeps:
        for _, id_a, id_b, link_a, link_b, point, _, normal, _, push, drag, along, side_drag, across in points:
            if push > 0.0:
                a, b = body_of[id_a, link_a], body_of[id_b, link_b]
                pair, sign = ((a, b), 1.0) if a < b else ((b, a), -1.0)
                row = sums.setdefault(pair, [0.0] * 7)
                for k in 0, 1, 2:
                    row[k] += sign * (push * normal[k] + drag * along[k] + side_drag * across[k])
                    row[3 + k] += push * point[k]
                row[6] += push
    if not sums:
        return NO_CONTACTS
    pairs, count = sorted(sums), len(substeps)
    rows = [sums[pair] for pair in pairs]
    forces = [(x / count, y / count, z / count) for x, y, z, _, _, _, _ in rows]
    centres = [(x / push, y / push, z / push) for _, _, _, x, y, z, push in rows]
    return Contacts(np.array(pairs, dtype=np.int64), np.array(forces), np.array(centres))
