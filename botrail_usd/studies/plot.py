"""A sweep as a picture: a panel for each metric, over one key, with a line for each combination of the others."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from botrail_usd.reports.chart_figure import ChartFigure, chart_style, font_families, printable, shortened
from botrail_usd.studies.formatting import shown

_WIDTH, _PANEL_HEIGHT = 7.0, 2.4
_MOST_IN_LEGEND, _MOST_TICKS = 20, 24
_CROSS: dict[str, Any] = {"marker": "x", "linestyle": "none", "markeredgewidth": 1.6}


class _Scale(NamedTuple):
    """Where each row lies along the axis. `ticks` names the places of values that are not numbers."""

    label: str
    places: list[float]
    ticks: list[str] | None = None


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def draw_study(
    rows: Sequence[dict[str, Any]], keys: Sequence[str], x: str | None, metrics: Sequence[str], failed: Sequence[bool]
) -> ChartFigure:
    scales = {key: _scale(key, [row[key] for row in rows]) for key in keys}
    counts = {key: len(set(scale.places)) for key, scale in scales.items()}
    x = x or max(reversed(keys), key=lambda key: (counts[key] > 1 and scales[key].ticks is None, counts[key]))
    scale, others = scales[x], [key for key in keys if key != x and counts[key] > 1]
    lines: dict[tuple[float, ...], list[int]] = {}
    for index in range(len(rows)):
        lines.setdefault(tuple(scales[key].places[index] for key in others), []).append(index)
    labels = [", ".join(shown(rows[members[0]][key]) for key in others) for members in lines.values()]
    families = font_families([*keys, *metrics, *labels, *(scale.ticks or ())])

    def fitted(text: str, points: float) -> str:
        return shortened(printable(text), points, families)

    with chart_style(), rc_context({"font.family": list(families)}):
        legend_height = 0.18 * min(len(lines), _MOST_IN_LEGEND) + 0.15 * len(others) + 0.6
        size = _WIDTH + (2.0 if others else 0.0), max(_PANEL_HEIGHT * len(metrics) + 0.9, legend_height)
        figure = ChartFigure(figsize=size, layout="constrained")
        panels = figure.subplots(len(metrics), sharex=True, squeeze=False)[:, 0]
        colours = [_colour(index, len(lines)) for index in range(len(lines))]
        for axes, metric in zip(panels, metrics, strict=True):
            for members, colour in zip(lines.values(), colours, strict=True):
                points = sorted((scale.places[i], _height(rows[i][metric]), failed[i]) for i in members)
                _draw_line(axes, points, colour, joined=scale.ticks is None)
            axes.set_ylabel(fitted(metric, 160))
            axes.grid(color="0.9")
            axes.spines[["top", "right"]].set_visible(False)
        panels[-1].set_xlabel(fitted(scale.label, 420))
        if scale.ticks:
            places = range(0, len(scale.ticks), math.ceil(len(scale.ticks) / _MOST_TICKS))
            slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(places) > 4 else {}
            panels[-1].set_xticks(places, [fitted(scale.ticks[place], 100) for place in places], **slant)
            panels[-1].set_xlim(-0.5, len(scale.ticks) - 0.5)
        listed = range(0, len(lines), math.ceil(len(lines) / _MOST_IN_LEGEND)) if others else range(0)
        entries = [(Line2D([], [], color=colours[i], marker="o", markersize=4), fitted(labels[i], 150)) for i in listed]
        entries += [(Line2D([], [], color="0.3", **_CROSS), "failed")] if any(failed) else []
        if entries:
            title = ",\n".join(fitted(key, 170) for key in others)
            handles, texts = zip(*entries, strict=True)
            legend = figure.legend(handles, [" "] * len(texts), loc="outside right upper", title=title, frameon=False)
            # matplotlib would leave out a label that starts with an underscore.
            for drawn, text in zip(legend.get_texts(), texts, strict=True):
                drawn.set_text(text)
    return figure


def _draw_line(axes: Axes, points: list[tuple[float, float, bool]], colour: Any, *, joined: bool) -> None:
    places, heights, _ = zip(*points, strict=True)
    axes.plot(places, heights, color=colour, marker="o", markersize=4, linestyle="-" if joined else "none")
    if gaps := [place for place, height, failed in points if failed and math.isnan(height)]:
        # On the axis, since they have no height.
        axes.plot(gaps, [0] * len(gaps), color=colour, transform=axes.get_xaxis_transform(), clip_on=False, **_CROSS)
        axes.update_datalim([(place, 0) for place in gaps], updatey=False)


def _scale(key: str, column: list[Any]) -> _Scale:
    if all(map(_is_quantity, column)):
        return _Scale(key, column)
    vectors = all(isinstance(value, list | tuple) and all(map(_is_quantity, value)) for value in column)
    if vectors and {len(value) for value in column} in ({2}, {3}):
        changing = [axis for axis, parts in enumerate(zip(*column, strict=True)) if len(set(parts)) > 1]
        if len(changing) == 1:
            return _Scale(f"{key}, {'xyz'[changing[0]]}", [value[changing[0]] for value in column])
    names = {repr(value): shown(value) for value in column}
    places = {name: float(place) for place, name in enumerate(names)}
    return _Scale(key, [places[repr(value)] for value in column], list(names.values()))


def _is_quantity(value: Any) -> bool:
    return is_number(value) and not isinstance(value, bool) and math.isfinite(value)


def _height(value: Any) -> float:
    return float(value) if is_number(value) and math.isfinite(value) else math.nan


def _colour(index: int, count: int) -> Any:
    return colormaps["tab10"](index) if count <= 10 else colormaps["viridis"](0.9 * index / (count - 1))
