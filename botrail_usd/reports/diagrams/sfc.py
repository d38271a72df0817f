"""A program as a sequential function chart. Steps run downwards, and the ways out of a step stand side by side."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Repeat, Run, Step
from botrail_usd.cell.step_table import TableStep, Way, step_table
from botrail_usd.reports.diagrams.canvas import FAINT_INK, LINE, SvgCanvas, width_of, wrapped
from botrail_usd.reports.diagrams.wording import item_names, target_name, timeout_text

# From the left edge of a column to its line of flow.
_FLOW = 18
_GAP = 8
_LOOP_INDENT = 12
_NAME_COLUMNS = 16
_TEXT_COLUMNS = 34


class _Drawn(NamedTuple):
    """How far a part of the chart reaches, and whether the flow goes on from its bottom."""

    right: float
    bottom: float
    flows_on: bool = True


class _TextLine(NamedTuple):
    """A leaf of a condition, with the operator and the brackets around it."""

    before: str
    leaf: str
    after: str = ""


def sfc_svg(program: Program) -> str:
    return _Sfc(program).draw()


class _Sfc:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._table = step_table(program)
        self._row_of = {item.path: row for row, item in enumerate(program.items)}
        self._canvas = SvgCanvas(f"The sequential function chart of {program.name}")

    def draw(self) -> str:
        drawn = self._run(self._program.steps, 0.0, 0.0)
        if drawn.flows_on:
            self._canvas.text(_FLOW, drawn.bottom, ["(end)"], color=FAINT_INK, centred=True)
        return self._canvas.as_text()

    def _name_of(self, item: Step | Repeat) -> str:
        return item_names(self._program)[self._row_of[item.path]]

    def _run(self, run: Run, x: float, y: float) -> _Drawn:
        drawn = _Drawn(x + 2 * _FLOW, y)
        for item in run:
            top = drawn.bottom if drawn.flows_on else drawn.bottom + _GAP
            own = self._step(item, x, top) if isinstance(item, Step) else self._loop(item, x, top)
            drawn = own._replace(right=max(own.right, drawn.right))
        return drawn

    def _step(self, step: Step, x: float, y: float) -> _Drawn:
        row = self._row_of[step.path]
        entry = self._table.rows[row]
        assert isinstance(entry, TableStep)
        with self._canvas.group("row", row):
            head = self._boxes(step, x, y, is_first=row == self._table.start.row)
        leaves = count()
        fork = head.bottom + (_GAP if len(step.branches) > 1 or entry.on_timeout else 0)
        columns: dict[float, _Drawn] = {}
        left = x
        choices = [(branch.condition, branch.steps) for branch in step.branches] or [(step.transition, ())]
        for (condition, steps), way in zip(choices, entry.onward, strict=True):
            drawn = self._transition(row, _text_lines(condition), leaves, left, fork)
            rest = self._jump(way, left, drawn.bottom) if step.then else self._run(steps, left, drawn.bottom)
            columns[left] = rest
            left = max(drawn.right, rest.right) + _GAP
        if entry.on_timeout and step.timeout is not None:
            drawn = self._transition(row, [_TextLine("", timeout_text(step.timeout))], leaves, left, fork)
            columns[left] = self._jump(entry.on_timeout, left, drawn.bottom)
            left = max(drawn.right, columns[left].right) + _GAP
        self._canvas.line((x + _FLOW, head.bottom), (x + _FLOW, fork), (max(columns) + _FLOW, fork))
        return self._join(columns, x)._replace(right=max(left - _GAP, head.right))

    def _boxes(self, step: Step, x: float, y: float, *, is_first: bool) -> _Drawn:
        """The step, and its actions beside it. The first step has a double border."""
        canvas = self._canvas
        name = wrapped(self._name_of(step), _NAME_COLUMNS)
        width = max(width_of(name) + 2 * _GAP, 3 * _FLOW)
        height = len(name) * LINE + _GAP
        canvas.box(x, y, width, height, "step", "#eef4fb")
        if is_first:
            canvas.box(x + 2, y + 2, width - 4, height - 4, "border")
        canvas.text(x + _GAP, y + _GAP / 2, name)
        actions = [line for action in step.actions for line in wrapped(to_text(action), _TEXT_COLUMNS)]
        if not actions:
            return _Drawn(x + width, y + height)
        left = x + width + _GAP
        bottom = y + max(len(actions) * LINE + _GAP, height)
        canvas.line((x + width, y + height / 2), (left, y + height / 2))
        canvas.box(left, y, width_of(actions) + _GAP, len(actions) * LINE + _GAP, "actions")
        canvas.text(left + _GAP / 2, y + _GAP / 2, actions)
        canvas.line((x + _FLOW, y + height), (x + _FLOW, bottom))
        return _Drawn(left + width_of(actions) + _GAP, bottom)

    def _transition(self, row: int, lines: list[_TextLine], leaves: Iterator[int], x: float, y: float) -> _Drawn:
        canvas = self._canvas
        left = x + 2 * _FLOW
        right = left
        top = y + _GAP / 2
        bar = top + LINE / 2
        with canvas.group("row", row):
            canvas.line((x + _FLOW - _GAP, bar), (x + _FLOW + _GAP, bar), width=3, role="bar")
            for line in lines:
                text = wrapped(f"{line.before}{line.leaf}{line.after}", _TEXT_COLUMNS + _NAME_COLUMNS // 2)
                with canvas.group("leaf", next(leaves)):
                    canvas.text(left, top, text)
                right = max(right, left + width_of(text))
                top += len(text) * LINE
        bottom = top + _GAP / 2
        canvas.line((x + _FLOW, y), (x + _FLOW, bottom))
        return _Drawn(right, bottom)

    def _jump(self, way: Way, x: float, y: float) -> _Drawn:
        flow = x + _FLOW
        name = wrapped(target_name(self._program, way), _TEXT_COLUMNS)
        self._canvas.line((flow - 5, y), (flow + 5, y), (flow, y + _GAP), (flow - 5, y))
        self._canvas.text(flow + 2 * _GAP + 2, y - 3, name)
        return _Drawn(flow + 2 * _GAP + 2 + width_of(name), y + len(name) * LINE, flows_on=False)

    def _join(self, columns: dict[float, _Drawn], x: float) -> _Drawn:
        """Brings the columns whose flow goes on back to the column at `x`."""
        bottom = max(drawn.bottom for drawn in columns.values())
        onward = {left: drawn for left, drawn in columns.items() if drawn.flows_on}
        for left, drawn in onward.items():
            self._canvas.line((left + _FLOW, drawn.bottom), (left + _FLOW, bottom), (x + _FLOW, bottom))
        if onward.keys() - {x}:
            self._canvas.line((x + _FLOW, bottom), (x + _FLOW, bottom + _GAP))
            bottom += _GAP
        return _Drawn(x, bottom, bool(onward))

    def _loop(self, loop: Repeat, x: float, y: float) -> _Drawn:
        """The steps are indented, and the way back runs up on their left."""
        canvas = self._canvas
        inner = x + _LOOP_INDENT
        flow = inner + _FLOW
        title = wrapped(f"{self._name_of(loop)}: {_loop_text(loop)}", _TEXT_COLUMNS + _NAME_COLUMNS // 2)
        back = y + _GAP
        top = y + len(title) * LINE + _GAP / 2
        canvas.line((x + _FLOW, y), (x + _FLOW, back), (flow, back), (flow, top))
        canvas.text(flow + _GAP, y, title, color=FAINT_INK)
        drawn = self._run(loop.steps, inner, top)
        right = max(drawn.right, flow + _GAP + width_of(title))
        if not drawn.flows_on:
            return drawn._replace(right=right)
        turn = drawn.bottom + _GAP / 2
        canvas.line((flow, drawn.bottom), (flow, turn), (x, turn), (x, back), (x + _FLOW, back))
        canvas.line((x + _FLOW - 7, back - 4), (x + _FLOW - 1, back), (x + _FLOW - 7, back + 4))
        if not (loop.times or loop.until):
            return _Drawn(right, turn, flows_on=False)
        canvas.line((x + _FLOW, turn), (x + _FLOW, turn + LINE))
        return _Drawn(right, turn + LINE)


def _loop_text(loop: Repeat) -> str:
    ends = [f"{loop.times} times"] if loop.times else []
    if loop.until:
        ends.append(f"until {to_text(loop.until)}")
    return " or ".join(ends) or "for ever"


def _text_lines(condition: terms.Condition, *, is_part: bool = False) -> list[_TextLine]:
    if not isinstance(condition, terms.Combination):
        return [_TextLine("", to_text(condition))]
    operator = "AND " if isinstance(condition, terms.AllOf) else "OR "
    lines: list[_TextLine] = []
    for part in condition.conditions:
        first, *rest = _text_lines(part, is_part=True)
        lines += [first._replace(before=operator + first.before) if lines else first, *rest]
    if is_part and len(lines) > 1:
        lines[0] = lines[0]._replace(before=f"({lines[0].before}")
        lines[-1] = lines[-1]._replace(after=f"{lines[-1].after})")
    return lines
