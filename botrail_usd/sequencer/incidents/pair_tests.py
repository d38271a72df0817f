"""Tests of a few solids against a few others, where they are or where they might have been."""

import numpy as np

from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.transforms import IDENTITY, Bools, Floats, Ints, Pose, compose, invert, make_pose
from botrail_usd.sequencer.incidents.overlap_kernels import GROUND, lowest_point
from botrail_usd.sequencer.world.world_state import WorldState

# Two objects of the collision world. The second may be `GROUND`.
Pair = tuple[int, int]
# Depths are measured to this many metres.
_PRECISION = 1e-4
THE_GROUND = np.array([GROUND])


def shift_between(start: Pose, end: Pose) -> Pose:
    """The motion, in world axes, that takes a frame from `start` to `end`."""
    return compose(end, invert(start))


def upwards(metres: float) -> Pose:
    return make_pose((0.0, 0.0, metres))


class PairTests:
    """Each test takes `objects` as if a `shift` had moved them, against `others` where they are.

    `others` are objects too, or else `THE_GROUND`. Nothing is really moved.

    Attributes:
        ground: The height of the ground plane, or None if the run has none.
    """

    def __init__(self, world: WorldState, ground: float | None) -> None:
        self.ground = ground
        self._world = world
        self._poses = np.empty_like(world.solids.world.poses)

    def solids_of(self, body: int) -> Ints:
        """The solid objects of a body, or of `GROUND`."""
        if body == GROUND:
            return THE_GROUND
        solids = self._world.solids
        return solids.colliding(np.arange(solids.starts[body], solids.starts[body + 1]))

    def overlap(self, objects: Ints, others: Ints, depth: float = CONTACT_DEPTH, shift: Pose = IDENTITY) -> Pair | None:
        """A pair that is more than `depth` into each other."""
        poses = self._shifted(objects, shift)
        if others is THE_GROUND:
            return next(((index, GROUND) for index in objects.tolist() if self._height(index) < -depth), None)
        return self._world.solids.world.first_overlap(objects, self._mask(others), depth, poses)

    def gap(self, objects: Ints, others: Ints, limit: float, shift: Pose = IDENTITY) -> float:
        """The least distance between them, or `limit` if that is less."""
        poses = self._shifted(objects, shift)
        if others is THE_GROUND:
            return max(min([limit, *map(self._height, objects.tolist())]), 0.0)
        nearest = self._world.solids.world.nearest(objects, self._mask(others), limit, poses)
        return nearest[0] if nearest else limit

    def depth(self, objects: Ints, others: Ints, shift: Pose = IDENTITY) -> float:
        """A depth just over that of their overlap, or zero if they only rest on each other."""
        if not self.overlap(objects, others, CONTACT_DEPTH, shift):
            return 0.0
        low = CONTACT_DEPTH
        high = 2 * low
        while self.overlap(objects, others, high, shift):
            low = high
            high *= 2
        while high - low > _PRECISION:
            middle = (low + high) / 2
            if self.overlap(objects, others, middle, shift):
                low = middle
            else:
                high = middle
        return high

    def shift_to_start(self, a: int, b: int) -> Pose:
        """The shift that stands `a` to `b` as the stage has it."""
        solids = self._world.solids
        now = solids.world.poses
        own = shift_between(now[a], solids.start_poses[a])
        return own if b == GROUND else compose(shift_between(solids.start_poses[b], now[b]), own)

    def depth_at_start(self, a: int, b: int) -> float:
        """How deep the stage has them in each other. A part that has been out of play has no place there."""
        world = self._world
        if any(index != GROUND and world.solids.body[index] in world.state.stowed for index in (a, b)):
            return 0.0
        return self.depth(one(a), one(b), self.shift_to_start(a, b))

    def _shifted(self, objects: Ints, shift: Pose) -> Floats:
        now = self._world.solids.world.poses
        for index in objects.tolist():
            self._poses[index] = now[index] if shift is IDENTITY else compose(shift, now[index])
        return self._poses

    def _height(self, index: int) -> float:
        return lowest_point(self._world.solids.world.solids, index, self._poses[index]) - (self.ground or 0.0)

    def _mask(self, others: Ints) -> Bools:
        return self._world.solids.mask(others)


def one(index: int) -> Ints:
    """A single object, or the ground, as the tests take it."""
    return THE_GROUND if index == GROUND else np.array([index])
