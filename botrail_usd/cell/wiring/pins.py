"""The addresses and the job numbers that a stage has fixed."""

from collections.abc import Mapping
from dataclasses import dataclass

from botrail_usd.cell.terms import RobotAction

# Of a Modbus table, and of a number that one register holds.
LAST_ADDRESS = 65_535


@dataclass(frozen=True)
class AddressPin:
    """The `address` of the `port` of this name, offsets included, as the prim at `path` states it."""

    path: str
    port: str
    address: int


@dataclass(frozen=True, eq=False)
class JobPins:
    """What a robot's prim says about its jobs. A job is a motion or another action that a PLC starts by number.

    Attributes:
        path: The robot's prim.
        jobs: The actions whose numbers are fixed, by number.
        by_number: Whether the robot's motions have no outputs of their own.
    """

    path: str
    jobs: Mapping[int, RobotAction]
    by_number: bool
