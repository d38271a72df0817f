"""Linear axes, rotary tables and lifts."""

from typing import Any

import torch
from cell_cfg import compose
from torch import Tensor

from botrail_usd.isaaclab.runtime.carriers import ClonedCarrier
from botrail_usd.isaaclab.runtime.device import PlantParts

_AT_STOP = 1e-6


class ClonedAxis(ClonedCarrier):
    """An axis. `_target` is NaN where its move was abandoned."""

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        super().__init__(around, table)
        shared = self.shared
        self.position = shared.numbers(table["position"])
        self._target = self.position
        self._acceleration = shared.numbers(table["acceleration"])
        self._home = around.bodies.poses_like(table["in_parent"])
        self._direction = shared.tensor(table["own_direction"])
        self._stops = {shared.add_lane(lane): at for lane, at in table["stops"].items()}

    def restart(self, clones: Tensor) -> None:
        self.position = torch.where(clones, self.table["position"], self.position)
        super().restart(clones)
        for lane, at in self._stops.items():
            lane.restart(clones, (self.position - at).abs() < _AT_STOP)

    def move_to(self, clones: Tensor, position: Tensor) -> None:
        self._go_to(clones, position.clamp(*self.table["range"]))

    def abandon(self, clones: Tensor) -> None:
        self._go_to(clones & self.on_its_way, self.shared.numbers(torch.nan))

    def change_rate(self, clones: Tensor) -> None:
        self._go_to(clones & self.on_its_way, self._target)

    def depart(self, clones: Tensor) -> None:
        self.on_its_way |= clones
        self.lane.set(clones, True)

    def travel(self) -> bool:
        moving = self.lane.value
        if not moving.any():
            return False
        shared = self.shared
        on_the_way = self.move.at(shared.seconds_since(self.start_tick))[0]
        position = torch.where(shared.tick >= self.end_tick, self.move.end, on_the_way)
        self.position = torch.where(moving, position, self.position)
        for lane in self._stops:
            lane.set(moving, False)
        return True

    def after_step(self) -> None:
        if self.has_moved:
            self._come_to_rest(self.lane.value & (self.shared.tick >= self.end_tick))

    def pose_in_parent(self) -> Tensor:
        travel = (self.position - self.table["position"])[:, None]
        still = torch.zeros_like(travel)
        if self.table["turns"]:
            parts = [still.expand(-1, 3), self._direction * (travel / 2).sin(), (travel / 2).cos()]
        else:
            parts = [self._direction * travel, still.expand(-1, 3), still + 1]
        return compose(self._home, torch.cat(parts, dim=1).float())

    def _go_to(self, clones: Tensor, target: Tensor) -> None:
        shared = self.shared
        rate = self.brake.rate
        position = self.position
        velocity = self.move.at(shared.seconds_since(self.start_tick))[1] * (shared.tick < self.end_tick)
        speed = self.table["speed"] * rate * ~target.isnan()
        goal = torch.where(target.isnan(), position, target)
        self.move.plan(clones, position, velocity, goal, speed, self._acceleration)
        ticks = shared.ticks_in(self.move.duration)
        self._target = torch.where(clones, target, self._target)
        self.start_tick = torch.where(clones, shared.tick, self.start_tick)
        self.end_tick = torch.where(clones, shared.tick + ticks, self.end_tick)
        is_there = self.done & torch.where(rate > 0, ticks == 0, target == position)
        going = clones & ~is_there
        self.depart(going & self.done)
        self.lane.set(going & (ticks > 0), True)
        self._come_to_rest(going & (ticks == 0))

    def _come_to_rest(self, clones: Tensor) -> None:
        if clones.any():
            arrived = clones & ((self.brake.rate > 0) | self._target.isnan())
            self.lane.set(clones, False)
            self.on_its_way &= ~arrived
            for lane, at in self._stops.items():
                lane.set(arrived, (self.position - at).abs() < _AT_STOP)


class ClonedLift(ClonedAxis):
    """Takes along each vehicle that stands in its car when it departs."""

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        super().__init__(around, table)
        self._aboard = {name: self.shared.flags(False) for name in table["vehicles"]}
        self._way = self.shared.tensor(table["direction"])

    def depart(self, clones: Tensor) -> None:
        for name, aboard in self._aboard.items():
            vehicle = self.around.devices[name]
            inside = self.in_tray(vehicle.middle[:, None])[:, 0]
            self.shared.unless(clones, inside & ~vehicle.done, f"lift {self.name!r} cannot ride while {name!r} drives")
            aboard[clones] = inside[clones]
        super().depart(clones)

    def carries(self, vehicle: str) -> Tensor:
        return self._aboard[vehicle] & self.on_its_way

    def travel(self) -> bool:
        before = self.position
        if not super().travel():
            return False
        for name in self._aboard:
            self.around.devices[name].shift((self.position - before)[:, None] * self.carries(name)[:, None] * self._way)
        return True
