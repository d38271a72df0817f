"""The variables of an exported project: the located ones of the ports, the other global ones, and each program's."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from botrail_usd.cell import terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.ports import pace_port
from botrail_usd.cell.programs import Program
from botrail_usd.cell.wiring.addresses import Wire, sound_wires
from botrail_usd.cell.wiring.outputs import outputs
from botrail_usd.folding.build_units import fold_units
from botrail_usd.folding.units import Fold
from botrail_usd.reports.plcopen import structured_text as st
from botrail_usd.reports.plcopen.identifiers import Identifiers, port_identifiers
from botrail_usd.reports.plcopen.structured_text import Code
from botrail_usd.sequencer.programs.validation import program_driving


class Declaration(NamedTuple):
    """A variable. `initial` is its value at the start, if that is not zero, and `address` is its location."""

    identifier: str
    data_type: str
    comment: str = ""
    initial: Code | None = None
    address: str | None = None


class GlobalVariables:
    """Declares each when it is first asked for.

    Attributes:
        identifiers: The global names, which those of the programs and functions are among.
        declared: The variables so far, by what they stand for.
        functions: The identifiers of our own functions that are called, by their usual names.
    """

    def __init__(self, cell: Cell, programs: Sequence[Program]) -> None:
        self.cell = cell
        self.programs = programs
        self.identifiers = Identifiers()
        self.declared: dict[tuple[str, ...], Declaration] = {}
        self.functions: dict[str, str] = {}
        self._wires = {wire.port.name: wire for wire in sound_wires(cell)}
        self._port_identifiers = port_identifiers(self._wires, self.identifiers)
        actions = (action for program in programs for action in program.actions)
        self.written_signals = {action.name for action in actions if isinstance(action, terms.SetSignal)}
        self._start_values = self._read_start_values()
        # A PLC writes whole blocks, so an output that must not start at zero is declared even if no step uses it.
        left_out = [program for program in cell.programs.values() if program not in programs]
        kept_by_the_cell = program_driving(cell, left_out)
        overrides = (each for program in left_out for each in program.actions if isinstance(each, terms.SetOverride))
        set_by_the_cell = {pace_port(each.device or each.robot or "", each) for each in overrides}
        for name, value in self._start_values.items():
            port = self._wires[name].port
            if value and not (port.is_signal or port.equipment in kept_by_the_cell or port in set_by_the_cell):
                self.port(name)

    @cached_property
    def fold(self) -> Fold:
        return fold_units(self.cell)

    def port(self, name: str) -> Declaration:
        if ("port", name) not in self.declared:
            wire = self._wires[name]
            value = self._start_values.get(name)
            initial = None if not value else st.TRUE if wire.data_type == "BOOL" else st.real(value)
            comment = f"{name}: {wire.port.description}"
            declaration = Declaration(
                self._port_identifiers[name], wire.data_type, comment, initial, self._address(wire)
            )
            self.declared["port", name] = declaration
        return self.declared["port", name]

    def other(self, key: tuple[str, ...], data_type: str, comment: str, initial: Code | None = None) -> Declaration:
        """One that is not located. Its name is made from the `key`."""
        if ("other", *key) not in self.declared:
            self.declared["other", *key] = Declaration(self.identifiers.new(" ".join(key)), data_type, comment, initial)
        return self.declared["other", *key]

    def function(self, name: str) -> str:
        if name not in self.functions:
            self.functions[name] = self.identifiers.new(name)
        return self.functions[name]

    def _address(self, wire: Wire) -> str:
        """A signal is an output if an exported program writes it, and otherwise an input."""
        port = wire.port
        if port.is_signal:
            port = port._replace(type="DO" if port.name in self.written_signals else "DI")
        return wire._replace(port=port).iec

    def _read_start_values(self) -> dict[str, float]:
        cell = self.cell
        values: dict[str, float] = {name: cell.signals[name].initial for name in self.written_signals}
        for output in outputs(cell):
            if not output.port.is_signal:
                values[output.port.name] = output.start_value
        return values


class PouVariables:
    """The variables of one program of the project: the global ones that it uses, and its own."""

    def __init__(self, shared: GlobalVariables) -> None:
        self.shared = shared
        self.identifiers = Identifiers(shared.identifiers)
        self.external: dict[str, Declaration] = {}
        self.local: dict[tuple[str, ...], Declaration] = {}

    def port(self, name: str) -> Code:
        return self._used(self.shared.port(name))

    def variable(self, name: str) -> Code:
        initial = st.real(self.shared.cell.variables[name].initial)
        return self._used(self.shared.other((name,), "LREAL", f"the variable {name}", initial))

    def sent(self) -> Code:
        return self._used(self.shared.other(("plc", "sent"), "LINT", "how often plc.sync has been switched"))

    def confirmed(self) -> Code:
        return self._used(self.shared.other(("plc", "confirmed"), "LINT", "how many of those the cell has echoed"))

    def edge_count(self, lane: str, level: bool) -> Code:
        word = "rises" if level else "falls"
        return self._used(self.shared.other((lane, word), "LINT", f"counts the {word} of {lane}"))

    def pending(self, name: str) -> Code:
        comment = f"how many steps that bear on {name} still have commands on their way to the cell"
        return self._used(self.shared.other((name, "pending"), "INT", comment))

    def halted_by(self, port: str, program: str) -> Code:
        comment = f"1 while {program} holds {port} on, 2 after that, and 0 if it never has"
        return self._used(self.shared.other((port, "by", program), "INT", comment))

    def own(self, key: tuple[str, ...], data_type: str) -> Code:
        """A local variable. Its name is made from the `key`."""
        if key not in self.local:
            self.local[key] = Declaration(self.identifiers.new(" ".join(key)), data_type)
        return Code(self.local[key].identifier)

    def _used(self, declaration: Declaration) -> Code:
        self.external[declaration.identifier] = declaration
        return Code(declaration.identifier)
