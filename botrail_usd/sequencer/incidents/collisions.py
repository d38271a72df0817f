"""The collision checks of every tick: axes and lifts against robots, and robots against each other."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from botrail_usd.cell.devices import LinearAxis
from botrail_usd.errors import DeviceCollision, RobotCollision
from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# An engine stops a servoed link before it goes into anything, so there coming this near counts as a hit.
_ENGINE_GAP = 1.5e-3


class _Check(NamedTuple):
    movers: Ints
    mask: Bools
    servoed: bool


class Guards:
    def __init__(self, world_state: WorldState, robots: Mapping[str, RobotRun]) -> None:
        self._world_state, self._robots = world_state, list(robots.values())
        self._axes = {
            world_state.riding.carrier_frame[axis.name]: axis.name for axis in world_state.cell.devices_of(LinearAxis)
        }
        self._needed = len(robots) > 1 or bool(robots and self._axes)
        self._device_checks: list[tuple[RobotRun, _Check]] = []
        self._robot_checks: list[_Check] = []
        self._changes, self._version = -1, world_state.frames.version

    def check(self) -> None:
        world_state = self._world_state
        if not self._needed or world_state.frames.version == self._version:
            return
        self._version = world_state.frames.version
        if world_state.changes != self._changes:
            self._changes = world_state.changes
            self._prepare()
        for robot, check in self._device_checks:
            if hit := self._hit(check):
                raise self._device_collision(robot, *hit)
        for check in self._robot_checks:
            if hit := self._hit(check):
                a, b = (world_state.solids.names[index] for index in hit)
                error = RobotCollision(f"{a!r} and {b!r} collide {world_state.clock.when}; interlock the two robots")
                error.pair, error.t = (a, b), world_state.clock.t
                raise error

    def _hit(self, check: _Check) -> tuple[int, int] | None:
        world = self._world_state.solids.world
        if check.servoed:
            near = world.nearest(check.movers, check.mask, _ENGINE_GAP)
            return near and near[1:]
        return world.first_overlap(check.movers, check.mask)

    def _prepare(self) -> None:
        world_state, solids = self._world_state, self._world_state.solids
        solid = solids.collides & world_state.present & solids.mask(solids.obstacles)
        driven = {frame: world_state.objects_riding(frame) for frame in self._axes}
        checks = []
        for robot in self._robots:
            links, own = solids.links_of(robot.name), world_state.objects_riding(robot.base)
            moving, standing = solids.mask(), solids.mask()
            for frame, objects in driven.items():
                if not objects[links[0]]:
                    (moving if frame in world_state.moving else standing)[objects & solid & ~own] = True
            checks.append((robot, _Check(np.flatnonzero(own & solids.collides), moving, robot.servoed)))
            # A robot may touch what it is about to pick, and a limp one may slump onto a door.
            picked = [
                i for i, unit in enumerate(world_state.fold.units) if any(g.robot == robot.name for g in unit.grasps)
            ]
            standing[solids.of_bodies(picked)] = False
            checks += [(robot, _Check(links, standing, False))] * robot.powered
        self._device_checks = [(robot, check) for robot, check in checks if check.mask.any()]
        pairs = combinations([robot for robot in self._robots if robot.powered], 2)
        self._robot_checks = [check for a, b in pairs for check in self._between(a, b)]

    def _between(self, a: RobotRun, b: RobotRun) -> list[_Check]:
        """Bases that stand side by side are left out, as is a load against the hand that comes to take it over."""
        solids = self._world_state.solids
        (arm_a, base_a, load_a), (arm_b, base_b, load_b) = self._parts(a), self._parts(b)
        servoed = a.servoed or b.servoed
        rides = self._world_state.frames.parent[[a.base, b.base]]
        checks = [
            _Check(arm_a, solids.mask([*arm_b, *base_b]), servoed),
            _Check(base_a, solids.mask(arm_b if rides[0] == rides[1] else [*arm_b, *base_b]), servoed),
            _Check(load_a, solids.mask([*self._behind_the_hand(b), *load_b]), False),
            _Check(load_b, solids.mask(self._behind_the_hand(a)), False),
        ]
        return [check for check in checks if len(check.movers)]

    def _parts(self, robot: RobotRun) -> tuple[Ints, Ints, Ints]:
        """Its moving links, those bolted to its base, and what it holds."""
        solids, model = self._world_state.solids, robot.model
        links = solids.links_of(robot.name)
        moves = np.array([model.rigid_root(link) > 0 for link in range(len(links))])
        load = solids.of_bodies([unit for unit, hold in self._world_state.held.items() if hold.robot == robot.name])
        return links[moves], links[~moves], load[solids.collides[load]]

    def _behind_the_hand(self, robot: RobotRun) -> Ints:
        return np.delete(self._world_state.solids.links_of(robot.name), robot.model.hand_of(robot.model.tool_link))

    def _device_collision(self, robot: RobotRun, part: int, obstacle: int) -> DeviceCollision:
        world_state, solids = self._world_state, self._world_state.solids
        frame = int(solids.body[obstacle])
        while frame not in self._axes:
            frame = world_state.carrier_of(frame)
        return device_collision(
            world_state, self._axes[frame], obstacle, part, f"have {robot.name!r} report itself clear first"
        )


def device_collision(world_state: WorldState, device: str, moved: int, struck: int, cure: str) -> DeviceCollision:
    """`moved` is the device's own object, and `struck` the other."""
    names, robot, link = world_state.solids.names, None, None
    body = int(world_state.solids.body[struck])
    victim, obstacle = repr(names[struck]), names[struck]
    for name, first in world_state.fold.first_link.items():
        links = world_state.cell.robots[name].model.link_names
        if 0 <= body - first < len(links):
            robot, link, obstacle = name, links[body - first], names[moved]
            victim = f"link {link!r} of robot {robot!r}"
    if body in world_state.held:
        robot, obstacle = world_state.held[body].robot, names[moved]
        link = world_state.cell.robots[robot].model.link_names[world_state.held[body].link]
        victim += f", held by link {link!r} of robot {robot!r},"
    error = DeviceCollision(f"device {device!r}: {names[moved]!r} hits {victim} {world_state.clock.when}; {cure}")
    error.device, error.obstacle, error.robot, error.link, error.t = device, obstacle, robot, link, world_state.clock.t
    return error
