"""What all parts of a closed loop share: the clock, the lanes, the variables and the errors."""

from typing import Any

import torch
from torch import Tensor

# A tick that no run reaches.
NEVER = 2**62
NO_ERROR = -1


class SharedState:
    """The state that any part may read.

    Attributes:
        tick: How many ticks each clone has run since its reset.
        seeds: The seed of each clone's random draws.
        events: Counts the changes of lanes, so that it gives their order.
        errors: For each clone, `NO_ERROR`, or the place in `messages` of the error that has stopped its programs.
        doing: The path of the step that is being carried out, for those messages.
    """

    def __init__(self, count: int, device: str, dt: float) -> None:
        self.count = count
        self.device = device
        self.dt = dt
        self.everyone = self.flags(True)
        self.nobody = self.flags(False)
        self.tick = self.wholes(0)
        self.seeds = self.wholes(0)
        self.events = 0
        self.errors = self.wholes(NO_ERROR)
        self.messages: list[str] = []
        self.doing = ""
        self.lanes: dict[str, LaneLevels] = {}
        self.variables: dict[str, Tensor] = {}

    def flags(self, value: bool) -> Tensor:
        return torch.full((self.count,), value, dtype=torch.bool, device=self.device)

    def wholes(self, value: int) -> Tensor:
        return torch.full((self.count,), value, dtype=torch.int64, device=self.device)

    def numbers(self, value: float) -> Tensor:
        return torch.full((self.count,), value, dtype=torch.float64, device=self.device)

    def tensor(self, values: Any, dtype: Any = torch.float64) -> Tensor:
        return torch.as_tensor(values, dtype=dtype, device=self.device)

    def ticks_in(self, seconds: Tensor) -> Tensor:
        """The first whole number of ticks that covers `seconds`."""
        return ((seconds / self.dt).clamp(max=1e18) - 1e-7).ceil().long()

    def seconds_since(self, tick: Tensor) -> Tensor:
        return (self.tick - tick).double() * self.dt

    def add_lane(self, name: str, delays: list[float] | None = None) -> "LaneLevels":
        self.lanes[name] = DelayedLevels(self, delays) if delays and any(delays) else LaneLevels(self)
        return self.lanes[name]

    def unless(self, clones: Tensor, wrong: Tensor, cause: str) -> Tensor:
        """Stops those of the `clones` that are `wrong`, and returns those that have no error."""
        stopped = clones & wrong & (self.errors == NO_ERROR)
        if stopped.any():
            message = f"{self.doing}: {cause}" if self.doing else cause
            if message not in self.messages:
                self.messages.append(message)
            self.errors[stopped] = self.messages.index(message)
        return clones & (self.errors == NO_ERROR)


class LaneLevels:
    """One lane. `changed_at` has, for off and for on, the event at which each clone's lane last took that value."""

    def __init__(self, shared: SharedState) -> None:
        self.value = shared.flags(False)
        self.changed_at = [shared.wholes(0), shared.wholes(0)]
        self._shared = shared

    def restart(self, clones: Tensor, value: Tensor | bool) -> None:
        self.value = torch.where(clones, value, self.value)

    def set(self, clones: Tensor, value: Tensor | bool) -> None:
        changed = clones & (self.value != value)
        if changed.any():
            self._shared.events += 1
            self.changed_at[False][changed & self.value] = self._shared.events
            self.changed_at[True][changed & ~self.value] = self._shared.events
            self.value = self.value ^ changed

    def catch_up(self) -> None:
        """Called in each tick, after the sensors are read."""


class DelayedLevels(LaneLevels):
    """A lane that takes a new level only once that has lasted for its delay."""

    def __init__(self, shared: SharedState, delays: list[float]) -> None:
        super().__init__(shared)
        self._on_ticks, self._off_ticks = shared.ticks_in(shared.tensor(delays))
        self._sensed = shared.flags(False)
        self._due = shared.wholes(0)

    def restart(self, clones: Tensor, value: Tensor | bool) -> None:
        super().restart(clones, value)
        self._sensed = torch.where(clones, value, self._sensed)

    def set(self, clones: Tensor, value: Tensor | bool) -> None:
        changed = clones & (self._sensed != value)
        if changed.any():
            self._sensed = self._sensed ^ changed
            due = self._shared.tick + torch.where(self._sensed, self._on_ticks, self._off_ticks)
            self._due = torch.where(changed, due, self._due)
            self.catch_up()

    def catch_up(self) -> None:
        super().set(self._shared.tick >= self._due, self._sensed)
