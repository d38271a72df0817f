"""What each body of a run is to the watchers: a link, a finger, a load, a piece of a device or a loose part."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.devices.vehicle import Vehicle
from botrail_usd.cell.indices import FrameIndex, as_unit
from botrail_usd.cell.mounts import OnDevice
from botrail_usd.folding.riding import WORLD
from botrail_usd.geometry.transforms import IDENTITY, Bools, Ints, Pose, compose, relative
from botrail_usd.motion.self_collision import finger_palms
from botrail_usd.recording.incidents import LogEntry
from botrail_usd.sequencer.incidents.log import IncidentLog
from botrail_usd.sequencer.incidents.overlap_kernels import GROUND
from botrail_usd.sequencer.incidents.pair_tests import Pair, PairTests, one, shift_between, upwards
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# A hand may press this many metres into a part that it then grasps, as the bellows of a cup do.
GRIP_DEPTH = 0.02
# A finger that is this near to a part, in metres, touches it.
FINGER_GAP = 0.003
# A vehicle stays level on a slope, so its ends may be this many metres below the floor.
_HIGHEST_STEP = 0.15


class Fingers(NamedTuple):
    """A robot's fingers.

    Attributes:
        palms: For the body of each link of a finger, the body that the finger is hinged to.
        objects: The objects of those links.
        joints: (dof,): the joints that move fingers, and no palm.
    """

    palms: dict[int, int]
    objects: Ints
    joints: Bools


class Bodies:
    """Answers by body. A robot's *own* bodies are its links and the parts that it holds."""

    def __init__(self, world: WorldState, robots: Mapping[str, RobotRun], tests: PairTests, log: IncidentLog) -> None:
        self._world = world
        self._robots = robots
        self._tests = tests
        self._log = log
        self._units = len(world.fold.units)
        self._robot_of_link = [robot for robot in robots.values() for _ in robot.model.links]
        self._fingers: dict[str, Fingers] = {}

    def of(self, index: int) -> int:
        """The body of an object, or `GROUND`."""
        return GROUND if index == GROUND else int(self._world.solids.body[index])

    def is_link(self, body: int) -> bool:
        return body >= self._units

    def robot_of(self, body: int) -> RobotRun | None:
        """The robot whose own the body is."""
        if self.is_link(body):
            return self._robot_of_link[body - self._units]
        hold = self._world.state.held.get(as_unit(body))
        return self._robots[hold.robot] if hold else None

    def is_base(self, body: int) -> bool:
        """Whether it is a link that no joint of its robot moves."""
        robot = self.robot_of(body)
        return robot is not None and self.is_link(body) and robot.model.rigid_root(body - robot.base) == 0

    def is_part(self, body: int) -> bool:
        """Whether it is something that a robot could pick up."""
        return 0 <= body < self._units and self._world.fold.units[body].can_ride

    def is_of_a_device(self, body: int) -> bool:
        """Whether it is bolted to a carrier, as a door's leaf or the base of a robot on a rail is."""
        if self.is_link(body):
            return self.is_base(body) and bool(self.carriers_of(body))
        return body != GROUND and isinstance(self._world.fold.units[body].mount, OnDevice)

    def carriers_of(self, body: int) -> list[str]:
        """The devices that carry it, the innermost first."""
        world = self._world
        if body == GROUND:
            return []
        frames = world.frames.chain(world.carrier_of(FrameIndex(body)))
        return [world.riding.names[frame] for frame in frames if frame >= len(world.fold.body_names)]

    def drives_on(self, body: int, index: int) -> bool:
        """Whether the object `index` is a floor to the body: to a vehicle, or to a robot that stands free."""
        world = self._world
        robot = self.robot_of(body)
        if robot and self.is_link(body) and world.cell.robots[robot.name].floating:
            return index == GROUND or bool(world.solids.walkable[index])
        if index == GROUND or not world.solids.walkable[index] or not self.is_of_a_device(body):
            return False
        return any(isinstance(world.cell.devices[name], Vehicle) for name in self.carriers_of(body))

    def is_allowed(self, a: int, b: int) -> bool:
        """Whether two objects may overlap, whatever they are doing."""
        allowed = self._world.allowed
        if b == GROUND:
            # A floor that moves, as a lift's does, has a pit to go into.
            return a in allowed.on_ground or bool(self._world.solids.walkable[a]) or self.drives_on(self.of(a), b)
        return allowed.holds(a, b)

    def may_touch(self, a: int, b: int) -> bool:
        """Whether the contact of two objects is allowed, or one is a floor to the other."""
        if b == GROUND:
            return self.is_allowed(a, b)
        return self.is_allowed(a, b) or self.drives_on(self.of(a), b) or self.drives_on(self.of(b), a)

    def is_on_its_floor(self, pair: Pair) -> bool:
        """Whether one of two objects that overlap drives on the other, and not into it."""
        for own, floor in (pair, pair[::-1]) if pair[1] != GROUND else ():
            if self.drives_on(self.of(own), floor):
                return not self._tests.overlap(one(own), one(floor), shift=upwards(_HIGHEST_STEP))
        return False

    def fingers(self, robot: RobotRun) -> Fingers:
        if robot.name not in self._fingers:
            palms = finger_palms(robot.kinematics)
            moved_by = robot.kinematics.moved_by
            joints = moved_by[list(palms)].any(axis=0) & ~moved_by[list(palms.values())].any(axis=0)
            bodies = {robot.base + link: robot.base + palm for link, palm in palms.items()}
            objects = self._world.solids.links_of(robot.name)[list(palms)]
            self._fingers[robot.name] = Fingers(bodies, objects, joints)
        return self._fingers[robot.name]

    def palm_of(self, link: int) -> int:
        """The link that a finger is hinged to. Any other link is its own palm."""
        return self.fingers(self._robot_of_link[link - self._units]).palms.get(link, link)

    def in_palm_before(self, link: int) -> Pose:
        """A link's pose in its palm at the start of the tick."""
        previous = self._world.frames.state.previous
        return relative(previous[self.palm_of(link)], previous[link])

    def shift_without_finger(self, link: int, in_palm: Pose) -> Pose:
        """The shift that undoes what a finger has moved by itself since it had the pose `in_palm`."""
        palm = self.palm_of(link)
        poses = self._world.frames.poses
        return IDENTITY if palm == link else shift_between(poses[link], compose(poses[palm], in_palm))

    def is_pinched(self, part: int, robot: RobotRun) -> bool:
        """Whether two of the robot's finger links touch the part."""
        solids = self._tests.solids_of(part)
        gaps = (self._tests.gap(finger, solids, FINGER_GAP) for finger in self.fingers(robot).objects[:, None])
        return sum(gap < FINGER_GAP for gap in gaps) > 1

    def in_order(self, a: int, b: int) -> Pair:
        """Two objects, with the likelier culprit first: a robot's, then a device's, and then one that moves."""
        return (a, b) if b == GROUND or self._blame(self.of(a)) >= self._blame(self.of(b)) else (b, a)

    def collision(self, pair: Pair, t: float, verb: str = "hits", carrier: str | None = None) -> LogEntry:
        """The entry for two objects that met at the time `t`. A `carrier` takes the first along by friction."""
        world = self._world
        bodies = [self.of(index) for index in pair]
        a, b = ("ground" if index == GROUND else world.solids.names[index] for index in pair)
        subject = frozenset("ground" if body == GROUND else world.fold.body_names[body] for body in bodies)
        robot, other_robot = (None if body == GROUND else self.robot_of(body) for body in bodies)
        is_own = robot is not None and robot is other_robot
        culprit = f"{a!r} (moved by {carrier!r})" if carrier else self._described(a, bodies[0])
        what = f"{culprit} {verb} {self._described(b, bodies[1])}"
        cure = f"{self._cure(bodies[0], is_own)}. If it is meant, say scene.allow_contact({a!r}, {b!r})"
        driven = (*filter(None, [carrier]), *self._drivers(bodies[0]), *self._drivers(bodies[1]))
        entry = self._log.entry("self_collision" if is_own else "collision", a, b, what, cure, driven)
        return replace(entry, t=t, end=t, subject=subject)

    def _blame(self, body: int) -> tuple[bool, bool, bool, bool]:
        frames = self._world.frames
        has_moved = not np.array_equal(frames.state.previous[body], frames.poses[body])
        is_robots = self.robot_of(body) is not None
        return has_moved, is_robots, is_robots and not self.is_link(body), frames.state.parent[body] != WORLD

    def _described(self, name: str, body: int) -> str:
        if body == GROUND:
            return "the ground"
        if self.is_link(body):
            return repr(name)
        if robot := self.robot_of(body):
            return f"{name!r} (held by {robot.name!r})"
        if carriers := self.carriers_of(body):
            return f"{name!r} (moved by {carriers[0]!r})"
        return repr(name)

    def _cure(self, body: int, is_own: bool) -> str:
        if is_own:
            return "take another posture there, or use a planned motion, which keeps the robot clear of itself"
        if self.robot_of(body):
            return "change the robot's way, use a planned motion, or wait until the way is clear"
        if self.carriers_of(body):
            return "shorten the device's travel, or wait until the way is clear"
        return "clear its way, or stop it in time"

    def _drivers(self, body: int) -> list[str]:
        """The robot and the devices that may have moved the body."""
        if body == GROUND:
            return []
        world = self._world
        robot = self.robot_of(body)
        drivers = [robot.name] if robot else []
        drivers += self.carriers_of(body)
        if not self.is_link(body):
            origins = world.solids.world.poses[self._tests.solids_of(body), :3]
            drivers += [belt.name for belt in world.cell.devices_of(Conveyor) if belt.contains(origins).any()]
            drivers += filter(None, [world.fold.units[body].pool])
        return drivers
