"""Where everything is: a forest of frames, each of which rides its parent or stands in the world."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from botrail_usd.cell.indices import FrameIndex
from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.solids import Solids
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose, relative
from botrail_usd.sequencer.world import frame_kernels

# In metres.
_NEXT_TO_NOTHING = 1e-9


@dataclass
class FramesState:
    """The state of the frames.

    Attributes:
        local: (frames, 7): each frame's pose in its parent.
        parent: (frames,): the frame that each rides. For most it is `WORLD`.
        previous: (frames, 7): the world poses at the start of the last tick, which give the velocities.
        world: (frames, 7): the world poses. Composing them again from `local` could change their last bit.
    """

    local: Floats
    parent: Ints
    previous: Floats
    world: Floats


class Frames:
    """The poses of the bodies and the carriers. A writer sets `state.local` and `dirty`, and `update` does the rest.

    Attributes:
        poses: (frames, 7): the world poses, as of the last `update`.
        dirty: (frames,): which frames were set since then.
        version: Counts the updates in which something moved.
        stamps: (frames,): the version in which each frame last moved. By these a reader finds what moved since it
            last looked.
        rides: Counts the changes to what rides what.
        tick_version: The version at the start of the tick.
        object_frames: (objects,): the frame that each object of the collision world is fixed to.
        object_offsets: (objects, 7): each object's pose in that frame.
    """

    def __init__(self, poses: Floats, solids: Solids, object_frames: Ints) -> None:
        count = len(poses)
        self.poses: Floats = poses.copy()
        self.state = FramesState(poses.copy(), np.full(count, WORLD, dtype=np.int64), poses.copy(), self.poses)
        self.dirty: Bools = np.zeros(count, dtype=np.bool_)
        self.version = 0
        self.stamps: Ints = np.zeros(count, dtype=np.int64)
        self.tick_version = 0
        self.rides = 0
        self._riders: Ints | None = None
        self._riders_by_carrier: dict[FrameIndex, list[FrameIndex]] | None = None
        self._collisions = solids.world
        self._remember = RepeatedCall(frame_kernels.remember)
        self._propagate = RepeatedCall(frame_kernels.propagate)
        self.object_frames = object_frames
        self._objects = np.argsort(object_frames, kind="stable")
        self._starts = np.searchsorted(object_frames[self._objects], np.arange(count + 1))
        self.object_offsets = frame_kernels.offsets_in_frames(poses, object_frames, solids.start_poses)

    def pose(self, frame: FrameIndex) -> Pose:
        """A view of the frame's world pose, which changes as the frame moves."""
        pose: Pose = self.poses[frame]
        return pose

    def parent_of(self, frame: FrameIndex) -> FrameIndex:
        return FrameIndex(int(self.state.parent[frame]))

    def set(self, frame: FrameIndex, pose: Pose) -> None:
        """Sets a frame's pose in its parent."""
        self.state.local[frame] = pose
        self.dirty[frame] = True

    def jump(self, frame: FrameIndex, pose: Pose) -> None:
        """Places a frame that stands in the world, without giving it a velocity."""
        self.set(frame, pose)
        self.state.previous[frame] = pose
        self.update()

    def begin_tick(self) -> None:
        if self.version != self.tick_version:
            self._remember.call(self.stamps, self.tick_version, self.poses, self.state.previous)
            self.tick_version = self.version

    def velocities(self, frames: Ints, dt: float) -> Floats:
        """(n, 6), over the last tick and in world axes: the velocity of each origin, and then the angular one."""
        return frame_kernels.velocities_between(self.state.previous[frames], self.poses[frames], dt)

    def resume(self, known: int, added: Floats) -> None:
        """Catches up with a loaded state. New units, at the poses `added`, go in behind the `known` ones."""
        state = self.state
        if len(added):
            state.local = np.insert(state.local, known, added, axis=0)
            state.previous = np.insert(state.previous, known, added, axis=0)
            renumbered = state.parent + len(added) * (state.parent >= known)
            state.parent = np.insert(renumbered, known, np.full(len(added), WORLD))
            state.world = np.insert(state.world, known, added, axis=0)
        self.poses[:] = state.world
        state.world = self.poses
        self.tick_version = -1
        # The riders are in place already, so this update moves only the collision world.
        self._riders = np.empty(0, dtype=np.int64)
        self.dirty[:] = True
        self.update()
        self._forget_riders()

    def touch(self, frame: FrameIndex) -> None:
        """Makes every reader look at the frame again."""
        self.dirty[frame] = True
        self.update()

    def stir(self, frames: list[FrameIndex]) -> None:
        """Makes these frames count as moving in the tick that has just begun. None of them leaves its place."""
        self.state.previous[frames, 2] += _NEXT_TO_NOTHING
        self.dirty[frames] = True

    def ride(self, frame: FrameIndex, parent: FrameIndex) -> None:
        """From now on `frame` keeps its present offset from `parent`, or stands still if that is `WORLD`."""
        if parent != self.state.parent[frame]:
            self.ride_all({frame: parent})

    def ride_all(self, parents: Mapping[FrameIndex, FrameIndex]) -> None:
        self.update()
        for frame, parent in parents.items():
            pose = self.poses[frame]
            self.state.parent[frame] = parent
            self.state.local[frame] = pose if parent == WORLD else relative(self.poses[parent], pose)
        self._forget_riders()

    def chain(self, frame: FrameIndex) -> list[FrameIndex]:
        """The frame, the frame that it rides, the frame that one rides, and so on."""
        parent = self.state.parent
        chain = []
        while frame != WORLD:
            chain.append(frame)
            frame = FrameIndex(parent.item(frame))
        return chain

    def riders_of(self, carrier: FrameIndex) -> list[FrameIndex]:
        """The frames that ride `carrier`, directly or not, in their order."""
        if self._riders_by_carrier is None:
            self._riders_by_carrier = {}
            for rider in map(FrameIndex, np.flatnonzero(self.state.parent != WORLD).tolist()):
                for above in self.chain(rider)[1:]:
                    self._riders_by_carrier.setdefault(above, []).append(rider)
        return self._riders_by_carrier.get(carrier, [])

    def update(self) -> None:
        """Brings `poses`, and the collision world, up to date with what was set."""
        if self._riders is None:
            self._riders = self._riders_parents_first()
        collisions = self._collisions
        self.version += self._propagate.call(
            self._riders,
            self.state.parent,
            self.state.local,
            self.poses,
            self.dirty,
            self.stamps,
            self.version + 1,
            self._starts,
            self._objects,
            self.object_offsets,
            collisions.solids,
            collisions.placement,
            collisions.leaves,
            collisions.poses,
        )

    def tables(self) -> tuple[Ints, Ints, Floats, Floats]:
        """The frames that ride another, with parents first; each frame's parent; and the local and the world poses."""
        if self._riders is None:
            self._riders = self._riders_parents_first()
        return self._riders, self.state.parent, self.state.local, self.poses

    def moved_since(self, version: int, among: Bools) -> Ints:
        return frame_kernels.moved_since(self.stamps, version, among)

    def _forget_riders(self) -> None:
        self.rides += 1
        self._riders = None
        self._riders_by_carrier = None

    def _riders_parents_first(self) -> Ints:
        parent = self.state.parent
        riders = np.flatnonzero(parent != WORLD)
        depths = np.zeros(len(riders), dtype=np.int64)
        above = parent[riders]
        while (riding := above != WORLD).any():
            depths += riding
            above[riding] = parent[above[riding]]
        return riders[np.argsort(depths, kind="stable")]
