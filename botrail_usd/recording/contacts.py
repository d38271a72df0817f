"""Contacts as episodes."""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from botrail_usd.geometry.transforms import Bools, Floats, Ints
from botrail_usd.geometry.vector_kernels import kernel

# A pair that presses again within this many seconds never parted; solvers drop a light contact for a step or two.
_GAP = 0.035
_FIRST, _SECOND, _START, _LAST, _PEAK, _POINT, _FORCE, _COLUMNS = 0, 1, 2, 3, 4, 5, 8, 11


class ContactEpisode(TypedDict):
    """One touch between two things, from its start to its end."""

    a: str
    b: str
    start: float
    end: float
    position: tuple[float, float, float]
    peak_force: float


class ContactLog:
    """Open episodes are rows of one table, sorted by pair, so a tick is one pass over it."""

    def __init__(self, names: Sequence[str], dt: float) -> None:
        # The ground is body -1.
        self._names = [*names, "ground"]
        self._dt = dt
        self._open: Floats = np.empty((0, _COLUMNS))
        self._closed: list[Floats] = []
        self._gone: list[int] = []

    def add(self, tick: int, bodies: Ints, forces: Floats, points: Floats, awake: Bools) -> None:
        """`bodies` is sorted. A pair that touched when both its bodies came to sleep goes on touching."""
        if self._gone:
            awake = awake.copy()
            awake[self._gone], self._gone = True, []
        known, forgotten = np.empty(len(bodies), dtype=np.bool_), tick - _GAP / self._dt
        if _carry_on(self._open, tick, forgotten, bodies, forces, awake, known):
            return
        ticks, ended = np.full(len(bodies), tick), self._open[:, _LAST] < forgotten
        begun = np.column_stack((bodies, ticks, ticks, np.linalg.norm(forces, axis=1), points, forces))[~known]
        self._closed.append(self._open[ended])
        table = np.vstack((self._open[~ended], begun))
        self._open = table[np.argsort(table[:, _FIRST] * len(awake) + table[:, _SECOND], kind="stable")]

    def touching(self, tick: int) -> tuple[Ints, Floats]:
        """The pairs that touch in the latest `tick`, asleep or awake, and the last force on the first of each."""
        now = self._open[self._open[:, _LAST] == tick]
        return now[:, :_START].astype(np.int64), now[:, _FORCE:]

    def end_all_of(self, body: int) -> None:
        """For a body that is taken out of the world, whose contacts would otherwise look asleep."""
        self._gone.append(body)

    def widen(self, at: int, names: Sequence[str]) -> None:
        """Makes room for new bodies before body `at`."""
        self._names[at:at] = names
        for table in (self._open, *self._closed):
            table[:, :_START] += len(names) * (table[:, :_START] >= at)

    def forget(self) -> None:
        self._closed = []

    def episodes(self) -> list[ContactEpisode]:
        table = np.vstack([*self._closed, self._open])
        episodes = []
        order = np.lexsort((table[:, _SECOND], table[:, _FIRST], table[:, _START]))
        for first, second, start, last, peak, x, y, z in table[order, :_FORCE].tolist():
            a, b = self._names[int(first)], self._names[int(second)]
            begins, ends = start * self._dt, last * self._dt
            episodes.append(ContactEpisode(a=a, b=b, start=begins, end=ends, position=(x, y, z), peak_force=peak))
        return episodes


@kernel
def _carry_on(
    table: Floats, tick: int, forgotten: float, bodies: Ints, forces: Floats, awake: Bools, known: Bools
) -> bool:
    """Updates the open episodes, marks the `known` pairs, and tells whether no episode begins or ends."""
    pair, found, ended = 0, 0, False
    for row in range(len(table)):
        a, b = int(table[row, _FIRST]), int(table[row, _SECOND])
        asleep = not ((a >= 0 and awake[a]) or awake[b])
        if asleep and table[row, _LAST] == tick - 1:
            table[row, _LAST] = tick
        while pair < len(bodies) and (bodies[pair, 0] < a or (bodies[pair, 0] == a and bodies[pair, 1] < b)):
            known[pair], pair = False, pair + 1
        if pair < len(bodies) and bodies[pair, 0] == a and bodies[pair, 1] == b:
            size = math.sqrt(forces[pair, 0] ** 2 + forces[pair, 1] ** 2 + forces[pair, 2] ** 2)
            table[row, _LAST], table[row, _PEAK] = tick, max(table[row, _PEAK], size)
            # The tick in which a pair falls asleep may have only some of its substeps' force.
            for k in range(0 if asleep else 3):
                table[row, _FORCE + k] = forces[pair, k]
            known[pair], pair, found = True, pair + 1, found + 1
        ended |= table[row, _LAST] < forgotten
    for rest in range(pair, len(bodies)):
        known[rest] = False
    return found == len(bodies) and not ended
