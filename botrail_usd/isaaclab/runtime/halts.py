"""Halts, speed overrides and breakdowns."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.expressions import Draws, Expression
from botrail_usd.isaaclab.runtime.shared import SharedState


class Brake:
    """What slows one robot, device or program.

    Attributes:
        rate: The share of its speed at which it is to run now.
        on_change: Is given the clones in which something has halted, resumed or slowed it.
    """

    def __init__(self, shared: SharedState) -> None:
        self.rate = shared.numbers(1.0)
        self.on_change: Callable[[Tensor], None] = lambda clones: None
        self._shared = shared
        self._override = shared.numbers(1.0)
        self._breakdowns = shared.wholes(0)
        self._halted_by: dict[str, Tensor] = {}
        self._ever_halted_by: dict[str, Tensor] = {}

    def restart(self, clones: Tensor) -> None:
        self.rate = torch.where(clones, 1.0, self.rate)
        self._override[clones] = 1.0
        self._breakdowns[clones] = 0
        for flags in (*self._halted_by.values(), *self._ever_halted_by.values()):
            flags[clones] = False

    def halt(self, clones: Tensor, program: str) -> None:
        for by_program in (self._halted_by, self._ever_halted_by):
            by_program.setdefault(program, self._shared.flags(False))[clones] = True
        self._take_effect(clones)

    def resume(self, clones: Tensor, program: str) -> None:
        """A program that has ever halted it takes back only its own halt."""
        for_all = clones & ~self._ever_halted_by.get(program, self._shared.nobody)
        for name, halted in self._halted_by.items():
            halted[clones if name == program else for_all] = False
        self._take_effect(clones)

    def set_override(self, clones: Tensor, fraction: Tensor) -> None:
        wrong = (fraction <= 0) | (fraction > 1)
        clones = self._shared.unless(clones, wrong, "an override must be above 0 and at most 1")
        self._override = torch.where(clones, fraction, self._override)
        self._take_effect(clones)

    def set_broken(self, clones: Tensor, is_down: Tensor) -> None:
        self._breakdowns += clones * torch.where(is_down, 1, -1)
        self._take_effect(clones)

    def _take_effect(self, clones: Tensor) -> None:
        halted = self._breakdowns > 0
        for flags in self._halted_by.values():
            halted = halted | flags
        self.rate = self._override * ~halted
        self.on_change(clones)


class Brakes:
    """The brake of each robot, device and program."""

    def __init__(self, shared: SharedState) -> None:
        self._shared = shared
        self._brakes: dict[tuple[str, str], Brake] = {}

    def of(self, kind: str, name: str) -> Brake:
        if (kind, name) not in self._brakes:
            self._brakes[kind, name] = Brake(self._shared)
        return self._brakes[kind, name]

    def restart(self, clones: Tensor) -> None:
        for brake in self._brakes.values():
            brake.restart(clones)


class StationFailures:
    """The breakdowns of one program's station."""

    def __init__(self, shared: SharedState, brakes: Brakes, table: dict[str, Any]) -> None:
        self._shared = shared
        self._draws = Draws(shared, table["key"])
        self._to_failure = Expression(shared, table["time_to_failure"], self._draws)
        self._to_repair = Expression(shared, table["time_to_repair"], self._draws)
        self._brakes = [brakes.of(*halted) for halted in table["halts"]]
        self._is_down = shared.flags(False)
        self._changes_in = shared.wholes(0)

    def restart(self, clones: Tensor) -> None:
        self._draws.restart(clones)
        self._is_down &= ~clones
        self._draw(clones)

    def update(self, running: Tensor) -> None:
        due = running & (self._shared.tick >= self._changes_in)
        if due.any():
            self._is_down ^= due
            for brake in self._brakes:
                brake.set_broken(due, self._is_down)
            self._draw(due)

    def _draw(self, clones: Tensor) -> None:
        shared = self._shared
        down = self._is_down
        seconds = torch.where(down, self._to_repair.value(clones & down), self._to_failure.value(clones & ~down))
        shared.unless(clones, seconds < 0, "the time of a breakdown is below zero")
        self._changes_in = torch.where(clones, shared.tick + shared.ticks_in(seconds).clamp(min=1), self._changes_in)
