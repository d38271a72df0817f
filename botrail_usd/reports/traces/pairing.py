"""Pairs the edges of one signal in a bake with those in a trace."""

import numpy as np

from botrail_usd.errors import TooLarge
from botrail_usd.geometry.transforms import Floats

# Of the shorter list's length times the difference in length.
_MOST_CHOICES = 50_000_000


def pair_in_order(shorter: Floats, longer: Floats, reluctance: Floats) -> list[int]:
    """For each of the `shorter` times, the place of its partner among the `longer`. Both lists are sorted.

    The pairs keep that order, and their differences add up to the least. So lists of one length pair first with first,
    however far they drift apart, and one lost pulse does not shift all that follow. Choosing one of the `longer` costs
    its `reluctance` on top.
    """
    spare = len(longer) - len(shorter)
    if not spare:
        return list(range(len(longer)))
    if len(shorter) * spare > _MOST_CHOICES:
        raise TooLarge(
            f"a signal has {len(longer):,} edges on one side and {len(shorter):,} on the other; compare a shorter trace"
        )
    skips = np.arange(spare + 1)
    # For each number of the longer that are passed over: the least cost, and how many were before the last pair.
    cost = np.zeros(spare + 1)
    earlier = []
    for place, t in enumerate(shorter):
        best = np.minimum.accumulate(cost)
        is_better = cost < np.concatenate(([np.inf], best[:-1]))
        earlier.append(np.maximum.accumulate(np.where(is_better, skips, 0)).astype(np.int32))
        window = slice(place, place + spare + 1)
        cost = best + np.abs(longer[window] - t) + reluctance[window]
    skipped = int(np.argmin(cost))
    partners = []
    for place in reversed(range(len(shorter))):
        partners.append(place + skipped)
        skipped = int(earlier[place][skipped])
    return partners[::-1]
