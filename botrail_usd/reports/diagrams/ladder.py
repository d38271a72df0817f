"""A program as a ladder. Each step is a bit, and each way out of it is a rung that sets the next and resets its own."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count
from typing import NamedTuple

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Repeat
from botrail_usd.cell.step_table import TableLoop, TableStep, Way, step_table
from botrail_usd.reports.diagrams.canvas import LINE, SvgCanvas, width_of, wrapped
from botrail_usd.reports.diagrams.wording import item_names, target_name, timeout_text

_COLUMNS = 24
_GAP = 8
_HALF = 6


class _Symbol(NamedTuple):
    """A contact or a coil: its label, and the letter inside it, such as S for set or / for normally closed."""

    label: str
    mark: str = ""


class _Network(NamedTuple):
    """Contacts in series, or else in parallel."""

    parts: "tuple[_Network | _Symbol, ...]"
    is_series: bool = True


class _Rung(NamedTuple):
    """The contact of the `row`'s own bit, then the condition, then the coils.

    Attributes:
        first_leaf: The number of the condition's first contact among the leaves of its step; None if it is no leaf.
    """

    row: int
    own: _Symbol
    condition: _Network | _Symbol
    coils: list[_Symbol]
    first_leaf: int | None = None


class _WayOut(NamedTuple):
    condition: _Network | _Symbol
    way: Way
    first_leaf: int | None = None


def ladder_svg(program: Program) -> str:
    canvas = SvgCanvas(f"The ladder of {program.name}")
    rungs = list(_rungs(program))
    own_width = max((_width(rung.own) for rung in rungs), default=0.0)
    coils_left = own_width + max((_width(rung.condition) for rung in rungs), default=0.0)
    rail = coils_left + max((_width(coil) for rung in rungs for coil in rung.coils), default=0.0) + _GAP
    y = 0.0
    for rung in rungs:
        coils = _Network(tuple(rung.coils), is_series=False)
        wire = y + max(map(_above, (rung.own, rung.condition, coils)))
        leaves = None if rung.first_leaf is None else count(rung.first_leaf)
        with canvas.group("row", rung.row):
            _draw(canvas, rung.own, (0.0, own_width), wire, "step", None)
            _draw(canvas, rung.condition, (own_width, coils_left), wire, "contact", leaves)
            _draw(canvas, coils, (coils_left, rail - _GAP), wire, "coil", None)
            canvas.line((rail - _GAP, wire), (rail, wire))
        y = wire + max(map(_below, (rung.own, rung.condition, coils))) + _GAP
    for x in (0.0, rail):
        canvas.line((x, 0.0), (x, y), width=2)
    return canvas.as_text()


def _rungs(program: Program) -> Iterator[_Rung]:
    table = step_table(program)
    yield _Rung(-1, _Symbol("(first scan)"), _Network(()), _coils_into(program, table.start))
    for row, entry in enumerate(table.rows):
        own = _Symbol(target_name(program, Way(row)))
        if isinstance(entry, TableStep) and entry.step.actions:
            yield _Rung(row, own._replace(mark="P"), _Network(()), list(map(_coil, entry.step.actions)))
        for way_out in (
            _ways_of_step(entry) if isinstance(entry, TableStep) else _ways_of_loop(entry, item_names(program)[row])
        ):
            coils = [own._replace(mark="R"), *_coils_into(program, way_out.way)]
            yield _Rung(row, own, way_out.condition, coils, way_out.first_leaf)


def _ways_of_step(entry: TableStep) -> Iterator[_WayOut]:
    """An earlier rung resets the step's bit, so the first branch that holds is the one that is taken."""
    step = entry.step
    leaves = 0
    conditions = [branch.condition for branch in step.branches] or [step.transition]
    for condition, way in zip(conditions, entry.onward, strict=True):
        yield _WayOut(_contacts(condition), way, leaves)
        leaves += len(list(terms.leaves(condition)))
    if entry.on_timeout and step.timeout is not None:
        yield _WayOut(_Symbol(timeout_text(step.timeout)), entry.on_timeout, leaves)


def _ways_of_loop(entry: TableLoop, name: str) -> Iterator[_WayOut]:
    loop = entry.loop
    ends = [_contacts(loop.until)] if loop.until else []
    if loop.times:
        ends.append(_Symbol(f"{name} ran {loop.times} times"))
    if ends:
        yield _WayOut(_Network(tuple(ends), is_series=False), entry.onward)
    yield _WayOut(_Network(()), entry.again)


