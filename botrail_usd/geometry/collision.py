"""Overlap, distance and ray queries among rigid objects that move."""

import math
from collections.abc import Sequence

import numpy as np

from botrail_usd.geometry import world_kernels
from botrail_usd.geometry.bvh import FAR, ROOT, build_tree, empty_tree, leaf_count
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.geometry.packing import OWNER, NamedSolids, PackedSolids, pack
from botrail_usd.geometry.pair_kernels import COLLIDING, shared_part_gap
from botrail_usd.geometry.part_kernels import TOUCH
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Vector
from botrail_usd.geometry.world_kernels import NamedPlacement, PlacedParts

# Resting contact is no collision.
CONTACT_DEPTH = 1e-3
FIRST_ONLY: Bools = np.zeros(0, dtype=np.bool_)
# Up to this many parts, testing the box of each is quicker than walking the tree.
_FEW_PARTS = 12
_least_gap = RepeatedCall(world_kernels.least_gap)


class CollisionWorld:
    """Objects by number, each any number of colliders. A mask has a flag for every object.

    One tree holds the colliders where they stand, and each mesh has a tree of its triangles in its own frame.
    `solids`, `placement` and `leaves` are those tables, in the form that kernels take.
    """

    def __init__(self, objects: Sequence[Sequence[Collider]], poses: Floats) -> None:
        # Every kernel that measures a gap takes the tables of a world, so none can run before this.
        shared_part_gap.load()
        self.objects = objects
        self.poses: Floats = np.array(poses, dtype=np.float64, order="C").reshape(len(objects), 7)
        solids = pack(objects)
        self.solids: PackedSolids = (*solids,)
        count = len(solids.parts)
        size = leaf_count(count)
        part_poses = np.zeros((count, 7))
        # The parts are placed in an unsorted tree first, to learn their boxes.
        unsorted = empty_tree(size)
        self.leaves = size + np.arange(count)
        placement = NamedPlacement(unsorted.reshape(-1, 3), np.arange(count), part_poses)
        self.placement: PlacedParts = (*placement,)
        self.move(np.arange(len(objects)), self.poses)
        tree, order = build_tree(unsorted[size : size + count])
        self.leaves[order] = size + np.arange(count)
        self.placement = (*NamedPlacement(tree, order, part_poses),)

    def move(self, objects: Ints, poses: Floats) -> None:
        poses = np.ascontiguousarray(poses, np.float64).reshape(len(objects), 7)
        world_kernels.place_all(self.solids, self.placement, self.leaves, self.poses, _numbers(objects), poses)

    def first_overlap(
        self, movers: Ints, mask: Bools, depth: float = CONTACT_DEPTH, poses: Floats | None = None
    ) -> tuple[int, int] | None:
        """A mover and an object of the mask that it is more than `depth` into; at zero depth, touching counts.

        With `poses`, which has a row for every object, the movers are taken to be there.
        """
        gap, mover, other = self._least_gap(movers, mask, TOUCH, depth, FIRST_ONLY, poses)
        return (mover, other) if gap == COLLIDING else None

    def overlaps(self, mover: int, mask: Bools, depth: float = CONTACT_DEPTH) -> Ints:
        """Every object that `first_overlap` could name, in ascending order."""
        found = np.zeros(len(self.poses), dtype=np.bool_)
        self._least_gap(np.array([mover]), mask, TOUCH, depth, found)
        return found.nonzero()[0]

    def nearest(
        self, movers: Ints, mask: Bools, limit: float = math.inf, poses: Floats | None = None
    ) -> tuple[float, int, int] | None:
        """The least distance from a mover to an object of the mask, and those two; None if it is over `limit`."""
        gap, mover, other = self._least_gap(movers, mask, min(max(limit, TOUCH), FAR), 0.0, FIRST_ONLY, poses)
        return (max(gap, 0.0), mover, other) if other >= 0 else None

    def ray(self, origin: Vector, end: Vector, mask: Bools) -> tuple[int, float] | None:
        """The first object between two points and the fraction of the way to it, zero if `origin` is inside."""
        x, y, z = float(origin[0]), float(origin[1]), float(origin[2])
        direction = (float(end[0]) - x, float(end[1]) - y, float(end[2]) - z)
        hit = world_kernels.first_hit(self.solids, self.placement, (x, y, z), direction, self._flags(mask))
        return hit if hit[0] >= 0 else None

    def _least_gap(
        self, movers: Ints, mask: Bools, limit: float, depth: float, found: Bools, poses: Floats | None = None
    ) -> tuple[float, int, int]:
        return _least_gap.call(
            self.solids,
            self.placement,
            self.poses if poses is None else np.ascontiguousarray(poses, np.float64),
            _numbers(movers),
            self._flags(mask),
            float(limit),
            float(depth),
            found,
        )

    def _flags(self, mask: Bools) -> Bools:
        # The kernels check no bounds, and would be compiled again for another type.
        if len(mask) != len(self.poses):
            raise ValueError(f"a mask of {len(mask)} flags for {len(self.poses)} objects")
        return np.ascontiguousarray(mask, np.bool_)


class Probes:
    """Objects of a world, each of which looks for the others that are in its own row of `masks`.

    A row of `shortlists` is a probe's node in the tree, and then the nodes that it looks below, up to a zero.
    """

    def __init__(self, world: CollisionWorld, objects: Ints, masks: Bools) -> None:
        if masks.shape != (len(objects), len(world.poses)):
            raise ValueError(f"masks of shape {masks.shape} for {len(objects)} probes and {len(world.poses)} objects")
        owners = NamedSolids(*world.solids).parts[:, OWNER]
        shortlists = np.zeros((len(objects), _FEW_PARTS + 2), dtype=np.int64)
        for row, probe, mask in zip(shortlists, objects, masks, strict=True):
            own, watched = world.leaves[owners == probe], world.leaves[mask[owners]]
            nodes = [own[0] if len(own) == 1 else ROOT, *(watched if len(watched) <= _FEW_PARTS else [ROOT])]
            row[: len(nodes)] = nodes
        self.shortlists: Ints = shortlists
        self._count = len(world.poses)
        self._arguments = (world.solids, world.placement, world.poses, _numbers(objects), masks, shortlists)

    def sense(self, enabled: Bools, out: Bools) -> bool:
        """Sets `out[i]` to whether probe `i` touches an object that is enabled. Returns whether that changed `out`."""
        if len(enabled) != self._count:
            raise ValueError(f"{len(enabled)} flags for {self._count} objects")
        return world_kernels.sense(*self._arguments, enabled, out, FIRST_ONLY)


def _numbers(objects: Ints) -> Ints:
    return np.ascontiguousarray(objects, np.int64)
