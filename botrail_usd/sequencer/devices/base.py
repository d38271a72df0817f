"""What every running device offers to programs."""

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import word_of
from botrail_usd.errors import BotrailError


class DeviceRun:
    noun = "device"
    words: tuple[type[terms.DeviceCommand], ...] = ()

    def __init__(self, name: str) -> None:
        self.name = name

    def check(self, command: terms.DeviceCommand) -> None:
        """Refuses, before the first tick, a command that could never be carried out."""
        if not isinstance(command, self.words):
            takes = ", ".join(word_of(word) for word in self.words) or "no command"
            raise BotrailError(f"{word_of(type(command))}() is not for {self.name!r}: a {self.noun} takes {takes}")

    def command(self, command: terms.DeviceCommand) -> None:
        raise NotImplementedError
