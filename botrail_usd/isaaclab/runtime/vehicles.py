"""Vehicles. Each drive from a standing place to a station is in the table, as a list of pivots and straight runs."""

import math
from typing import Any

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.carriers import ClonedCarrier
from botrail_usd.isaaclab.runtime.device import PlantParts

_SAME_PLACE = 1e-3


class ClonedVehicle(ClonedCarrier):
    """A vehicle. A place is x, y, z and a heading. Its present stretch began `_begun` seconds after `start_tick`."""

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        super().__init__(around, table)
        shared = self.shared
        self._standing_places = shared.tensor(table["standing_places"])
        self._drives = shared.tensor(table["drives"], torch.int64)
        self._marks, self._places, self._speeds, self._accelerations = (
            shared.tensor(table["stretches"][column]) for column in ("marks", "places", "speeds", "accelerations")
        )
        self._place = self._standing_places[0].repeat(shared.count, 1)
        self._stretch = shared.wholes(0)
        self._last_stretch = shared.wholes(0)
        self._begun = shared.numbers(0.0)
        self._is_shifted = False

    @property
    def middle(self) -> Tensor:
        """(clones, 3): a point inside its body."""
        return (self._place[:, :3] + self._place.new_tensor([0.0, 0.0, self.table["middle"]])).float()

    @property
    def under_way(self) -> Tensor:
        return self.on_its_way | self._rides_a_lift()

    def restart(self, clones: Tensor) -> None:
        self._place[clones] = self._standing_places[0]
        super().restart(clones)

    def shift(self, travel: Tensor) -> None:
        self._place[:, :3] += travel
        self._is_shifted = True

    def goto(self, clones: Tensor, station: str) -> None:
        shared = self.shared
        refusal = f"vehicle {self.name!r} cannot go to {station!r}"
        away = self._place[:, None] - self._standing_places
        away[..., 3] = (away[..., 3] + math.pi) % math.tau - math.pi
        distance, here = away.norm(dim=2).min(dim=1)
        first, count = self._drives[here, self.table["stations"].index(station)].unbind(dim=1)
        clones = shared.unless(clones, self.on_its_way, f"{refusal}: it is still driving")
        clones = shared.unless(clones, self._rides_a_lift(), f"{refusal}: it is riding a lift")
        clones = shared.unless(clones, distance > _SAME_PLACE, f"{refusal}: a lift has left it off its path")
        clones = shared.unless(clones, count < 0, f"{refusal}: the way crosses a lift edge") & (count > 0)
        self._stretch = torch.where(clones, first, self._stretch)
        self._last_stretch = torch.where(clones, first + count - 1, self._last_stretch)
        self.on_its_way |= clones
        self.lane.set(clones, True)
        self._drive_from(clones, shared.numbers(0.0), shared.numbers(0.0))

    def change_rate(self, clones: Tensor) -> None:
        self._drive_from(clones & self.on_its_way, *self.move.at(self._seconds()))

    def travel(self) -> bool:
        driving = self.lane.value
        is_shifted = self._is_shifted
        self._is_shifted = False
        if not driving.any():
            return is_shifted
        while (onward := driving & self._has_more() & (self._seconds() >= self.move.duration)).any():
            self._begun = torch.where(onward, self._begun + self.move.duration, self._begun)
            self._stretch += onward
            self._plan(onward, self.shared.numbers(0.0), self.shared.numbers(0.0))
        along = torch.where(self._has_stopped(), self.move.end, self.move.at(self._seconds())[0])
        self._place = torch.where(driving[:, None], self._place_at(along), self._place)
        return True

    def after_step(self) -> None:
        if self.has_moved:
            stopped = self.lane.value & self._has_stopped()
            self.lane.set(stopped, False)
            self.on_its_way &= ~(stopped & (self.brake.rate > 0))

    def pose_in_parent(self) -> Tensor:
        half = self._place[:, 3:] / 2
        return torch.cat([self._place[:, :3], 0 * half, 0 * half, half.sin(), half.cos()], dim=1).float()

    def _rides_a_lift(self) -> Tensor:
        riding = self.shared.nobody
        for lift in self.table["lifts"]:
            riding = riding | self.around.devices[lift].carries(self.name)
        return riding

    def _seconds(self) -> Tensor:
        return self.shared.seconds_since(self.start_tick) - self._begun

    def _has_more(self) -> Tensor:
        return (self._stretch < self._last_stretch) & (self.brake.rate > 0)

    def _has_stopped(self) -> Tensor:
        return ~self._has_more() & (self.shared.tick >= self.end_tick)

    def _drive_from(self, clones: Tensor, along: Tensor, velocity: Tensor) -> None:
        self.start_tick = torch.where(clones, self.shared.tick, self.start_tick)
        self._begun = torch.where(clones, 0.0, self._begun)
        self._plan(clones, along, velocity)
        self.lane.set(clones, (self.brake.rate > 0) | (self.end_tick > self.shared.tick))

    def _plan(self, clones: Tensor, along: Tensor, velocity: Tensor) -> None:
        stretch = self._stretch
        speed = self._speeds[stretch] * self.brake.rate
        self.move.plan(clones, along, velocity, self._marks[stretch, -1], speed, self._accelerations[stretch])
        self.end_tick = self.start_tick + self.shared.ticks_in(self._begun + self.move.duration)

    def _place_at(self, along: Tensor) -> Tensor:
        stretch = self._stretch
        marks = self._marks[stretch]
        after = torch.searchsorted(marks, torch.minimum(along, marks[:, -1])[:, None])[:, 0].clamp(min=1)
        low, high = self._marks[stretch, after - 1], self._marks[stretch, after]
        share = ((along - low) / (high - low))[:, None]
        return torch.lerp(self._places[stretch, after - 1], self._places[stretch, after], share)
