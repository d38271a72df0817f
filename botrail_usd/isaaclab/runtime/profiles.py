"""The quickest move along one coordinate in each clone, at a limited speed and acceleration."""

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.shared import SharedState

_START, _POSITION = 0, 1


class Profiles:
    """A move has four phases: it changes speed, cruises, brakes, and stands.

    Each phase has its start in seconds, and its position, velocity and acceleration then.
    """

    def __init__(self, shared: SharedState) -> None:
        self._phases = shared.numbers(0.0)[:, None, None].repeat(1, 4, 4)
        self._clones = torch.arange(shared.count, device=shared.device)

    @property
    def duration(self) -> Tensor:
        return self._phases[:, 3, _START]

    @property
    def end(self) -> Tensor:
        return self._phases[:, 3, _POSITION]

    def at(self, seconds: Tensor) -> tuple[Tensor, Tensor]:
        """The position and the velocity."""
        phase = (self._phases[:, 1:, _START] <= seconds[:, None]).sum(dim=1)
        start, position, velocity, acceleration = self._phases[self._clones, phase].unbind(dim=1)
        since = seconds - start
        return position + since * (velocity + since * acceleration / 2), velocity + since * acceleration

    def plan(
        self, clones: Tensor, position: Tensor, velocity: Tensor, target: Tensor, speed: Tensor, acceleration: Tensor
    ) -> None:
        """`target` may be infinite. At zero `speed` it only brakes. With an infinite `acceleration`, all is at once."""
        soonest_stop = position + velocity * velocity.abs() / (2 * acceleration)
        only_brakes = (speed == 0) | ((target - soonest_stop).abs() < 1e-12)
        phases = _full_move(position, velocity, target, speed, acceleration, soonest_stop)
        brake = _phase(0.0, position, velocity, -acceleration.copysign(velocity))
        stop = _phase(velocity.abs() / acceleration, torch.where(speed > 0, target, soonest_stop), 0.0, 0.0)
        phases = _choose(only_brakes, torch.stack([brake, brake, brake, stop], dim=1), phases)
        phases = _choose(acceleration.isinf(), _instant_move(position, target, speed), phases)
        self._phases = _choose(clones, phases, self._phases)


def _full_move(
    position: Tensor, velocity: Tensor, target: Tensor, speed: Tensor, acceleration: Tensor, soonest_stop: Tensor
) -> Tensor:
    sense = torch.ones_like(position).copysign(target - soonest_stop)
    top = sense * torch.minimum(speed, (acceleration * sense * (target - position) + velocity**2 / 2).sqrt())
    push = acceleration.copysign(top - velocity)
    reached = (top - velocity).abs() / acceleration
    cruise_at = position + reached * (velocity + reached * push / 2)
    brake_at = target - sense * top**2 / (2 * acceleration)
    brakes = reached + ((brake_at - cruise_at) / top).clamp(min=0.0)
    phases = [
        _phase(0.0, position, velocity, push),
        _phase(reached, cruise_at, top, 0.0),
        _phase(brakes, brake_at, top, -sense * acceleration),
        _phase(brakes + top.abs() / acceleration, target, 0.0, 0.0),
    ]
    return torch.stack(phases, dim=1)


def _instant_move(position: Tensor, target: Tensor, speed: Tensor) -> Tensor:
    cruise = _phase(0.0, position, speed.copysign(target - position), 0.0)
    seconds = torch.where(speed > 0, (target - position).abs() / speed, 0.0)
    end = _phase(seconds, torch.where(speed > 0, target, position), 0.0, 0.0)
    return torch.stack([cruise, cruise, end, end], dim=1)


def _phase(start: Tensor | float, position: Tensor, velocity: Tensor | float, acceleration: Tensor | float) -> Tensor:
    zero = torch.zeros_like(position)
    return torch.stack([zero + start, position, zero + velocity, zero + acceleration], dim=1)


def _choose(clones: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    return torch.where(clones[:, None, None], chosen, other)
