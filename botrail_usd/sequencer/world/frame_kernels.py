"""Compiled loops over the frames."""

import math

import numpy as np

from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.compiling import allocating_kernel, kernel
from botrail_usd.geometry.packing import PackedSolids
from botrail_usd.geometry.pose_kernels import composed, inverted, load, store
from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.world_kernels import PlacedParts, place


@allocating_kernel
def offsets_in_frames(frame_poses: Floats, object_frames: Ints, object_poses: Floats) -> Floats:
    """(objects, 7): each object's pose in the frame that it is fixed to."""
    offsets = object_poses.copy()
    for index, frame in enumerate(object_frames):
        if frame != WORLD:
            store(offsets, index, composed(inverted(load(frame_poses, frame)), load(object_poses, index)))
    return offsets


@kernel
def propagate(
    riders: Ints,
    parent: Ints,
    local: Floats,
    world: Floats,
    dirty: Bools,
    stamps: Ints,
    version: int,
    starts: Ints,
    objects: Ints,
    offsets: Floats,
    solids: PackedSolids,
    placement: PlacedParts,
    leaves: Ints,
    object_poses: Floats,
) -> bool:
    """Moves the riders and the objects of each `dirty` frame with it. Returns whether any frame was dirty."""
    for rider in riders:
        above = parent[rider]
        if dirty[rider] or dirty[above]:
            carrier = load(local if parent[above] == WORLD else world, above)
            store(world, rider, composed(carrier, load(local, rider)))
            dirty[rider] = True
    moved = False
    for frame in range(len(dirty)):
        if dirty[frame]:
            dirty[frame] = False
            stamps[frame] = version
            moved = True
            if parent[frame] == WORLD:
                store(world, frame, load(local, frame))
            for slot in range(starts[frame], starts[frame + 1]):
                pose = composed(load(world, frame), load(offsets, objects[slot]))
                place(solids, placement, leaves, object_poses, objects[slot], pose)
    return moved


@allocating_kernel
def moved_since(stamps: Ints, version: int, among: Bools) -> Ints:
    """The frames `among` those whose stamp is later than `version`."""
    moved = np.empty(len(among), dtype=np.int64)
    count = 0
    for frame in range(len(among)):
        if stamps[frame] > version and among[frame]:
            moved[count] = frame
            count += 1
    return moved[:count].copy()


@kernel
def remember(stamps: Ints, version: int, world: Floats, previous: Floats) -> None:
    """Copies the poses of the frames that moved after `version` into `previous`."""
    for frame in range(len(stamps)):
        if stamps[frame] > version:
            store(previous, frame, load(world, frame))


@allocating_kernel
def velocities_between(before: Floats, after: Floats, dt: float) -> Floats:
    """(n, 6): the mean linear and angular velocity from each pose `before` to the one `after`, in world axes."""
    velocities = np.zeros((len(after), 6))
    for row in range(len(after)):
        turn = composed(load(after, row), inverted(load(before, row)))
        sine = math.sqrt(turn[3] ** 2 + turn[4] ** 2 + turn[5] ** 2)
        scale = math.copysign(2 * math.atan2(sine, abs(turn[6])) / sine, turn[6]) if sine > 1e-12 else 0.0
        for axis in range(3):
            velocities[row, axis] = (after[row, axis] - before[row, axis]) / dt
            velocities[row, 3 + axis] = turn[3 + axis] * scale / dt
    return velocities
