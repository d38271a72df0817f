"""Whether there is room for the member that a source is about to feed."""

import numpy as np

from botrail_usd.cell.devices.conveyor import SINKAGE
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.shapes import Mesh
from botrail_usd.geometry.transforms import Floats, Pose, compose
from botrail_usd.sequencer.devices.queue_kernels import BLOCKING_DEPTH
from botrail_usd.sequencer.world.world_state import WorldState


class FeedRoom:
    """Only what can move takes the room. What the member would stand on does not, even if it is sunk in a little.

    Attributes:
        taken_by: The member's object and the other object that overlapped at the last look, if any did.
    """

    def __init__(self, world: WorldState) -> None:
        fold = world.fold
        solids = world.solids
        bodies = [index for index, unit in enumerate(fold.units) if unit.can_move]
        bodies += range(len(fold.units), len(fold.body_names))
        self.taken_by: tuple[int, int] | None = None
        self._world = world
        self._movable = solids.collides & solids.mask(solids.of_bodies(np.array(bodies, dtype=np.int64)))
        self._poses = solids.world.poses.copy()
        self._looked_at = -1

    def is_still_taken(self) -> bool:
        """Whether what took the room at the last look has not moved since."""
        if self.taken_by is None:
            return False
        world = self._world
        return bool(world.frames.stamps[world.solids.body[self.taken_by[1]]] <= self._looked_at)

    def is_taken(self, unit: UnitIndex, pose: Pose) -> bool:
        world = self._world
        solids = world.solids
        own = solids.colliding(solids.of_bodies([unit]))
        for index in own.tolist():
            self._poses[index] = compose(pose, world.frames.object_offsets[index])
        self.taken_by = None
        self._looked_at = world.frames.version
        for index in own.tolist():
            others = self._movable & world.present
            while pair := solids.world.first_overlap(np.array([index]), others, BLOCKING_DEPTH, self._poses):
                if self._overlap_when_raised(*pair, np.zeros(3), BLOCKING_DEPTH):
                    self.taken_by = pair
                    return True
                others[pair[1]] = False
        return False

    def taken_for(self, shifts: Floats, most: int) -> int:
        """For how many ticks, up to `most`, the room stays taken while each object moves by its `shifts` in each.

        Two convex shapes that overlap at two times also do in between.
        """
        assert self.taken_by is not None
        own, other = self.taken_by
        if not shifts[other].any():
            return most
        shapes = [self._world.solids.world.objects[index] for index in self.taken_by]
        if any(len(colliders) > 1 or isinstance(colliders[0].shape, Mesh) for colliders in shapes):
            return 0
        low = 0
        high = most + 1
        while high - low > 1:
            middle = (low + high) // 2
            back = -middle * shifts[other]
            depth = 2 * BLOCKING_DEPTH
            if self._overlap(own, other, back, depth) and self._overlap_when_raised(own, other, back, depth):
                low = middle
            else:
                high = middle
        return low

    def _overlap_when_raised(self, own: int, other: int, shift: Floats, depth: float) -> bool:
        """The member would seem to stand on a flat part that lies in the same place."""
        collisions = self._world.solids.world
        own_bottom = bounds(collisions.objects[own], self._poses[own])[0][2]
        other_bottom = bounds(collisions.objects[other], collisions.poses[other])[0][2]
        rise = CONTACT_DEPTH / 10 if other_bottom > own_bottom - 2 * CONTACT_DEPTH else SINKAGE
        return self._overlap(own, other, shift + np.array([0.0, 0.0, rise]), depth)

    def _overlap(self, own: int, other: int, shift: Floats, depth: float) -> bool:
        solids = self._world.solids
        pose = self._poses[own].copy()
        self._poses[own, :3] += shift
        found = solids.world.first_overlap(np.array([own]), solids.mask(np.array([other])), depth, self._poses)
        self._poses[own] = pose
        return found is not None
