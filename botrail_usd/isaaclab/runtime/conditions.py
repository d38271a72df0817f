"""The conditions that end steps and loops."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.expressions import Draws, Expression
from botrail_usd.isaaclab.runtime.shared import SharedState


@dataclass
class Viewpoint:
    """From when a condition counts.

    Attributes:
        began: The program's own tick from which `elapsed` counts.
        seen: The event after which a change is an edge.
        taken: For a lane and a level, the event at which that edge was used up.
    """

    began: Tensor
    seen: Tensor
    taken: dict[tuple[str, bool], Tensor] = field(default_factory=dict)


class Asker(Protocol):
    """The program that tests a condition."""

    clock: Tensor
    draws: Draws

    def is_done(self, word: str, name: str | None) -> Tensor:
        """The value of `done`, `device_done` or `robot_done`."""


class Test:
    """One condition of one step or loop, with the numbers that were fixed for it in each clone."""

    def __init__(self, shared: SharedState, term: dict[str, Any], asker: Asker) -> None:
        self.parts = [Test(shared, part, asker) for part in term.get("conditions", ())]
        self._shared = shared
        self._asker = asker
        self._term = term
        self._word = term["word"]
        self._expression = Expression(shared, term.get("formula", term.get("seconds", 0.0)), asker.draws)
        self._ticks = shared.wholes(0)

    def fix_times(self, clones: Tensor) -> None:
        for part in self.parts:
            part.fix_times(clones)
        if self._word == "elapsed":
            seconds = self._expression.value(clones)
            self._shared.unless(clones, seconds < 0, "a time is below zero")
            self._ticks = torch.where(clones, self._shared.ticks_in(seconds), self._ticks)

    def make_draws(self, clones: Tensor) -> None:
        for part in self.parts:
            part.make_draws(clones)
        if self._word == "expr":
            self._expression.make_draws(clones)

    def holds(self, clones: Tensor, view: Viewpoint) -> Tensor:
        """Those of the `clones` in which it holds."""
        term = self._term
        match self._word:
            case "signal":
                return clones & (self._shared.lanes[term["name"]].value == term["value"])
            case "expr":
                return clones & (self._expression.value(clones) != 0)
            case "rising" | "falling":
                name, level = edge = (term["name"], self._word == "rising")
                seen = torch.maximum(view.seen, view.taken.get(edge, view.seen))
                return clones & (self._shared.lanes[name].changed_at[level] > seen)
            case "elapsed":
                return clones & (self._asker.clock - view.began >= self._ticks)
            case "done" | "device_done" | "robot_done":
                return clones & self._asker.is_done(self._word, term.get("device", term.get("robot")))
            case "all_of":
                for part in self.parts:
                    clones = part.holds(clones, view)
                return clones
            case "any_of":
                undecided = clones
                for part in self.parts:
                    undecided = undecided & ~part.holds(undecided, view)
                return clones & ~undecided
            case "immediately" | "otherwise":
                return clones
        raise NotImplementedError(f"the closed loop has no condition {self._word!r}")

    def use_up(self, clones: Tensor, view: Viewpoint) -> None:
        """One edge ends only one step."""
        for part in self.parts:
            part.use_up(clones, view)
        if self._word in ("rising", "falling"):
            edge = (self._term["name"], self._word == "rising")
            view.taken.setdefault(edge, self._shared.wholes(0))[clones] = self._shared.events
