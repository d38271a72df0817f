"""What has been written to a run's ports."""

from dataclasses import dataclass, field


@dataclass
class PortsState:
    """The state of the controller that works through the ports.

    Attributes:
        written: The last value that was written to each output, by name. A signal's is its lane's.
        refused: The equipment that has refused its latest command. Its input `done` is off.
        held_up: The robots and devices that the watchdog has halted, each with its kind.
    """

    written: dict[str, float] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)
    held_up: list[tuple[str, str]] = field(default_factory=list)
