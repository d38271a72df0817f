"""Conditions as Structured Text."""

from collections.abc import Callable, Iterable, Iterator
from typing import assert_never

from botrail_usd.cell import ports, terms
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.programs import Program, Step
from botrail_usd.cell.wiring.jobs import robots_of
from botrail_usd.reports.plcopen import structured_text as st
from botrail_usd.reports.plcopen.formulas import Formulas
from botrail_usd.reports.plcopen.structured_text import Code
from botrail_usd.reports.plcopen.variables import PouVariables

# A lane, and the level that it takes.
EdgeKey = tuple[str, bool]


def edges_in(leaves: Iterable[terms.Term]) -> list[EdgeKey]:
    found = ((leaf.name, isinstance(leaf, terms.Rising)) for leaf in leaves if isinstance(leaf, terms.Edge))
    return list(dict.fromkeys(found))


def awaited_edges(program: Program) -> list[EdgeKey]:
    return edges_in(program.distinct_terms)


def equipment_read_by(term: terms.Action | terms.Leaf, cell: Cell) -> Iterator[str]:
    """The devices and robots whose own inputs the term reads."""
    if isinstance(term, terms.DeviceDone):
        yield term.device
    elif isinstance(term, terms.RobotDone):
        yield term.robot
    names = terms.names_read_by(term)
    for device in cell.devices.values() if names else ():
        if device.name in names or any(switch.name in names for switch in device.switches()):
            yield device.name


def changed_while_sending(step: Step, cell: Cell) -> list[str]:
    """The equipment, signals and variables of a step that has commands. Others must not act on them too early."""
    names = []
    for action in step.actions:
        if isinstance(action, terms.SetSignal | terms.Assign):
            names.append(action.name)
        elif isinstance(action, terms.RobotAction):
            names += robots_of(cell, action)
        elif isinstance(action, terms.DeviceTerm):
            names.append(action.device)
        else:
            names += filter(None, [action.device or action.robot])
    has_commands = not all(isinstance(action, terms.SetSignal | terms.Assign) for action in step.actions)
    return list(dict.fromkeys(names)) if has_commands else []


def awaited_in(leaves: Iterable[terms.Action | terms.Leaf], cell: Cell) -> list[str]:
    """The equipment, lanes and variables that the conditions among these read."""
    conditions = (leaf for leaf in leaves if isinstance(leaf, terms.Leaf))
    return list(
        dict.fromkeys(
            name for leaf in conditions for name in (*equipment_read_by(leaf, cell), *terms.names_read_by(leaf))
        )
    )


def moved_robots(steps: Iterable[Step], cell: Cell) -> list[str]:
    actions = (action for step in steps for action in step.actions if isinstance(action, terms.Motion | terms.Ramp))
    return list(dict.fromkeys(robot for action in actions for robot in robots_of(cell, action)))


class Conditions:
    """Those of one program.

    An edge is a count of the lane's edges that differs from the count that a step or a loop has `seen`.
    """

    def __init__(self, program: Program, variables: PouVariables) -> None:
        self._program = program
        self._variables = variables
        self._formulas = Formulas(variables)
        self._cell = variables.shared.cell
        others = [each for each in variables.shared.programs if each is not program]
        steps = (step for each in others for step in each.every_step())
        self._changed_by_others = {name for step in steps for name in changed_while_sending(step, self._cell)}

    def of(
        self, condition: terms.Condition, step: Step | None, seer: str, elapsed: Callable[[terms.Amount], Code]
    ) -> Code:
        """`step` is the one that it ends, `seer` names whose edges it takes, and `elapsed` makes its timers."""
        variables = self._variables
        match condition:
            case terms.Signal():
                lane = variables.port(condition.name)
                return lane if condition.value else st.negation(lane)
            case terms.Rising() | terms.Falling():
                (edge,) = edges_in([condition])
                return st.binary(variables.edge_count(*edge), "<>", self._seen(seer, edge))
            case terms.Expr():
                return self._formulas.truth(condition.formula)
            case terms.DeviceDone():
                device = self._cell.devices[condition.device]
                return (
                    variables.port(device.done_port.name)
                    if device.commands
                    else st.negation(variables.port(device.name))
                )
            case terms.RobotDone():
                return variables.port(ports.robot_done_port(condition.robot).name)
            case terms.Done():
                robots = moved_robots([step] if step else [], self._cell) or moved_robots(
                    self._program.every_step(), self._cell
                )
                return st.conjunction(variables.port(ports.robot_done_port(robot).name) for robot in robots)
            case terms.Elapsed():
                return elapsed(condition.seconds)
            case terms.AllOf() | terms.AnyOf():
                parts = [self.of(part, step, seer, elapsed) for part in condition.conditions]
                return st.conjunction(parts) if isinstance(condition, terms.AllOf) else st.disjunction(parts)
            case terms.Immediately() | terms.Otherwise():
                return st.TRUE
            case _:
                assert_never(condition)

    def is_up_to_date(self, leaves: Iterable[terms.Action | terms.Leaf]) -> Code:
        """Whether the cell has taken the other programs' commands that bear on what these read."""
        read = (name for name in awaited_in(leaves, self._cell) if name in self._changed_by_others)
        return st.conjunction(st.binary(self._variables.pending(name), "=", Code("0")) for name in read)

    def forgetting(self, seer: str, edges: Iterable[EdgeKey]) -> list[str]:
        """The statements after which the edges so far count no more."""
        return [st.assignment(self._seen(seer, edge), self._variables.edge_count(*edge)) for edge in edges]

    def _seen(self, seer: str, edge: EdgeKey) -> Code:
        return self._variables.own((seer, edge[0], "rises" if edge[1] else "falls", "seen"), "LINT")
