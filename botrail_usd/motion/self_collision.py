"""Which pairs of a robot's own links are worth checking."""

import itertools
import math
from collections.abc import Collection
from weakref import WeakKeyDictionary

import numpy as np

from botrail_usd.cell.robot import RobotModel
from botrail_usd.geometry.collision import FIRST_ONLY, CollisionWorld
from botrail_usd.geometry.pair_kernels import COLLIDING
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.transforms import IDENTITY, Bools
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.sweep_kernels import OTHER_BODY, NamedBodies, NamedChecks, measure

# Links that are apart in fewer of the random poses than this are modelled inside each other.
_SAMPLES, _ENOUGH_APART = 64, 7

_pairs: WeakKeyDictionary[RobotModel, list[tuple[int, int]]] = WeakKeyDictionary()


def checked_pairs(kinematics: Kinematics) -> list[tuple[int, int]]:
    """All pairs of links with shapes, but for neighbours, fingers, and those modelled inside each other."""
    model = kinematics.model
    if model not in _pairs:
        shaped = [i for i, link in enumerate(model.links) if link.colliders]
        roots = {link: model.rigid_root(link) for link in shaped}
        above = {link: _shaped_parent(model, root, roots.values()) for link, root in roots.items()}
        pairs = [
            (a, b)
            for a, b in itertools.combinations(shaped, 2)
            if roots[a] not in (roots[b], above[b]) and roots[b] != above[a] and not _are_fingers(kinematics, a, b)
        ]
        _pairs[model] = _sometimes_apart(kinematics, pairs)
    return _pairs[model]


def _are_fingers(kinematics: Kinematics, a: int, b: int) -> bool:
    """Fingers are short branches that part from one palm; two arms on a torso have more joints of their own."""
    only_a, only_b = kinematics.carries[a] & ~kinematics.carries[b], kinematics.carries[b] & ~kinematics.carries[a]
    return all(_is_finger(kinematics, only) for only in (only_a, only_b))


def _is_finger(kinematics: Kinematics, joints: Bools) -> bool:
    """Whether the branch that begins at the first moving one of `joints` is nowhere over three joints long."""
    model = kinematics.model
    moving = [int(k) for k in np.flatnonzero(joints) if model.joints[k].kind != "fixed"]
    if not moving:
        return False
    below = kinematics.moved_by[model.subtree(moving[0] + 1)] & ~kinematics.moved_by[model.joints[moving[0]].parent]
    return bool(below.sum(axis=1).max() <= 3)


def _shaped_parent(model: RobotModel, root: int, shaped_roots: Collection[int]) -> int | None:
    """The root of the nearest rigid group of links above `root` that has any shape."""
    while root > 0:
        root = model.rigid_root(model.joints[root - 1].parent)
        if root in shaped_roots:
            return root
    return None


def _sometimes_apart(kinematics: Kinematics, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    links = np.arange(len(kinematics.model.links))
    low = np.where(np.isfinite(kinematics.lower), kinematics.lower, np.minimum(kinematics.upper, 0.0) - math.pi)
    high = np.where(np.isfinite(kinematics.upper), kinematics.upper, low + 2 * math.pi)
    link_poses = kinematics.link_poses(low)
    world = CollisionWorld([link.colliders for link in kinematics.model.links], link_poses)
    bodies = NamedBodies(objects=links, links=links, mounts=np.tile(IDENTITY, (len(links), 1)), link_poses=link_poses)
    rows = np.array([(a, OTHER_BODY, b) for a, b in pairs], dtype=np.int64).reshape(-1, 3)
    depths = np.zeros(len(pairs))
    no_masks = np.zeros((0, 0), dtype=np.bool_)
    times_apart = np.zeros(len(pairs), dtype=np.int64)
    others = np.empty(len(pairs), dtype=np.int64)
    for q in np.random.default_rng(0).uniform(low, high, (_SAMPLES, len(low))):
        if not len(unsure := np.flatnonzero(times_apart < _ENOUGH_APART)):
            break
        gaps = np.empty(len(unsure))
        checks = NamedChecks(rows[unsure], depths, no_masks, FIRST_ONLY)
        measure(world.solids, world.placement, kinematics.tables, (*bodies,), (*checks,), q, TOUCH, gaps, others)
        times_apart[unsure] += gaps != COLLIDING
    return list(itertools.compress(pairs, times_apart >= _ENOUGH_APART))
