"""The part of a run that its devices, robots and sensors share."""

from dataclasses import dataclass, field

import numpy as np

from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.indices import FrameIndex, ObjectIndex, UnitIndex, as_unit
from botrail_usd.cell.sensors import Delays, Watch
from botrail_usd.cell.zones import Zone
from botrail_usd.errors import BotrailError
from botrail_usd.folding.additions import ADDED
from botrail_usd.folding.allowed import AllowedPairs
from botrail_usd.folding.masses import unit_inertial
from botrail_usd.folding.riding import WORLD, Riding
from botrail_usd.folding.solids import Solids
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.mass import with_mass
from botrail_usd.geometry.shapes import Collider, Inertial, Sphere
from botrail_usd.geometry.transforms import Bools, Floats, Ints, Pose
from botrail_usd.recording.recorder import PlayChange, Recorder
from botrail_usd.recording.recording import Hold
from botrail_usd.recording.tracks import PoseLog
from botrail_usd.sequencer.clock import Clock
from botrail_usd.sequencer.world.frames import Frames
from botrail_usd.sequencer.world.lanes import DelayedLane, LiveLane
from botrail_usd.sequencer.world.paths import Paths

# The shift by which `resting` finds what an object stands on, or carries.
_NUDGE_UP = np.array([0.0, 0.0, 0.005, 0.0, 0.0, 0.0, 0.0])
_CUP = Collider(Sphere(0.0))


@dataclass
class Occupancy:
    """Who has which unit, and which carriers are moving.

    Attributes:
        free: (units,): whether a belt or a tray may take the unit. It must be loose, in play and nobody's.
        held: The units that robots hold.
        set_down: The units that were let go since the devices last moved, each with the frame that it rode.
        stowed: For each unit that has ever been out of play, whether it is now.
        removed: The units that the caller has removed. They stay stowed.
        anchored: The units that no belt or tray takes any more, because they have been movers.
        moving: The frames of the carriers that are moving.
        placed: The units that were put somewhere at once, or out of play, since overlaps were last looked for.
        jumped: The frames that a jump of a robot's joints has put elsewhere, until the next tick has looked at them.
        masses: The mass of each unit that the caller has given one, in kg.
    """

    free: Bools
    held: dict[UnitIndex, Hold] = field(default_factory=dict)
    set_down: dict[UnitIndex, FrameIndex] = field(default_factory=dict)
    stowed: dict[UnitIndex, bool] = field(default_factory=dict)
    removed: set[UnitIndex] = field(default_factory=set)
    anchored: set[UnitIndex] = field(default_factory=set)
    moving: set[FrameIndex] = field(default_factory=set)
    placed: list[UnitIndex] = field(default_factory=list)
    jumped: set[FrameIndex] = field(default_factory=set)
    masses: dict[UnitIndex, float] = field(default_factory=dict)


