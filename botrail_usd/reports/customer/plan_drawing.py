"""Draws a floor plan: with its dimensions, or under the candidates of a placement study."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from botrail_usd.reports.chart_figure import ChartFigure, chart_style
from botrail_usd.reports.customer.floor_plan import FloorPlan, millimetres

_INK = "#27323c"
_DIMENSION = "#0b5cad"
_INCHES = 9.0
# Of the plan's longer side: the least room between two ordinates, and between two numbers.
_ORDINATE_GAP = 0.035
_NUMBER_GAP = 0.045


def draw_dimensioned(plan: FloorPlan) -> ChartFigure:
    """In millimetres: the overall size, and the place of each item as an ordinate from the cell's origin."""
    span = float((plan.high - plan.low).max())
    with chart_style():
        figure, axes = _on_plan(plan, plan.low - 0.1 * span, plan.high + 0.04 * span)
        for axis in (0, 1):
            _overall(axes, plan, axis, 0.06 * span)
        xs, ys = (_apart((float(item.at[axis]) for item in plan.items), _ORDINATE_GAP * span) for axis in (0, 1))
        axes.set_xticks(xs, [millimetres(x) for x in xs], rotation=90)
        axes.set_yticks(ys, [millimetres(y) for y in ys])
        axes.xaxis.tick_top()
        axes.yaxis.tick_right()
        axes.tick_params(colors=_DIMENSION, labelsize=9)
        axes.grid(color=_DIMENSION, linewidth=0.4, linestyle=(0, (8, 3, 1, 3)), alpha=0.6)
        axes.spines[:].set_visible(False)
        _numbers(axes, plan, _NUMBER_GAP * span)
    return figure


def draw_placements(plan: FloorPlan, rows: Sequence[Mapping[str, Any]], best: Mapping[str, Any] | None) -> ChartFigure:
    """Of candidates that are above one another, the best is shown."""
    shown = list({(row["x"], row["y"]): row for row in sorted(rows, key=_merit)}.values())
    points = np.array([(row["x"], row["y"]) for row in shown])
    low, high = np.minimum(plan.low, points.min(axis=0)), np.maximum(plan.high, points.max(axis=0))
    room = 0.05 * float((high - low).max())
    is_timed = any(row["works"] for row in shown)
    key, label = ("cycle_time", "cycle time, s") if is_timed else ("joint_margin", "least joint margin, rad")
    good = [row for row in shown if row["reachable"] and row["works"] is not False]
    with chart_style():
        figure, axes = _on_plan(plan, low - room, high + room, alpha=0.55)
        axes.set(xlabel="x, m", ylabel="y, m")
        for name, marker, color, members in (
            ("out of reach", "x", "#6b7680", [row for row in shown if not row["reachable"]]),
            ("in reach, but fails", "^", "#c62828", [row for row in shown if row["reachable"] and row not in good]),
        ):
            if members:
                x, y = _columns(members, "x", "y")
                axes.scatter(x, y, marker=marker, color=color, s=45, label=name, zorder=3)
        if measured := [row for row in good if row[key] is not None]:
            x, y, figures = _columns(measured, "x", "y", key)
            dots = axes.scatter(x, y, c=figures, cmap="viridis", s=90, edgecolors=_INK, zorder=3)
            bar = figure.colorbar(dots, ax=axes, label=label, shrink=0.7)
            bar.ax.ticklabel_format(useOffset=False)
            _label(axes, sorted(measured, key=_merit, reverse=True), key, room)
        if best:
            axes.scatter([best["x"]], [best["y"]], s=260, facecolors="none", edgecolors="#e65100", label="best")
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _label(axes: Axes, rows: Sequence[Mapping[str, Any]], key: str, room: float) -> None:
    """As many as have room, from the first on."""
    taken: list[tuple[float, float]] = []
    for row in rows:
        if all(abs(row["x"] - x) > 1.1 * room or abs(row["y"] - y) > 0.6 * room for x, y in taken):
            taken.append((row["x"], row["y"]))
            axes.annotate(f"{row[key]:.2f}", taken[-1], (0, 10), textcoords="offset points", ha="center", fontsize=7)


def _merit(row: Mapping[str, Any]) -> tuple[bool, bool, float, float]:
    return row["reachable"], row["works"] is not False, -(row["cycle_time"] or 0.0), row["joint_margin"] or 0.0


def _columns(rows: Sequence[Mapping[str, Any]], *keys: str) -> list[list[float]]:
    return [[row[key] for row in rows] for key in keys]


def _on_plan(plan: FloorPlan, low: Any, high: Any, alpha: float = 1.0) -> tuple[ChartFigure, Axes]:
    shape = float(np.clip((high[1] - low[1]) / (high[0] - low[0]), 0.3, 1.0))
    figure = ChartFigure(figsize=(_INCHES, _INCHES * shape * 0.88 + 0.7), layout="constrained")
    axes = figure.add_subplot()
    (left, bottom), (right, top) = plan.low - plan.border, plan.high + plan.border
    axes.imshow(plan.drawing, extent=(left, right, bottom, top), alpha=alpha, interpolation="antialiased")
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    return figure, axes


def _overall(axes: Axes, plan: FloorPlan, axis: int, offset: float) -> None:
    def point(along: float, across: float) -> tuple[float, float]:
        return (across, along) if axis else (along, across)

    start, end, edge = plan.low[axis], plan.high[axis], plan.low[1 - axis]
    for along in (start, end):
        axes.plot(*zip(point(along, edge), point(along, edge - 1.25 * offset), strict=True), color=_INK, linewidth=0.5)
    arrow = {"arrowstyle": "<|-|>", "color": _INK, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", point(start, edge - offset), point(end, edge - offset), arrowprops=arrow)
    axes.text(
        *point((start + end) / 2, edge - offset),
        millimetres(end - start),
        rotation=90 * axis,
        ha="center",
        va="center",
        fontsize=11,
        color=_INK,
        bbox={"facecolor": "white", "edgecolor": "none"},
    )


def _apart(places: Iterable[float], gap: float) -> list[float]:
    kept: list[float] = []
    for place in places:
        if all(abs(place - other) >= gap for other in kept):
            kept.append(place)
    return kept


def _numbers(axes: Axes, plan: FloorPlan, gap: float) -> None:
    """Each beside its item's mark, with a line to it."""
    taken: list[Any] = []
    steps = [np.array((x * ring, y * ring)) for ring in range(1, 9) for x in (1, -1) for y in (1, -1)]
    for number, item in enumerate(plan.items, start=1):
        places = [item.mark + step * gap * 0.8 for step in steps]
        place = next((each for each in places if all(np.hypot(*(each - other)) >= gap for other in taken)), places[0])
        taken.append(place)
        axes.annotate(
            str(number),
            tuple(item.mark),
            tuple(place),
            ha="center",
            va="center",
            fontsize=9,
            color="white",
            bbox={"boxstyle": "circle", "facecolor": _INK, "edgecolor": "white"},
            arrowprops={"arrowstyle": "-", "color": _INK, "linewidth": 0.8, "shrinkB": 0},
        )
