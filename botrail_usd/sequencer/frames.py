"""Where everything is: a forest of frames, of which each rides its parent or stands in the world."""

import math
from typing import ClassVar

import numpy as np
from numba import njit

from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.solids import Solids
from botrail_usd.geometry.pose_kernels import composed, inverted, load, store
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose, relative


class Frames:
    """The first frames are the bodies. Writers set `local` and `dirty`; `update` does the rest.

    `local` is a frame's pose in its parent, which for most is the world. `stamps` holds the `version` in which each
    frame last moved, so that every reader can find what moved since it last looked. `previous` has the
    poses at the start of the last tick.
    """

    STATE: ClassVar[tuple[str, ...]] = ("local", "parent", "previous")

    def __init__(self, poses: Floats, solids: Solids, object_frames: Ints) -> None:
        self.world: Floats = poses.copy()
        self.local: Floats = poses.copy()
        self.parent: Ints = np.full(len(poses), WORLD, dtype=np.int64)
        self.dirty: Bools = np.zeros(len(poses), dtype=np.bool_)
        self.stamps: Ints = np.zeros(len(poses), dtype=np.int64)
        self.previous: Floats = poses.copy()
        self.version = self._tick_version = 0
        self._solids = solids
        self._riders: Ints | None = None
        self._objects = np.argsort(object_frames, kind="stable")
        self._starts = np.searchsorted(object_frames[self._objects], np.arange(len(poses) + 1))
        self._offsets = _offsets(poses, object_frames, solids.start_poses)
        self._moved_objects = np.empty(len(object_frames), dtype=np.int64)
        self._moved_poses = np.empty((len(object_frames), 7))

    def set(self, frames: int | slice | Ints, poses: Pose | Floats) -> None:
        self.local[frames] = poses
        self.dirty[frames] = True

    def jump(self, frame: int, pose: Pose) -> None:
        """Places a frame that stands in the world, without giving it a velocity."""
        self.set(frame, pose)
        self.previous[frame] = pose
        self.update()

    def begin_tick(self) -> None:
        if self.version != self._tick_version:
            _remember(self.stamps, self._tick_version, self.world, self.previous)
            self._tick_version = self.version

    def velocities(self, frames: Ints | slice, dt: float) -> Floats:
        """Over the last tick, in world axes: that of each origin, then the angular one."""
        return _velocities(self.previous[frames], self.world[frames], dt)

    def resume(self, at: int, added: Floats) -> None:
        """After its state has been loaded, with new frames at the poses `added` to go in before frame `at`."""
        self.local, self.previous = (np.insert(poses, at, added, axis=0) for poses in (self.local, self.previous))
        self.parent = np.insert(self.parent + len(added) * (self.parent >= at), at, np.full(len(added), WORLD))
        self._riders, self._tick_version = None, -1
        self.dirty[:] = True
        self.update()

    def touch(self, frame: int) -> None:
        """Makes every reader look at the frame again."""
        self.dirty[frame] = True
        self.update()

    def ride(self, frame: int, parent: int) -> None:
        """From now on `frame` keeps its present offset from `parent`, or stands still if that is `WORLD`."""
        if parent == self.parent[frame]:
            return
        if self.dirty.any():
            self.update()
        self.parent[frame] = parent
        self.local[frame] = self.world[frame] if parent == WORLD else relative(self.world[parent], self.world[frame])
        self._riders = None

    def chain(self, frame: int) -> list[int]:
        """`frame`, what it rides, what that rides, and so on."""
        chain = []
        while frame != WORLD:
            chain.append(frame)
            frame = int(self.parent[frame])
        return chain

    def carried_by(self, carrier: int) -> Bools:
        """Which frames ride `carrier`, directly or not, and `carrier` itself."""
        carried = np.zeros(len(self.parent), dtype=np.bool_)
        carried[carrier] = True
        for rider in self._ordered_riders().tolist():
            carried[rider] |= carried[self.parent[rider]]
        return carried

    def update(self) -> None:
        """Brings `world`, and the collision world, up to date with what was set."""
        frames, objects = _propagate(
            self._ordered_riders(),
            self.parent,
            self.local,
            self.world,
            self.dirty,
            self.stamps,
            self.version + 1,
            self._starts,
            self._objects,
            self._offsets,
            self._moved_objects,
            self._moved_poses,
        )
        if frames:
            self.version += 1
            self._solids.world.move(self._moved_objects[:objects], self._moved_poses[:objects])

    def moved_since(self, version: int, among: Bools) -> Ints:
        return _moved_since(self.stamps, version, among)

    def _ordered_riders(self) -> Ints:
        """Parents first."""
        if self._riders is None:
            riders = np.flatnonzero(self.parent != WORLD)
            depths, above = np.zeros(len(riders), dtype=np.int64), self.parent[riders]
            while (riding := above != WORLD).any():
                depths += riding
                above[riding] = self.parent[above[riding]]
            self._riders = riders[np.argsort(depths, kind="stable")]
        return self._riders


@njit(cache=True)
def _offsets(frame_poses: Floats, object_frames: Ints, object_poses: Floats) -> Floats:
    offsets = object_poses.copy()
    for index, frame in enumerate(object_frames):
        if frame != WORLD:
            store(offsets, index, composed(inverted(load(frame_poses, frame)), load(object_poses, index)))
    return offsets


@njit(cache=True)
def _propagate(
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
    moved_objects: Ints,
    moved_poses: Floats,
) -> tuple[int, int]:
    for rider in riders:
        above = parent[rider]
        if dirty[rider] or dirty[above]:
            carrier = load(local if parent[above] == WORLD else world, above)
            store(world, rider, composed(carrier, load(local, rider)))
            dirty[rider] = True
    frames = count = 0
    for frame in range(len(dirty)):
        if dirty[frame]:
            dirty[frame] = False
            stamps[frame] = version
            frames += 1
            if parent[frame] == WORLD:
                store(world, frame, load(local, frame))
            for slot in range(starts[frame], starts[frame + 1]):
                moved_objects[count] = objects[slot]
                store(moved_poses, count, composed(load(world, frame), load(offsets, objects[slot])))
                count += 1
    return frames, count


@njit(cache=True)
def _moved_since(stamps: Ints, version: int, among: Bools) -> Ints:
    moved, count = np.empty(len(among), dtype=np.int64), 0
    for frame in range(len(among)):
        if stamps[frame] > version and among[frame]:
            moved[count] = frame
            count += 1
    return moved[:count].copy()


@njit(cache=True)
def _remember(stamps: Ints, version: int, world: Floats, previous: Floats) -> None:
    for frame in range(len(stamps)):
        if stamps[frame] > version:
            store(previous, frame, load(world, frame))


@njit(cache=True)
def _velocities(before: Floats, after: Floats, dt: float) -> Floats:
    velocities = np.zeros((len(after), 6))
    for row in range(len(after)):
        turn = composed(load(after, row), inverted(load(before, row)))
        sine = math.sqrt(turn[3] ** 2 + turn[4] ** 2 + turn[5] ** 2)
        scale = math.copysign(2 * math.atan2(sine, abs(turn[6])) / sine, turn[6]) if sine > 1e-12 else 0.0
        for axis in range(3):
            velocities[row, axis] = (after[row, axis] - before[row, axis]) / dt
            velocities[row, 3 + axis] = turn[3 + axis] * scale / dt
    return velocities
