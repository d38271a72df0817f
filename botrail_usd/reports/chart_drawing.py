"""Lays the timing chart out. Lengths are in points, and y runs down from the first row."""

import math
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from botrail_usd.recording.incidents import counted
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.traces import Trace
from botrail_usd.reports.chart_figure import (
    FONT_POINTS,
    ChartFigure,
    chart_style,
    font_families,
    printable,
    shortened,
    text_points,
)
from botrail_usd.reports.chart_rows import KINDS, Row, by_station, chart_rows, headline

_COLORS = {
    "incident": "#d92d20",
    "program": "#a9c9ee",
    "robot": "#7d62b8",
    "device": "#e8963a",
    "sensor": "#2f9e77",
    "signal": "#d1607a",
    "variable": "#3b6fb6",
    "queue": "#1b8a9c",
}
_LEGEND = {
    "incident": "incident",
    "program": "step",
    "robot": "robot busy",
    "device": "device",
    "sensor": "sensor",
    "signal": "signal",
    "variable": "variable",
    "queue": "queue",
}
_PAUSE_COLORS = {"down": "#e5736a", "halted": "#b5a3dc"}
_OTHER_STEP, _INSTANT_STEP = "#d3e3f6", "#1f4e8c"
_INK, _FAINT_INK, _RULE, _BAND = "#1f2933", "#66727f", "#dfe3e8", "#eff2f5"
_PROGRAM_HEIGHT, _LANE_HEIGHT, _HEADING_HEIGHT = 20.0, 12.0, 15.0
_TOP, _BOTTOM, _RIGHT, _GAP = 42.0, 42.0, 16.0, 6.0
_LEAST_FONT_POINTS = 5.5
# A chart taller than this is scrolled, so each station's heading repeats the times.
_PAGE_HEIGHT = 600.0


def draw_chart(recording: Recording, start: float, end: float, inches: float) -> ChartFigure:
    rows = chart_rows(recording)
    groups = by_station(rows)
    height = max(sum(map(_height, rows)) + _HEADING_HEIGHT * len(groups.keys() - {""}), _PROGRAM_HEIGHT)
    with chart_style():
        families = font_families(name for row in rows for name in (row.name, *(span.name for span in row.spans)))
        wide, tall = inches * 72, _TOP + height + _BOTTOM
        longest = max((text_points(printable(row.name), families) for row in rows), default=0.0)
        left = min(longest, 0.3 * wide) + 3 * _GAP
        figure = ChartFigure(figsize=(inches, tall / 72), dpi=100.0)
        axes = figure.add_axes((left / wide, _BOTTOM / tall, 1 - (left + _RIGHT) / wide, height / tall))
        axes.set(xlim=(start, end), ylim=(height, 0.0), yticks=[])
        painter = _Painter(axes, left, wide - left - _RIGHT, families)
        for station, members in groups.items():
            if station:
                painter.heading(station, with_times=height > _PAGE_HEIGHT)
            for row in members:
                painter.row(row)
        cycle = recording.cycle_ticks * recording.dt
        if recording.spans and start < cycle < min(end, recording.duration):
            axes.axvline(cycle, color=_FAINT_INK, linewidth=0.8, linestyle="--")
        title = headline(recording) if recording.spans else f"{recording.duration:.2f} s"
        title += f"  ·  {recording.engine or 'kinematic'}"
        if recording.incidents:
            title += f"  ·  {counted(recording.incidents)}"
            starts = [incident.t for incident in recording.incidents if start <= incident.t <= end]
            axes.vlines(starts, 0.0, height, color=_COLORS["incident"], linewidth=0.6, alpha=0.6, zorder=4)
        figure.text(_GAP / wide, 1 - 16 / tall, title, color=_INK, size=10, weight="bold")
        keys = [Patch(color=_COLORS[kind], label=_LEGEND[kind]) for kind in KINDS if any(r.kind == kind for r in rows)]
        causes = {pause.name for row in rows for pause in row.pauses}
        keys += [Patch(color=color, label=cause) for cause, color in _PAUSE_COLORS.items() if cause in causes]
        if keys:
            corner: Any = "upper right" if inches > 8 else "lower left"
            figure.legend(handles=keys, loc=corner, ncols=len(keys), frameon=False, handlelength=1, columnspacing=1.2)
        figure.text(1 - _RIGHT / wide, 9 / tall, "seconds", color=_FAINT_INK, ha="right")
    return figure


def _height(row: Row) -> float:
    return _PROGRAM_HEIGHT if row.kind in ("program", "incident") or row.trace else _LANE_HEIGHT


