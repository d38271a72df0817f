"""The collision checks of every tick: axes and lifts against robots, and robots against each other."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.devices import LinearAxis
from botrail_usd.errors import DeviceCollision, RobotCollision
from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.sequencer.floor import Floor
from botrail_usd.sequencer.robot import RobotRun

# An engine stops a servoed link before it goes into anything, so there coming this near counts as a hit.
_ENGINE_GAP = 1.5e-3


class _Check(NamedTuple):
    movers: Ints
    mask: Bools
    servoed: bool


class Guards:
    def __init__(self, floor: Floor, robots: Mapping[str, RobotRun]) -> None:
        self._floor, self._robots = floor, list(robots.values())
        self._axes = {floor.riding.carrier_frame[axis.name]: axis.name for axis in floor.cell.devices_of(LinearAxis)}
        self._needed = len(robots) > 1 or bool(robots and self._axes)
        self._device_checks: list[tuple[RobotRun, _Check]] = []
        self._robot_checks: list[_Check] = []
        self._changes, self._version = -1, floor.frames.version

    def check(self) -> None:
        floor = self._floor
        if not self._needed or floor.frames.version == self._version:
            return
        self._version = floor.frames.version
        if floor.changes != self._changes:
            self._changes = floor.changes
            self._prepare()
        for robot, check in self._device_checks:
            if hit := self._hit(check):
                raise self._device_collision(robot, *hit)
        for check in self._robot_checks:
            if hit := self._hit(check):
                a, b = (floor.solids.names[index] for index in hit)
                error = RobotCollision(f"{a!r} and {b!r} collide {floor.clock.when}; interlock the two robots")
                error.pair, error.t = (a, b), floor.clock.t
                raise error

    def _hit(self, check: _Check) -> tuple[int, int] | None:
        world = self._floor.solids.world
        if check.servoed:
            near = world.nearest(check.movers, check.mask, _ENGINE_GAP)
            return near and near[1:]
        return world.first_overlap(check.movers, check.mask)

    def _prepare(self) -> None:
        floor, solids = self._floor, self._floor.solids
        solid = solids.collides & floor.present & solids.mask(solids.obstacles)
        driven = {frame: floor.objects_riding(frame) for frame in self._axes}
        checks = []
        for robot in self._robots:
            links, own = solids.links_of(robot.name), floor.objects_riding(robot.base)
            moving, standing = solids.mask(), solids.mask()
            for frame, objects in driven.items():
                if not objects[links[0]]:
                    (moving if frame in floor.moving else standing)[objects & solid & ~own] = True
            checks.append((robot, _Check(np.flatnonzero(own & solids.collides), moving, robot.servoed)))
            # A robot may touch what it is about to pick, and a limp one may slump onto a door.
            picked = [i for i, unit in enumerate(floor.fold.units) if any(g.robot == robot.name for g in unit.grasps)]
            standing[solids.of_bodies(picked)] = False
            checks += [(robot, _Check(links, standing, False))] * robot.powered
        self._device_checks = [(robot, check) for robot, check in checks if check.mask.any()]
        pairs = combinations([robot for robot in self._robots if robot.powered], 2)
        self._robot_checks = [check for a, b in pairs for check in self._between(a, b)]

    def _between(self, a: RobotRun, b: RobotRun) -> list[_Check]:
        """Bases that stand side by side are left out, as is a load against the hand that comes to take it over."""
        solids = self._floor.solids
        (arm_a, base_a, load_a), (arm_b, base_b, load_b) = self._parts(a), self._parts(b)
        servoed = a.servoed or b.servoed
        rides = self._floor.frames.parent[[a.base, b.base]]
        checks = [
            _Check(arm_a, solids.mask([*arm_b, *base_b]), servoed),
            _Check(base_a, solids.mask(arm_b if rides[0] == rides[1] else [*arm_b, *base_b]), servoed),
            _Check(load_a, solids.mask([*self._behind_the_hand(b), *load_b]), False),
            _Check(load_b, solids.mask(self._behind_the_hand(a)), False),
        ]
        return [check for check in checks if len(check.movers)]

    def _parts(self, robot: RobotRun) -> tuple[Ints, Ints, Ints]:
        """Its moving links, those bolted to its base, and what it holds."""
        solids, model = self._floor.solids, robot.model
        links = solids.links_of(robot.name)
        moves = np.array([model.rigid_root(link) > 0 for link in range(len(links))])
        load = solids.of_bodies([unit for unit, hold in self._floor.held.items() if hold.robot == robot.name])
        return links[moves], links[~moves], load[solids.collides[load]]

    def _behind_the_hand(self, robot: RobotRun) -> Ints:
        return np.delete(self._floor.solids.links_of(robot.name), robot.model.hand_of(robot.model.tool_link))

    def _device_collision(self, robot: RobotRun, part: int, obstacle: int) -> DeviceCollision:
        floor, solids = self._floor, self._floor.solids
        frame = int(solids.body[obstacle])
        while frame not in self._axes:
            frame = floor.carrier_of(frame)
        return device_collision(
            floor, self._axes[frame], obstacle, part, f"have {robot.name!r} report itself clear first"
        )


def device_collision(floor: Floor, device: str, moved: int, struck: int, cure: str) -> DeviceCollision:
    """`moved` is the device's own object, and `struck` the other."""
    names, robot, link = floor.solids.names, None, None
    body = int(floor.solids.body[struck])
    victim, obstacle = repr(names[struck]), names[struck]
    for name, first in floor.fold.first_link.items():
        links = floor.cell.robots[name].model.link_names
        if 0 <= body - first < len(links):
            robot, link, obstacle = name, links[body - first], names[moved]
            victim = f"link {link!r} of robot {robot!r}"
    if body in floor.held:
        robot, obstacle = floor.held[body].robot, names[moved]
        link = floor.cell.robots[robot].model.link_names[floor.held[body].link]
        victim += f", held by link {link!r} of robot {robot!r},"
    error = DeviceCollision(f"device {device!r}: {names[moved]!r} hits {victim} {floor.clock.when}; {cure}")
    error.device, error.obstacle, error.robot, error.link, error.t = device, obstacle, robot, link, floor.clock.t
    return error
