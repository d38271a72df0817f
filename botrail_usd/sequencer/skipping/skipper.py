"""Moves a kinematic plant on to the next tick in which something may happen."""

from functools import partial

import numpy as np

from botrail_usd.geometry.compile_notice import NotCompiled, without_compiling
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.sequencer.plant import Plant
from botrail_usd.sequencer.skipping.glide_kernels import glide, steady_ticks
from botrail_usd.sequencer.skipping.glide_poses import GLIDE_COLUMNS, describe_glide, poses_of_glide
from botrail_usd.sequencer.skipping.horizon_kernels import clear_ticks

# Finding out how long things glide costs as much as a few ticks.
_LEAST_GLIDE = 3
# This bounds the roundings that add up in one glide.
_MOST_GLIDE = 10_000
_MOST_PAUSE = 16
# A run that has lasted for this many ticks compiles the kernels for gliding, if no earlier run has.
_WORTH_COMPILING = 2_000


class Skipper:
    """Skips the ticks in which everything stands, or glides along a straight belt or a linear axis.

    It is to be asked after a tick in which nothing happened but motion. It keeps no state of the run.
    """

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        world = plant.world
        frames = len(world.frames.poses)
        self._kinds = np.zeros(frames, dtype=np.int64)
        self._shifts = np.zeros((frames, 3))
        self._object_shifts = np.zeros((world.solids.count, 3))
        self._queued = np.zeros(world.solids.count, dtype=np.bool_)
        self._zones, self._pairs = plant.devices.watched_zones()
        self._steady_ticks = RepeatedCall(steady_ticks)
        self._clear_ticks = RepeatedCall(clear_ticks)
        self._glide = RepeatedCall(glide)
        self._describe = RepeatedCall(describe_glide)
        self._next_try = 0
        self._pause = 0
        self._lacks_kernels = False

    def skip(self, until: int) -> None:
        """Afterwards the next tick is `until`, or an earlier one."""
        plant = self._plant
        world = plant.world
        clock = world.clock
        is_still = world.frames.version == world.frames.tick_version
        if not is_still and clock.tick < self._next_try:
            return
        ticks = min(until, plant.quiet_until(is_still)) - 1 - clock.tick
        if is_still:
            clock.tick += max(ticks, 0)
        elif ticks >= _LEAST_GLIDE and self._try_to_glide(min(ticks, _MOST_GLIDE)):
            self._pause = 0
        else:
            # Where something cannot glide, it mostly cannot for a while.
            self._next_try = clock.tick + self._pause
            self._pause = min(2 * self._pause + 1, _MOST_PAUSE)

    def _try_to_glide(self, most: int) -> bool:
        """A short run does not wait for the kernels to be compiled. It ticks instead, with the same result."""
        if self._plant.world.clock.tick >= _WORTH_COMPILING:
            return self._glide_on(most)
        if self._lacks_kernels:
            return False
        try:
            with without_compiling():
                return self._glide_on(most)
        except NotCompiled:
            self._lacks_kernels = True
            return False

    def _glide_on(self, most: int) -> bool:
        plant = self._plant
        world = plant.world
        clock = world.clock
        frames = world.frames
        collisions = world.solids.world
        devices = plant.devices
        drives = (*devices.belt_motion.tables(), *devices.axis_motion.tables(), *frames.tables())
        ticks = self._steady_ticks.call(
            drives,
            frames.stamps,
            frames.tick_version,
            clock.tick,
            clock.dt,
            world.solids.starts,
            frames.object_frames,
            collisions.poses,
            self._zones,
            self._pairs,
            self._kinds,
            self._shifts,
            self._object_shifts,
            self._queued,
            most,
        )
        if ticks < _LEAST_GLIDE:
            return False
        ticks = self._clear_ticks.call(
            collisions.solids,
            collisions.placement,
            collisions.leaves,
            plant.watch.depths.rules(),
            self._object_shifts,
            self._queued,
            *plant.sensors.tables(),
            ticks,
        )
        ticks = devices.quiet_in_glide(self._object_shifts, ticks)
        if not ticks:
            return False
        rows = None
        if world.recorder.keeps_poses:
            rows = np.empty((np.count_nonzero(self._kinds), GLIDE_COLUMNS))
            self._describe.call(drives, self._kinds, world.logged, rows)
        # Nothing changes before this, the last call of a kernel that may not be compiled.
        self._glide.call(drives, self._kinds, clock.tick, ticks, clock.dt, frames.dirty)
        if rows is not None:
            world.recorder.poses.add_later(partial(poses_of_glide, rows, clock.tick, ticks, clock.dt))
        clock.tick += ticks
        frames.update()
        world.mark_recorded()
        return True
