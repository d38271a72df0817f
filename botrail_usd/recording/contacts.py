"""Contacts as episodes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np

from botrail_usd.geometry.compiling import kernel
from botrail_usd.geometry.transforms import Bools, Floats, Ints

# A pair that presses again within this many seconds never parted; solvers drop a light contact for a step or two.
_GAP = 0.035
_FIRST, _SECOND, _START, _LAST, _PEAK, _POINT, _FORCE, _COLUMNS = 0, 1, 2, 3, 4, 5, 8, 11


class ContactEpisode(TypedDict):
    """One touch between two things, from its start to its end.

    Attributes:
        a: One of the two: a unit, `robot/link`, a conveyor or `ground`.
        b: The other.
        start: When the touch began, in seconds.
        end: When it ended, in seconds.
        position: The world point at which it began, in metres.
        peak_force: The greatest force between the two, in N.
    """

    a: str
    b: str
    start: float
    end: float
    position: tuple[float, float, float]
    peak_force: float


class EndedContacts(NamedTuple):
    """Rows of episodes that have ended, and how many units the world had then."""

    units: int
    rows: Floats


@dataclass
class OpenContacts:
    """The episodes that have not ended.

    Attributes:
        rows: (pairs, 11), sorted by pair, so that a tick is one pass: the two bodies, the first and the last tick,
            the peak force, the first point and the last force. The ground is body -1.
        taken_out: Bodies that have left the world since the last tick. Their contacts would otherwise look asleep.
    """

    rows: Floats = field(default_factory=lambda: np.empty((0, _COLUMNS)))
    taken_out: list[int] = field(default_factory=list)

    def add(self, tick: int, dt: float, bodies: Ints, forces: Floats, points: Floats, awake: Bools) -> Floats | None:
        """Takes in one tick's contacts, whose `bodies` are sorted. Returns the rows of the episodes that end.

        A pair that touched when both its bodies came to sleep goes on touching.
        """
        if self.taken_out:
            awake = awake.copy()
            awake[self.taken_out] = True
            self.taken_out = []
        known = np.empty(len(bodies), dtype=np.bool_)
        forgotten = tick - _GAP / dt
        if _carry_on(self.rows, tick, forgotten, bodies, forces, awake, known):
            return None
        ticks = np.full(len(bodies), tick)
        begun = np.column_stack((bodies, ticks, ticks, np.linalg.norm(forces, axis=1), points, forces))[~known]
        has_ended = self.rows[:, _LAST] < forgotten
        ended: Floats = self.rows[has_ended]
        table = np.vstack((self.rows[~has_ended], begun))
        self.rows = table[np.argsort(table[:, _FIRST] * len(awake) + table[:, _SECOND], kind="stable")]
        return ended if len(ended) else None

    def touching(self, tick: int) -> tuple[Ints, Floats]:
        """The pairs that touch in the latest `tick`, asleep or awake, and the last force on the first of each."""
        now = self.rows[self.rows[:, _LAST] == tick]
        return now[:, :_START].astype(np.int64), now[:, _FORCE:]

    def add_units(self, known: int, added: int) -> None:
        """Renumbers the bodies, after `added` units have gone in behind the `known` ones."""
        self.rows = _renumbered(self.rows, known, added)
        self.taken_out = [body + added if body >= known else body for body in self.taken_out]


def episodes(tables: Iterable[EndedContacts], names: Sequence[str], units: int, dt: float) -> list[ContactEpisode]:
    """By start time. `names` has every body of the world, of which the first `units` are units."""
    table = np.vstack([_renumbered(each.rows, each.units, units - each.units) for each in tables])
    names = [*names, "ground"]
    order = np.lexsort((table[:, _SECOND], table[:, _FIRST], table[:, _START]))
    return [
        ContactEpisode(
            a=names[int(first)],
            b=names[int(second)],
            start=start * dt,
            end=last * dt,
            position=(x, y, z),
            peak_force=peak,
        )
        for first, second, start, last, peak, x, y, z in table[order, :_FORCE].tolist()
    ]


def _renumbered(rows: Floats, known: int, added: int) -> Floats:
    if not added:
        return rows
    rows = rows.copy()
    rows[:, :_START] += added * (rows[:, :_START] >= known)
    return rows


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
