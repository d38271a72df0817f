"""What goes wrong on purpose: the faults of a scenario, and the breakdowns of a station."""

from dataclasses import dataclass
from typing import Literal

from botrail_usd.cell.terms import Expr

FaultKind = Literal["stuck_on", "stuck_off", "jammed", "missing", "emergency_stop"]


@dataclass(frozen=True)
class Fault:
    """One fault of a scenario.

    Attributes:
        targets: The lanes that are stuck, the devices that are jammed, or the obstacles that are missing. An emergency
            stop has none.
        start: When it begins, in seconds.
        duration: How long it lasts, in seconds. It may be infinite.
    """

    name: str
    path: str
    kind: FaultKind
    targets: tuple[str, ...]
    start: float
    duration: float


@dataclass(frozen=True)
class Failures:
    """How a station breaks down. Each expression is drawn anew every time, and gives seconds.

    Attributes:
        time_to_failure: From the start of the run, or the end of a repair, to the next breakdown.
        time_to_repair: How long a breakdown lasts.
        unshaped: The names of the figures that give only a mean, for which an exponential distribution is assumed.
    """

    time_to_failure: Expr
    time_to_repair: Expr
    unshaped: tuple[str, ...]
