"""The aisle check: a driving vehicle, with all that it carries, against everything else."""

import numpy as np

from botrail_usd.cell.indices import ObjectIndex
from botrail_usd.geometry.transforms import Bools, Ints
from botrail_usd.sequencer.devices.carrier import AnyCarrierRun
from botrail_usd.sequencer.incidents.collisions import device_collision


class Aisle:
    """The check of one vehicle. It comes before the engine's step, so a loose thing is named before it is pushed."""

    def __init__(self, vehicle: AnyCarrierRun) -> None:
        self._vehicle = vehicle
        self._world = vehicle.world
        self._changes = -1
        self._own: Ints = np.empty(0, dtype=np.int64)
        self._others: Bools = self._world.solids.mask()

    def prepare(self) -> None:
        """Works out what the vehicle carries, if that may have changed. To be called before the vehicle moves."""
        world = self._world
        if world.changes == self._changes:
            return
        self._changes = world.changes
        own = world.objects_riding(self._vehicle.frame)
        solid = world.solids.collides & world.present
        if world.simulated.any():
            self._add_load_held_by_friction(own, solid)
        self._own = np.flatnonzero(own & solid)
        self._others = solid & ~own & ~world.solids.walkable

    def check(self) -> None:
        if hit := self._world.solids.world.first_overlap(self._own, self._others):
            moved, struck = map(ObjectIndex, hit)
            cure = "clear the aisle, change the path or add an interlock"
            raise device_collision(self._world, self._vehicle.name, moved, struck, cure)

    def _add_load_held_by_friction(self, own: Bools, solid: Bools) -> None:
        """Adds the simulated parts that are in the tray, or that rest on the vehicle or on each other."""
        world = self._world
        solids = world.solids
        loose = solid & solids.mask(np.flatnonzero(world.simulated[solids.body[solids.obstacles]]))
        if tray := self._vehicle.tray:
            own[solids.of_bodies(world.units_in(tray, world.simulated))] = True
        layer = np.flatnonzero(own & solid)
        while len(layer):
            on_top = world.resting(layer, loose & ~own, above=True)
            layer = solids.of_bodies(np.unique(solids.body[on_top]))
            own[layer] = True
