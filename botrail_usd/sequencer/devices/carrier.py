"""What axes, lifts and vehicles share: a frame that moves, and a tray that carries while it does."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

import numpy as np

from botrail_usd.cell.devices import Carrier
from botrail_usd.cell.zones import Zone
from botrail_usd.geometry.transforms import Bools, compose, relative
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.floor import Floor


class CarrierRun(DeviceRun):
    """`others` has every carrier of the cell by its frame, this one included."""

    STATE: ClassVar[tuple[str, ...]] = (*DeviceRun.STATE, "_cargo")

    def __init__(self, carrier: Carrier, floor: Floor, others: dict[int, "CarrierRun"]) -> None:
        super().__init__(carrier.name, floor)
        self.carrier, self.others = carrier, others
        self.frame = floor.riding.carrier_frame[carrier.name]
        others[self.frame] = self
        self._cargo: list[int] = []

    @property
    def tray(self) -> Zone | None:
        """Where the tray is now."""
        tray = self.carrier.tray
        if tray is None:
            return None
        return Zone(compose(self.floor.frames.world[self.frame], relative(self.carrier.pose, tray.pose)), tray.size)

    @property
    def under_way(self) -> bool:
        """Whether it moves, or what it rides does."""
        return not self.floor.moving.isdisjoint(self.floor.frames.chain(self.frame))

    def set_moving(self, moving: bool) -> None:
        floor = self.floor
        self.lane.set(moving)
        self.set_active(moving)
        (floor.moving.add if moving else floor.moving.discard)(self.frame)
        floor.changes += 1
        riders = [self.others[frame] for frame in floor.frames.riders_of(self.frame) if frame in self.others]
        for rider in innermost_first([self, *riders]):
            if not rider.under_way:
                rider._unload()
            elif moving:
                rider.load(floor.free)

    def load(self, among: Bools) -> None:
        """Takes those of the units `among` that are in the tray."""
        if tray := self.tray:
            for unit in self.floor.units_in(tray, among).tolist():
                self.floor.take(unit, self.frame)
                self._cargo.append(unit)

    def take_on(self, set_down: Mapping[int, int]) -> None:
        """Under way, a tray takes only what is set down in it, and not what its zone happens to sweep over."""
        among = np.zeros_like(self.floor.free)
        among[list(set_down)] = True
        self.load(among & self.floor.free)

    def _unload(self) -> None:
        """A robot may have taken some of the cargo meanwhile."""
        for unit in self._cargo:
            if self.floor.frames.parent[unit] == self.frame:
                self.floor.leave(unit)
        self._cargo.clear()


def innermost_first(carriers: Iterable[CarrierRun]) -> list[CarrierRun]:
    """Inner trays choose first, so that a pallet on a lifting deck rides the deck, not the vehicle below it."""
    return sorted(carriers, key=lambda carrier: -len(carrier.floor.frames.chain(carrier.frame)))
