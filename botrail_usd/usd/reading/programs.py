"""Reads programs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from pxr import Sdf

from botrail_usd.cell import seq, terms, values
from botrail_usd.cell.expressions import Constant
from botrail_usd.cell.faults import Failures
from botrail_usd.cell.program_text import expect_action, expect_condition, from_text
from botrail_usd.cell.programs import Branch, Program, Repeat, Run, Step
from botrail_usd.errors import BadProgramText, BotrailError, unknown_name
from botrail_usd.limits import MAX_NESTING
from botrail_usd.usd.core import schema
from botrail_usd.usd.core.name_index import NameIndex, walk
from botrail_usd.usd.core.names import from_identifier
from botrail_usd.usd.reading.source import PrimSource

T = TypeVar("T", bound=terms.Term)
_ITEMS = ("Step", "Repeat", "Loop")
# Most steps have none of these.
_FLOW = frozenset(f"botrail:step:{name}" for name in ("state", "timeout", "onTimeout", "then"))
_DONE = terms.Done()
_IMMEDIATELY = terms.Immediately()


class _Terms:
    """Reads the texts of one program, each only once."""

    def __init__(self, program: PrimSource) -> None:
        self._name_index = program.name_index
        self._cell = program.name_index.cell_of(program.prim.GetPath())
        self.program = program
        self._read: dict[tuple[str, object], Any] = {}

    def term(self, source: PrimSource, text: str, expect: Callable[[object], T]) -> T:
        if (text, expect) not in self._read:
            self._read[text, expect] = self._with_full_names(from_text(text, expect, source.path))
        term: T = self._read[text, expect]
        return term

    def expression(self, source: PrimSource, name: str) -> terms.Expr | None:
        """A property that holds the bare text of an expression; None if it is empty."""
        if not (text := source.get(name).strip()):
            return None
        try:
            return self._with_full_names(seq.expr(text))
        except BotrailError as error:
            raise BadProgramText(f"{source.path}: botrail:{name}: {error}") from None

    def _with_full_names(self, term: T) -> T:
        term = terms.renamed(term, lambda _, name: self._name_index.from_cell(self._cell, name))
        if terms.lacks_robot(term):
            # Where no single robot is meant, the bake says so; other programs of the stage still run.
            return terms.with_robot(term, only_robot_or_none(self._name_index, self._cell))
        return term


def read_program(source: PrimSource) -> Program:
    read = _Terms(source)
    failures = _failures(source, read) if source.has("Failures") else None
    return Program(
        source.name,
        source.path,
        _run(source, read, 0),
        failures,
        source.checked(values.not_negative, "program:maxDuration"),
    )


def only_robot(name_index: NameIndex, cell: Sdf.Path, where: str) -> str:
    """The robot meant where none is named: the one in `cell`, or else the one in the cells around it."""
    robots = name_index.paths["robot"]
    while True:
        own = [name for name, path in robots.items() if name_index.cell_of(path) == cell]
        found = own or [name for name, path in robots.items() if path.HasPrefix(cell)]
        if len(found) == 1:
            return found[0]
        if found:
            raise BotrailError(f"{where}: say which robot is meant: {', '.join(map(repr, found))}")
        if cell == name_index.root:
            raise BotrailError(f"{where}: the cell has no robot")
        cell = name_index.cell_of(cell)


def only_robot_or_none(name_index: NameIndex, cell: Sdf.Path) -> str | None:
    try:
        return only_robot(name_index, cell, "")
    except BotrailError:
        return None


def children_with(source: PrimSource, *apis: str) -> list[PrimSource]:
    kept = source.children()
    for child in kept:
        if not any(map(child.has, apis)):
            raise child.error(f"it would be skipped, since it lacks Botrail{apis[0]}API; apply that, or move the prim")
    return kept


def _failures(source: PrimSource, read: _Terms) -> Failures:
    times = []
    unshaped = []
    for mean_name, expression_name in (("mtbf", "timeToFailure"), ("mttr", "timeToRepair")):
        mean = source.checked(values.not_negative, f"failures:{mean_name}")
        expression = read.expression(source, f"failures:{expression_name}")
        if bool(mean) == bool(expression):
            raise source.error(f"give either botrail:failures:{mean_name} above zero, or {expression_name}")
        times.append(expression or seq.expr(f"exponential({mean!r})"))
        if mean:
            unshaped.append(mean_name)
    return Failures(times[0], times[1], tuple(unshaped))


def _run(source: PrimSource, read: _Terms, depth: int) -> Run:
    if depth > MAX_NESTING:
        raise source.error(f"repeats and selections nest more than {MAX_NESTING} deep")
    return tuple(_item(child, read, depth) for child in children_with(source, *_ITEMS))


def _item(source: PrimSource, read: _Terms, depth: int) -> Step | Repeat:
    if source.has("Loop"):
        if source.has("Repeat") or source.has("Step"):
            raise source.error("a loop cannot be a repeat or a step too; keep one of those schemas")
        text = source.get("loop:until").strip()
        until = read.term(source, text, expect_condition) if text else None
        return Repeat(source.name, source.path, None, _run(source, read, depth + 1), until)
    if source.has("Repeat"):
        times = values.whole(f"{source.path}: botrail:repeat:times", source.get("repeat:times"), 1)
        return Repeat(source.name, source.path, times, _run(source, read, depth + 1))
    step = _step(source, read, depth)
    return step if _FLOW.isdisjoint(source.traits.properties) else _with_flow(step, source, read)


def _step(source: PrimSource, read: _Terms, depth: int) -> Step:
    actions = tuple([read.term(source, text, expect_action) for text in source.get("step:actions")])
    text = source.get("step:transition").strip()
    branches: tuple[Branch, ...] = ()
    for child in children_with(source, "Branch"):
        condition = read.term(child, child.get("branch:condition"), expect_condition)
        branches += (Branch(condition, _run(child, read, depth + 1)),)
    transition: terms.Condition
    if branches:
        if text:
            raise source.error("a step with branches ends by their conditions, so it may not have a transition")
        if any(isinstance(branch.condition, terms.Otherwise) for branch in branches[:-1]):
            raise source.error("a branch after otherwise() could never be taken")
        transition = terms.AnyOf(tuple(branch.condition for branch in branches))
    elif text:
        transition = read.term(source, text, expect_condition)
    else:
        moves = any(map(terms.starts_a_move, actions))
        transition = _DONE if moves else _IMMEDIATELY
    return Step(source.name, source.path, actions, transition, branches)


def _with_flow(step: Step, source: PrimSource, read: _Terms) -> Step:
    expression = read.expression(source, "step:timeout")
    timeout: terms.Amount | None = expression
    if expression and isinstance(expression.formula, Constant):
        timeout = expression.formula.value
    on_timeout = _target(source, "step:onTimeout", read.program)
    if (timeout is None) != (on_timeout is None):
        raise source.error("a timeout needs a step to lead to; give both botrail:step:timeout and onTimeout")
    then = _target(source, "step:then", read.program)
    if then and step.branches:
        raise source.error("a step with branches goes on with one of them, so it may not have botrail:step:then")
    return replace(step, state=source.get("step:state").strip(), timeout=timeout, on_timeout=on_timeout, then=then)


def _target(source: PrimSource, name: str, program: PrimSource) -> str | None:
    """The path of the step or loop that a property names. Of several, it is the one nearest to `source`."""
    if not (wanted := source.get(name)):
        return None
    apis = {f"Botrail{api}API" for api in _ITEMS}
    paths = [prim.GetPath() for prim in walk(program.prim) if not apis.isdisjoint(schema.applied_schemas(prim))]
    named = [path for path in paths if from_identifier(path.name) == wanted]
    for above in source.prim.GetPath().GetParentPath().GetAncestorsRange():
        beside = [path for path in named if path.GetParentPath() == above]
        found = beside or [path for path in named if path.HasPrefix(above)]
        if len(found) > 1:
            raise source.error(f"botrail:{name} could mean {' or '.join(map(str, found))}; rename one")
        if found:
            return str(found[0])
    known = (from_identifier(path.name) for path in paths)
    raise unknown_name("step in this program", wanted, known, f"{source.path}: botrail:{name}")
