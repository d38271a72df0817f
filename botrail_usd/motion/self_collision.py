"""Which pairs of a robot's own links are checked against each other, and how deep each pair may overlap."""

import itertools
import math
from collections.abc import Collection
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from botrail_usd.cell.robot import LIMIT_TOLERANCE, RobotModel
from botrail_usd.cell.rods import rod_links
from botrail_usd.geometry.collision import CONTACT_DEPTH, FIRST_ONLY, CollisionWorld
from botrail_usd.geometry.pair_kernels import COLLIDING
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.transforms import IDENTITY, Bools, Floats
from botrail_usd.motion.kinematics import Kinematics
from botrail_usd.motion.linkage import linkage_of
from botrail_usd.motion.sweep_kernels import OTHER_BODY, NamedBodies, NamedChecks, measure

# Links that are apart in fewer of the random poses than this are modelled inside each other.
_SAMPLES, _ENOUGH_APART = 64, 7
# The depth of an overlap is measured to this many metres.
_PRECISION = 1e-4

LinkPair = tuple[int, int]


class _SortedPairs(NamedTuple):
    """The pairs of links that are neither neighbours nor fingers.

    Attributes:
        checked: The pairs that motions are checked for.
        exempt: The other pairs, whose shapes overlap by design.
        zero_depths: For each checked pair that overlaps in the zero pose, a depth just over that overlap, in m.
    """

    checked: list[LinkPair]
    exempt: list[LinkPair]
    zero_depths: dict[LinkPair, float]


_pairs: WeakKeyDictionary[RobotModel, _SortedPairs] = WeakKeyDictionary()


def checked_pairs(kinematics: Kinematics) -> list[LinkPair]:
    """All pairs of links with shapes, but for neighbours, fingers and the `exempt_pairs`."""
    return _sorted_pairs(kinematics).checked


def exempt_pairs(kinematics: Kinematics) -> list[LinkPair]:
    """Links that overlap in nearly every pose, and each rod of a linkage with what it overlaps in the zero pose.

    A rod runs through the housings that it connects, so it goes deeper into their hulls in ordinary work.
    """
    return _sorted_pairs(kinematics).exempt


def allowed_depths(kinematics: Kinematics, start: Floats) -> dict[LinkPair, float]:
    """How deep, in m, the checked pairs may overlap that do so as the model came, for a robot that starts at `start`.

    The joints between such a pair still stand at zero. Once they are posed, an overlap is the user's and is refused:
    some arms do hit themselves at zero, and a cell that starts elsewhere must not plan into that.
    """
    is_posed = np.abs(start - _zero_pose(kinematics)) > LIMIT_TOLERANCE
    depths = {}
    for (a, b), depth in _sorted_pairs(kinematics).zero_depths.items():
        between = kinematics.carries[a] ^ kinematics.carries[b]
        if not kinematics.gearing[between][:, is_posed].any():
            depths[a, b] = depth
    return depths


def finger_palms(kinematics: Kinematics) -> dict[int, int]:
    """For each link with a shape that is part of a finger, the link that the finger is hinged to.

    Fingers are short branches that part from one link, or that the tool link's own body carries.
    """
    model = kinematics.model
    tool = model.rigid_root(model.tool_link)
    palms: dict[int, int] = {}
    for root in [child for child, joint in enumerate(model.joints, start=1) if joint.kind != "fixed"]:
        palm = model.rigid_root(model.joints[root - 1].parent)
        siblings = sum(joint.kind != "fixed" and model.rigid_root(joint.parent) == palm for joint in model.joints)
        if (siblings > 1 or palm == tool) and _is_finger(
            kinematics, kinematics.carries[root] ^ kinematics.carries[palm]
        ):
            for link in model.subtree(root):
                if model.links[link].colliders:
                    palms.setdefault(link, palm)
    return palms


class _OwnLinks:
    """A robot's links in a world of their own."""

    def __init__(self, kinematics: Kinematics) -> None:
        links = np.arange(len(kinematics.model.links))
        poses = kinematics.link_poses(_zero_pose(kinematics))
        world = CollisionWorld([link.colliders for link in kinematics.model.links], poses)
        bodies = NamedBodies(objects=links, links=links, mounts=np.tile(IDENTITY, (len(links), 1)), link_poses=poses)
        self._tables = (world.solids, world.placement, kinematics.tables, (*bodies,))

    def overlap(self, pairs: list[LinkPair], q: Floats, depth: float) -> Bools:
        """Whether each pair is more than `depth` into each other at `q`."""
        rows = np.array([(a, OTHER_BODY, b) for a, b in pairs], dtype=np.int64).reshape(-1, 3)
        checks = NamedChecks(rows, np.full(len(pairs), depth), np.zeros((0, 0), dtype=np.bool_), FIRST_ONLY)
        gaps = np.empty(len(pairs))
        measure(*self._tables, (*checks,), q, TOUCH, gaps, np.empty(len(pairs), dtype=np.int64))
        overlapping: Bools = gaps == COLLIDING
        return overlapping

    def clearing_depth(self, pair: LinkPair, q: Floats) -> float:
        """The depth of the pair's overlap at `q`, plus the depth of resting contact."""
        low = 0.0
        high = CONTACT_DEPTH
        while self.overlap([pair], q, high)[0]:
            low = high
            high *= 2
        while high - low > _PRECISION:
            middle = (low + high) / 2
            if self.overlap([pair], q, middle)[0]:
                low = middle
            else:
                high = middle
        high += CONTACT_DEPTH
        # Concave meshes are probed at points that depend on the depth, so a greater one can find an overlap again.
        while self.overlap([pair], q, high)[0]:
            high += CONTACT_DEPTH
        return high


