"""The collisions that end a run with an error: carriers against robots, and robots against each other."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.indices import FrameIndex, ObjectIndex, UnitIndex, as_unit, numbered
from botrail_usd.errors import DeviceCollision, RobotCollision
from botrail_usd.geometry.group_kernels import NO_GROUP, mark_near_groups
from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# An engine stops a servoed link before it goes into anything, so there coming this near counts as a hit.
_ENGINE_GAP = 1.5e-3


class _Check(NamedTuple):
    """Some `objects` of the collision world, which must stay out of those in the mask `others`."""

    objects: Ints
    others: Bools
    servoed: bool


class _Hit(NamedTuple):
    """One of a check's `objects`, and the one of its `others` that it has run into."""

    own: ObjectIndex
    other: ObjectIndex


class _RobotParts(NamedTuple):
    """A robot's objects: the links that move, those that are bolted to its base, and the parts that it holds."""

    arm: Ints
    base: Ints
    load: Ints


class Guards:
    """Raises when something collides. Every carrier is checked, unless it declares that it checks its own way."""

    def __init__(self, world: WorldState, robots: Mapping[str, RobotRun]) -> None:
        self._world = world
        self._robots = list(robots.values())
        riding = world.riding
        self._carriers = {riding.carrier_frame[c.name]: c.name for c in riding.carriers if not c.checks_own_way}
        self._needed = len(robots) > 1 or bool(robots and self._carriers)
        self._device_checks: list[tuple[RobotRun, _Check]] = []
        self._robot_checks: dict[tuple[int, int], list[_Check]] = {}
        self._robot_of = np.full(world.solids.count, NO_GROUP)
        self._members = np.empty(0, dtype=np.int64)
        self._boxes = np.empty((2 * len(self._robots), 3))
        self._near = np.zeros((len(robots), len(robots)), dtype=np.bool_)
        self._changes = -1
        self._version = world.frames.version

    def check(self) -> None:
        world = self._world
        if not self._needed or world.frames.version == self._version:
            return
        self._version = world.frames.version
        if world.changes != self._changes:
            self._changes = world.changes
            self._prepare()
        for robot, check in self._device_checks:
            if hit := self._hit(check):
                raise self._device_collision(robot, hit)
        if len(self._robots) > 1:
            self._check_near_robots()

    def _check_near_robots(self) -> None:
        collisions = self._world.solids.world
        tables = (collisions.solids, collisions.placement, collisions.leaves)
        if not mark_near_groups(*tables, self._members, self._robot_of, _ENGINE_GAP, self._boxes, self._near):
            return
        pairs = np.argwhere(self._near).tolist()
        self._near[:] = False
        for first, second in pairs:
            if (first, second) not in self._robot_checks:
                self._robot_checks[first, second] = self._between(self._robots[first], self._robots[second])
            for check in self._robot_checks[first, second]:
                if hit := self._hit(check):
                    raise self._robot_collision(hit)

    def _hit(self, check: _Check) -> _Hit | None:
        collisions = self._world.solids.world
        if check.servoed:
            near = collisions.nearest(check.objects, check.others, _ENGINE_GAP)
            pair = near and near[1:]
        else:
            pair = collisions.first_overlap(check.objects, check.others)
        return _Hit(*map(ObjectIndex, pair)) if pair else None

    def _prepare(self) -> None:
        """Works out what to check against what. That changes only when what rides what does."""
        riders = {frame: self._world.objects_riding(frame) for frame in self._carriers}
        self._device_checks = []
        for robot in self._robots:
            for check in self._without_allowed(self._against_carriers(robot, riders)):
                if check.others.any():
                    self._device_checks.append((robot, check))
        self._robot_checks = {}
        self._robot_of[:] = NO_GROUP
        for number, robot in enumerate(self._robots):
            if robot.state.powered and len(self._robots) > 1:
                self._robot_of[np.concatenate(self._parts(robot))] = number
        self._members = np.flatnonzero(self._robot_of != NO_GROUP)

    def _without_allowed(self, checks: list[_Check]) -> list[_Check]:
        split = self._world.allowed.checks
        return [_Check(*part, check.servoed) for check in checks for part in split(check.objects, check.others)]

    def _against_carriers(self, robot: RobotRun, riders: Mapping[FrameIndex, Bools]) -> list[_Check]:
        world = self._world
        solids = world.solids
        links = solids.links_of(robot.name)
        own = world.objects_riding(robot.base)
        foreign = solids.collides & world.present & solids.mask(solids.obstacles) & ~own
        moving = solids.mask()
        standing = solids.mask()
        for frame, objects in riders.items():
            carries_the_robot = objects[links[0]]
            if not carries_the_robot:
                chosen = moving if frame in world.state.moving else standing
                chosen |= objects & foreign
        checks = [_Check(np.flatnonzero(own & solids.collides), moving, robot.servoed)]
        # A robot may touch what it is about to pick, and one without power may slump onto a door.
        standing[solids.of_bodies(self._picked_by(robot))] = False
        if robot.state.powered:
            checks.append(_Check(links, standing, False))
        return checks

    def _picked_by(self, robot: RobotRun) -> list[UnitIndex]:
        units = numbered(as_unit, self._world.fold.units)
        return [index for index, unit in units if any(grasp.robot == robot.name for grasp in unit.grasps)]

    def _between(self, first: RobotRun, second: RobotRun) -> list[_Check]:
        """Bases that stand side by side are left out, as is a load against the hand that comes to take it over."""
        mask = self._world.solids.mask
        frames = self._world.frames
        a = self._parts(first)
        b = self._parts(second)
        servoed = first.servoed or second.servoed
        side_by_side = frames.parent_of(first.base) == frames.parent_of(second.base)
        checks = [
            _Check(a.arm, mask([*b.arm, *b.base]), servoed),
            _Check(a.base, mask(b.arm if side_by_side else [*b.arm, *b.base]), servoed),
            _Check(a.load, mask([*self._behind_the_hand(second), *b.load]), False),
            _Check(b.load, mask(self._behind_the_hand(first)), False),
        ]
        return self._without_allowed([check for check in checks if len(check.objects)])

    def _parts(self, robot: RobotRun) -> _RobotParts:
        world = self._world
        links = world.solids.links_of(robot.name)
        moves = np.array([robot.model.rigid_root(link) > 0 for link in range(len(links))])
        held = [unit for unit, hold in world.state.held.items() if hold.robot == robot.name]
        return _RobotParts(links[moves], links[~moves], world.solids.colliding(world.solids.of_bodies(held)))

    def _behind_the_hand(self, robot: RobotRun) -> Ints:
        return np.delete(self._world.solids.links_of(robot.name), robot.model.hand_of(robot.model.tool_link))

    def _device_collision(self, robot: RobotRun, hit: _Hit) -> DeviceCollision:
        world = self._world
        frame: FrameIndex = world.solids.body_of(hit.other)
        while frame not in self._carriers:
            frame = world.carrier_of(frame)
        cure = f"have {robot.name!r} report itself clear first"
        return device_collision(world, self._carriers[frame], hit.other, hit.own, cure)

    def _robot_collision(self, hit: _Hit) -> RobotCollision:
        clock = self._world.clock
        a, b = (self._world.solids.names[index] for index in hit)
        error = RobotCollision(f"{a!r} and {b!r} collide {clock.when}; interlock the two robots")
        error.pair = (a, b)
        error.t = clock.t
        return error


def device_collision(
    world: WorldState, device: str, moved: ObjectIndex, struck: ObjectIndex, cure: str
) -> DeviceCollision:
    """The error for a device whose object `moved` has run into the object `struck`."""
    names = world.solids.names
    body = world.solids.body_of(struck)
    victim = repr(names[struck])
    robot = None
    link = None
    if hold := world.hold_of(body):
        robot = hold.robot
        link = world.cell.robots[robot].model.link_names[hold.link]
        victim += f", held by link {link!r} of robot {robot!r},"
    for name, first in world.fold.first_link.items():
        links = world.cell.robots[name].model.link_names
        if 0 <= body - first < len(links):
            robot = name
            link = links[body - first]
            victim = f"link {link!r} of robot {robot!r}"
    error = DeviceCollision(f"device {device!r}: {names[moved]!r} hits {victim} {world.clock.when}; {cure}")
    error.device = device
    error.obstacle = names[struck if robot is None else moved]
    error.robot = robot
    error.link = link
    error.t = world.clock.t
    return error
