"""What all carriers share: a frame that moves, and a tray that takes loose parts along while it does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.indices import FrameIndex, UnitIndex
from botrail_usd.cell.zones import Zone
from botrail_usd.geometry.transforms import Bools, compose, relative
from botrail_usd.sequencer.devices.base import Command, DeviceContext, DeviceRun, DeviceState

C = TypeVar("C", bound=Carrier)


@dataclass
class CarrierState(DeviceState):
    """The state of a carrier. `cargo` has the units that its tray has taken."""

    cargo: list[UnitIndex] = field(default_factory=list)


class CarrierRun(DeviceRun[C, Command]):
    """A carrier as it runs. `others` has every carrier of the cell by its frame, this one included."""

    state: CarrierState

    def __init__(self, carrier: C, context: DeviceContext) -> None:
        super().__init__(carrier, context)
        self.state = CarrierState()
        self.frame = self.world.riding.carrier_frame[carrier.name]
        self.others: dict[int, AnyCarrierRun] = context.carriers
        self.others[self.frame] = self
        self.takes_loads = carrier.tray is not None

    @property
    def done(self) -> bool:
        """A halted carrier stands, with its lane off, and is not done."""
        return self.frame not in self.world.state.moving

    @property
    def tray(self) -> Zone | None:
        """Where the tray is now."""
        tray = self.device.tray
        if tray is None:
            return None
        in_frame = relative(self.device.pose, tray.pose)
        return Zone(compose(self.world.frames.pose(self.frame), in_frame), tray.size)

    @property
    def under_way(self) -> bool:
        """Whether it moves, or a carrier that it rides does."""
        return not self.world.state.moving.isdisjoint(self.world.frames.chain(self.frame))

    def check_way(self) -> None:
        """The collision check of a carrier that declares `checks_own_way`. It is called in each tick of a move."""
        raise NotImplementedError(f"a {self.device.noun} declares checks_own_way, and its run has no such check")

    def set_moving(self, moving: bool) -> None:
        """Starts or ends a move. The trays that begin to travel take their loads, and those that stop let go."""
        world = self.world
        self.lane.set(moving)
        self.set_active(moving)
        if moving:
            world.state.moving.add(self.frame)
        else:
            world.state.moving.discard(self.frame)
        world.changes += 1
        for carrier in self._trays_on_board():
            if not carrier.under_way:
                carrier.unload()
            elif moving:
                carrier.load(world.state.free)

    def _trays_on_board(self) -> list["AnyCarrierRun"]:
        """Of itself and the carriers that ride it, those that can take a load, the innermost first."""
        found: list[AnyCarrierRun] = [self] if self.takes_loads else []
        for frame in self.world.frames.riders_of(self.frame):
            if frame in self.others and self.others[frame].takes_loads:
                found.append(self.others[frame])
        return innermost_first(found) if len(found) > 1 else found

    def set_standing(self, standing: bool) -> None:
        """Pauses a move or goes on with it. The trays keep their loads."""
        self.lane.set(not standing)
        self.set_active(not standing)

    def load(self, among: Bools) -> None:
        """Takes those of the units `among` that are in the tray."""
        if tray := self.tray:
            for unit in self.world.units_in(tray, among):
                self.world.take(unit, self.frame)
                self.state.cargo.append(unit)

    def take_on(self, set_down: Mapping[UnitIndex, FrameIndex]) -> None:
        """Under way, a tray takes only what is set down in it, and not what its zone happens to sweep over."""
        free = self.world.state.free
        among = np.zeros_like(free)
        among[list(set_down)] = True
        self.load(among & free)

    def unload(self) -> None:
        for unit in self.state.cargo:
            # A robot may have taken some of the cargo meanwhile.
            if self.world.frames.parent_of(unit) == self.frame:
                self.world.leave(unit)
        self.state.cargo.clear()


AnyCarrierRun = CarrierRun[Any, Any]


def innermost_first(carriers: Iterable[AnyCarrierRun]) -> list[AnyCarrierRun]:
    """Inner trays choose first, so that a pallet on a lifting deck rides the deck, not the vehicle below it."""
    return sorted(carriers, key=lambda carrier: -len(carrier.world.frames.chain(carrier.frame)))