def _zero_pose(kinematics: Kinematics) -> Floats:
    """Each joint as near to zero as its limits let it be. A loop may not close there, so it is as assembled."""
    pose: Floats = np.clip(0.0, kinematics.lower, kinematics.upper)
    model = kinematics.model
    if model.loops:
        linkage = linkage_of(model)
        in_loop = linkage.in_loop[:, : model.dof].any(axis=0)
        pose[in_loop] = linkage.at_home[0][: model.dof][in_loop]
    return pose


def _sorted_pairs(kinematics: Kinematics) -> _SortedPairs:
    model = kinematics.model
    if model not in _pairs:
        rods = rod_links(model.joints)
        own_links = _OwnLinks(kinematics)
        zero = _zero_pose(kinematics)
        pairs = _distant_pairs(kinematics, rods)
        at_zero = set(itertools.compress(pairs, own_links.overlap(pairs, zero, CONTACT_DEPTH)))
        candidates = [pair for pair in pairs if pair not in at_zero or rods.isdisjoint(pair)]
        checked = _sometimes_apart(kinematics, own_links, candidates)
        depths = {pair: own_links.clearing_depth(pair, zero) for pair in checked if pair in at_zero}
        _pairs[model] = _SortedPairs(checked, sorted(set(pairs) - set(checked)), depths)
    return _pairs[model]


def _distant_pairs(kinematics: Kinematics, rods: set[int]) -> list[LinkPair]:
    """All pairs of links with shapes, but for neighbours and fingers."""
    model = kinematics.model
    shaped = [i for i, link in enumerate(model.links) if link.colliders]
    roots = {link: model.rigid_root(link) for link in shaped}
    above = {link: _shaped_parent(model, root, roots.values()) for link, root in roots.items()}
    pairs = []
    for a, b in itertools.combinations(shaped, 2):
        are_neighbours = roots[a] in (roots[b], above[b]) or roots[b] == above[a] or model.closes_on(a, b)
        if not (are_neighbours or (rods.isdisjoint((a, b)) and _are_fingers(kinematics, a, b))):
            pairs.append((a, b))
    return pairs


def _are_fingers(kinematics: Kinematics, a: int, b: int) -> bool:
    """Fingers are short branches that part from one palm; two arms on a torso have more joints of their own."""
    only_a, only_b = kinematics.carries[a] & ~kinematics.carries[b], kinematics.carries[b] & ~kinematics.carries[a]
    are_short = _is_finger(kinematics, only_a) and _is_finger(kinematics, only_b)
    return are_short and not _drive_one_loop(kinematics, only_a, only_b)


def _drive_one_loop(kinematics: Kinematics, first: Bools, second: Bools) -> bool:
    """Whether each of two sets of joints has a motor of its own in one loop, as the arms of a five-bar do."""
    model = kinematics.model
    if not model.loops:
        return False
    in_loop = linkage_of(model).in_loop[:, : model.dof]
    of_first, of_second = (kinematics.gearing[joints][:, : model.dof].any(axis=0) for joints in (first, second))
    return bool((in_loop[:, of_first & ~of_second].any(axis=1) & in_loop[:, of_second & ~of_first].any(axis=1)).any())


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


def _sometimes_apart(kinematics: Kinematics, own_links: _OwnLinks, pairs: list[LinkPair]) -> list[LinkPair]:
    low = np.where(np.isfinite(kinematics.lower), kinematics.lower, np.minimum(kinematics.upper, 0.0) - math.pi)
    high = np.where(np.isfinite(kinematics.upper), kinematics.upper, low + 2 * math.pi)
    times_apart = np.zeros(len(pairs), dtype=np.int64)
    for q in np.random.default_rng(0).uniform(low, high, (_SAMPLES, len(low))):
        if not len(unsure := np.flatnonzero(times_apart < _ENOUGH_APART)):
            break
        times_apart[unsure] += ~own_links.overlap([pairs[index] for index in unsure], q, 0.0)
    return list(itertools.compress(pairs, times_apart >= _ENOUGH_APART))
