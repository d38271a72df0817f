"""A suction gripper as it runs."""

import math
from dataclasses import dataclass
from typing import assert_never

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.devices.suction import SuctionCup
from botrail_usd.cell.indices import ObjectIndex, UnitIndex, as_unit, numbered
from botrail_usd.geometry.transforms import Floats
from botrail_usd.sequencer.clock import NEVER
from botrail_usd.sequencer.devices.base import DeviceContext, DeviceRun, DeviceState
from botrail_usd.sequencer.devices.suction_load import SuctionLoad

# A part that is carried further than this many metres while the vacuum decays falls somewhere on the way.
_CARRIED_OFF = 0.02


@dataclass
class SuctionState(DeviceState):
    """The state of a suction gripper.

    Attributes:
        unit: The part that it has taken, if any.
        has_taken: Whether it has taken any since it was last switched off.
        has_lost: Whether a part has torn off since then. It then takes no other.
        sealing: The part on which the vacuum is building up, and the tick in which it will hold.
        releasing: The tick in which the vacuum will have decayed, and where the part was when it began to.
        load: What the part pulls with, if the cup has a holding force.
    """

    unit: UnitIndex | None = None
    has_taken: bool = False
    has_lost: bool = False
    sealing: tuple[UnitIndex, int] | None = None
    releasing: tuple[int, Floats] | None = None
    load: SuctionLoad | None = None


class SuctionRun(DeviceRun[SuctionCup, terms.Switch]):
    """While the cup is on and empty, it takes the nearest watched loose unit within its reach."""

    state: SuctionState

    def __init__(self, cup: SuctionCup, context: DeviceContext) -> None:
        super().__init__(cup, context)
        world = self.world
        self.state = SuctionState()
        self._probe = np.array([world.probe_of(cup)])
        self._link = world.riding.cup_link(cup)
        self._holding = world.add_lane(cup.holding_lane, False, cup.delays)
        loose = [index for index, unit in numbered(as_unit, world.fold.units) if unit.can_ride]
        self._candidates = world.watched(cup.watch) & world.solids.mask(world.solids.of_bodies(loose))

    @property
    def done(self) -> bool:
        return self.state.sealing is None and self.state.releasing is None

    def command(self, command: terms.Switch) -> None:
        match command:
            case terms.Start():
                self.state.releasing = None
                self.lane.set(True)
            case terms.Stop():
                self._switch_off()
            case _:
                assert_never(command)
        self._update()
        self.set_active(self.lane.state.value or not self.done)

    def conclude(self) -> None:
        state = self.state
        was_done = self.done
        if state.load and self._still_holds():
            self._weigh(state.load)
        self._update()
        if self.done != was_done:
            self.set_active(self.lane.state.value)

    def quiet_until(self, is_still: bool) -> int:
        state = self.state
        if not is_still and (state.unit is None or state.load):
            return 0
        if state.load and not state.load.is_at_rest:
            return 0
        return min(state.sealing[1] if state.sealing else NEVER, state.releasing[0] if state.releasing else NEVER)

    def robot_jumped(self, robot: str) -> None:
        state = self.state
        if robot != self._link.robot or state.unit is None:
            return
        if state.load:
            state.load.track = []
        if state.releasing:
            state.releasing = (state.releasing[0], self.world.frames.pose(state.unit)[:3].copy())

    def _switch_off(self) -> None:
        state = self.state
        clock = self.world.clock
        if self.lane.state.value and not (state.has_taken or self._still_holds()):
            self.context.holding.cup_took_nothing(self.device)
        state.has_taken = False
        state.has_lost = False
        self.lane.set(False)
        if state.unit is not None and state.releasing is None:
            place = self.world.frames.pose(state.unit)[:3].copy()
            state.releasing = (clock.tick + clock.ticks_in(self.device.release_time or 0.0), place)

    def _update(self) -> None:
        state = self.state
        if state.unit is not None and self._still_holds():
            if state.releasing and self.world.clock.tick >= state.releasing[0]:
                self._release(state.unit, state.releasing[1])
        else:
            self._forget_the_part()
            self._seal(self._nearest() if self.lane.state.value and not state.has_lost else None)
        self._holding.set(state.unit is not None)

    def _seal(self, unit: UnitIndex | None) -> None:
        """Takes the part once it has been within reach for the grip time."""
        state = self.state
        clock = self.world.clock
        if unit is None:
            state.sealing = None
            return
        if state.sealing is None or state.sealing[0] != unit:
            state.sealing = (unit, clock.tick + clock.ticks_in(self.device.grip_time or 0.0))
        if clock.tick >= state.sealing[1]:
            state.sealing = None
            state.unit = unit
            state.has_taken = True
            self.context.grasps.attach([unit], self._link.robot, self._link.link, rigid=True)
            if self.device.holding_force is not None:
                cup = self.world.solids.world.poses[self._probe[0], :3]
                state.load = SuctionLoad.of(self.world, self.context.robots[self._link.robot], unit, cup)

    def _release(self, unit: UnitIndex, place: Floats) -> None:
        distance = math.dist(self.world.frames.pose(unit)[:3], place)
        if distance > _CARRIED_OFF:
            what = f"is carried {distance:.3g} m off before the vacuum has decayed, and falls from"
            self.context.holding.fell_from(self.device, unit, what, f"wait for device_done({self.name!r}) after stop")
        self._let_go(unit)

    def _weigh(self, load: SuctionLoad) -> None:
        most = self.device.holding_force
        assert most is not None
        force = load.force(self.world, self.context.robots[self._link.robot])
        if force > most:
            what = f"weighs {load.mass:.3g} kg and pulls with {force:.3g} N, over the holding force of {most:g} N of"
            cure = "give the move a lower acceleration or speed, or use a stronger cup"
            self.context.holding.fell_from(self.device, load.unit, what, cure)
            self.state.has_lost = True
            self._let_go(load.unit)

    def _let_go(self, unit: UnitIndex) -> None:
        self.context.grasps.detach([unit])
        self._forget_the_part()

    def _forget_the_part(self) -> None:
        self.state.unit = None
        self.state.releasing = None
        self.state.load = None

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
