"""Who has halted which robot or device, and the speed overrides."""

from dataclasses import dataclass, field
from typing import assert_never

from botrail_usd.cell import terms


@dataclass
class Throttle:
    """What slows one robot or device.

    Attributes:
        override: The share of its speed at which it runs when it is not halted.
        halted_by: For each controller that has ever halted it, whether that halt still stands.
    """

    override: float = 1.0
    halted_by: dict[str, bool] = field(default_factory=dict)

    @property
    def halters(self) -> list[str]:
        return [name for name, stands in self.halted_by.items() if stands]

    @property
    def rate(self) -> float:
        """The share of its speed at which it is to run now."""
        return 0.0 if any(self.halted_by.values()) else self.override

    def apply(self, action: terms.Halt | terms.Resume | terms.SetOverride, controller: str) -> None:
        """A controller that halts resumes only its own halt, so that two guards do not undo each other."""
        match action:
            case terms.Halt():
                self.halted_by[controller] = True
            case terms.Resume():
                for name in [controller] if controller in self.halted_by else self.halted_by:
                    self.halted_by[name] = False
            case terms.SetOverride():
                self.override = action.fraction
            case _:
                assert_never(action)


@dataclass
class ThrottlesState:
    """The throttles of the robots and of the devices that have ever been slowed, by name."""

    robots: dict[str, Throttle] = field(default_factory=dict)
    devices: dict[str, Throttle] = field(default_factory=dict)

    def notes(self) -> list[str]:
        """What is halted now, and by whom."""
        throttles = [*self.robots.items(), *self.devices.items()]
        return [
            f"{name!r} is halted by {' and '.join(map(repr, each.halters))}" for name, each in throttles if each.halters
        ]
