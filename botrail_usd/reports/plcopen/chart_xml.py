"""Lays a chart out, and writes it as the elements of an SFC body.

Each step has a row of its own. A step's first way goes on in its column, and each further way opens a column.
"""

from itertools import count
from typing import NamedTuple
from xml.etree.ElementTree import Element

from botrail_usd.reports.plcopen.charts import ChartStep, ChartTransition
from botrail_usd.reports.plcopen.elements import add_text, child

_COLUMN = 760
_MARGIN = 100
_STEP_WIDTH = 160
_STEP_HEIGHT = 30
_BLOCK_WIDTH = 480
_BAR_WIDTH = 20
_GAP = 30
_LINE = 16


class _Outlet(NamedTuple):
    """Where a line starts: at the element of this `local_id`, and at the point `x`, `y`."""

    local_id: int
    x: int
    y: int


def add_chart(body: Element, steps: list[ChartStep]) -> None:
    _ChartWriter(child(body, "SFC"), steps).write()


class _ChartWriter:
    def __init__(self, sfc: Element, steps: list[ChartStep]) -> None:
        self._sfc = sfc
        self._steps = steps
        self._places = {step: place for place, step in enumerate(steps)}
        self._ids = count(1)
        self._y = _GAP
        # The lines that lead down to each step that is not written yet.
        self._open: dict[ChartStep, list[_Outlet]] = {}
        straight = (
            way for step in steps for way in step.transitions if self._leads_down(step, way) and not way.is_jump
        )
        self._has_a_line = {way.target for way in straight}

    def write(self) -> None:
        for step in self._steps:
            lines = sorted(self._open.pop(step, []), key=lambda line: line.x)
            x = lines[0].x if lines else self._free_column()
            if len(lines) > 1:
                lines = [self._convergence(lines)]
            outlet = self._step(step, x, lines)
            outlets = self._divergence(outlet, len(step.transitions)) if len(step.transitions) > 1 else [outlet]
            for priority, (way, start) in enumerate(zip(step.transitions, outlets, strict=False), start=1):
                self._transition(step, way, start, priority)
            self._y += 3 * _GAP

    def _leads_down(self, step: ChartStep, way: ChartTransition) -> bool:
        return self._places[way.target] > self._places[step]

    def _free_column(self) -> int:
        return max((line.x + _COLUMN for lines in self._open.values() for line in lines), default=_MARGIN)

    def _element(self, tag: str, x: int, y: int, width: int, height: int, **more: object) -> tuple[Element, int]:
        local_id = next(self._ids)
        element = child(self._sfc, tag, localId=local_id, width=width, height=height, **more)
        child(element, "position", x=x, y=y)
        return element, local_id

    def _inlet(self, element: Element, line: _Outlet, x: int, y: int) -> None:
        """Ends a line at the point `x`, `y` of the sheet."""
        origin = element[0].attrib
        inlet = child(element, "connectionPointIn")
        child(inlet, "relPosition", x=x - int(origin["x"]), y=y - int(origin["y"]))
        connection = child(inlet, "connection", refLocalId=line.local_id)
        child(connection, "position", x=x, y=y)
        child(connection, "position", x=line.x, y=line.y)

    def _step(self, step: ChartStep, x: int, lines: list[_Outlet]) -> _Outlet:
        y = self._y
        half = _STEP_WIDTH // 2
        is_initial = str(step is self._steps[0]).lower()
        element, local_id = self._element(
            "step", x - half, y, _STEP_WIDTH, _STEP_HEIGHT, name=step.identifier, initialStep=is_initial
        )
        for line in lines:
            self._inlet(element, line, x, y)
        if step.transitions:
            child(child(element, "connectionPointOut", formalParameter=""), "relPosition", x=half, y=_STEP_HEIGHT)
        actions = {"P1": step.on_entry, "N": step.while_active, "P0": step.on_exit}
        actions = {qualifier: statements for qualifier, statements in actions.items() if statements}
        height = _STEP_HEIGHT
        if actions:
            side = child(element, "connectionPointOutAction", formalParameter="")
            child(side, "relPosition", x=_STEP_WIDTH, y=_STEP_HEIGHT // 2)
            height = self._action_block(actions, _Outlet(local_id, x + half, y + _STEP_HEIGHT // 2))
        if step.source:
            add_text(element, "documentation", [step.source])
        self._y += height + _GAP
        return _Outlet(local_id, x, y + _STEP_HEIGHT)

    def _action_block(self, actions: dict[str, list[str]], line: _Outlet) -> int:
        """Returns its height."""
        height = max(_LINE * sum(map(len, actions.values())), _STEP_HEIGHT)
        element, _ = self._element("actionBlock", line.x + _GAP, self._y, _BLOCK_WIDTH, height)
        self._inlet(element, line, line.x + _GAP, line.y)
        top = 0
        for qualifier, statements in actions.items():
            action = child(element, "action", localId=next(self._ids), qualifier=qualifier)
            child(action, "relPosition", x=0, y=top)
            add_text(child(action, "inline"), "ST", statements)
            top += _LINE * len(statements)
        return height

    def _divergence(self, line: _Outlet, ways: int) -> list[_Outlet]:
        first = max(self._free_column(), line.x + _COLUMN)
        columns = [line.x, *(first + _COLUMN * place for place in range(ways - 1))]
        y = self._y
        element, local_id = self._element("selectionDivergence", line.x, y, columns[-1] - line.x, 1)
        self._inlet(element, line, line.x, y)
        for x in columns:
            child(child(element, "connectionPointOut", formalParameter=""), "relPosition", x=x - line.x, y=1)
        self._y += _GAP
        return [_Outlet(local_id, x, y + 1) for x in columns]

    def _convergence(self, lines: list[_Outlet]) -> _Outlet:
        x = lines[0].x
        y = self._y
        element, local_id = self._element("selectionConvergence", x, y, lines[-1].x - x, 1)
        for line in lines:
            self._inlet(element, line, line.x, y)
        child(child(element, "connectionPointOut"), "relPosition", x=0, y=1)
        self._y += _GAP
        return _Outlet(local_id, x, y + 1)

    def _transition(self, step: ChartStep, way: ChartTransition, line: _Outlet, priority: int) -> None:
        x = line.x
        y = self._y
        element, local_id = self._element("transition", x - _BAR_WIDTH // 2, y, _BAR_WIDTH, 2, priority=priority)
        self._inlet(element, line, x, y)
        child(child(element, "connectionPointOut"), "relPosition", x=_BAR_WIDTH // 2, y=2)
        add_text(child(child(element, "condition"), "inline", name=""), "ST", [way.condition.text])
        outlet = _Outlet(local_id, x, y + 2)
        if self._leads_down(step, way) and not (way.is_jump and way.target in self._has_a_line):
            self._has_a_line.add(way.target)
            self._open.setdefault(way.target, []).append(outlet)
        else:
            jump, _ = self._element("jumpStep", x - 6, y + _GAP, 12, 13, targetName=way.target.identifier)
            self._inlet(jump, outlet, x, y + _GAP)
