"""What a sweep gives back."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from botrail_usd.cell import values
from botrail_usd.drafts import refuse_input, replacing
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.files import PathLike, as_path
from botrail_usd.reports.chart import chart_format
from botrail_usd.studies.outcome import Outcome
from botrail_usd.tables.sheets import Sheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ERROR = "error"


class Study(Sheet[dict[str, Any]]):
    """A row for each point in grid order: the grid's keys, the metrics, and `error`, which is None if all went well.

    It iterates and indexes as a `Sheet` does.

    Attributes:
        parameters: The columns that are the grid's keys.
        metrics: The columns that were measured. One that could not be is None in that row.
        reused: How many rows came from the store.
    """

    def __init__(
        self,
        points: Sequence[dict[str, Any]],
        outcomes: Sequence[Outcome],
        expected: Iterable[str],
        reused: int,
        inputs: Iterable[Path] = (),
    ) -> None:
        self._inputs = tuple(inputs)
        self.parameters, self.reused = tuple(points[0]), reused
        self.metrics = _metric_columns(outcomes, list(expected), {*self.parameters, ERROR})
        rows = (self._row(point, outcome) for point, outcome in zip(points, outcomes, strict=True))
        super().__init__("Sweep", (*self.parameters, *self.metrics, ERROR), rows)

    @property
    def failed(self) -> list[dict[str, Any]]:
        """The rows that have an error."""
        return [row for row in self.rows if row[ERROR] is not None]

    def column(self, name: str) -> list[Any]:
        """One value for each row."""
        if name not in self.columns:
            raise unknown_name("column", name, self.columns)
        return [row[name] for row in self.rows]

    def save(self, path: PathLike) -> Path:
        """Writes a `.csv`, `.json` or `.md` file. No CSV cell starts a formula."""
        refuse_input(path, self._inputs)
        rows = for_json(self.rows) if as_path(path).suffix.lower() == ".json" else self.rows
        return Sheet(self.title, self.columns, rows).save(path)

    def plot(
        self, path: PathLike | None = None, *, x: str | None = None, y: str | Iterable[str] | None = None
    ) -> "Figure":
        """A matplotlib figure of the metrics `y` over the key `x`. Writes it to `path`, an .svg or a .png.

        By default `y` is every metric that is a number, and `x` the key with the most values. There is a line for
        each combination of the other keys.
        """
        from botrail_usd.studies.plot import draw_study, is_number

        kind = "" if path is None else chart_format(path)
        if x is not None and x not in self.parameters:
            raise unknown_name("key of the grid", x, self.parameters, "plot")
        numeric = [name for name in self.metrics if all(v is None or is_number(v) for v in self.column(name))]
        chosen = numeric if y is None else list(values.names("plot: y", y))
        for name in chosen:
            if name not in numeric:
                raise unknown_name("numeric metric", name, numeric, "plot")
        if not chosen:
            raise BotrailError("plot: no metric is a number")
        figure = draw_study(self.rows, self.parameters, x, chosen, [row[ERROR] is not None for row in self.rows])
        if path is not None:
            with replacing(path, self._inputs) as draft:
                draft.write_bytes(figure.encoded(kind))
        return figure

    def _row(self, point: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
        error = outcome.error
        if taken := outcome.metrics.keys() & {*point, ERROR}:
            error = error or f"a metric gives the column {min(taken)!r}, which the table has already; rename it"
        return point | {name: outcome.metrics.get(name) for name in self.metrics} | {ERROR: error}


def _metric_columns(outcomes: Sequence[Outcome], expected: list[str], taken: set[str]) -> tuple[str, ...]:
    """In the order of a whole row. With none, a metric that never gave a value still has its column."""
    whole = [outcome for outcome in outcomes if outcome.error is None]
    first = list(whole[0].metrics) if whole else expected
    found = dict.fromkeys([*first, *(name for outcome in outcomes for name in outcome.metrics)])
    return tuple(name for name in found if name not in taken)


def for_json(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they become None."""
    if isinstance(value, dict):
        return {key: for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