class _Painter:
    """Draws headings and rows, each below the last."""

    def __init__(self, axes: Axes, left: float, width: float, families: tuple[str, ...]) -> None:
        self._axes, self._left, self._width, self._families = axes, left, width, families
        self._start, self._end = axes.get_xlim()
        self._y = 0.0
        axes.xaxis.set_major_locator(MaxNLocator(max(int(width / 55), 2), steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        axes.tick_params(axis="x", labeltop=True, length=0, labelcolor=_FAINT_INK)
        axes.grid(axis="x", color=_RULE, linewidth=0.6)
        axes.set_axisbelow(True)
        axes.spines[:].set_color(_RULE)

    def heading(self, station: str, with_times: bool) -> None:
        middle, edge = self._y + _HEADING_HEIGHT / 2, -self._left / self._width
        self._axes.axhspan(self._y + 1, self._y + _HEADING_HEIGHT - 1, edge, color=_BAND, linewidth=0, clip_on=False)
        self._name(station, middle, _GAP, weight="bold")
        for t in self._axes.get_xticks() if with_times else ():
            if self._start < t <= self._end:
                self._axes.text(t, middle, f"{t:g}", color=_FAINT_INK, size=7, ha="center", va="center_baseline")
        self._y += _HEADING_HEIGHT

    def row(self, row: Row) -> None:
        middle, half = self._y + _height(row) / 2, _height(row) / 2 - 2.5
        self._y += _height(row)
        self._name(row.name, middle, 2 * _GAP)
        scale = self._width / (self._end - self._start)
        if row.trace:
            self._trace(row.trace, middle, half, _COLORS[row.kind])
            return
        for pause in row.pauses:
            if pause.end > self._start and pause.start < self._end:
                bar = (pause.start, max(pause.duration, 1 / scale))
                self._axes.broken_barh(
                    [bar], (middle + half / 2, half / 2 + 2), color=_PAUSE_COLORS[pause.name], linewidth=0, zorder=3.5
                )
        shown = [
            span._replace(start=max(span.start, self._start), end=min(span.end, self._end))
            for span in row.spans
            if (span.end > self._start and span.start < self._end) or self._start <= span.start == span.end <= self._end
        ]
        bars = [span for span in shown if span.duration * scale >= 1]
        is_program, color = row.kind == "program", _COLORS[row.kind]
        if not is_program:
            self._axes.hlines(middle + half, self._start, self._end, color=color, linewidth=0.5, alpha=0.6)
        self._axes.broken_barh(
            [(span.start, span.duration) for span in bars],
            (middle - half, 2 * half),
            facecolors=[color, _OTHER_STEP] if is_program else color,
            edgecolor="white",
            linewidth=0.5 if is_program else 0,
        )
        # What is too short for a bar is a tick, so that no pulse is lost.
        by_place = {round(4 * span.start * scale): span.start for span in shown if span.duration * scale < 1}
        if ticks := list(by_place.values()):
            reach, ink = (half + 1.5, _INSTANT_STEP) if is_program else (half, color)
            self._axes.vlines(ticks, middle - reach, middle + reach, color=ink, linewidth=1, clip_on=False, zorder=3)
        labelled_until = -math.inf
        for span in bars if is_program or row.kind == "incident" else ():
            # Incidents can overlap, and their labels must not.
            if row.kind == "incident" and span.start < labelled_until:
                continue
            label = printable(span.name)
            size = FONT_POINTS * min((span.duration * scale - 2.5) / max(text_points(label, self._families), 1), 1)
            if size >= _LEAST_FONT_POINTS:
                labelled_until = span.end
                ink = _INK if is_program else "white"
                self._text((span.start + span.end) / 2, middle, label, ink, ha="center", size=size, clip_on=True)

    def _trace(self, trace: Trace, middle: float, half: float, color: str) -> None:
        """A line of steps that fills the row, with each value written where there is room, or else their range."""
        inside = [change for change in trace.changes if self._start < change[0] < self._end]
        points = [(self._start, trace.value_at(self._start)), *inside]
        times = [t for t, _ in points] + [self._end]
        numbers = [value for _, value in points]
        low = min(numbers)
        high = max(numbers)
        heights = [middle + half * (1 - 2 * (value - low) / (high - low) if high > low else 1) for value in numbers]
        self._axes.plot(times, [*heights, heights[-1]], drawstyle="steps-post", color=color, linewidth=0.8)
        scale = self._width / (self._end - self._start)
        labelled = set()
        for (start, end), value, y in zip(pairwise(times), numbers, heights, strict=True):
            if (end - start) * scale > 5 * len(f"{value:.4g}") + 2:
                labelled.add(value)
                self._text(
                    (start + end) / 2, y + (4.5 if y < middle else -4.5), f"{value:.4g}", color, ha="center", size=6.5
                )
        if not {low, high} <= labelled:
            box = {"facecolor": "white", "linewidth": 0, "pad": 1, "alpha": 0.85}
            self._text(self._start + 3 / scale, middle - 3, f"{low:.6g} to {high:.6g}", color, size=6.5, bbox=box)

    def _name(self, name: str, y: float, indent: float, weight: str = "normal") -> None:
        text = shortened(printable(name), self._left - 2.9 * _GAP, self._families)
        self._text(
            (indent - self._left) / self._width, y, text, transform=self._axes.get_yaxis_transform(), weight=weight
        )

    def _text(self, x: float, y: float, text: str, ink: str = _INK, **placement: Any) -> None:
        self._axes.text(x, y, text, color=ink, family=list(self._families), va="center_baseline", **placement)
