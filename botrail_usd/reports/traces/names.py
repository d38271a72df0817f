"""The names by which a trace may call the ports."""

from collections import Counter
from collections.abc import Iterator

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.wiring.addresses import sound_wires
from botrail_usd.errors import BotrailError, suggestion
from botrail_usd.files import PathLike
from botrail_usd.reports.plcopen.identifiers import port_identifiers
from botrail_usd.reports.traces.reading import TraceFile
from botrail_usd.sequencer.ports.port_log import traced_ports

_NAMES_SHOWN = 8


class TraceNames:
    """`ports` has the bit that each name stands for: a port's own name, its identifier on a PLC, or its IEC address."""

    def __init__(self, cell: Cell) -> None:
        wires = sound_wires(cell)
        self._known: dict[str, str] = {}
        for wire in wires:
            forms = [wire.iec.replace("Q", "I"), wire.iec.replace("I", "Q")] if wire.port.is_signal else [wire.iec]
            # Some makers leave out the X.
            for form in (*forms, *(each.replace("X", "") for each in forms)):
                self._known[form.casefold()] = wire.port.name
        names = [wire.port.name for wire in wires]
        self._known |= {identifier.casefold(): name for name, identifier in port_identifiers(names).items()}
        spellings = Counter(name.casefold() for name in names)
        self._known |= {name.casefold(): name for name in names if spellings[name.casefold()] == 1}
        self._known |= {name: name for name in names}
        self._traced = traced_ports(cell)
        self.ports = {name: port for name, port in self._known.items() if port in self._traced}

    def notes_on(self, path: PathLike, trace: TraceFile) -> Iterator[str]:
        """What in the trace is not compared. It is an error if that is all of it."""
        unknown = [name for name in trace.other_names if name not in self._known and name.casefold() not in self._known]
        if not trace.samples:
            hint = f", such as {unknown[0]!r}; {suggestion(unknown[0], self._traced)}" if unknown else ""
            raise BotrailError(f"{path}: none of its signals is a bit of this cell{hint}")
        if unknown:
            yield f"The cell has no port of these names, so they were not compared: {_listed(unknown)}."
        if others := [name for name in trace.other_names if name not in unknown]:
            yield f"These are numbers, or bits that only a PLC uses, so they were not compared: {_listed(others)}."


def _listed(names: list[str]) -> str:
    rest = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + rest
