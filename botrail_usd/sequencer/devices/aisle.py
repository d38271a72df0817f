"""The aisle check: a driving vehicle, with all that it carries, against everything else."""

import numpy as np

from botrail_usd.cell.indices import ObjectIndex
from botrail_usd.folding.allowed import Check
from botrail_usd.sequencer.devices.carrier import AnyCarrierRun
from botrail_usd.sequencer.incidents.guards import device_collision


class Aisle:
    """The check of one vehicle. It comes before the engine's step, so a loose thing is named before it is pushed."""

    def __init__(self, vehicle: AnyCarrierRun) -> None:
        self._vehicle = vehicle
        self._world = vehicle.world
        self._changes = -1
        self._checks: list[Check] = []

    def prepare(self) -> None:
        """Works out what the vehicle carries, if that may have changed. To be called before the vehicle moves."""
        world = self._world
        if world.changes == self._changes:
            return
        self._changes = world.changes
        own = world.objects_riding(self._vehicle.frame)
        solid = world.solids.collides & world.present
        if world.simulated.any():
            # The engine carries these by friction.
            if tray := self._vehicle.tray:
                own[world.solids.of_bodies(world.units_in(tray, world.simulated))] = True
            own = world.with_loose_load(own)
        self._checks = world.allowed.checks(np.flatnonzero(own & solid), solid & ~own & ~world.solids.walkable)

    def check(self) -> None:
        for check in self._checks:
            if hit := self._world.solids.world.first_overlap(*check):
                moved, struck = map(ObjectIndex, hit)
                cure = "clear the aisle, change the path or add an interlock"
                raise device_collision(self._world, self._vehicle.name, moved, struck, cure)
