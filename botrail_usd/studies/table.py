"""What a sweep gives back."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from botrail_usd.cell import values
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.files import PathLike, as_path
from botrail_usd.reports.chart import saved
from botrail_usd.studies import summary
from botrail_usd.studies.grid import SEED
from botrail_usd.studies.outcome import Outcome
from botrail_usd.tables.sheets import Sheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ERROR = "error"


class Study(Sheet[dict[str, Any]]):
    """The result of `bt.sweep`: a table with a row for each point of the grid, in the grid's order.

    A row is a dictionary of the grid's keys, the metrics, and `error`, which is None if all went well. The table
    iterates and indexes as a list of its rows.

    Attributes:
        parameters: The names of the columns that are the grid's keys.
        metrics: The names of the columns that were measured. A value that could not be measured is None.
        reused: How many rows were taken from the store, and not baked again.
    """

    def __init__(
        self,
        points: Sequence[dict[str, Any]],
        outcomes: Sequence[Outcome],
        expected: Iterable[str],
        reused: int,
        inputs: Iterable[Path] = (),
    ) -> None:
        self.parameters, self.reused = tuple(points[0]), reused
        self.metrics = _metric_columns(outcomes, list(expected), {*self.parameters, ERROR})
        rows = (self._row(point, outcome) for point, outcome in zip(points, outcomes, strict=True))
        super().__init__("Sweep", (*self.parameters, *self.metrics, ERROR), rows, inputs)

    @property
    def failed(self) -> list[dict[str, Any]]:
        """The rows whose `error` is not None."""
        return [row for row in self.rows if row[ERROR] is not None]

    def column(self, name: str) -> list[Any]:
        """Returns one column's values, in the order of the rows.

        Args:
            name: The column's name: a key of the grid, a metric, or `error`.
        """
        if name not in self.columns:
            raise unknown_name("column", name, self.columns)
        return [row[name] for row in self.rows]

    def summary(self, confidence: float = 0.95) -> Sheet[dict[str, Any]]:
        """Returns the mean of each numeric metric over the replications of each point, with its confidence interval.

        A row has the point's settings, the `metric`, its `mean`, and the interval by Student's t as `half_width`, `low`
        and `high`. `runs` is how many replications gave a value, and `missing` how many gave none, as when they failed.

        Args:
            confidence: The probability with which such an interval holds the true mean, between 0 and 1.
        """
        if not 0 < values.number("summary: confidence", confidence) < 1:
            raise BotrailError(f"summary: confidence must be between 0 and 1, such as 0.95, not {confidence!r}")
        if SEED not in self.parameters:
            raise BotrailError("summary: each point was run only once; give the sweep replications")
        settings = [key for key in self.parameters if key != SEED]
        if taken := set(settings) & set(summary.COLUMNS):
            raise BotrailError(f"summary: it has a column {min(taken)!r} of its own; give that parameter another name")
        rows = summary.summary_rows(self.rows, self.parameters, self.metrics, confidence)
        return Sheet(f"Means, with {confidence * 100:g}% confidence intervals", (*settings, *summary.COLUMNS), rows)

    def save(self, path: PathLike) -> Path:
        """Writes the table to a file, and returns the file's path.

        Args:
            path: The file to write, whose suffix sets the format: `.csv`, `.json` or `.md`. In CSV, text that a
                spreadsheet would take for a formula gets a leading `'`. In JSON, infinities and NaN become null.
        """
        rows = for_json(self.rows) if as_path(path).suffix.lower() == ".json" else self.rows
        return Sheet(self.title, self.columns, rows, self._inputs).save(path)

    def plot(
        self, path: PathLike | None = None, *, x: str | None = None, y: str | Iterable[str] | None = None
    ) -> "Figure":
        """Draws the metrics against one key of the grid, and returns the matplotlib figure.

        There is a panel for each metric, and a line for each combination of the other keys.

        Args:
            path: An `.svg` or `.png` file to write the figure to. By default no file is written.
            x: The key for the horizontal axis. By default it is the key with the most values, and a numeric one if any
                varies.
            y: The names of the metrics to draw, or one name; by default every metric that is a number.
        """
        from botrail_usd.studies.plot import draw_study, is_number

        if x is not None and x not in self.parameters:
            raise unknown_name("key of the grid", x, self.parameters, "plot")
        numeric = [name for name in self.metrics if all(v is None or is_number(v) for v in self.column(name))]
        chosen = numeric if y is None else list(values.names("plot: y", y))
        for name in chosen:
            if name not in numeric:
                raise unknown_name("numeric metric", name, numeric, "plot")
        if not chosen:
            raise BotrailError("plot: no metric is a number")
        failed = [row[ERROR] is not None for row in self.rows]
        return saved(lambda: draw_study(self.rows, self.parameters, x, chosen, failed), path, self._inputs)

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
