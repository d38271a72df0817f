"""RRT-Connect: two trees of straight joint moves that grow towards each other."""

import math

import numpy as np

from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.checker import Checker

# A branch that is blocked keeps this share of its free length, so that it ends in the open.
_KEPT = 0.7
# The samples spread from the straight path to the whole range over this many rounds.
_SPREADING_ROUNDS = 60


class _Tree:
    def __init__(self, root: Floats, weights: Floats) -> None:
        self._nodes, self._parents, self._weights = root[None].copy(), [-1], weights

    def grow(self, checker: Checker, target: Floats, room: float) -> tuple[Floats | None, bool]:
        """Heads for `target` from the nearest node. Returns the new node, if any, and whether it is the target."""
        count = len(self._parents)
        parent = int(np.square((self._nodes[:count] - target) * self._weights).sum(axis=1).argmin())
        origin = self._nodes[parent]
        fraction = checker.free_fraction(origin, target, room)
        if fraction < 0.02:
            return None, False
        if count == len(self._nodes):
            self._nodes = np.vstack([self._nodes, self._nodes])
        node = target if fraction == math.inf else origin + _KEPT * fraction * (target - origin)
        self._nodes[count] = node
        self._parents.append(parent)
        return node, fraction == math.inf

    def newest_branch(self) -> list[Floats]:
        """From the newest node back to the root."""
        branch, node = [], len(self._parents) - 1
        while node >= 0:
            branch.append(self._nodes[node])
            node = self._parents[node]
        return branch


def connect(
    checker: Checker,
    ends: tuple[Floats, Floats],
    limits: tuple[Floats, Floats],
    weights: Floats,
    rng: np.random.Generator,
    room: float,
    budget: int,
) -> list[Floats] | None:
    """Waypoints from one end to the other, or None once the checker has done `budget` more work."""
    start, goal = ends
    trees = (_Tree(start, weights), _Tree(goal, weights))
    stop, rounds = checker.work + budget, 0
    while checker.work < stop:
        rounds += 1
        # A round costs time even when its checks end at once.
        checker.work += 30
        on_line = start + rng.random() * (goal - start)
        spread = min(0.25 + rounds / _SPREADING_ROUNDS, 1.0) if rounds % 4 < 2 else rng.random()
        sample = on_line + spread * (rng.uniform(*limits) - on_line)
        node, _ = trees[rounds % 2].grow(checker, sample, room)
        if node is not None and trees[1 - rounds % 2].grow(checker, node, room)[1]:
            return trees[0].newest_branch()[::-1] + trees[1].newest_branch()[1:]
    return None
