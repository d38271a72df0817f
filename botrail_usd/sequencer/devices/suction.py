"""A suction gripper as it runs."""

from dataclasses import dataclass
from typing import assert_never

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.indices import ObjectIndex, UnitIndex, as_unit, numbered
from botrail_usd.sequencer.devices.base import DeviceContext, DeviceRun, DeviceState


@dataclass
class SuctionState(DeviceState):
    """The state of a suction gripper.

    Attributes:
        unit: The part that it has taken, if any.
        has_taken: Whether it has taken any since it was last switched off.
    """

    unit: UnitIndex | None = None
    has_taken: bool = False


class SuctionRun(DeviceRun[SuctionCup, terms.Switch]):
    """While the cup is on and empty, it takes the nearest watched loose unit within its reach."""

    state: SuctionState

    def __init__(self, cup: SuctionCup, context: DeviceContext) -> None:
        super().__init__(cup, context)
        world = self.world
        self.state = SuctionState()
        self._probe = np.array([world.probe_of(cup)])
        self._link = world.riding.cup_link(cup)
        self._holding = world.add_lane(cup.holding_lane, False)
        loose = [index for index, unit in numbered(as_unit, world.fold.units) if unit.can_ride]
        self._candidates = world.watched(cup.watch) & world.solids.mask(world.solids.of_bodies(loose))

    @property
    def done(self) -> bool:
        return True

    def command(self, command: terms.Switch) -> None:
        match command:
            case terms.Start():
                self._switch(True)
            case terms.Stop():
                if self.lane.state.value and not self.state.has_taken:
                    self.context.holding.cup_took_nothing(self.device)
                self.state.has_taken = False
                self._switch(False)
                if self.state.unit is not None and self._still_holds():
                    self.context.grasps.detach([self.state.unit])
            case _:
                assert_never(command)
        self.conclude()

    def conclude(self) -> None:
        state = self.state
        if not self._still_holds():
            state.unit = self._nearest() if self.lane.state.value else None
            if state.unit is not None:
                state.has_taken = True
                self.context.grasps.attach([state.unit], self._link.robot, self._link.link, rigid=True)
        self._holding.set(state.unit is not None)

    def _switch(self, on: bool) -> None:
        self.lane.set(on)
        self.set_active(on)

    def _still_holds(self) -> bool:
        """A controller may have detached the part by name."""
        hold = None if self.state.unit is None else self.world.hold_of(self.state.unit)
        return hold is not None and (hold.robot, hold.link) == (self._link.robot, self._link.link)

    def _nearest(self) -> UnitIndex | None:
        world = self.world
        solids = world.solids
        takeable = self._candidates & world.present
        takeable[solids.of_bodies(list(world.state.held))] = False
        found = solids.world.nearest(self._probe, takeable, self.device.reach + 1e-9)
        if found is None:
            return None
        _, _, nearest = found
        return as_unit(solids.body_of(ObjectIndex(nearest)))
