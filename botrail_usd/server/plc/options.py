"""How a cell is to be connected to a PLC."""

from dataclasses import dataclass

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike

WATCHDOG_SECONDS = 3.0
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class PlcOptions:
    """The arguments of `bt.serve` that have these names."""

    modbus: int | None = None
    opcua: int | None = None
    connect: str | None = None
    tags: PathLike | None = None
    watchdog: float = WATCHDOG_SECONDS
    poll: float = POLL_SECONDS

    def __post_init__(self) -> None:
        values.not_negative("watchdog", self.watchdog)
        values.positive("poll", self.poll)
        if (self.connect is None) != (self.tags is None):
            raise BotrailError("to connect to a PLC's own server, give both its address (--connect) and --tags")
        if self.connect is not None and self.watchdog and self.poll >= self.watchdog:
            raise BotrailError(f"the watchdog, {self.watchdog:g} s, must be longer than the poll, {self.poll:g} s")

    @property
    def is_wanted(self) -> bool:
        return (self.modbus, self.opcua, self.connect) != (None, None, None)
