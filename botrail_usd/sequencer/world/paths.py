"""The ways that everything went in the last tick, for the checks that must not depend on where a tick falls."""

import numpy as np

from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.compiling import RepeatedCall
from botrail_usd.geometry.packing import OWNER, NamedSolids
from botrail_usd.sequencer.world import path_kernels
from botrail_usd.sequencer.world.frames import Frames
from botrail_usd.sequencer.world.path_kernels import ABOVE, FIRST_SLOT, PART_COLUMNS, NamedPaths, PackedPaths


class Paths:
    """The tables of `path_kernels`. They are all worked out from the frames, and hold until something moves again.

    Attributes:
        tables: What those kernels take.
        largest_margin: No point was further than this from where it is now, along any axis, in metres.
    """

    def __init__(self, fold: Fold, frames: Frames, solids: Solids) -> None:
        self._frames = frames
        self._measure = RepeatedCall(path_kernels.measure)
        self.largest_margin = 0.0
        count = len(frames.poses)
        frame_of_part = frames.object_frames[NamedSolids(*solids.world.solids).parts[:, OWNER]]
        by_frame = np.argsort(frame_of_part, kind="stable")
        wiring = np.full((count + 1, 3), WORLD)
        wiring[:, FIRST_SLOT] = np.searchsorted(frame_of_part[by_frame], np.arange(count + 1))
        self._above = wiring[:-1, ABOVE]
        self._hinged_to = np.full(count, WORLD)
        self._rides_seen = -1
        for name, robot in fold.cell.robots.items():
            base = fold.first_link[name]
            hinged_to = [base + joint.parent for joint in robot.model.joints]
            self._hinged_to[base + 1 : base + 1 + len(hinged_to)] = hinged_to
        slots = np.full((len(by_frame) + 1, 3), -1)
        slots[:-1, path_kernels.PART] = by_frame
        slots[:-1, path_kernels.FRAME_OF_PART] = frame_of_part
        parts = np.zeros((len(by_frame), PART_COLUMNS))
        offsets = np.empty((len(by_frame), 7))
        path_kernels.fit_parts(solids.world.solids, frames.object_offsets, parts, offsets)
        steps = np.zeros((count, 2))
        self.tables: PackedPaths = (
            *NamedPaths(frames.state.previous, frames.poses, wiring, steps, slots, parts, offsets),
        )

    def resume(self) -> None:
        """Catches up with the frames, whose loaded state has arrays of its own."""
        self.tables = (self._frames.state.previous, *self.tables[1:])

    def measure(self) -> None:
        frames = self._frames
        if frames.rides != self._rides_seen:
            self._rides_seen = frames.rides
            self._above[:] = np.where(self._hinged_to == WORLD, frames.state.parent, self._hinged_to)
        self.largest_margin = self._measure.call(self.tables, frames.stamps, frames.tick_version)
