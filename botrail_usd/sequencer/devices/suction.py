"""Suction grippers."""

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.devices import SuctionCup
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.robots.grasps import Grasps
from botrail_usd.sequencer.world.world_state import WorldState


class SuctionRun(DeviceRun):
    """While it is on and empty, it takes the nearest watched loose unit within reach."""

    noun = "suction gripper"
    words = (terms.Start, terms.Stop)

    STATE = (*DeviceRun.STATE, "_unit")

    def __init__(self, cup: SuctionCup, probe: int, world_state: WorldState, grasps: Grasps) -> None:
        super().__init__(cup.name, world_state)
        self._cup, self._probe, self._grasps = cup, np.array([probe]), grasps
        self._link = world_state.riding.cup_link(cup)
        self._holding = world_state.add_lane(f"{cup.name}/holding", "sensor", False)
        loose = [index for index, unit in enumerate(world_state.fold.units) if unit.can_ride]
        self._candidates = world_state.watched(cup.watch) & world_state.solids.mask(world_state.solids.of_bodies(loose))
        self._unit: int | None = None

    @property
    def done(self) -> bool:
        return True

    def command(self, command: terms.DeviceCommand) -> None:
        on = isinstance(command, terms.Start)
        self.lane.set(on)
        self.set_active(on)
        if not on and self._unit is not None and self._still_held():
            self._grasps.detach([self._unit])
        self.conclude()

    def conclude(self) -> None:
        if not self._still_held():
            self._unit = self._nearest() if self.lane.value else None
            if self._unit is not None:
                self._grasps.attach([self._unit], self._link.robot, self._link.link, rigid=True)
        self._holding.set(self._unit is not None)

    def _still_held(self) -> bool:
        """A program may have detached it by name."""
        hold = None if self._unit is None else self.world_state.held.get(self._unit)
        return hold is not None and (hold.robot, hold.link) == (self._link.robot, self._link.link)

    def _nearest(self) -> int | None:
        world_state, solids = self.world_state, self.world_state.solids
        mask = self._candidates & world_state.present
        mask[solids.of_bodies(list(world_state.held))] = False
        found = solids.world.nearest(self._probe, mask, self._cup.reach + 1e-9)
        return found and int(solids.body[found[2]])
