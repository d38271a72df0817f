"""Poses and joint vectors over time, stored as changes."""

import math
from bisect import bisect_left, bisect_right
from functools import cached_property

import numpy as np

from botrail_usd.geometry.pose_kernels import load, store
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose, interpolate
from botrail_usd.geometry.vector_kernels import kernel

TICK_TOLERANCE = 1e-7
# A row of the log is a pose, and then these.
_TICK, _FRAME, _JUMP, _COLUMNS = range(7, 11)
_FIRST_PAGE_ROWS, _MOST_PAGE_ROWS = 1024, 65_536


def split_tick(ticks: float) -> tuple[int, float]:
    """The tick that a time in ticks falls in, counted by its end, and how far through it."""
    tick = math.ceil(ticks - TICK_TOLERANCE)
    return tick, 1.0 if tick - ticks < TICK_TOLERANCE else ticks - (tick - 1)


class PoseLog:
    """Collects the poses that changed in each tick, as rows in pages. A page that has been turned never changes."""

    def __init__(self, start: Floats) -> None:
        self._start = start.copy()
        self._pages: list[Floats] = []
        self._page, self._count = np.empty((0, _COLUMNS)), 0

    def add(self, tick: int, jump: bool, poses: Floats, stamps: Ints, since: int, among: Bools) -> None:
        """Logs the frames `among` those whose stamp is later than `since`.

        A jump happens at the tick's end, where a move is spread over the tick.
        """
        if self._count + len(poses) > len(self._page):
            # A full page is kept as it is, and the next one is larger: fresh memory comes faster in large pieces.
            if self._count > len(self._page) // 2:
                self._pages.append(self._page[: self._count])
            else:
                self._turn()
            rows = min(4 * len(self._page), _MOST_PAGE_ROWS) or _FIRST_PAGE_ROWS
            self._page, self._count = np.empty((2 * len(poses) + rows, _COLUMNS)), 0
        self._count = _log_rows(self._page, self._count, tick, jump, poses, stamps, since, among)

    def widen(self, at: int, poses: Floats) -> None:
        """Makes room for new frames before frame `at`."""
        self._start = np.insert(self._start, at, poses, axis=0)
        self._pages = [page.copy() for page in self._turn()]
        for page in self._pages:
            page[page[:, _FRAME] >= at, _FRAME] += len(poses)
        self._page = np.empty((0, _COLUMNS))

    def forget(self) -> None:
        self._pages, self._count = [], 0

    def __deepcopy__(self, _memo: object) -> "PoseLog":
        copy = PoseLog(self._start)
        copy._pages = list(self._turn())
        return copy

    def tracks(self) -> "PoseTracks":
        return PoseTracks(self._start, list(self._turn()))

    def _turn(self) -> list[Floats]:
        if self._count:
            self._pages.append(self._page[: self._count].copy())
            self._count = 0
        return self._pages


@kernel
def _log_rows(
    page: Floats, count: int, tick: int, jump: bool, poses: Floats, stamps: Ints, since: int, among: Bools
) -> int:
    for frame in range(len(poses)):
        if stamps[frame] > since and among[frame]:
            store(page, count, load(poses, frame))
            page[count, _TICK], page[count, _FRAME], page[count, _JUMP] = tick, frame, jump
            count += 1
    return count


class PoseTracks:
    """Each frame's samples, in time order. They are sorted on first use, since many bakes never ask."""

    def __init__(self, start: Floats, pages: list[Floats]) -> None:
        self.start, self._pages = start, pages

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints, Floats, Bools]:
        frames = np.arange(len(self.start))
        rows = np.vstack([np.column_stack((self.start, 0 * frames, frames, frames >= 0)), *self._pages])
        self._pages = []
        order = np.argsort(rows[:, _FRAME], kind="stable")
        starts = np.searchsorted(rows[order, _FRAME], np.arange(len(frames) + 1))
        return starts, rows[order, _TICK].astype(np.int64), rows[order, :_TICK], rows[order, _JUMP] > 0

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
