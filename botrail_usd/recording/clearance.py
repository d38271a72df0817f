"""How close the robots came to anything, replayed from a recording."""

import math
from collections.abc import Iterator

from botrail_usd.cell.indices import NodeIndex
from botrail_usd.folding.allowed import Check
from botrail_usd.geometry.transforms import Bools
from botrail_usd.recording.handling import Handling, handling_of
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.replay import Playback


class Clearance(float):
    """The least distance between a robot and something else during a bake, in metres. It is a float with attributes.

    Attributes:
        distance: The distance as a plain float. It is 0 if they touched, and infinite if there was nothing to measure
            to.
        t: The time in seconds at which that distance was first reached.
        pair: The names of the robot's link, as `robot/link`, or of its load, and of the obstacle or other robot's link
            that it came nearest to. It is None if there was nothing to measure to.
    """

    t: float
    pair: tuple[str, str] | None

    def __new__(cls, distance: float, t: float = 0.0, pair: tuple[str, str] | None = None) -> "Clearance":
        clearance = super().__new__(cls, distance)
        clearance.t, clearance.pair = t, pair
        return clearance

    @property
    def distance(self) -> float:
        return float(self)

    def __repr__(self) -> str:
        return f"Clearance(distance={self.distance!r}, t={self.t!r}, pair={self.pair!r})"


def min_clearance(recording: Recording, to: list[NodeIndex] | None) -> Clearance:
    """Of the links that move and of their loads, tick by tick, to the obstacles under the nodes `to`.

    Without `to` it is to every obstacle and to the other robots, less a part while the robot is handling it.
    """
    best = Clearance(math.inf)
    if not recording.joints:
        return best
    replay = Playback(recording)
    solids = replay.solids
    moved = replay.units_moved_by_tick()
    handlings = [handling_of(replay, hold, list(moved)) for hold in recording.holds]
    replay.place_units({unit for units in moved.values() for unit in units}, 0)
    targets = solids.collides
    if to is not None:
        obstacles = [index for node in to for index in recording.fold.cell.tree.obstacles_under(node)]
        targets = solids.mask([solids.object_of_node[index] for index in obstacles])
    grasp_ticks = {tick for each in handlings for tick in (each.hold.start, each.end)}
    for tick in sorted(moved.keys() | grasp_ticks):
        replay.place_units(moved.get(tick, ()), tick)
        for name in recording.joints:
            replay.place_robot(name, tick)
        now = [each for each in handlings if each.first <= tick <= each.last]
        for objects, others in _checks(replay, now, tick, targets & replay.present(tick), spares_parts=to is None):
            found = solids.world.nearest(objects, others, best.distance)
            if found and found[0] < best.distance:
                best = Clearance(found[0], tick * recording.dt, (solids.names[found[1]], solids.names[found[2]]))
        if best.distance == 0:
            return best
    collision = _first_collision(replay, handlings, targets)
    return best if collision is None else collision


def _checks(
    replay: Playback, handlings: list[Handling], tick: int, targets: Bools, *, spares_parts: bool
) -> Iterator[Check]:
    """What is measured against what, while these `handlings` go on."""
    solids = replay.solids
    for name, robot in replay.recording.fold.cell.robots.items():
        links = solids.links_of(name)
        own = [each for each in handlings if each.hold.robot == name]
        handled = solids.mask(solids.of_bodies([each.hold.unit for each in own]))
        others = targets & ~solids.mask(links)
        moving = links[[robot.model.rigid_root(link) > 0 for link in range(len(links))]]
        yield Check(moving, others & ~handled if spares_parts else others)
        for each in own:
            if not each.hold.start <= tick <= each.end:
                continue
            around = others & ~handled
            for support in each.supports:
                if support.first <= tick <= support.last:
                    around[support.objects] = False
            for other in handlings:
                if other.hold.unit == each.hold.unit:
                    around[solids.links_of(other.hold.robot)] = False
            yield Check(solids.colliding(solids.of_bodies([each.hold.unit])), around)


def _first_collision(replay: Playback, handlings: list[Handling], targets: Bools) -> Clearance | None:
    """A collision is no clearance at all, even if it fell between two ticks, or while a part was being handled."""
    solids = replay.solids
    recording = replay.recording
    index_of = {name: index for index, name in enumerate(solids.names)}
    for incident in recording.incidents:
        if incident.kind != "collision" or incident.a not in index_of or incident.b not in index_of:
            continue
        tick = incident.t / recording.dt
        loads = [each.hold.unit for each in handlings if each.hold.start <= tick <= each.end]
        for own, other in ((incident.a, incident.b), (incident.b, incident.a)):
            is_robots = index_of[own] >= len(solids.nodes) or solids.body[index_of[own]] in loads
            if is_robots and targets[index_of[other]]:
                return Clearance(0.0, incident.t, (own, other))
    return None
