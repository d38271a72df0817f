"""Where everything is: a forest of frames, of which each rides its parent or stands in the world."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.solids import Solids
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose, relative
from botrail_usd.sequencer.world import frame_kernels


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
        self._collisions = solids.world
        self._riders: Ints | None = None
        self._riders_by_carrier: dict[int, list[int]] | None = None
        self._objects = np.argsort(object_frames, kind="stable")
        self._starts = np.searchsorted(object_frames[self._objects], np.arange(len(poses) + 1))
        self._offsets = frame_kernels.offsets_in_frames(poses, object_frames, solids.start_poses)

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
            frame_kernels.remember(self.stamps, self._tick_version, self.world, self.previous)
            self._tick_version = self.version

    def velocities(self, frames: Ints | slice, dt: float) -> Floats:
        """Over the last tick, in world axes: that of each origin, then the angular one."""
        return frame_kernels.velocities_between(self.previous[frames], self.world[frames], dt)

    def resume(self, at: int, added: Floats) -> None:
        """After its state has been loaded, with new frames at the poses `added` to go in before frame `at`."""
        self.local, self.previous = (np.insert(poses, at, added, axis=0) for poses in (self.local, self.previous))
        self.parent = np.insert(self.parent + len(added) * (self.parent >= at), at, np.full(len(added), WORLD))
        self._riders, self._riders_by_carrier, self._tick_version = None, None, -1
        self.dirty[:] = True
        self.update()

    def touch(self, frame: int) -> None:
        """Makes every reader look at the frame again."""
        self.dirty[frame] = True
        self.update()

    def ride(self, frame: int, parent: int) -> None:
        """From now on `frame` keeps its present offset from `parent`, or stands still if that is `WORLD`."""
        if parent != self.parent[frame]:
            self.ride_all({frame: parent})

    def ride_all(self, parents: Mapping[int, int]) -> None:
        self.update()
        for frame, parent in parents.items():
            pose = self.world[frame]
            self.parent[frame] = parent
            self.local[frame] = pose if parent == WORLD else relative(self.world[parent], pose)
        self._riders = self._riders_by_carrier = None

    def chain(self, frame: int) -> list[int]:
        """`frame`, what it rides, what that rides, and so on."""
        chain = []
        while frame != WORLD:
            chain.append(frame)
            frame = int(self.parent[frame])
        return chain

    def riders_of(self, carrier: int) -> list[int]:
        """The frames that ride `carrier`, directly or not, in their order."""
        if self._riders_by_carrier is None:
            self._riders_by_carrier = {}
            for rider in np.flatnonzero(self.parent != WORLD).tolist():
                for above in self.chain(rider)[1:]:
                    self._riders_by_carrier.setdefault(above, []).append(rider)
        return self._riders_by_carrier.get(carrier, [])

    def update(self) -> None:
        """Brings `world`, and the collision world, up to date with what was set."""
        collisions = self._collisions
        self.version += frame_kernels.propagate(
            self._ordered_riders() if self._riders is None else self._riders,
            self.parent,
            self.local,
            self.world,
            self.dirty,
            self.stamps,
            self.version + 1,
            self._starts,
            self._objects,
            self._offsets,
            collisions.solids,
            collisions.placement,
            collisions.leaves,
            collisions.poses,
        )

    def moved_since(self, version: int, among: Bools) -> Ints:
        return frame_kernels.moved_since(self.stamps, version, among)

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
