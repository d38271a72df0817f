"""The running state that devices, robots and sensors share."""

from typing import ClassVar, Protocol

import numpy as np

from botrail_usd.cell.devices import SuctionCup
from botrail_usd.cell.sensors import Watch
from botrail_usd.cell.zones import Zone
from botrail_usd.errors import BotrailError
from botrail_usd.folding.riding import WORLD, Riding
from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.shapes import Collider, Sphere
from botrail_usd.geometry.transforms import Bools, Ints, Pose
from botrail_usd.recording.recording import Hold
from botrail_usd.recording.tracks import PoseLog
from botrail_usd.sequencer.clock import Clock
from botrail_usd.sequencer.world.frames import Frames
from botrail_usd.sequencer.world.lanes import LiveLane

_FEELER = np.array([0.0, 0.0, 0.005, 0.0, 0.0, 0.0, 0.0])
_CUP = Collider(Sphere(0.0))


class ActiveDevice(Protocol):
    due: int

    def advance(self) -> None: ...

    def conclude(self) -> None: ...


class WorldState:
    """The shop floor.

    By unit, `free` says which a zone may take: those that are loose, in play and nobody's just now; and `simulated`
    which are an engine's. By object, `present` says which are not stowed in a magazine. `changes` counts the times
    that any of this, what rides what, or which carriers are `moving` has changed.
    `set_down` has the units let go since the devices last moved, each with the frame that it rode.
    No `active` device is due before the tick `next_due`. The probes are the sensors' volumes, then the suction cups.
    """

    STATE: ClassVar[tuple[str, ...]] = (
        "free",
        "held",
        "set_down",
        "moving",
        "stowed_ticks",
        "removed",
        "anchored",
        "log",
    )

    def __init__(self, fold: Fold, dt: float) -> None:
        self.fold, self.cell, self.clock = fold, fold.cell, Clock(dt)
        self.riding = riding = Riding(fold)
        self.lanes: dict[str, LiveLane] = {}
        sensors, cups = list(fold.cell.sensors.values()), fold.cell.devices_of(SuctionCup)
        probes = [(sensor.volume, sensor.pose) for sensor in sensors] + [(_CUP, cup.pose) for cup in cups]
        probe_frames = [*map(riding.sensor_frame, sensors), *(riding.frame_at(cup.path) for cup in cups)]
        self.solids = solids = Solids(fold, probes)
        links = solids.start_poses[len(solids.nodes) : solids.first_probe]
        poses = np.vstack([*(unit.pose for unit in fold.units), links, *(carrier.pose for carrier in riding.carriers)])
        self.frames = Frames(poses, solids, np.array([*solids.body.tolist(), *probe_frames], dtype=np.int64))
        self.frames.ride_all(riding.parents)
        self.free: Bools = np.array([unit.can_ride for unit in fold.units], dtype=np.bool_)
        self.simulated: Bools = np.zeros(len(fold.units), dtype=np.bool_)
        self.present: Bools = np.ones(solids.count, dtype=np.bool_)
        self.held: dict[int, Hold] = {}
        self.set_down: dict[int, int] = {}
        self.moving: set[int] = set()
        self.active: dict[str, ActiveDevice] = {}
        self.next_due = 0
        self.removed: set[int] = set()
        self.anchored: set[int] = set()
        self.changes = 0
        self.stowed_ticks: dict[int, list[int]] = {}
        self.log = PoseLog(poses)
        self._logged: Bools = np.ones(len(poses), dtype=np.bool_)
        self._logged_version = 0
        for name, robot in fold.cell.robots.items():
            base = fold.first_link[name]
            self._logged[base + 1 : base + len(robot.model.links)] = False

    def resume(self, known: int) -> None:
        """After its state has been loaded from a time when there were `known` units."""
        added = self.fold.units[known:]
        poses = np.array([unit.pose for unit in added]).reshape(-1, 7)
        self.frames.resume(known, poses)
        self._logged_version = self.frames.version
        if added:
            self.log.widen(known, poses)
        self.moving = {frame + len(added) for frame in self.moving}
        self.set_down = {unit: frame + len(added) * (frame >= known) for unit, frame in self.set_down.items()}
        self.stowed_ticks |= {unit: [0, self.clock.tick] for unit in range(known, len(self.fold.units))}
        self.free = np.append(self.free, np.array([unit.can_ride for unit in added], dtype=np.bool_)) & ~self.simulated
        self.present[:] = True
        self.present[self.solids.of_bodies([unit for unit in self.stowed_ticks if self.is_stowed(unit)])] = False
        self.changes += 1

    def forget(self) -> None:
        self.log.forget()
        self.stowed_ticks = {unit: ticks[-1:] for unit, ticks in self.stowed_ticks.items() if self.is_stowed(unit)}
        for lane in self.lanes.values():
            del lane.edges[1:-1]

    def add_lane(self, name: str, kind: str, value: bool) -> LiveLane:
        if name in self.lanes:
            raise BotrailError(f"two lanes are named {name!r}, one of them a device's own input; rename one")
        self.lanes[name] = LiveLane(name, kind, self.clock, value)
        return self.lanes[name]

    def take(self, unit: int, carrier: int) -> None:
        """The unit rides the frame `carrier` until it is left."""
        self.frames.ride(unit, carrier)
        self.free[unit] = False
        self.changes += 1

    def leave(self, unit: int) -> None:
        """It stays where it is, or with the device that moves it by name."""
        self.set_down[unit] = int(self.frames.parent[unit])
        self.frames.ride(unit, self.riding.parents.get(unit, WORLD))
        self.frames.touch(unit)
        loose = self.fold.units[unit].can_ride and unit not in self.anchored
        self.free[unit] = loose and not (self.simulated[unit] or self.is_stowed(unit))
        self.changes += 1

    def anchor(self, unit: int) -> None:
        """From now on no zone takes the unit."""
        self.anchored.add(unit)
        self.free[unit] = False
        self.changes += 1

    def is_stowed(self, unit: int) -> bool:
        """A unit's `stowed_ticks` are when it went into a magazine and when it came out, in turn."""
        return len(self.stowed_ticks.get(unit, ())) % 2 == 1

    def put(self, unit: int, pose: Pose, *, stowed: bool) -> None:
        """Takes a unit into or out of its magazine."""
        self.stowed_ticks.setdefault(unit, []).append(self.clock.tick)
        self.present[self.solids.starts[unit] : self.solids.starts[unit + 1]] = not stowed
        self.frames.ride(unit, WORLD)
        self.frames.jump(unit, pose)
        self.leave(unit)

    def units_in(self, zone: Zone, among: Bools) -> Ints:
        """Those of the units `among` that have an obstacle's origin in the zone."""
        obstacles = self.solids.obstacles
        units = self.solids.body[obstacles]
        return np.unique(units[among[units] & zone.contains(self.solids.world.poses[obstacles, :3])])

    def carrier_of(self, frame: int) -> int:
        """What the frame rides, or the link that holds it."""
        hold = self.held.get(frame)
        return self.fold.first_link[hold.robot] + hold.link if hold else int(self.frames.parent[frame])

    def objects_riding(self, frame: int) -> Bools:
        """The obstacles and links that move with a frame, and what the robots among them hold."""
        carried = np.zeros(len(self.frames.parent), dtype=np.bool_)
        carried[[frame, *self.frames.riders_of(frame)]] = True
        for unit in self.held:
            carried[unit] |= carried[self.carrier_of(unit)]
        return self.solids.mask(np.flatnonzero(carried[self.solids.body]))

    def resting(self, objects: Ints, among: Bools, *, above: bool) -> Ints:
        """Those of `among` that rest on `objects` (`above`), or on which they rest.

        Shifted up or down a little, the objects run into just those, and into nothing that stands beside them.
        """
        world, poses = self.solids.world, self.solids.world.poses[objects]
        world.move(objects, poses + (_FEELER if above else -_FEELER))
        found = [other for index in objects.tolist() for other in world.overlaps(index, among).tolist()]
        world.move(objects, poses)
        return np.array(found, dtype=np.int64)

    def watched(self, watch: Watch) -> Bools:
        """What does not collide is seen only where it is named itself, or is all that a named group has."""
        solids, cell = self.solids, self.cell
        mask = solids.collides & solids.mask(solids.obstacles if watch.nodes is None else ())
        for node in watch.nodes or ():
            objects = [solids.object_of_node[index] for index in cell.tree.obstacles_under(node)]
            mask[[index for index in objects if solids.collides[index]] or objects] = True
        for robot in watch.robots:
            mask[solids.links_of(robot)] = True
        return mask

    def record(self, *, jump: bool = False) -> None:
        frames = self.frames
        if frames.version != self._logged_version:
            self.log.add(self.clock.tick, jump, frames.world, frames.stamps, self._logged_version, self._logged)
            self._logged_version = frames.version
