"""A stacked bar for each station, with the share of each of its states. Lengths are in points."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from botrail_usd.recording.statistics import StationRow
from botrail_usd.reports.chart_figure import ChartFigure, chart_style, font_families, printable, shortened, text_points

# The usual states, in the order in which they are stacked. Others come after `working`.
_COLORS = {
    "working": "#57b894",
    "starved": "#a9c9ee",
    "blocked": "#f2b866",
    "down": "#e5736a",
    "halted": "#b5a3dc",
    "unlabelled": "#d5d9df",
    "finished": "#eff2f5",
}
_OTHER_COLORS = ("#8fd0d8", "#d9c27a", "#e6a5c0", "#b7d284", "#c9b29b")
_INK, _FAINT_INK, _RULE = "#1f2933", "#66727f", "#dfe3e8"
_WIDTH, _ROW, _TOP, _BOTTOM, _RIGHT, _GAP, _LEGEND_ROW = 620.0, 26.0, 30.0, 30.0, 20.0, 8.0, 15.0
_KEYS_A_ROW = 6


def state_order(stations: Sequence[StationRow]) -> list[str]:
    states = dict.fromkeys(state for row in stations for state in row["states"])
    usual = list(_COLORS)
    return sorted(states, key=lambda state: usual.index(state) if state in usual else 0.5)


def draw_states(stations: Sequence[StationRow], bottleneck: str | None, title: str) -> ChartFigure:
    states = state_order(stations)
    colors = dict(zip((state for state in states if state not in _COLORS), cycle(_OTHER_COLORS), strict=False))
    colors |= _COLORS
    names = [printable(row["program"]) + (" (bottleneck)" if row["program"] == bottleneck else "") for row in stations]
    with chart_style():
        families = font_families([*names, *states])
        left = min(max(text_points(name, families) for name in names), 0.3 * _WIDTH) + 2 * _GAP
        bottom = _BOTTOM + _LEGEND_ROW * -(-len(states) // _KEYS_A_ROW)
        height = _TOP + _ROW * len(stations) + bottom
        width = _WIDTH - left - _RIGHT
        figure = ChartFigure(figsize=(_WIDTH / 72, height / 72))
        axes = figure.add_axes((left / _WIDTH, bottom / height, width / _WIDTH, _ROW * len(stations) / height))
        axes.set(xlim=(0, 1), ylim=(len(stations) - 0.5, -0.5))
        labels = [shortened(name, left - 2 * _GAP + 1, families) for name in names]
        axes.set_yticks(range(len(names)), labels, family=list(families), color=_INK)
        axes.xaxis.set_major_formatter(PercentFormatter(1.0))
        axes.tick_params(length=0)
        axes.tick_params(axis="x", labelcolor=_FAINT_INK)
        axes.spines[:].set_color(_RULE)
        for y, row in enumerate(stations):
            x = 0.0
            for state in states:
                share = row["states"].get(state, 0.0)
                axes.barh(y, share, 0.72, x, color=colors[state], linewidth=0)
                if text_points(f"{share:.1%}", families) + 3 < share * width:
                    axes.text(x + share / 2, y, f"{share:.1%}", color=_INK, ha="center", va="center_baseline")
                x += share
        figure.text(_GAP / _WIDTH, 1 - 18 / height, title, color=_INK, size=10, weight="bold")
        keys = [Patch(color=colors[state]) for state in states]
        texts = [shortened(printable(state), 70, families) for state in states]
        font = {"family": list(families)}
        figure.legend(keys, texts, loc="lower center", ncols=_KEYS_A_ROW, frameon=False, handlelength=1, prop=font)
    return figure
