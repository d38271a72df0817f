"""What axes, lifts and vehicles share: a frame that moves, and a tray that carries while it does."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

import numpy as np

from botrail_usd.cell.devices import Carrier
from botrail_usd.cell.zones import Zone
from botrail_usd.geometry.transforms import Bools, compose, relative
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.world.world_state import WorldState


class CarrierRun(DeviceRun):
    """`others` has every carrier of the cell by its frame, this one included."""

    STATE: ClassVar[tuple[str, ...]] = (*DeviceRun.STATE, "_cargo")

    def __init__(self, carrier: Carrier, world_state: WorldState, others: dict[int, "CarrierRun"]) -> None:
        super().__init__(carrier.name, world_state)
        self.carrier, self.others = carrier, others
        self.frame = world_state.riding.carrier_frame[carrier.name]
        others[self.frame] = self
        self._cargo: list[int] = []

    @property
    def tray(self) -> Zone | None:
        """Where the tray is now."""
        tray = self.carrier.tray
        if tray is None:
            return None
        return Zone(
            compose(self.world_state.frames.world[self.frame], relative(self.carrier.pose, tray.pose)), tray.size
        )

    @property
    def under_way(self) -> bool:
        """Whether it moves, or what it rides does."""
        return not self.world_state.moving.isdisjoint(self.world_state.frames.chain(self.frame))

    def set_moving(self, moving: bool) -> None:
        world_state = self.world_state
        self.lane.set(moving)
        self.set_active(moving)
        (world_state.moving.add if moving else world_state.moving.discard)(self.frame)
        world_state.changes += 1
        riders = [self.others[frame] for frame in world_state.frames.riders_of(self.frame) if frame in self.others]
        for rider in innermost_first([self, *riders]):
            if not rider.under_way:
                rider._unload()
            elif moving:
                rider.load(world_state.free)

    def load(self, among: Bools) -> None:
        """Takes those of the units `among` that are in the tray."""
        if tray := self.tray:
            for unit in self.world_state.units_in(tray, among).tolist():
                self.world_state.take(unit, self.frame)
                self._cargo.append(unit)

    def take_on(self, set_down: Mapping[int, int]) -> None:
        """Under way, a tray takes only what is set down in it, and not what its zone happens to sweep over."""
        among = np.zeros_like(self.world_state.free)
        among[list(set_down)] = True
        self.load(among & self.world_state.free)

    def _unload(self) -> None:
        """A robot may have taken some of the cargo meanwhile."""
        for unit in self._cargo:
            if self.world_state.frames.parent[unit] == self.frame:
                self.world_state.leave(unit)
        self._cargo.clear()


def innermost_first(carriers: Iterable[CarrierRun]) -> list[CarrierRun]:
    """Inner trays choose first, so that a pallet on a lifting deck rides the deck, not the vehicle below it."""
    return sorted(carriers, key=lambda carrier: -len(carrier.world_state.frames.chain(carrier.frame)))
