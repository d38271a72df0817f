"""The studio's HTML. Every name is escaped here, and none goes through Markdown."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterable
from html import escape

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.obstacles import NO_PARENT
from botrail_usd.recording.recording import Recording
from botrail_usd.reports.chart import chart_image

_CHART_PIXELS = 1100
_MOST_ROWS = 500
_TEXT = "font-size:0.8rem;padding:0.15rem 0.75rem 0.4rem;overflow-wrap:anywhere"


def text_block(identifier: str, lines: Iterable[str], style: str = "") -> str:
    text = escape("\n".join(lines))
    return f'<div id="{identifier}" style="{_TEXT};white-space:pre-wrap;{style}">{text}</div>'


def scene_tree(cell: Cell) -> str:
    nodes = cell.tree.nodes
    children: dict[int, list[int]] = defaultdict(list)
    for index, node in enumerate(nodes):
        children[node.parent].append(index)

    def below(parent: int) -> list[str]:
        prefix = "" if parent == NO_PARENT else f"{nodes[parent].name}/"
        return [_row(nodes[index].name.removeprefix(prefix), below(index)) for index in children[parent]]

    tops = children[NO_PARENT]
    sections = {
        "Obstacles": below(tops[0] if len(tops) == 1 and nodes[tops[0]].is_cell else NO_PARENT),
        "Robots": [_row(name, [*map(_row, robot.model.link_names)]) for name, robot in cell.robots.items()],
        "Devices": [*map(_row, cell.devices)],
        "Sensors": [*map(_row, cell.sensors)],
        "Signals": [*map(_row, cell.signals)],
        "Cameras": [*map(_row, cell.cameras)],
        "Programs": [*map(_row, cell.programs)],
    }
    body = "".join(
        f"<details open><summary><b>{title}</b></summary>{_indented(rows)}</details>"
        for title, rows in sections.items()
        if rows
    )
    return f'<div id="scene-tree" style="{_TEXT};max-height:32vh;overflow:auto">{body}</div>'


def _row(name: str, children: list[str] | None = None) -> str:
    if not children:
        return f'<div style="padding-left:0.85rem">{escape(name)}</div>'
    return f"<details><summary>{escape(name)}</summary>{_indented(children)}</details>"


def _indented(rows: list[str]) -> str:
    more = [_row(f"and {len(rows) - _MOST_ROWS} more")] if len(rows) > _MOST_ROWS else []
    return f'<div style="margin-left:0.7rem">{"".join(rows[:_MOST_ROWS] + more)}</div>'


class Chart:
    """The timing chart. Its cursor is a style of its own, so the picture is sent only once."""

    def __init__(self, recording: Recording, *, finished: bool) -> None:
        from PIL import Image

        pixels, left, right = chart_image(recording, _CHART_PIXELS, finished=finished)
        self._left, self._per_second = left / pixels.shape[1], (right - left) / pixels.shape[1] / recording.duration
        self._duration, png = recording.duration, io.BytesIO()
        Image.fromarray(pixels).save(png, "png")
        self.html = (
            '<div style="max-height:30vh;overflow-y:auto"><div style="position:relative">'
            '<img id="timing-chart" alt="Timing chart" style="width:100%;display:block" '
            f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
            '<div id="chart-cursor" style="position:absolute;top:0;bottom:0;width:2px;background:#d92d20"></div>'
            "</div></div>"
        )

    def cursor(self, t: float) -> str:
        share = self._left + self._per_second * min(t, self._duration)
        return f"<style>#chart-cursor{{left:calc({share:.2%} - 1px)}}</style>"
