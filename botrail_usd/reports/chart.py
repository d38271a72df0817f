"""The timing chart, as a figure or a file. matplotlib is imported on first use."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from botrail_usd.cell import values
from botrail_usd.drafts import replacing
from botrail_usd.errors import BotrailError
from botrail_usd.files import PathLike, as_path
from botrail_usd.recording.recording import Recording

if TYPE_CHECKING:
    from botrail_usd.reports.chart_figure import ChartFigure

_INCHES = 11.0


def chart_format(path: PathLike) -> str:
    kind = as_path(path).suffix.lower()[1:]
    if kind not in ("svg", "png"):
        raise BotrailError(f"{path}: the name of a chart must end in .svg or .png")
    return kind


def saved(draw: Callable[[], "ChartFigure"], path: PathLike | None, inputs: Iterable[Path] = ()) -> "ChartFigure":
    """Draws a figure, and writes it if there is a `path`. A wrong suffix is refused before the drawing."""
    if path is None:
        return draw()
    kind = chart_format(path)
    figure = draw()
    with replacing(path, inputs) as draft:
        draft.write_bytes(figure.encoded(kind))
    return figure


def plot(recording: Recording, path: PathLike | None, start: float | None, end: float | None) -> "ChartFigure":
    from botrail_usd.reports.chart_drawing import draw_chart

    return saved(lambda: draw_chart(recording, *_window(recording, start, end), _INCHES), path)


def _window(recording: Recording, start: float | None, end: float | None) -> tuple[float, float]:
    whole = max(recording.duration, recording.dt)
    first = 0.0 if start is None else values.number("plot: start", start)
    last = whole if end is None else values.number("plot: end", end)
    if min(last, whole) - max(first, 0.0) < 1e-9:
        raise BotrailError(
            f"plot: there is nothing from {first:g} s to {last:g} s; "
            f"give a start before the end, within the bake's {recording.duration:g} s"
        )
    return max(first, 0.0), min(last, whole)
