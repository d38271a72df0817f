"""Axes: carriers with one degree of freedom, which are sent to a position."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from botrail_usd.cell import terms, values
from botrail_usd.cell.devices.base import Carrier, Rating
from botrail_usd.cell.ports import Port
from botrail_usd.errors import BotrailError, look_up
from botrail_usd.geometry.transforms import Floats


@dataclass(frozen=True, eq=False)
class Axis(Carrier):
    """A carrier that goes to a position. Positions are in its `position_unit`.

    Attributes:
        direction: (3,): its unit vector in world axes, at the start.
        range: The lowest and the highest position.
        position: The position at which the stage shows it.
        stops: Named positions. Each has a lane, `<name>/<stop>`, which is on while the axis stands there.
    """

    commands = (terms.MoveTo,)
    can_abandon = True

    direction: Floats
    range: tuple[float, float]
    position: float
    stops: Mapping[str, float]

    def stop_lane(self, stop: str) -> str:
        return f"{self.name}/{stop}"

    def switches(self) -> list[Port]:
        return [Port(self.stop_lane(stop), "DI", self.name, "it stands at this stop") for stop in self.stops]

    def sample_commands(self) -> list[terms.DeviceCommand]:
        positions: list[str | float] = [*self.stops, self.position]
        return [terms.MoveTo(self.name, position) for position in positions]

    def check(self, command: terms.DeviceCommand) -> None:
        super().check(command)
        assert isinstance(command, terms.MoveTo)
        if not command.expressions:
            self.target_of(command)

    def target_of(self, command: terms.MoveTo) -> float:
        """The position of a stop, or a number that is clamped to the range."""
        if isinstance(command.position, str):
            return look_up(self.stops, "stop", command.position, self.path)
        return min(max(terms.known(command.position), self.range[0]), self.range[1])


@dataclass(frozen=True, eq=False)
class LinearAxis(Axis):
    """An axis that slides along its `direction`."""

    schema = "BotrailLinearAxisAPI"
    noun = "linear axis"
    category = "axis"
    can_be_mounted = True

    def ratings(self) -> list[Rating]:
        stroke = self.range[1] - self.range[0]
        return [Rating("speed_mps", self.speed, "its own speed"), Rating("stroke_m", stroke, "its range")]


@dataclass(frozen=True, eq=False)
class Lift(LinearAxis):
    """An elevator. Its `tray` is the car's zone, which takes vehicles too."""

    schema = "BotrailLiftAPI"
    noun = "lift"
    category = "lift"
    is_zone = True
    can_be_mounted = False


@dataclass(frozen=True, eq=False)
class RotaryTable(Axis):
    """An axis that turns about its `direction` through its origin, by the right-hand rule. Angles do not wrap."""

    schema = "BotrailRotaryTableAPI"
    noun = "rotary table"
    category = "axis.rotary"
    can_be_mounted = True
    position_unit = "rad"

    def ratings(self) -> list[Rating]:
        return [Rating("speed_radps", self.speed, "its own speed")]


def turning_range(what: str, value: Any) -> tuple[float, float]:
    """The lowest and the highest angle of a rotary table. An end that has no limit is infinite."""
    try:
        ends = tuple(value)
    except TypeError:
        ends = ()
    if len(ends) != 2:
        raise BotrailError(f"{what} must be 2 numbers, not {value!r}")
    low, high = (float(end) if isinstance(end, Real) and math.isinf(end) else values.number(what, end) for end in ends)
    return low, high


def check_travel(what: str, travel: tuple[float, float], position: float, stops: Mapping[str, float]) -> None:
    """Refuses an empty range, and a position or a stop outside the range."""
    low, high = travel
    if not low < high:
        raise BotrailError(f"{what}: the range {low:g} to {high:g} is empty")
    places = {"the position": position} | {f"stop {name!r}": at for name, at in stops.items()}
    for label, value in places.items():
        if not low <= value <= high:
            raise BotrailError(f"{what}: {label} is at {value:g}, outside the range {low:g} to {high:g}")
