"""The aisle check: a driving vehicle, with all that it carries, against everything else."""

import numpy as np

from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.sequencer.devices.carrier import CarrierRun
from botrail_usd.sequencer.guards import device_collision


class Aisle:
    """It is checked before the engine's step, so a loose thing in the way is named before it is pushed aside."""

    def __init__(self, vehicle: CarrierRun) -> None:
        self._vehicle, self._floor = vehicle, vehicle.floor
        self.changes = -1
        self._movers: Ints = np.empty(0, dtype=np.int64)
        self._others: Bools = self._floor.solids.mask()

    def prepare(self) -> None:
        floor, solids = self._floor, self._floor.solids
        self.changes = floor.changes
        own = floor.objects_riding(self._vehicle.frame)
        solid = solids.collides & floor.present
        if floor.simulated.any():
            self._add_load_held_by_friction(own, solid)
        self._movers, self._others = np.flatnonzero(own & solid), solid & ~own & ~solids.walkable

    def check(self) -> None:
        floor = self._floor
        if hit := floor.solids.world.first_overlap(self._movers, self._others):
            raise device_collision(
                floor, self._vehicle.name, *hit, "clear the aisle, change the path or add an interlock"
            )

    def _add_load_held_by_friction(self, own: Bools, solid: Bools) -> None:
        floor, solids = self._floor, self._floor.solids
        loose = solid & solids.mask(np.flatnonzero(floor.simulated[solids.body[solids.obstacles]]))
        if tray := self._vehicle.tray:
            own[solids.of_bodies(floor.units_in(tray, floor.simulated))] = True
        layer = np.flatnonzero(own & solid)
        while len(layer):
            layer = solids.of_bodies(np.unique(solids.body[floor.resting(layer, loose & ~own, above=True)]))
            own[layer] = True
