"""Conveyors. The belt's body carries and queues the parts by friction."""

from typing import Any

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.device import ClonedDevice, PlantParts
from botrail_usd.isaaclab.runtime.profiles import Profiles


class ClonedBelt(ClonedDevice):
    """A conveyor. Its move starts from position zero, in the tick `_since`. Outside an advance, `_goal` is infinite."""

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        super().__init__(around, table)
        shared = self.shared
        self._acceleration = shared.numbers(table["acceleration"])
        self._endless = shared.numbers(torch.inf)
        self._move = Profiles(shared)
        self._speed = shared.numbers(0.0)
        self._goal = self._endless
        self._since = shared.wholes(0)
        self._ticks = shared.wholes(0)
        self._is_on = shared.flags(False)
        self._moves = shared.flags(False)

    @property
    def done(self) -> Tensor:
        return self._goal.isinf() & (self._is_on | ~self.lane.value)

    def restart(self, clones: Tensor) -> None:
        """A belt that runs from the start is up to speed."""
        running = self.table["running"]
        self.lane.restart(clones, running)
        self._speed = torch.where(clones, self.table["speed"], self._speed)
        self._run(clones, self.shared.flags(running), self._endless, self._speed * running)

    def start(self, clones: Tensor) -> None:
        self._run(clones, self.shared.everyone, self._endless, self._now()[1])

    def stop(self, clones: Tensor) -> None:
        self._run(clones, self.shared.nobody, self._endless, self._now()[1])

    abandon = stop

    def set_speed(self, clones: Tensor, speed: Tensor) -> None:
        self._speed = torch.where(clones, speed, self._speed)
        self.change_rate(clones)

    def advance(self, clones: Tensor, distance: Tensor) -> None:
        unless = self.shared.unless
        velocity = self._now()[1]
        braking = (self._move.end - self._now()[0]).abs()
        clones = unless(clones, distance < 0, "the distance of an advance is below zero")
        clones = unless(clones, self._is_on, f"conveyor {self.name!r} is running, so it cannot advance")
        clones = unless(clones, self._speed == 0, f"conveyor {self.name!r} has zero speed, so it would never advance")
        clones = unless(clones, braking > distance, f"conveyor {self.name!r} cannot stop within the advance")
        self._run(clones, distance > 0, torch.where(distance > 0, distance, torch.inf), velocity)

    def change_rate(self, clones: Tensor) -> None:
        position, velocity = self._now()
        self._run(clones, self._is_on, (self._goal - position).abs(), velocity)

    def before_step(self) -> None:
        """Gives the belt its mean speed over this tick, so that an advance is exact."""
        speeds = self.around.bodies.mechanisms.belt_speeds[self.table["key"]]
        if not self._moves.any():
            speeds[:] = 0.0
            return
        dt = self.shared.dt
        before = self._move.at((self.shared.seconds_since(self._since) - dt).clamp(min=0.0))[0]
        speeds[:] = torch.where(self._moves, (self._now()[0] - before) / dt, 0.0)

    def after_step(self) -> None:
        stopped = self._moves & self._has_stopped()
        if stopped.any():
            arrived = stopped & self._goal.isfinite() & (self.brake.rate > 0) & (self._speed != 0)
            self.stop(arrived)
            self.change_rate(stopped & ~arrived)

    def _has_stopped(self) -> Tensor:
        return self.shared.tick - self._since >= self._ticks

    def _now(self) -> tuple[Tensor, Tensor]:
        position, velocity = self._move.at(self.shared.seconds_since(self._since))
        stopped = self._has_stopped()
        return torch.where(stopped, self._move.end, position), torch.where(stopped, 0.0, velocity)

    def _run(self, clones: Tensor, on: Tensor, distance: Tensor, velocity: Tensor) -> None:
        shared = self.shared
        target = distance.copysign(self._speed)
        speed = self._speed.abs() * self.brake.rate * on
        self._move.plan(clones, torch.zeros_like(speed), velocity, target, speed, self._acceleration)
        self._since = torch.where(clones, shared.tick, self._since)
        self._ticks = shared.ticks_in(self._move.duration)
        self._is_on = torch.where(clones, on, self._is_on)
        self._goal = torch.where(clones, target, self._goal)
        self._moves = torch.where(clones, (speed > 0) | (self._ticks > 0), self._moves)
        self.lane.set(clones, self._moves | (on & (self.brake.rate > 0)))
