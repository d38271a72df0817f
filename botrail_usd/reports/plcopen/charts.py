"""A program's step table as a sequential function chart."""

from dataclasses import dataclass, field
from typing import NamedTuple

from botrail_usd.cell import terms
from botrail_usd.cell.programs import Program, Repeat
from botrail_usd.cell.step_table import END, TableLoop, TableStep, Way, step_table
from botrail_usd.errors import BotrailError
from botrail_usd.reports.plcopen import structured_text as st
from botrail_usd.reports.plcopen.conditions import Conditions, edges_in, equipment_read_by
from botrail_usd.reports.plcopen.formulas import Formulas
from botrail_usd.reports.plcopen.step_actions import StepActions
from botrail_usd.reports.plcopen.structured_text import Code
from botrail_usd.reports.plcopen.variables import PouVariables

# Whose edges the steps of a program take. A loop has its own.
_STEPS = ""


class ChartTransition(NamedTuple):
    """A way to the step `target`. A `jump` is drawn as one even if its target is further down."""

    condition: Code
    target: "ChartStep"
    is_jump: bool = False


@dataclass(eq=False)
class ChartStep:
    """A step of a chart.

    Attributes:
        source: The name of the program's step that it stands for. It is empty for one that only keeps a loop.
        on_entry: The statements that run when it becomes active.
        while_active: Those that run in every scan.
        on_exit: Those that run when it is left.
        transitions: The ways out. No two of their conditions hold at once.
    """

    identifier: str
    source: str = ""
    on_entry: list[str] = field(default_factory=list)
    while_active: list[str] = field(default_factory=list)
    on_exit: list[str] = field(default_factory=list)
    transitions: list[ChartTransition] = field(default_factory=list)


def chart_of(program: Program, variables: PouVariables) -> list[ChartStep]:
    """The steps that can be reached, from top to bottom. The first is the initial one."""
    return _ChartBuilder(program, variables).steps()


