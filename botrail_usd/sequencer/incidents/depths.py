"""How deep each solid may be in each other one before that is an overlap."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from botrail_usd.cell.indices import UnitIndex
from botrail_usd.geometry.collision import CONTACT_DEPTH
from botrail_usd.geometry.transforms import Floats
from botrail_usd.motion.self_collision import allowed_depths, checked_pairs
from botrail_usd.sequencer.incidents.overlap_kernels import MEMORY_COLUMNS, NamedRules, PackedRules, pair_key
from botrail_usd.sequencer.incidents.pair_tests import Pair
from botrail_usd.sequencer.robots.run import RobotRun
from botrail_usd.sequencer.world.world_state import WorldState

# An engine lets what it moves sink in a little, and its servos sag. Past this many metres it is an overlap there too.
ENGINE_DEPTH = 0.003
_LEAST_MEMORY = 251


def sorted_pair(a: int, b: int) -> Pair:
    """The ground, which is -1, comes second."""
    return (a, b) if 0 <= a < b or b < 0 else (b, a)


@dataclass
class DepthsState:
    """What the run has shown about how the cell was modelled. Depths are in metres.

    Attributes:
        pairs: The depth to which a pair may overlap, because it started so.
        sunk: How far each part was sunk into what it stood on, when it came into play.
    """

    pairs: dict[Pair, float] = field(default_factory=dict)
    sunk: dict[UnitIndex, float] = field(default_factory=dict)


class Depths:
    """Keeps the rules of `overlap_kernels` up to date. Call `forget` when `state`, a hold or power changes."""

    def __init__(self, world: WorldState, robots: Mapping[str, RobotRun]) -> None:
        self.state = DepthsState()
        self._world = world
        self._robots = robots
        self._rules: PackedRules | None = None
        self._grounds: object = None
        self._exempt: dict[Pair, float] = {}
        self._unmoved = list(robots.values())
        links = len(world.fold.body_names) - len(world.fold.units)
        self._memory = np.zeros((_LEAST_MEMORY + 32 * links, MEMORY_COLUMNS))

    def forget(self) -> None:
        self._rules = None

    def resume(self) -> None:
        """Catches up with loaded states. Most resets leave the rules as they are."""
        if self._grounds != self._present_grounds():
            self.forget()

    def exempt(self, pair: Pair) -> None:
        """Spares the kernel a pair that may always touch."""
        self._exempt[pair] = math.inf
        self._rules = None

    def rules(self) -> PackedRules:
        if self._unmoved:
            self._take_in_robots()
        if self._rules is None:
            self._grounds = self._present_grounds()
            self._rules = (*NamedRules(self._object_depths(), self._world.present, self._pair_depths(), self._memory),)
        return self._rules

    def _present_grounds(self) -> object:
        """A copy of all that the rules take from the states."""
        holds = [(unit, hold.robot, hold.touch_links) for unit, hold in self._world.state.held.items()]
        return dict(self.state.pairs), holds, [robot.state.powered for robot in self._robots.values()]

    def _take_in_robots(self) -> None:
        """Finding out which of its links can meet takes a while, so it waits until a robot first moves."""
        stamps = self._world.frames.stamps
        for robot in [robot for robot in self._unmoved if stamps[robot.base + len(robot.model.links) - 1]]:
            self._unmoved.remove(robot)
            first = self._world.solids.first_link[robot.name]
            shaped = [index for index, link in enumerate(robot.model.links) if link.colliders]
            depths = dict.fromkeys(combinations(shaped, 2), math.inf)
            depths |= dict.fromkeys(checked_pairs(robot.kinematics), CONTACT_DEPTH)
            depths |= allowed_depths(robot.kinematics, self._world.cell.robots[robot.name].positions)
            self._exempt |= {(first + a, first + b): depth for (a, b), depth in depths.items()}
            self._rules = None

    def _object_depths(self) -> Floats:
        world = self._world
        solids = world.solids
        by_body = np.full(len(world.fold.body_names), CONTACT_DEPTH)
        # The engine keeps its loose parts out of everything, and `Strikes` watches what touches them.
        by_body[: len(world.simulated)][world.simulated] = math.inf
        for robot in self._robots.values():
            if robot.servoed:
                links = slice(robot.base, robot.base + len(robot.model.links))
                by_body[links] = ENGINE_DEPTH if robot.state.powered else math.inf
        for unit, hold in world.state.held.items():
            if world.simulated[unit]:
                by_body[unit] = by_body[self._robots[hold.robot].base]
        depths = np.full(solids.count, math.inf)
        depths[: solids.first_probe] = by_body[solids.body]
        depths[~solids.collides] = math.inf
        return depths

    def _pair_depths(self) -> Floats:
        world = self._world
        solids = world.solids
        depths = dict(self._exempt)
        for pair, depth in self.state.pairs.items():
            depths[pair] = max(depth, depths.get(pair, 0.0))
        for unit, hold in world.state.held.items():
            for index in solids.of_bodies([unit]).tolist():
                depths |= {(index, solids.first_link[hold.robot] + link): math.inf for link in hold.touch_links}
        return np.array(sorted((pair_key(*pair), depth) for pair, depth in depths.items())).reshape(-1, 2)