class WorldState:
    """Where everything is, who has it, and the lanes.

    Attributes:
        solids: The collision world. Its probes are the sensors' volumes, and then the suction cups.
        start_poses: (frames, 7): where the frames were at the start.
        paths: How everything moved in the last tick.
        allowed: Which objects may touch which.
        simulated: (units,): whether an engine moves the unit.
        is_queued: (units,): whether an accumulating belt has carried the unit, or tried to, in this tick.
        present: (objects,): False for the objects of a unit that is stowed.
        logged: (frames,): whether the frame's poses are logged.
        changes: Counts the changes to `state` and to what rides what, so that a cache of them knows when it is stale.
    """

    def __init__(self, fold: Fold, dt: float) -> None:
        self.fold = fold
        self.cell = fold.cell
        self.clock = Clock(dt)
        self.riding = Riding(fold)
        self.lanes: dict[str, LiveLane] = {}
        self.delayed_lanes: list[DelayedLane] = []
        self.state = Occupancy(free=np.array([unit.can_ride for unit in fold.units], dtype=np.bool_))
        self.changes = 0
        self._lay_out_frames()
        self.allowed = AllowedPairs(fold, self.solids)
        self.simulated: Bools = np.zeros(len(fold.units), dtype=np.bool_)
        self.is_queued: Bools = np.zeros(len(fold.units), dtype=np.bool_)
        self.present: Bools = np.ones(self.solids.count, dtype=np.bool_)
        # A robot's joint vector gives the poses of all its links but the base.
        self.logged: Bools = np.ones(len(self.frames.poses), dtype=np.bool_)
        for name, robot in fold.cell.robots.items():
            base = fold.first_link[name]
            self.logged[base + 1 : base + len(robot.model.links)] = False
        self._logged_version = 0

    def _lay_out_frames(self) -> None:
        fold = self.fold
        riding = self.riding
        sensors = list(fold.cell.sensors.values())
        cups = fold.cell.devices_of(SuctionCup)
        probes = [(sensor.volume, sensor.pose) for sensor in sensors] + [(_CUP, cup.pose) for cup in cups]
        probe_frames = [*map(riding.sensor_frame, sensors), *(riding.frame_at(cup.path) for cup in cups)]
        solids = Solids(fold, probes)
        links = solids.start_poses[len(solids.nodes) : solids.first_probe]
        poses = np.array(
            [*(unit.pose for unit in fold.units), *links, *(each.pose for each in riding.carriers)]
        ).reshape(-1, 7)
        self.solids = solids
        self.start_poses = poses
        self.frames = Frames(poses, solids, np.array([*solids.body.tolist(), *probe_frames], dtype=np.int64))
        self.frames.ride_all(riding.parents)
        self.paths = Paths(fold, self.frames, solids)
        self.recorder = Recorder(PoseLog(poses, len(fold.units)))

    def probe_of(self, cup: SuctionCup) -> ObjectIndex:
        cups = self.cell.devices_of(SuctionCup)
        return ObjectIndex(self.solids.first_probe + len(self.cell.sensors) + cups.index(cup))

    def resume(self, known: int) -> None:
        """Catches up with a state that was loaded from a time when there were `known` units."""
        state = self.state
        added = self.fold.units[known:]
        poses = np.array([unit.pose for unit in added]).reshape(-1, 7)
        self.frames.resume(known, poses)
        self.paths.resume()
        self._logged_version = self.frames.version

        def renumbered(frame: FrameIndex) -> FrameIndex:
            return FrameIndex(frame + len(added)) if frame >= known else frame

        state.moving = set(map(renumbered, state.moving))
        state.jumped = set(map(renumbered, state.jumped))
        state.set_down = {unit: renumbered(frame) for unit, frame in state.set_down.items()}
        state.free = np.append(state.free, np.array([unit.can_ride for unit in added], dtype=np.bool_))
        state.free &= ~self.simulated
        if added:
            self.recorder.poses.add_units(poses)
        for unit in map(as_unit, range(known, len(self.fold.units))):
            # The recording shows it as out of play from the start until now.
            state.stowed[unit] = False
            state.placed.append(unit)
            self.recorder.play_changes.append(PlayChange(unit, 0))
            self.recorder.play_changes.append(PlayChange(unit, self.clock.tick))
        self.present[:] = True
        self.present[self.solids.of_bodies(self.stowed_units())] = False
        self.changes += 1

    def add_lane(self, name: str, value: bool, delays: Delays | None = None) -> LiveLane:
        if name in self.lanes:
            raise BotrailError(f"two lanes are named {name!r}, one of them a device's own input; rename one")
        kind = self.cell.lanes[name]
        if delays and any(delays):
            self.delayed_lanes.append(DelayedLane(name, kind, value, self.clock, self.recorder, delays))
            self.lanes[name] = self.delayed_lanes[-1]
        else:
            self.lanes[name] = LiveLane(name, kind, value, self.clock, self.recorder)
        return self.lanes[name]

    def take(self, unit: UnitIndex, carrier: FrameIndex) -> None:
        """Has the unit ride the frame `carrier`, until `leave`."""
        self.frames.ride(unit, carrier)
        self.state.free[unit] = False
        self.changes += 1

    def leave(self, unit: UnitIndex) -> None:
        """Lets go of the unit. It stays where it is, or with the device that moves it by name."""
        state = self.state
        state.set_down[unit] = self.frames.parent_of(unit)
        self.frames.ride(unit, self.riding.parents.get(unit, WORLD))
        self.frames.touch(unit)
        is_loose = self.fold.units[unit].can_ride and unit not in state.anchored
        state.free[unit] = is_loose and not (self.simulated[unit] or self.is_stowed(unit))
        self.changes += 1

    def anchor(self, unit: UnitIndex) -> None:
        """From now on no belt or tray takes the unit."""
        self.state.anchored.add(unit)
        self.state.free[unit] = False
        self.changes += 1

    def inertial_of(self, unit: UnitIndex) -> Inertial:
        """In the unit's frame, with the mass that it has now."""
        stated = unit_inertial(self.cell.tree, self.fold.units[unit])
        return with_mass(stated, self.state.masses[unit]) if unit in self.state.masses else stated

    def is_stowed(self, unit: UnitIndex) -> bool:
        """Whether the unit is out of play: in a source's magazine, or removed."""
        return self.state.stowed.get(unit, False)

    def stowed_units(self) -> list[UnitIndex]:
        return [unit for unit, is_stowed in self.state.stowed.items() if is_stowed]

    def put(self, unit: UnitIndex, pose: Pose, *, stowed: bool) -> None:
        """Takes a unit out of play, or brings it into play, at `pose`."""
        self.state.stowed[unit] = stowed
        self.recorder.play_changes.append(PlayChange(unit, self.clock.tick))
        self.present[self.solids.starts[unit] : self.solids.starts[unit + 1]] = not stowed
        self.frames.ride(unit, WORLD)
        self.frames.jump(unit, pose)
        self.leave(unit)
        self.state.placed.append(unit)

    def units_in(self, zone: Zone, among: Bools) -> list[UnitIndex]:
        """Those of the units `among` that have an obstacle's origin in the zone."""
        obstacles = self.solids.obstacles
        units = self.solids.body[obstacles]
        inside = among[units] & zone.contains(self.solids.world.poses[obstacles, :3])
        found: list[UnitIndex] = np.unique(units[inside]).tolist()
        return found

    def hold_of(self, frame: FrameIndex) -> Hold | None:
        """The grasp in which a robot has the frame, which can only be so for a unit."""
        return self.state.held.get(as_unit(frame))

    def carrier_of(self, frame: FrameIndex) -> FrameIndex:
        """The link that holds the frame, or else the frame that it rides."""
        if hold := self.hold_of(frame):
            return self.fold.link_body(hold.robot, hold.link)
        return self.frames.parent_of(frame)

    def objects_riding(self, frame: FrameIndex) -> Bools:
        """(objects,): the obstacles and links that move with a frame, and the parts that those links hold."""
        carried = np.zeros(len(self.frames.poses), dtype=np.bool_)
        carried[[frame, *self.frames.riders_of(frame)]] = True
        for unit in self.state.held:
            carried[unit] |= carried[self.carrier_of(unit)]
        return self.solids.mask(np.flatnonzero(carried[self.solids.body]))

    def resting(self, objects: Ints, among: Bools, *, above: bool) -> Ints:
        """The objects of `among` that rest on `objects` (`above`), or on which `objects` rest.

        Shifted up or down a little, `objects` run into just those, and into nothing that stands beside them.
        """
        pairs = self._overlaps_if_shifted(objects, among, _NUDGE_UP if above else -_NUDGE_UP)
        return np.array([other for _, other in pairs], dtype=np.int64)

    def _overlaps_if_shifted(self, objects: Ints, among: Bools, shift: Floats) -> list[tuple[int, int]]:
        collisions = self.solids.world
        poses = collisions.poses[objects]
        collisions.move(objects, poses + shift)
        pairs = [(index, other) for index in objects.tolist() for other in collisions.overlaps(index, among).tolist()]
        collisions.move(objects, poses)
        return pairs

    def with_loose_load(self, carrying: Bools) -> Bools:
        """(objects,): those that are `carrying`, and the simulated parts that rest on them or on each other."""
        solids = self.solids
        solid = solids.collides & self.present
        loose = solid & solids.mask(np.flatnonzero(self.simulated[solids.body[solids.obstacles]]))
        found = carrying.copy()
        layer = np.flatnonzero(found & solid)
        while len(layer):
            raised = self._overlaps_if_shifted(layer, loose & ~found, _NUDGE_UP)
            # An engine lets a part that is struck from the side sink in a little. It is in the way at any height.
            beside = set(self._overlaps_if_shifted(layer, loose & ~found, -_NUDGE_UP)) if raised else set()
            on_top = [other for own, other in raised if (own, other) not in beside]
            layer = solids.of_bodies(np.unique(solids.body[on_top]))
            found[layer] = True
        return found

    def watched(self, watch: Watch) -> Bools:
        """(objects,): what a sensor responds to.

        An obstacle that does not collide is seen only if it is named itself, or if its named group has no other kind.
        A body that was added under the name of a watched one, which was removed, is watched in its place.
        """
        solids = self.solids
        tree = self.cell.tree
        mask = solids.collides & solids.mask(solids.obstacles if watch.nodes is None else ())
        if watch.movable_only:
            mask &= solids.mask(solids.of_bodies(self.fold.seen_by_trigger(watch)))
        for node in watch.nodes or ():
            objects = [solids.object_of_node[index] for index in tree.obstacles_under(node)]
            colliding = [index for index in objects if solids.collides[index]]
            mask[colliding or objects] = True
            for removed in (node, *tree.obstacles_under(node)):
                latest = tree.index[tree.nodes[removed].name]
                if tree.nodes[latest].path.startswith(ADDED):
                    mask[solids.object_of_node[latest]] = True
        for robot in watch.robots:
            mask[solids.links_of(robot)] = True
        return mask

    def record(self, *, jump: bool = False) -> None:
        """Logs the poses that changed since the last call. A `jump` happens at the tick's end, and not over it."""
        frames = self.frames
        if frames.version != self._logged_version and self.recorder.keeps_poses:
            log = self.recorder.poses
            log.add(self.clock.tick, jump, frames.poses, frames.stamps, self._logged_version, self.logged)
            self._logged_version = frames.version

    def mark_recorded(self) -> None:
        """To be called when the present poses have been logged in another way."""
        self._logged_version = self.frames.version
