"""Stands a collision world as it was at a tick of a recording."""

from collections.abc import Iterable

import numpy as np

from botrail_usd.cell.indices import as_unit
from botrail_usd.folding.solids import Solids
from botrail_usd.geometry.transforms import Bools, compose, relative
from botrail_usd.recording.recording import Recording


class Playback:
    """A collision world of its own. Only what is placed moves; all else stays where it was last put."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.solids = Solids(recording.fold)

    def place_units(self, units: Iterable[int], tick: int) -> None:
        solids = self.solids
        for unit in units:
            objects = solids.of_bodies([as_unit(unit)])
            pose = self.recording.tracks.at(unit, tick)
            offsets = (relative(self.recording.fold.units[unit].pose, start) for start in solids.start_poses[objects])
            solids.world.move(objects, np.array([compose(pose, offset) for offset in offsets]))

    def place_robot(self, name: str, tick: int) -> None:
        self.solids.world.move(self.solids.links_of(name), self.recording.link_poses(name, tick))

    def present(self, tick: int) -> Bools:
        """(objects,): False for those that are out of play."""
        recording = self.recording
        stowed = recording.stowed_units(tick)
        return ~self.solids.mask(self.solids.of_bodies(stowed))

    def units_moved_by_tick(self) -> dict[int, list[int]]:
        """For the start, and each tick in which anything moved, the units that did. The ticks are in order."""
        recording = self.recording
        moved: dict[int, list[int]] = {tick: [] for track in recording.joints.values() for tick in track.ticks}
        for frame in recording.tracks.moving().tolist():
            for tick in np.unique(recording.tracks.samples(frame)[0][1:]).tolist():
                units = moved.setdefault(tick, [])
                if frame < len(recording.fold.units):
                    units.append(frame)
        return dict(sorted(moved.items()))
