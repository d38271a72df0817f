"""Which devices have something to do, and when."""

from dataclasses import dataclass, field

from botrail_usd.sequencer.clock import NEVER


@dataclass
class Schedule:
    """The active devices. A tick calls only those that are due, so an idle or waiting device costs nothing.

    Attributes:
        due: For each active device, the first tick in which it is called. They act in this order.
        next_due: No device is due before this tick.
    """

    due: dict[str, int] = field(default_factory=dict)
    next_due: int = NEVER

    def wake_at(self, device: str, tick: int) -> None:
        """Makes the device active, from this tick on."""
        self.due[device] = tick
        if tick < self.next_due:
            self.next_due = tick
