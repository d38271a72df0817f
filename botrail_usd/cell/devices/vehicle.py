"""Vehicles."""

from dataclasses import dataclass

from botrail_usd.cell import terms
from botrail_usd.cell.devices.base import Carrier, Rating
from botrail_usd.cell.routes import Route
from botrail_usd.errors import look_up


@dataclass(frozen=True, eq=False)
class Vehicle(Carrier):
    """A carrier that drives along straight legs, and pivots between them.

    Attributes:
        route: Its path and its stations.
        turn_speed: How fast it pivots, in rad/s.
        allow_reverse: Whether it backs along a leg when that is the shorter turn.
        turn_acceleration: That of a pivot, in rad/s²; None if it is not stated.
    """

    schema = "BotrailVehicleAPI"
    noun = "vehicle"
    category = "vehicle"
    commands = (terms.Goto,)
    checks_own_way = True

    route: Route
    turn_speed: float
    allow_reverse: bool
    turn_acceleration: float | None = None

    @property
    def pivot_acceleration(self) -> float | None:
        """Unless it is stated, a pivot gets up to speed in the same time as a drive."""
        if self.turn_acceleration is None and self.acceleration is not None:
            return self.acceleration * self.turn_speed / self.speed
        return self.turn_acceleration

    def sample_commands(self) -> list[terms.DeviceCommand]:
        return [terms.Goto(self.name, station) for station in self.route.stations]

    def ratings(self) -> list[Rating]:
        return [Rating("speed_mps", self.speed, "its own speed")]

    def check(self, command: terms.DeviceCommand) -> None:
        super().check(command)
        assert isinstance(command, terms.Goto)
        look_up(self.route.stations, "station", command.station, self.path)
