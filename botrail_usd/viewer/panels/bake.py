"""The timing chart of a bake, and what stands above it: the cycle time, the verdict and the assumptions."""

import math
from collections.abc import Iterable
from typing import Any

from botrail_usd.api.bake_results import bake_outcome, cycle_time_lines
from botrail_usd.api.timeline import Timeline, bake_of
from botrail_usd.errors import BotrailError
from botrail_usd.recording.recording import Recording
from botrail_usd.recording.spans import Span
from botrail_usd.reports.chart_rows import Row, by_station, chart_rows, headline


def chart_data(recording: Recording) -> dict[str, Any]:
    return {
        "duration": recording.duration,
        "groups": [
            {"station": station, "rows": [_row(row) for row in rows if row.kind != "incident"]}
            for station, rows in by_station(chart_rows(recording)).items()
        ],
        "incidents": [
            {"kind": each.kind, "t": each.t, "end": each.end, "a": each.a, "b": each.b, "message": each.message}
            for each in recording.incidents
        ],
    }


def bake_summary(timeline: Timeline, error: BotrailError | None = None) -> dict[str, Any]:
    """Of a bake that is over. One that an error has ended has no cycle time."""
    recording = bake_of(timeline).recording
    outcome = bake_outcome("bake", timeline, error)
    if error:
        title = f"Stopped at {recording.duration:.2f} s"
        lines = [str(error)]
    elif recording.spans_by_program:
        title = headline(recording)
        lines = list(cycle_time_lines(timeline))
    else:
        return open_summary("No program runs", recording)
    return {
        "headline": title,
        "engine": recording.engine or "kinematic",
        "lines": lines,
        "verdict": outcome.result,
        "failures": outcome.failures,
        "assumptions": [str(assumption) for assumption in timeline.assumptions],
    }


def open_summary(title: str, recording: Recording) -> dict[str, Any]:
    """Of a run that has neither a cycle time nor a verdict."""
    engine = recording.engine or "kinematic"
    return {"headline": title, "engine": engine, "lines": [], "verdict": None, "failures": [], "assumptions": []}


def _row(row: Row) -> dict[str, Any]:
    trace = row.trace and [(t, value) for t, value in row.trace.changes if math.isfinite(value)]
    return {
        "name": row.name,
        "kind": row.kind,
        "spans": _spans(row.spans),
        "pauses": _spans(row.pauses),
        "trace": trace,
    }


def _spans(spans: Iterable[Span]) -> list[tuple[float, float, str]]:
    return [(round(span.start, 9), round(span.end, 9), span.name) for span in spans]
