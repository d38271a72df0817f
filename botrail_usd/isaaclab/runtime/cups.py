"""Suction cups."""

from typing import Any

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.device import ClonedDevice, PlantParts
from botrail_usd.isaaclab.runtime.holds import NO_PART
from botrail_usd.isaaclab.runtime.shared import NEVER

# Poses are single precision.
_ROUNDING = 1e-6


class ClonedCup(ClonedDevice):
    """While the cup is on and empty, it takes the nearest part that has been within its reach for the grip time."""

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        super().__init__(around, table)
        shared = self.shared
        self._holding = shared.add_lane(table["holding_lane"], table["delays"])
        self._watched = shared.tensor(table["watched"], torch.int64)
        self._columns = torch.arange(len(around.holds.keys), device=shared.device)
        self._part = shared.wholes(NO_PART)
        self._sealing = shared.wholes(NO_PART)
        self._sealed_in = shared.wholes(0)
        self._released_in = shared.wholes(NEVER)

    @property
    def done(self) -> Tensor:
        return (self._sealing == NO_PART) & (self._released_in == NEVER)

    def restart(self, clones: Tensor) -> None:
        super().restart(clones)
        self._holding.restart(clones, False)
        self._sealing[clones] = NO_PART
        self._forget(clones)

    def start(self, clones: Tensor) -> None:
        self._released_in[clones] = NEVER
        self.lane.set(clones, True)
        self._update(clones)

    def stop(self, clones: Tensor) -> None:
        decays = clones & (self._part != NO_PART) & (self._released_in == NEVER)
        self._released_in = torch.where(decays, self.shared.tick + self.table["release_ticks"], self._released_in)
        self.lane.set(clones, False)
        self._update(clones)

    def after_step(self) -> None:
        active = self.lane.value | ~self.done
        if active.any():
            self._update(active)

    def _update(self, clones: Tensor) -> None:
        holds = self.around.holds
        # A program may have detached the part by name.
        held = (self._columns == self._part[:, None]) & (holds.holder == self.table["robot"]) & holds.is_fixed
        empty = clones & ~held.any(dim=1)
        decayed = clones & ~empty & (self.shared.tick >= self._released_in)
        if decayed.any():
            holds.let_go(held & decayed[:, None])
        self._forget(empty | decayed)
        self._sealing[empty & ~self.lane.value] = NO_PART
        if (sucking := empty & self.lane.value).any():
            self._seal(sucking)
        self._holding.set(clones, self._part != NO_PART)

    def _seal(self, clones: Tensor) -> None:
        table = self.table
        holds = self.around.holds
        tick = self.shared.tick
        near = holds.nearest([self.around.bodies.shape(table["point"])], self._watched, table["reach"] + _ROUNDING)
        self._sealed_in = torch.where(clones & (near != self._sealing), tick + table["grip_ticks"], self._sealed_in)
        sealed = clones & (near != NO_PART) & (tick >= self._sealed_in)
        self._sealing = torch.where(clones, torch.where(sealed, NO_PART, near), self._sealing)
        self._part = torch.where(sealed, near, self._part)
        holds.take(sealed, near, table["robot"], table["link"], is_fixed=True)

    def _forget(self, clones: Tensor) -> None:
        self._part[clones] = NO_PART
        self._released_in[clones] = NEVER
