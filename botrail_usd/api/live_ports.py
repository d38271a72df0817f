"""Reading and writing the ports of a run."""

from collections.abc import Mapping
from functools import cached_property

from botrail_usd.errors import BotrailError, look_up
from botrail_usd.sequencer.live_terms import LiveTerms
from botrail_usd.sequencer.ports.port_controller import PortController
from botrail_usd.sequencer.rollout import Rollout


class LivePorts:
    _rollout: Rollout
    _terms: LiveTerms

    @property
    def port_names(self) -> list[str]:
        """The names of all inputs and outputs, as in `scene.io_list(every_port=True)`."""
        return list(self._ports.ports)

    def port(self, name: str) -> float:
        """The value of an input or an output now. That of a bit is True or False.

        Args:
            name: One of `port_names`.
        """
        look_up(self._ports.ports, "port", name)
        return self._ports.read([name])[0]

    def write_ports(self, values: Mapping[str, float], *, repeats: bool = False) -> None:
        """Writes outputs as a PLC does: all at one instant, and only a change commands anything.

        An input, an output that a running program owns, or a bad value is refused before anything has changed. If
        some equipment cannot carry out its command, the other commands are given, and then the error is raised.

        Args:
            values: The outputs by name: True or False for a bit, and otherwise a number.
            repeats: Whether a value that has not changed gives its command again.
        """
        self._rollout.require_open()
        if not isinstance(values, Mapping):
            raise BotrailError(f"write_ports takes values by name, such as {{'belt.run': True}}, not {values!r}")
        image = {name: self._ports.checked(name, value) for name, value in values.items()}
        for refusal in self._ports.write(image, repeats=bool(repeats)):
            raise refusal.error

    @cached_property
    def _ports(self) -> PortController:
        return PortController(self._rollout, self._terms)
