"""What axes, lifts and vehicles share: a frame that moves, and a tray that carries while it does."""

from botrail_usd.cell.devices import Carrier
from botrail_usd.cell.zones import Zone
from botrail_usd.geometry.transforms import compose, relative
from botrail_usd.sequencer.devices.base import DeviceRun
from botrail_usd.sequencer.floor import Floor


class CarrierRun(DeviceRun):
    """`others` has every carrier of the cell by its frame, this one included."""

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

    def set_moving(self, moving: bool) -> None:
        floor = self.floor
        self.lane.set(moving)
        self.set_active(moving)
        (floor.moving.add if moving else floor.moving.discard)(self.frame)
        floor.changes += 1
        self.refresh_trays()

    def refresh_trays(self) -> None:
        """Inner trays choose first, so that a pallet on a lifting deck rides the deck, not the vehicle below it."""
        floor = self.floor
        riders = [other for other in self.others.values() if self.frame in floor.frames.chain(other.frame)]
        for rider in sorted(riders, key=lambda other: -len(floor.frames.chain(other.frame))):
            if floor.moving.isdisjoint(floor.frames.chain(rider.frame)):
                rider._unload()
            else:
                rider.load()

    def load(self) -> None:
        if tray := self.tray:
            for unit in self.floor.units_in(tray, self.floor.free).tolist():
                self.floor.take(unit, self.frame)
                self._cargo.append(unit)

    def _unload(self) -> None:
        """A robot may have taken some of the cargo meanwhile."""
        for unit in self._cargo:
            if self.floor.frames.parent[unit] == self.frame:
                self.floor.leave(unit)
        self._cargo.clear()