def _coils_into(program: Program, way: Way) -> list[_Symbol]:
    counted = (row for row in way.begins if isinstance(loop := program.items[row], Repeat) and loop.times)
    counters = [_Symbol(f"count of {item_names(program)[row]}", "R") for row in counted]
    return [_Symbol(target_name(program, way), "S"), *counters]


def _contacts(condition: terms.Condition) -> _Network | _Symbol:
    if isinstance(condition, terms.Combination):
        return _Network(tuple(map(_contacts, condition.conditions)), isinstance(condition, terms.AllOf))
    if isinstance(condition, terms.Signal):
        return _Symbol(condition.name, "" if condition.value else "/")
    if isinstance(condition, terms.Edge):
        return _Symbol(condition.name, "P" if isinstance(condition, terms.Rising) else "N")
    if isinstance(condition, terms.DeviceDone):
        return _Symbol(f"{condition.device}.done")
    return _Symbol(to_text(condition))


def _coil(action: terms.Action) -> _Symbol:
    """It is named as in the I/O list, where the port's name says all."""
    if isinstance(action, terms.Switch):
        return _Symbol(f"{action.device}.run", "S" if isinstance(action, terms.Start) else "R")
    if isinstance(action, terms.SetSignal) and isinstance(action.value, bool):
        return _Symbol(action.name, "S" if action.value else "R")
    if isinstance(action, terms.Goto):
        return _Symbol(f"{action.device}.goto.{action.station}")
    if isinstance(action, terms.MoveTo) and isinstance(action.position, str):
        return _Symbol(f"{action.device}.move_to.{action.position}")
    return _Symbol(to_text(action))


def _width(part: _Network | _Symbol) -> float:
    if isinstance(part, _Symbol):
        return max(width_of(wrapped(part.label, _COLUMNS)), 4 * _HALF) + 2 * _GAP
    widths = list(map(_width, part.parts))
    return sum(widths) if part.is_series else max(widths)


def _above(part: _Network | _Symbol) -> float:
    """How far it reaches above its wire."""
    if isinstance(part, _Symbol):
        return len(wrapped(part.label, _COLUMNS)) * LINE + _HALF + 1
    return max(map(_above, part.parts if part.is_series else part.parts[:1]), default=0.0)


def _below(part: _Network | _Symbol) -> float:
    if isinstance(part, _Symbol):
        return _HALF + 2
    if part.is_series:
        return max(map(_below, part.parts), default=0.0)
    return sum(_above(each) + _below(each) for each in part.parts) - _above(part)


def _draw(
    canvas: SvgCanvas,
    part: _Network | _Symbol,
    ends: tuple[float, float],
    wire: float,
    role: str,
    leaves: Iterator[int] | None,
) -> None:
    """Draws it on the wire at the height `wire`, from the left of the `ends` to the right."""
    left, right = ends
    if isinstance(part, _Symbol):
        with nullcontext() if leaves is None else canvas.group("leaf", next(leaves)):
            _draw_symbol(canvas, part, ends, wire, role)
    elif part.is_series:
        for each in part.parts:
            _draw(canvas, each, (left, left + _width(each)), wire, role, leaves)
            left += _width(each)
        canvas.line((left, wire), (right, wire))
    else:
        y = wire - _above(part)
        for each in part.parts:
            y += _above(each)
            _draw(canvas, each, ends, y, role, leaves)
            for x in ends:
                canvas.line((x, wire), (x, y))
            y += _below(each)


def _draw_symbol(canvas: SvgCanvas, symbol: _Symbol, ends: tuple[float, float], wire: float, role: str) -> None:
    x = ends[0] + _width(symbol) / 2
    canvas.text(x, wire - _above(symbol), wrapped(symbol.label, _COLUMNS), centred=True)
    bulge = 3 if role == "coil" else 0
    for end, side in zip(ends, (-1, 1), strict=True):
        edge = x + side * _HALF
        middle = edge + side * bulge
        sides = [(edge, wire - _HALF), (middle, wire - _HALF / 2), (middle, wire + _HALF / 2), (edge, wire + _HALF)]
        canvas.line(*sides, width=1.5, role=role)
        canvas.line((end, wire), (middle, wire))
    if symbol.mark:
        canvas.text(x, wire - LINE / 2, [symbol.mark], centred=True)
