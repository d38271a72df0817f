"""The scan clock."""

import math
from dataclasses import dataclass

from botrail_usd.errors import TooLarge
from botrail_usd.limits import MAX_TICKS

# A tick that no run reaches.
NEVER = 2**62
_MOST_TICKS = 10**18


@dataclass
class Clock:
    """The time of a run. It is its own state.

    Attributes:
        dt: The scan period, in seconds.
        tick: How many ticks have begun.
        events: Counts whatever a program could be waiting for, so that a scan with nothing new is skipped.
        commanded_in: The last tick in which a robot or a device was commanded, halted or resumed.
    """

    dt: float
    tick: int = 0
    events: int = 0
    commanded_in: int = 0

    @property
    def t(self) -> float:
        return self.tick * self.dt

    @property
    def when(self) -> str:
        return f"at t = {self.t:.6g} s"

    def ticks_in(self, seconds: float) -> int:
        """The first whole number of ticks that covers `seconds`."""
        ticks = seconds / self.dt
        return _MOST_TICKS if ticks > _MOST_TICKS else math.ceil(ticks - 1e-7)

    def refuse_too_long(self, ticks: int, what: str) -> int:
        if ticks > MAX_TICKS:
            raise TooLarge(
                f"{what} of {ticks * self.dt:g} s is {ticks:.3g} ticks at dt = {self.dt:g} s, and the limit is "
                f"{MAX_TICKS:.0e}; shorten it, or raise dt"
            )
        return ticks
