"""The scan clock."""

import math
from dataclasses import dataclass


@dataclass
class Clock:
    """`events` counts what a program could be waiting for, so that a program with nothing new is not scanned."""

    dt: float
    tick: int = 0
    events: int = 0

    @property
    def t(self) -> float:
        return self.tick * self.dt

    @property
    def when(self) -> str:
        return f"at t = {self.t:.6g} s"

    def ticks_in(self, seconds: float) -> int:
        """The first whole number of ticks that covers `seconds`."""
        return math.ceil(seconds / self.dt - 1e-7)
