"""Poses and joint vectors over time, stored as changes."""

import math
from bisect import bisect_left, bisect_right
from functools import cached_property

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose, interpolate

TICK_TOLERANCE = 1e-7


def split_tick(ticks: float) -> tuple[int, float]:
    """The tick that a time in ticks falls in, counted by its end, and how far through it."""
    tick = math.ceil(ticks - TICK_TOLERANCE)
    return tick, 1.0 if tick - ticks < TICK_TOLERANCE else ticks - (tick - 1)


class PoseLog:
    """Collects the poses that changed in each tick."""

    def __init__(self, start: Floats) -> None:
        self._start = start.copy()
        self._entries: list[tuple[int, Ints, Floats, bool]] = []

    def add(self, tick: int, frames: Ints, poses: Floats, *, jump: bool = False) -> None:
        """Keeps the arrays. A jump happens at the tick's end, where a move is spread over the tick."""
        self._entries.append((tick, frames, poses, jump))

    def widen(self, at: int, poses: Floats) -> None:
        """Makes room for new frames before frame `at`."""
        self._start = np.insert(self._start, at, poses, axis=0)
        self._entries = [
            (tick, old + len(poses) * (old >= at), moved, jump) for tick, old, moved, jump in self._entries
        ]

    def forget(self) -> None:
        self._entries = []

    def __deepcopy__(self, _memo: object) -> "PoseLog":
        """Entries never change, so a copy shares them."""
        copy = PoseLog(self._start)
        copy._entries = list(self._entries)
        return copy

    def tracks(self) -> "PoseTracks":
        return PoseTracks(self._start, list(self._entries))


class PoseTracks:
    """Each frame's samples, in time order. They are sorted on first use, since many bakes never ask."""

    def __init__(self, start: Floats, entries: list[tuple[int, Ints, Floats, bool]]) -> None:
        self.start = start
        self._entries = [(0, np.arange(len(start)), start, True), *entries]

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints, Floats, Bools]:
        ticks, frames, poses, jumps = zip(*self._entries, strict=True)
        self._entries = []
        counts, owners = [len(entry) for entry in frames], np.concatenate(frames)
        order = np.argsort(owners, kind="stable")
        starts = np.searchsorted(owners[order], np.arange(len(self.start) + 1))
        return starts, np.repeat(ticks, counts)[order], np.concatenate(poses)[order], np.repeat(jumps, counts)[order]

    def samples(self, frame: int) -> tuple[Ints, Floats, Bools]:
        """Ticks, poses and which are jumps; the first is the start."""
        starts, ticks, poses, jumps = self._sorted
        rows = slice(starts[frame], starts[frame + 1])
        return ticks[rows], poses[rows], jumps[rows]

    def moving(self) -> Ints:
        return np.flatnonzero(np.diff(self._sorted[0]) > 1)

    def at(self, frame: int, time_in_ticks: float) -> Pose:
        ticks, poses, jumps = self.samples(frame)
        tick, fraction = split_tick(time_in_ticks)
        end = int(np.searchsorted(ticks, tick, side="right"))
        if fraction == 1.0:
            return poses[end - 1].copy()
        first = int(np.searchsorted(ticks, tick))
        moves = first + np.flatnonzero(~jumps[first:end])
        return interpolate(poses[first - 1], poses[moves[-1]], fraction) if len(moves) else poses[first - 1].copy()


class JointTrack:
    """A robot's joint vector at each tick in which it changed."""

    def __init__(self, start: Floats) -> None:
        self.ticks, self.positions = [0], [start]

    def add(self, tick: int, positions: Floats) -> None:
        self.ticks.append(tick)
        self.positions.append(positions)

    def __deepcopy__(self, _memo: object) -> "JointTrack":
        """Entries never change, so a copy shares them."""
        copy = JointTrack(self.positions[0])
        copy.ticks, copy.positions = list(self.ticks), list(self.positions)
        return copy

    def at(self, time_in_ticks: float) -> Floats:
        tick, fraction = split_tick(time_in_ticks)
        after = self.positions[bisect_right(self.ticks, tick) - 1]
        if fraction == 1.0:
            return after.copy()
        before = self.positions[bisect_left(self.ticks, tick) - 1]
        return before + fraction * (after - before)
