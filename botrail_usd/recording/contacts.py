"""Contacts as episodes."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats, Ints

# A pair that presses again within this many seconds never parted; solvers drop a light contact for a step or two.
_GAP = 0.035
_KEY, _START, _LAST, _PEAK, _FORCE = 0, 1, 2, 3, slice(7, 10)


class ContactEpisode(TypedDict):
    a: str
    b: str
    start: float
    end: float
    position: tuple[float, float, float]
    peak_force: float


class ContactLog:
    """Open episodes are rows of one table, sorted by pair, so a tick is a few array operations."""

    def __init__(self, names: Sequence[str], dt: float) -> None:
        # Body -1, the ground, is name 0.
        self._names = ["ground", *names]
        self._dt = dt
        self._open: Floats = np.empty((0, 10))
        self._first: Ints = np.empty(0, dtype=np.int64)
        self._second: Ints = np.empty(0, dtype=np.int64)
        self._closed: list[Floats] = []
        self._awake = np.zeros(len(self._names), dtype=np.bool_)
        self._gone: list[int] = []

    def add(self, tick: int, bodies: Ints, forces: Floats, points: Floats, awake: Bools) -> None:
        """A pair that touched when both its bodies came to sleep goes on touching."""
        self._awake[1:] = awake
        if self._gone:
            self._awake[self._gone], self._gone = True, []
        table = self._open
        asleep = ~(self._awake[self._first] | self._awake[self._second])
        table[asleep & (table[:, _LAST] == tick - 1), _LAST] = tick
        keys = (bodies[:, 0] + 1) * len(self._names) + bodies[:, 1] + 1
        magnitudes = np.sqrt((forces * forces).sum(axis=1))
        rows = np.searchsorted(table[:, _KEY], keys)
        known = rows < len(table)
        known[known] = table[rows[known], _KEY] == keys[known]
        rows = rows[known]
        table[rows, _LAST] = tick
        table[rows, _PEAK] = np.maximum(table[rows, _PEAK], magnitudes[known])
        # The tick in which a pair falls asleep may have only some of its substeps' force.
        pressing = ~asleep[rows]
        table[rows[pressing], _FORCE] = forces[known][pressing]
        ended = table[:, _LAST] < tick - _GAP / self._dt
        if len(rows) < len(keys) or ended.any():
            ticks = np.full(len(keys), tick)
            begun = np.column_stack((keys, ticks, ticks, magnitudes, points, forces))[~known]
            self._closed.append(table[ended])
            table = np.vstack((table[~ended], begun))
            self._open = table[np.argsort(table[:, _KEY])]
            self._first, self._second = np.divmod(self._open[:, _KEY].astype(np.int64), len(self._names))

    def touching(self, tick: int) -> tuple[Ints, Floats]:
        """The pairs that touch in the latest `tick`, asleep or awake, and the last force on the first of each."""
        now = self._open[:, _LAST] == tick
        return np.column_stack((self._first[now], self._second[now])) - 1, self._open[now, _FORCE]

    def end_all_of(self, body: int) -> None:
        """For a body that is taken out of the world, whose contacts would otherwise look asleep."""
        self._gone.append(body + 1)

    def widen(self, at: int, names: Sequence[str]) -> None:
        """Makes room for new bodies before body `at`."""
        before = len(self._names)
        self._names[at + 1 : at + 1] = names
        self._awake = np.zeros(len(self._names), dtype=np.bool_)
        for table in (self._open, *self._closed):
            first, second = (body + len(names) * (body > at) for body in np.divmod(table[:, _KEY], before))
            table[:, _KEY] = first * len(self._names) + second
        self._first, self._second = np.divmod(self._open[:, _KEY].astype(np.int64), len(self._names))

    def forget(self) -> None:
        self._closed = []

    def episodes(self) -> list[ContactEpisode]:
        table = np.vstack([*self._closed, self._open])
        episodes = []
        for key, start, last, peak, x, y, z, *_ in table[np.lexsort((table[:, _KEY], table[:, _START]))].tolist():
            a, b = (self._names[body] for body in divmod(int(key), len(self._names)))
            begins, ends = start * self._dt, last * self._dt
            episodes.append(ContactEpisode(a=a, b=b, start=begins, end=ends, position=(x, y, z), peak_force=peak))
        return episodes
