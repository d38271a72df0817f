"""The aisle check: a driving vehicle, with all that it carries, against everything else."""

import numpy as np

from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.sequencer.devices.carrier import CarrierRun
from botrail_usd.sequencer.incidents.collisions import device_collision


class Aisle:
    """It is checked before the engine's step, so a loose thing in the way is named before it is pushed aside."""

    def __init__(self, vehicle: CarrierRun) -> None:
        self._vehicle, self._world_state = vehicle, vehicle.world_state
        self.changes = -1
        self._movers: Ints = np.empty(0, dtype=np.int64)
        self._others: Bools = self._world_state.solids.mask()

    def prepare(self) -> None:
        world_state, solids = self._world_state, self._world_state.solids
        self.changes = world_state.changes
        own = world_state.objects_riding(self._vehicle.frame)
        solid = solids.collides & world_state.present
        if world_state.simulated.any():
            self._add_load_held_by_friction(own, solid)
        self._movers, self._others = np.flatnonzero(own & solid), solid & ~own & ~solids.walkable

    def check(self) -> None:
        world_state = self._world_state
        if hit := world_state.solids.world.first_overlap(self._movers, self._others):
            raise device_collision(
                world_state, self._vehicle.name, *hit, "clear the aisle, change the path or add an interlock"
            )

    def _add_load_held_by_friction(self, own: Bools, solid: Bools) -> None:
        world_state, solids = self._world_state, self._world_state.solids
        loose = solid & solids.mask(np.flatnonzero(world_state.simulated[solids.body[solids.obstacles]]))
        if tray := self._vehicle.tray:
            own[solids.of_bodies(world_state.units_in(tray, world_state.simulated))] = True
        layer = np.flatnonzero(own & solid)
        while len(layer):
            layer = solids.of_bodies(np.unique(solids.body[world_state.resting(layer, loose & ~own, above=True)]))
            own[layer] = True
