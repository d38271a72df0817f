"""How close the robots came to anything, replayed from a recording."""

import math

import numpy as np

from botrail_usd.cell.indices import NodeIndex, as_unit
from botrail_usd.folding.solids import Solids
from botrail_usd.geometry.transforms import compose, relative
from botrail_usd.recording.recording import Recording


class Clearance(float):
    """The least distance between a robot and something else during a bake, in metres. It is a float with attributes.

    Attributes:
        distance: The distance as a plain float. It is 0 if they touched, and infinite if there was nothing to measure
            to.
        t: The time in seconds at which that distance was first reached.
        pair: The names of the robot's link, as `robot/link`, and of the obstacle or other robot's link that it came
            nearest to. It is None if there was nothing to measure to.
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
    """Of the links that move, tick by tick, to the obstacles under the nodes `to`.

    Without `to`: to every obstacle that the robot does not itself grasp in this run, and to the other robots.
    """
    fold, solids = recording.fold, Solids(recording.fold)
    movers, masks = {}, {}
    for name, robot in fold.cell.robots.items():
        first, count = solids.first_link[name], len(robot.model.links)
        movers[name] = np.array([first + i for i in range(count) if robot.model.rigid_root(i)], np.int64)
        if to is None:
            masks[name] = solids.collides & ~solids.mask(slice(first, first + count))
            masks[name][solids.of_bodies([hold.unit for hold in recording.holds if hold.robot == name])] = False
        else:
            obstacles = [index for node in to for index in fold.cell.tree.obstacles_under(node)]
            masks[name] = solids.mask([solids.object_of_node[index] for index in obstacles])
    changes = _changes_by_tick(recording)
    best = Clearance(math.inf)
    for tick in sorted({0, *changes, *(tick for track in recording.joints.values() for tick in track.ticks)}):
        for unit in changes.get(tick, ()):
            objects, pose = solids.of_bodies([as_unit(unit)]), recording.tracks.at(unit, tick)
            offsets = (relative(fold.units[unit].pose, start) for start in solids.start_poses[objects])
            solids.world.move(objects, np.array([compose(pose, offset) for offset in offsets]))
        for name in movers:
            poses = recording.link_poses(name, tick)
            solids.world.move(solids.first_link[name] + np.arange(len(poses)), poses)
        present = ~solids.mask(
            solids.of_bodies([unit for unit in recording.stowed_ticks if recording.is_stowed(unit, tick)])
        )
        for name, links in movers.items():
            found = solids.world.nearest(links, masks[name] & present, best.distance)
            if found and found[0] < best.distance:
                best = Clearance(found[0], tick * recording.dt, (solids.names[found[1]], solids.names[found[2]]))
        if best.distance == 0:
            break
    return best


def _changes_by_tick(recording: Recording) -> dict[int, list[int]]:
    """The units that moved in each tick in which any frame did."""
    changes: dict[int, list[int]] = {}
    for frame in recording.tracks.moving().tolist() if recording.joints else ():
        for tick in np.unique(recording.tracks.samples(frame)[0][1:]).tolist():
            changes.setdefault(tick, []).extend([frame] * (frame < len(recording.fold.units)))
    return changes