class _ChartBuilder:
    def __init__(self, program: Program, variables: PouVariables) -> None:
        self._program = program
        self._variables = variables
        self._table = step_table(program)
        self._actions = StepActions(program, variables)
        self._conditions = Conditions(program, variables)
        self._step_edges = edges_in(leaf for step in program.every_step() for leaf in step.terms())
        self._rows: dict[int, ChartStep] = {}
        for row, entry in enumerate(self._table.rows):
            if isinstance(entry, TableStep):
                self._rows[row] = self._new(entry.step.name, entry.step.name)
            else:
                self._rows[row] = self._new(f"{entry.loop.name} passed")
        self._rows[END] = self._new("finished")
        self._beginnings: dict[Way, ChartStep] = {}
        self._returns: dict[ChartStep, ChartStep] = {}

    def steps(self) -> list[ChartStep]:
        first = self._new("start up")
        # Until the cell has answered once, the inputs are not its own.
        is_connected = st.binary(self._variables.confirmed(), ">", Code("0"))
        first.transitions = [ChartTransition(is_connected, self._target(self._table.start))]
        for row, entry in enumerate(self._table.rows):
            if isinstance(entry, TableStep):
                try:
                    self._fill_step(self._rows[row], entry)
                except BotrailError as error:
                    raise type(error)(f"{entry.step.path}: {error}") from None
            else:
                self._fill_loop_end(self._rows[row], entry)
        reached = [first]
        for step in reached:
            reached += [way.target for way in step.transitions if way.target not in reached]
        return [step for step in (first, *self._in_order()) if step in reached]

    def _in_order(self) -> list[ChartStep]:
        """As in the program, with the end of a loop's pass after the loop's last step."""
        paths = [item.path for item in self._program.items]

        def last_row(row: int) -> tuple[int, int]:
            if isinstance(self._table.rows[row], TableStep):
                return row, -len(paths)
            return max(place for place, path in enumerate(paths) if f"{path}/".startswith(f"{paths[row]}/")), -row

        ordered = []
        for row in [*sorted(range(len(paths)), key=last_row), END]:
            step = self._rows[row]
            ordered += [beginning for way, beginning in self._beginnings.items() if way.row == row]
            ordered += [step, *filter(None, [self._returns.get(step)])]
        return ordered

    def _new(self, name: str, source: str = "") -> ChartStep:
        return ChartStep(self._variables.identifiers.new(name), source)

    def _fill_step(self, chart_step: ChartStep, entry: TableStep) -> None:
        step = entry.step
        code = self._actions.of(step, chart_step.identifier)
        chart_step.on_entry = code.on_entry

        def elapsed(seconds: terms.Amount) -> Code:
            if seconds == 0:
                return st.TRUE
            length = self._time(seconds, chart_step.identifier, chart_step.on_entry)
            end = st.binary(code.sent_at, "+", length) if code.sent_at else length
            return st.conjunction([code.is_sent, st.binary(Code(f"{chart_step.identifier}.T"), ">=", end)])

        sources = [branch.condition for branch in step.branches] or [step.transition]
        ways = list(entry.onward)
        if entry.on_timeout and step.timeout is not None:
            sources.append(terms.Elapsed(step.timeout))
            ways.append(entry.on_timeout)
        conditions = [self._conditions.of(source, step, _STEPS, elapsed) for source in sources]
        is_ready = st.conjunction([code.is_sent, self._conditions.is_up_to_date(terms.leaves(step.transition))])
        self._connect(chart_step, is_ready, conditions, ways, 0 if step.then else len(entry.onward))
        # As in a bake, an edge is forgotten once the program has had to wait, or once it has ended a step.
        cell = self._variables.shared.cell
        is_known = (
            is_ready if any(any(equipment_read_by(leaf, cell)) for leaf in terms.leaves(step.transition)) else st.TRUE
        )
        has_to_wait = st.conjunction([is_known, st.negation(st.disjunction(conditions))])
        chart_step.while_active = code.while_active + st.choice(
            [(has_to_wait, self._conditions.forgetting(_STEPS, self._step_edges))]
        )
        used = [self._conditions.forgetting(_STEPS, edges_in(terms.leaves(source))) for source in sources]
        chart_step.on_exit = used[0] if len(used) == 1 else st.choice(list(zip(conditions, used, strict=True)))

    def _fill_loop_end(self, chart_step: ChartStep, entry: TableLoop) -> None:
        loop = entry.loop
        name = self._loop_name(loop)
        ends = []
        if loop.times:
            passes = self._variables.own((name, "passes"), "DINT")
            chart_step.on_entry = [st.assignment(passes, f"{passes} + 1")]
            ends.append(st.binary(passes, ">=", Code(str(loop.times))))
        if loop.until:
            timers = self._timers(loop)
            chart_step.while_active = [f"{timer}(IN := TRUE);" for timer in timers.values()]
            ends.append(self._conditions.of(loop.until, None, name, lambda seconds: Code(f"{timers[seconds]}.Q")))
            chart_step.on_exit = self._conditions.forgetting(name, edges_in(loop.terms()))
        has_ended = st.disjunction(ends)
        self._connect(
            chart_step,
            self._conditions.is_up_to_date(loop.terms()),
            [has_ended, st.TRUE],
            [entry.onward, entry.again],
            1,
        )

    def _connect(self, step: ChartStep, is_ready: Code, conditions: list[Code], ways: list[Way], straight: int) -> None:
        """The first condition that holds counts. The ways after the first `straight` are jumps."""
        for place, (condition, way) in enumerate(zip(conditions, ways, strict=True)):
            alone = st.conjunction([is_ready, condition, *map(st.negation, conditions[:place])])
            if alone == st.FALSE:
                continue
            target = self._target(way)
            if target is step:
                # A step that follows itself is never entered again, so it goes round by another.
                if step not in self._returns:
                    self._returns[step] = self._new(f"{step.identifier} again")
                    self._returns[step].transitions = [ChartTransition(st.TRUE, step)]
                target = self._returns[step]
            step.transitions.append(ChartTransition(alone, target, place >= straight))

    def _target(self, way: Way) -> ChartStep:
        """The row's own step or, if the way begins loops that count or time anything, a step that sets those back."""
        if way in self._beginnings:
            return self._beginnings[way]
        entries = (self._table.rows[row] for row in dict.fromkeys(way.begins))
        loops = [entry.loop for entry in entries if isinstance(entry, TableLoop)]
        statements = [line for loop in loops for line in self._beginning(loop)]
        if not statements:
            return self._rows[way.row]
        step = self._new(f"{loops[0].name} begins")
        step.on_entry = statements
        step.transitions = [ChartTransition(st.TRUE, self._rows[way.row])]
        self._beginnings[way] = step
        return step

    def _beginning(self, loop: Repeat) -> list[str]:
        name = self._loop_name(loop)
        statements = [st.assignment(self._variables.own((name, "passes"), "DINT"), 0)] if loop.times else []
        for seconds, timer in self._timers(loop).items():
            length = self._time(seconds, name, statements)
            statements += [f"{timer}(IN := FALSE);", f"{timer}(IN := TRUE, PT := {length});"]
        return statements + self._conditions.forgetting(name, edges_in(loop.terms()))

    def _timers(self, loop: Repeat) -> dict[terms.Amount, Code]:
        lengths = dict.fromkeys(leaf.seconds for leaf in loop.terms() if isinstance(leaf, terms.Elapsed))
        name = self._loop_name(loop)
        return {each: self._variables.own((name, "timer", str(place + 1)), "TON") for place, each in enumerate(lengths)}

    def _time(self, seconds: terms.Amount, owner: str, statements: list[str]) -> Code:
        """A time that is an expression is worked out by a statement, which is added to the others."""
        if not isinstance(seconds, terms.Expr):
            return st.duration(seconds)
        variable = self._variables.own((owner, "time", str(len(statements) + 1)), "TIME")
        length = st.binary(Code("T#1s"), "*", Formulas(self._variables).number(seconds.formula))
        statements.append(st.assignment(variable, length))
        return variable

    def _loop_name(self, loop: Repeat) -> str:
        """One that no other loop of the program has."""
        alike = [item for item in self._program.items if isinstance(item, Repeat) and item.name == loop.name]
        return loop.name if len(alike) == 1 else f"{loop.name}/{alike.index(loop) + 1}"
