"""What the units over a belt that is a body stand on. Such a belt carries only what nothing else holds up."""

import math

import numpy as np

from botrail_usd.cell.devices.conveyor import SINKAGE, Conveyor
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.folding.units import Fold, Unit
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import Floats, Ints, relative
from botrail_usd.sequencer.devices.zone_kernels import NO_BELT
from botrail_usd.sequencer.world.world_state import WorldState

# Geometry that is nowhere said to be a part hangs where it is, if it starts higher than this over the belt.
_HANGING = 0.05
_HELD_UP = -1.0


class BeltSupport:
    """What is below the origin of each object.

    Attributes:
        drops: (objects,): how far each origin is above the fixed solid below it, or negative if it cannot ride.
        stands_on: (objects,): the belt whose body that solid is part of, or `NO_BELT`.
        rides: (units,): whether such a belt can carry each unit.
        reach: How far below an origin a solid is looked for, in metres.
    """

    def __init__(self, world: WorldState, belts: list[Conveyor]) -> None:
        self._world = world
        self.drops: Floats = np.full(world.solids.count, math.inf)
        self.stands_on: Ints = np.full(world.solids.count, NO_BELT)
        self._belt_of_solid = self.stands_on.copy()
        for row, belt in enumerate(belts):
            for member in world.cell.tree.solids_of_body(belt.body.node) if belt.body else ():
                self._belt_of_solid[world.solids.object_of_node[member]] = row
        belts = [belt for belt in belts if belt.body]
        self.reach = max((belt.zone.size[2] for belt in belts), default=0.0) * 2
        if not belts:
            return
        solids = world.solids
        fold = world.fold
        self.rides = np.array([_can_ride(unit, fold) for unit in fold.units], dtype=np.bool_)
        for belt in belts:
            assert belt.body is not None
            self.rides[fold.unit_of[belt.body.node]] = False
        obstacles = solids.body[solids.obstacles]
        for belt in belts:
            for unit in np.unique(obstacles[belt.contains(solids.start_poses[solids.obstacles, :3])]).tolist():
                if self.rides[unit] and self._hangs_over(belt, unit):
                    self.rides[unit] = False
        fixed = solids.mask(np.flatnonzero(~self.rides[obstacles]))
        self.drops[fixed] = _HELD_UP
        self._floors = fixed & solids.collides

    def update(self, seen_version: int) -> None:
        """Looks below the free units that have moved since that version of the frames."""
        if not self.reach:
            return
        world = self._world
        solids = world.solids
        moved = world.frames.stamps[: len(self.rides)] > seen_version
        floors = self._floors & world.present
        for index in solids.of_bodies(np.flatnonzero(moved & self.rides & world.state.free)).tolist():
            x, y, z = solids.world.poses[index, :3].tolist()
            hit = solids.world.ray((x, y, z), (x, y, z - self.reach), floors)
            self.drops[index] = hit[1] * self.reach if hit else math.inf
            self.stands_on[index] = self._belt_of_solid[hit[0]] if hit else NO_BELT

    def _hangs_over(self, belt: Conveyor, index: UnitIndex) -> bool:
        world = self._world
        unit = world.fold.units[index]
        is_part = unit.declared_dynamic or any(world.cell.tree.nodes[root].stands_alone for root in unit.roots)
        if unit.grasps or unit.pool or (is_part and not unit.dynamics.weightless):
            return False
        low, _ = bounds(world.fold.colliders(unit), relative(belt.zone.pose, unit.pose))
        if low[2] + belt.zone.size[2] / 2 < SINKAGE + _HANGING:
            return False
        own = world.solids.of_bodies([index])
        others = world.solids.collides & ~world.solids.mask(own)
        return not len(world.resting(own, others, above=False))


def _can_ride(unit: Unit, fold: Fold) -> bool:
    """With no solid, a trigger or a weightless body stands on nothing."""
    has_trigger = any(fold.cell.tree.nodes[member].is_trigger for member in unit.members)
    floats = not unit.solid and (has_trigger or unit.dynamics.weightless)
    return unit.can_ride and not (unit.is_scenery or floats)
