"""When a robot is meant to be near a part, and its load near what that stands on. Clearance leaves those times out."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from botrail_usd.geometry.transforms import Ints
from botrail_usd.recording.recording import Hold
from botrail_usd.recording.replay import Playback

# A distance that changes by less than this, in metres, has not changed.
_NOISE = 0.001
# Within this many metres of the hand, a part may come nearer and go again, as fingers move and slide along it.
_IN_HAND = 0.02
# A part stands on what is no further below it than this, in metres.
_BELOW = np.array([0.0, 0.0, 0.021, 0.0, 0.0, 0.0, 0.0])
# A load that has gone this many metres without gaining height has been lifted off, and is being carried.
_CARRY = 0.05


class Support(NamedTuple):
    """The `objects` that a part is lifted off, or set down on, from the tick `first` to the tick `last`."""

    objects: Ints
    first: int
    last: int


class Handling(NamedTuple):
    """One grasp, from the hand's last approach to the end of its retreat.

    Attributes:
        first: The tick from which the hand only came nearer to the part.
        last: The tick up to which it only went further away.
        end: The tick in which the part was let go, or the last of the run.
    """

    hold: Hold
    first: int
    last: int
    end: int
    supports: tuple[Support, ...]


def handling_of(replay: Playback, hold: Hold, ticks: Sequence[int]) -> Handling:
    """`ticks` are those in which anything moved, in order."""
    end = replay.recording.ticks if hold.end is None else hold.end
    before = ticks[: bisect_left(ticks, hold.start)]
    during = ticks[bisect_left(ticks, hold.start) : bisect_right(ticks, end)]
    after = ticks[bisect_right(ticks, end) :]
    lifted_off = _below(replay, hold, hold.start)
    set_down_on = _below(replay, hold, end)
    supports = (
        Support(lifted_off, hold.start, _lifts_until(replay, hold, lifted_off, [hold.start, *during])),
        Support(set_down_on, _lifts_until(replay, hold, set_down_on, [end, *reversed(during)]), end),
    )
    first = _retreats_until(replay, hold, [hold.start, *reversed(before)])
    return Handling(hold, first, _retreats_until(replay, hold, [end, *after]), end, supports)


def _retreats_until(replay: Playback, hold: Hold, ticks: Sequence[int]) -> int:
    """The last of the `ticks`, which may run backwards, up to which the hand never comes nearer to the part."""
    solids = replay.solids
    hand = solids.links_of(hold.robot)[sorted(hold.touch_links)]
    part = solids.mask(solids.of_bodies([hold.unit]))
    furthest = 0.0
    reached = ticks[0]
    for tick in ticks:
        replay.place_robot(hold.robot, tick)
        replay.place_units([hold.unit], tick)
        nearest = solids.world.nearest(hand, part)
        distance = nearest[0] if nearest and nearest[0] > _IN_HAND else 0.0
        if distance < furthest - _NOISE or (tick != ticks[0] and replay.recording.is_stowed(hold.unit, tick)):
            break
        furthest = max(furthest, distance)
        reached = tick
    return reached


def _below(replay: Playback, hold: Hold, tick: int) -> Ints:
    solids = replay.solids
    recording = replay.recording
    moving = recording.tracks.moving()
    replay.place_units(moving[moving < len(recording.fold.units)].tolist(), tick)
    own = solids.of_bodies([hold.unit])
    others = solids.collides & solids.mask(solids.obstacles) & replay.present(tick) & ~solids.mask(own)
    poses = solids.world.poses[own]
    found: list[int] = []
    for share in (0.25, 1.0):
        solids.world.move(own, poses - share * _BELOW)
        found += [other for index in own.tolist() for other in solids.world.overlaps(index, others).tolist()]
    solids.world.move(own, poses)
    return np.unique(np.array(found, dtype=np.int64))


def _lifts_until(replay: Playback, hold: Hold, support: Ints, ticks: Iterable[int]) -> int:
    """The last of the `ticks`, which may run backwards, up to which the load rests on `support` or rises from it."""
    solids = replay.solids
    own = solids.of_bodies([hold.unit])
    mask = solids.mask(support)
    units = [hold.unit, *set(solids.body[support].tolist())]
    highest = 0.0
    gained_at = None
    reached = -1
    for tick in ticks:
        replay.place_units(units, tick)
        nearest = solids.world.nearest(own, mask)
        if nearest is None:
            return tick
        height = nearest[0]
        position = solids.world.poses[own[0], :3].tolist()
        still_rests = max(height, highest) <= 2 * _NOISE
        if gained_at is None or still_rests or height > highest + _NOISE:
            highest = height
            gained_at = position
        elif height < highest - _NOISE or math.dist(position, gained_at) > _CARRY:
            break
        reached = tick
    return reached
