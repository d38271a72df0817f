"""Poses and joint vectors over time, stored as changes."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from botrail_usd.errors import BotrailError
from botrail_usd.geometry.compiling import RepeatedCall, inner_kernel, kernel
from botrail_usd.geometry.pose_kernels import Septuple, load, store
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose, interpolate
from botrail_usd.recording.history import History

TICK_TOLERANCE = 1e-7
# A row of the log is a pose, and then these.
_TICK, _FRAME, _JUMP, LOG_COLUMNS = range(7, 11)
_FIRST_PAGE_ROWS, _MOST_PAGE_ROWS = 1024, 65_536


def split_tick(ticks: float) -> tuple[int, float]:
    """The tick that a time in ticks falls in, counted by its end, and how far through it."""
    tick = math.ceil(ticks - TICK_TOLERANCE)
    return tick, 1.0 if tick - ticks < TICK_TOLERANCE else ticks - (tick - 1)


class _Page(NamedTuple):
    """Rows of the log that never change again, and how many units the world had when they were written."""

    units: int
    rows: Floats | Callable[[], Floats]

    def read(self, units: int) -> Floats:
        """The rows, renumbered for a world that has this many units by now."""
        rows = self.rows if isinstance(self.rows, np.ndarray) else self.rows()
        if units != self.units:
            rows = rows.copy()
            rows[rows[:, _FRAME] >= self.units, _FRAME] += units - self.units
        return rows


class PoseLog:
    """Collects the poses that changed in each tick. Neither a copy nor an added unit costs more as the log grows."""

    def __init__(self, start: Floats, units: int, pages: History[_Page] | None = None) -> None:
        """`start` is (frames, 7), and its first `units` rows are the units."""
        self._start = start
        self._units = units
        self._pages = History[_Page]() if pages is None else pages
        self._room = np.empty((0, LOG_COLUMNS))
        self._count = 0
        self._next_rows = _FIRST_PAGE_ROWS
        self._log_rows = RepeatedCall(_log_rows)

    def add(self, tick: int, jump: bool, poses: Floats, stamps: Ints, since: int, among: Bools) -> None:
        """Logs the frames `among` those whose stamp is later than `since`.

        A jump happens at the tick's end, where a move is spread over the tick.
        """
        if self._count + len(poses) > len(self._room):
            self._turn_page()
            self._room = np.empty((2 * len(poses) + self._next_rows, LOG_COLUMNS))
            # Fresh memory comes faster in large pieces.
            self._next_rows = min(4 * self._next_rows, _MOST_PAGE_ROWS)
        self._count = self._log_rows.call(self._room, self._count, tick, jump, poses, stamps, since, among)

    def add_later(self, rows: Callable[[], Floats]) -> None:
        """Logs rows that are made with `log_row` only when the poses are read."""
        self._turn_page()
        self._pages.append(_Page(self._units, rows))

    def add_units(self, poses: Floats) -> None:
        """Takes in new units at these poses. Earlier rows are renumbered only when they are read."""
        self._turn_page()
        self._start = np.insert(self._start, self._units, poses, axis=0)
        self._units += len(poses)

    def clear(self) -> None:
        self._pages.clear()
        self._count = 0

    def __deepcopy__(self, _memo: object) -> "PoseLog":
        self._turn_page()
        return PoseLog(self._start, self._units, self._pages.copy())

    def tracks(self, window: "PosedWindow | None" = None) -> "PoseTracks":
        self._turn_page()
        return PoseTracks(self._start, self._units, list(self._pages), window)

    def _turn_page(self) -> None:
        if self._count:
            self._pages.append(_Page(self._units, self._room[: self._count]))
            self._room = self._room[self._count :]
            self._count = 0


@inner_kernel
def log_row(page: Floats, row: int, pose: Septuple, tick: int, frame: int, jump: bool) -> None:
    store(page, row, pose)
    page[row, _TICK], page[row, _FRAME], page[row, _JUMP] = tick, frame, jump


@kernel
def _log_rows(
    page: Floats, count: int, tick: int, jump: bool, poses: Floats, stamps: Ints, since: int, among: Bools
) -> int:
    for frame in range(len(poses)):
        if stamps[frame] > since and among[frame]:
            log_row(page, count, load(poses, frame), tick, frame, jump)
            count += 1
    return count


class PosedWindow(NamedTuple):
    """The ticks of a run for which poses were recorded. There are none if `last` is before `first`."""

    first: int
    last: int
    dt: float

    def refusal(self, what: str) -> BotrailError:
        kept = "events only"
        if self.first <= self.last:
            kept = f"poses only from {self.first * self.dt:g} to {self.last * self.dt:g} s"
        return BotrailError(f"this run recorded {kept}, and {what}; give simulate_for record='all' or (start, end)")

    def require(self, time_in_ticks: float) -> None:
        if not self.first - TICK_TOLERANCE <= time_in_ticks <= self.last + TICK_TOLERANCE:
            raise self.refusal(f"a pose at t = {time_in_ticks * self.dt:g} s is asked for")


class PoseTracks:
    """Each frame's samples, in time order. They are sorted on first use, since many bakes never ask.

    Attributes:
        window: The part of the run that they cover, unless they cover all of it.
    """

    def __init__(self, start: Floats, units: int, pages: list[_Page], window: PosedWindow | None = None) -> None:
        self.start = start
        self.window = window
        self._units = units
        self._pages = pages

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints, Floats, Bools]:
        frames = np.arange(len(self.start))
        first = np.column_stack((self.start, 0 * frames, frames, frames >= 0))
        rows = np.vstack([first, *(page.read(self._units) for page in self._pages)])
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
        if self.window:
            self.window.require(time_in_ticks)
        ticks, poses, jumps = self.samples(frame)
        tick, fraction = split_tick(time_in_ticks)
        end = int(np.searchsorted(ticks, tick, side="right"))
        if fraction == 1.0:
            return np.array(poses[end - 1])
        first = int(np.searchsorted(ticks, tick))
        moves = first + np.flatnonzero(~jumps[first:end])
        return interpolate(poses[first - 1], poses[moves[-1]], fraction) if len(moves) else poses[first - 1].copy()


# A tick, and a robot's coordinates. There is one for most ticks, so they are plain tuples.
JointSample = tuple[int, Floats]


class JointTrack:
    """A robot's coordinates at the start, and at each tick in which they changed. The first `dof` are its joints'."""

    def __init__(self, samples: Iterable[JointSample], dof: int) -> None:
        self._dof = dof
        self.ticks: list[int] = []
        self.positions: list[Floats] = []
        for tick, positions in samples:
            self.ticks.append(tick)
            self.positions.append(positions)

    def at(self, time_in_ticks: float) -> Floats:
        """The joint vector."""
        return self.coordinates_at(time_in_ticks)[: self._dof]

    def coordinates_at(self, time_in_ticks: float) -> Floats:
        tick, fraction = split_tick(time_in_ticks)
        after = self.positions[bisect_right(self.ticks, tick) - 1]
        if fraction == 1.0:
            return after.copy()
        first = bisect_left(self.ticks, tick)
        before = self.positions[first - 1]
        if first < len(self.ticks) and self.ticks[first] == tick:
            # A tick's later samples are jumps at its end.
            after = self.positions[first]
        return before + fraction * (after - before)
