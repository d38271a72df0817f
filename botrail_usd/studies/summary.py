"""The mean of each metric over the replications of a point, with its confidence interval."""

import math
import statistics
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

from botrail_usd.studies.grid import SEED

COLUMNS = ("metric", "mean", "half_width", "low", "high", "runs", "missing")
# A run that has no such column had none of it.
_ZERO_IF_ABSENT = "state:"


def summary_rows(
    rows: Sequence[dict[str, Any]], parameters: Sequence[str], metrics: Sequence[str], confidence: float
) -> Iterator[dict[str, Any]]:
    from scipy.stats import t

    keys = [key for key in parameters if key != SEED]
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        groups.setdefault(repr([row[key] for key in keys]), []).append(row)
    for group in groups.values():
        # The same seed twice is the same run, and no second sample.
        runs = list({row[SEED]: row for row in group}.values())
        for metric in metrics:
            found = [_value(row, metric) for row in runs]
            if not all(value is None or isinstance(value, Real) for value in found):
                continue
            numbers = [float(value) for value in found if value is not None and math.isfinite(value)]
            count = len(numbers)
            figures: dict[str, Any] = dict.fromkeys(COLUMNS)
            figures |= {"metric": metric, "runs": count, "missing": len(runs) - count}
            if count:
                figures["mean"] = statistics.fmean(numbers)
            if count > 1:
                half = float(t.ppf((1 + confidence) / 2, count - 1)) * statistics.stdev(numbers) / math.sqrt(count)
                figures |= {"half_width": half, "low": figures["mean"] - half, "high": figures["mean"] + half}
            yield {key: runs[0][key] for key in keys} | figures


def _value(row: dict[str, Any], metric: str) -> Any:
    is_absent = row[metric] is None and row["error"] is None
    return 0.0 if is_absent and metric.startswith(_ZERO_IF_ABSENT) else row[metric]
