"""A step's actions as Structured Text: what is done on entry, and the commands that are then sent one after another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from botrail_usd.cell import terms
from botrail_usd.cell.firing_order import grasps_first
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.cell.programs import Program, Step
from botrail_usd.reports.plcopen import structured_text as st
from botrail_usd.reports.plcopen.commands import PlcCommand, PlcCommands
from botrail_usd.reports.plcopen.conditions import awaited_edges, awaited_in, changed_while_sending
from botrail_usd.reports.plcopen.formulas import Formulas
from botrail_usd.reports.plcopen.structured_text import Code
from botrail_usd.reports.plcopen.variables import PouVariables


@dataclass
class StepCode:
    """The statements of a step's actions.

    Attributes:
        on_entry: Those that run once, when the step is entered.
        while_active: Those that run in every scan.
        is_sent: Whether the cell has taken all the commands, so that its inputs show them.
        sent_at: How long that took, if the step has commands and timers. The timers count from then.
    """

    on_entry: list[str] = field(default_factory=list)
    while_active: list[str] = field(default_factory=list)
    is_sent: Code = st.TRUE
    sent_at: Code | None = None


@dataclass
class _Phase:
    """`statements` that are written together, and how many `echoes` of `plc.sync` show that the cell has them."""

    statements: list[str]
    echoes: int = 1


class StepActions:
    """Signals, variables and the values of expressions are settled on entry, as they are in a bake."""

    def __init__(self, program: Program, variables: PouVariables) -> None:
        self._variables = variables
        self._formulas = Formulas(variables)
        self._commands = PlcCommands(program, variables, self._kept)
        shared = variables.shared
        self._cell = shared.cell
        self._edges = {edge for each in shared.programs for edge in awaited_edges(each)}
        others = (term for each in shared.programs if each is not program for term in each.distinct_terms)
        self._read_by_others = set(awaited_in(others, self._cell))
        left_out = (each for each in self._cell.programs.values() if each not in shared.programs)
        self._read_in_the_cell = {
            name for each in left_out for term in each.distinct_terms for name in terms.names_read_by(term)
        }
        self._identifier = ""
        self._code = StepCode()

    def of(self, step: Step, identifier: str) -> StepCode:
        self._identifier = identifier
        self._code = StepCode()
        commands = []
        for action in self._each_hold_once(grasps_first(self._cell, step.actions)):
            if isinstance(action, terms.Assign):
                value = (
                    self._formulas.number(action.value.formula)
                    if isinstance(action.value, terms.Expr)
                    else st.real(action.value)
                )
                self._code.on_entry.append(st.assignment(self._variables.variable(action.name), value))
            elif isinstance(action, terms.SetSignal):
                self._code.on_entry += self._set_signal(action)
                if action.name in self._read_in_the_cell:
                    commands.append(PlcCommand(""))
            else:
                commands.append(self._commands.of(action))
        if commands:
            self._send(step, commands)
        return self._code

    def _each_hold_once(self, actions: Sequence[terms.Action]) -> Iterator[terms.Action]:
        """Parts that are always taken together are one body, which can be taken twice only within one scan."""
        earlier: dict[UnitIndex, terms.Action] = {}
        for action in actions:
            if isinstance(action, terms.Attach | terms.Detach) and action.obj:
                units = self._variables.shared.fold.units_named(self._cell.tree.find(action.obj))
                hold = replace(action, obj=None)
                if all(earlier.get(unit) == hold for unit in units):
                    continue
                earlier |= dict.fromkeys(units, hold)
            yield action

    def _kept(self, expression: terms.Expr) -> Code:
        variable = self._variables.own((self._identifier, "value", str(len(self._code.on_entry) + 1)), "LREAL")
        self._code.on_entry.append(st.assignment(variable, self._formulas.number(expression.formula)))
        return variable

    def _set_signal(self, action: terms.SetSignal) -> list[str]:
        """The edges are counted here, since a signal may be switched back before the scan ends."""
        signal = self._variables.port(action.name)
        value = (
            self._formulas.truth(action.value.formula)
            if isinstance(action.value, terms.Expr)
            else st.boolean(action.value)
        )
        statements = []
        for level in (True, False):
            if (action.name, level) in self._edges:
                count = self._variables.edge_count(action.name, level)
                changes = [value, st.negation(signal)] if level else [st.negation(value), signal]
                statements += st.choice([(st.conjunction(changes), [st.assignment(count, f"{count} + 1")])])
        return [*statements, st.assignment(signal, value)]

    def _send(self, step: Step, commands: list[PlcCommand]) -> None:
        variables = self._variables
        phases = _phases(commands)
        for name in changed_while_sending(step, self._cell):
            if name in self._read_by_others:
                pending = variables.pending(name)
                self._code.on_entry.append(st.assignment(pending, f"{pending} + 1"))
                phases[-1].statements.append(st.assignment(pending, f"{pending} - 1"))
        if step.timeout is not None or any(isinstance(leaf, terms.Elapsed) for leaf in step.terms()):
            self._code.sent_at = variables.own((self._identifier, "sent at"), "TIME")
            phases[-1].statements.append(st.assignment(self._code.sent_at, f"{self._identifier}.T"))
        counter = variables.own((self._identifier, "phase"), "INT")
        awaited = variables.own(("awaited", "echo"), "LINT")
        is_echoed = st.binary(variables.confirmed(), ">=", awaited)
        arms = []
        for number, phase in enumerate(phases):
            onward = [
                st.assignment(awaited, f"{variables.sent()} + {phase.echoes}"),
                st.assignment(counter, number + 1),
            ]
            arms.append((st.binary(counter, "=", Code(str(number))), [*phase.statements, *onward]))
        self._code.on_entry.append(st.assignment(counter, 0))
        self._code.while_active = st.choice([(is_echoed, st.choice(arms))])
        self._code.is_sent = st.binary(counter, "=", Code(str(len(phases))))


def _phases(commands: list[PlcCommand]) -> list[_Phase]:
    """Commands go together until some equipment is to have a second. The last phase only tidies up."""
    groups: list[list[PlcCommand]] = [[]]
    for command in commands:
        if command.equipment and any(other.equipment == command.equipment for other in groups[-1]):
            groups.append([])
        groups[-1].append(command)
    phases = []
    between = _Phase([])
    for group in groups:
        between.statements += [line for command in group for line in command.before]
        if between.statements:
            phases.append(between)
        echoes = 2 if any(command.is_in_a_register for command in group) else 1
        phases.append(_Phase([line for command in group for line in command.during], echoes))
        between = _Phase([line for command in group for line in command.after], echoes)
    return [*phases, between]
